#include "gpu/exec/loan.h"

#include <assert.h>
#include <string.h>

#include "gpu/runner/runners.h"

#define ALIGNMENT 512

static bool add(struct loan *loan, int index, bool is_written)
{
    const struct program *program = loan->memory->program;
    const struct value *value = &program->values[index];
    assert(value->array || value->buffer != NO_BUFFER);
    struct loan_item *item = loan->items;
    for (; item < loan->items + loan->count; item++) {
        if (value->array ? item->value == index
                         : program->values[item->value].buffer == value->buffer)
            break;
    }
    if (item == loan->items + COUNT_OF(loan->items))
        return false;
    if (item == loan->items + loan->count)
        loan->items[loan->count++] = (struct loan_item){
            index, value->array ? value->bytes : program->buffer_bytes[value->buffer]};
    item->is_written |= is_written;
    loan->item_of[index] = (int)(item - loan->items) + 1;
    return true;
}

/* What a launch lists also has the values through which it would be staged on its own. */
static bool add_task(struct loan *loan, const struct task *task)
{
    bool ok = true;
    if (task->kind != TASK_LAUNCH) {
        for (int i = 0; ok && i < task->read_count; i++)
            ok = task->reads[i].value == VALUE_COUNTER || add(loan, task->reads[i].value, false);
        for (int i = 0; ok && i < task->write_count; i++)
            ok = add(loan, task->writes[i].value, true);
        return ok;
    }
    const struct runner_launch *launch = task->trial->launch;
    for (const struct runner_argument *argument = launch->arguments;
         ok && argument < launch->arguments + launch->argument_count; argument++) {
        ok = argument->kind == PASS_VALUE ||
             (add(loan, argument->program_value,
                  argument->kind == PASS_OUT || argument->kind == PASS_INOUT) &&
              (argument->kind != PASS_INOUT || add(loan, argument->source_value, false)));
        if (ok && argument->kind == PASS_INPUT)
            loan->items[loan->item_of[argument->program_value] - 1].is_input = true;
    }
    for (int axis = 0; ok && axis < LAUNCH_EXTENTS; axis++)
        ok = launch->extents[axis].kind == PASS_VALUE ||
             add(loan, launch->extents[axis].program_value, false);
    return ok;
}

static bool add_all(struct loan *loan, const struct region *loop)
{
    const struct region *test = region_test(loop);
    bool ok = !test || add(loan, test->condition, false);
    for (int i = 0; ok && i < loop->carry_count; i++)
        ok = add(loan, loop->carries[i].entry, true) && add(loan, loop->carries[i].exit, true);
    for (int i = loop->begin; ok && i < loop->end; i++)
        ok = add_task(loan, loan->memory->program->tasks[i]);
    for (int i = 0; ok && i < loop->carry_count; i++) {
        struct loan_item *entry = &loan->items[loan->item_of[loop->carries[i].entry] - 1];
        struct loan_item *exit = &loan->items[loan->item_of[loop->carries[i].exit] - 1];
        entry->is_input = exit->is_input = entry->is_input || exit->is_input;
    }
    int written = 0;
    for (int i = 0; i < loan->count; i++)
        written += loan->items[i].is_written;
    return ok && written <= LAUNCH_MAX_ARGUMENTS;
}

bool loan_plan(struct loan *loan, const struct region *loop)
{
    if (!add_all(loan, loop))
        return false;
    int64_t lent_bytes[2] = {0};
    for (struct loan_item *item = loan->items; item < loan->items + loan->count; item++) {
        item->is_copied = !allocator_exports(loan->memory->device->memory, item->bytes);
        if (!item->is_copied)
            continue;
        item->place.offset = lent_bytes[item->is_written] + RUNNER_GAP_BYTES;
        lent_bytes[item->is_written] =
            item->place.offset + round_up(item->bytes, ALIGNMENT) + RUNNER_GAP_BYTES;
    }
    /* A program's loops take turns with that memory. */
    for (int side = 0; side < 2; side++)
        loan->memory->lent_bytes[side] =
            larger(loan->memory->lent_bytes[side], round_up(lent_bytes[side], MEMORY_GRANULE));
    return true;
}

static int area_for(struct loan *loan, struct block *block, bool is_writable)
{
    int area = 0;
    while (area < loan->area_count &&
           (loan->areas[area].block != block || loan->areas[area].is_writable != is_writable))
        area++;
    loan->area_count += area == loan->area_count;
    loan->areas[area] = (struct runner_area){block, is_writable};
    return STAGING_AREAS + area;
}

static bool copy(const struct loan *loan, const struct loan_item *item, bool is_back,
                 struct stream *stream, struct error *error)
{
    struct backend *backend = loan->memory->device->backend;
    assert(loan->memory->lent[item->is_written]);
    char *own = item->block->address;
    char *lent = loan->memory->lent[item->is_written]->address + item->place.offset;
    return item->bytes == 0 || backend->functions->copy(backend, stream, is_back ? own : lent,
                                                        is_back ? lent : own, item->bytes, error);
}

bool loan_begin(struct loan *loan, struct loop_description *loop, struct stream *stream,
                struct error *error)
{
    struct reservation *memory = loan->memory;
    struct backend *backend = memory->device->backend;
    bool ok =
        (!memory->lent[0] || runner_poison_input(backend, memory->lent[0], 0, stream, error)) &&
        (!memory->lent[1] ||
         block_scrub_for(memory->lent[1], memory->program->lender, stream, error));
    loan->area_count = loop->guarded.argument_count = 0;
    memset(loop->read_only_areas, 0, sizeof loop->read_only_areas);
    for (struct loan_item *item = loan->items; ok && item < loan->items + loan->count; item++) {
        item->block = memory->blocks[item->value];
        item->place.area = area_for(
            loan, item->is_copied ? memory->lent[item->is_written] : item->block, item->is_written);
        if (item->is_written && item->is_input)
            loop->read_only_areas[item->place.area] =
                area_for(loan, loan->areas[item->place.area - STAGING_AREAS].block, false);
        if (item->is_written)
            loop->guarded.arguments[loop->guarded.argument_count++] =
                (struct runner_argument){PASS_OUT, .place = item->place, .bytes = item->bytes};
        ok = item->is_copied ? copy(loan, item, false, stream, error)
                             : item->is_written || runner_poison_input(backend, item->block,
                                                                       item->bytes, stream, error);
    }
    for (int i = 0; i < loop->value_count; i++)
        loop->places[i] =
            loan->item_of[i] ? loan->items[loan->item_of[i] - 1].place : (struct place){0};
    return ok;
}

bool loan_end(const struct loan *loan, struct stream *stream, struct error *error)
{
    for (const struct loan_item *item = loan->items; item < loan->items + loan->count; item++) {
        if (item->is_copied && item->is_written && !copy(loan, item, true, stream, error))
            return false;
    }
    return true;
}

bool loan_guards(const struct loan *loan, const struct region *loop, int argument, int value)
{
    int item = 0;
    while (item < loan->count && !(loan->items[item].is_written && argument-- == 0))
        item++;
    bool does = loan->item_of[value] == item + 1;
    for (const struct carry *carry = loop->carries; carry < loop->carries + loop->carry_count;
         carry++) {
        if (loan->item_of[value] == loan->item_of[carry->entry] ||
            loan->item_of[value] == loan->item_of[carry->exit])
            does |=
                loan->item_of[carry->entry] == item + 1 || loan->item_of[carry->exit] == item + 1;
    }
    return does;
}
