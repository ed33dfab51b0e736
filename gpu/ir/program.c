#include "gpu/ir/program.h"

#include <assert.h>
#include <string.h>

#define FIRST_CAPACITY 4

/* A list with room for one more. Its capacity doubles, and so need not be stored. */
static void *make_room(struct program *program, void *items, int count, size_t size,
                       struct error *error)
{
    if (count > 0 && (count < FIRST_CAPACITY || (count & (count - 1)) != 0))
        return items;
    size_t capacity = (size_t)larger(2 * (int64_t)count, FIRST_CAPACITY);
    void *moved = arena_allocate(&program->arena, capacity * size, error);
    return moved && count ? memcpy(moved, items, (size_t)count * size) : moved;
}

bool program_add_output(struct program *program, const struct output *output, struct error *error)
{
    struct output *outputs =
        make_room(program, program->outputs, program->output_count, sizeof *output, error);
    if (!outputs)
        return false;
    program->outputs = outputs;
    outputs[program->output_count++] = *output;
    return true;
}

bool program_add_carry(struct program *program, struct carry carry, struct error *error)
{
    struct region *loop = program->open;
    assert(loop->kind == REGION_LOOP);
    struct carry *carries =
        make_room(program, loop->carries, loop->carry_count, sizeof carry, error);
    if (!carries)
        return false;
    loop->carries = carries;
    carries[loop->carry_count++] = carry;
    return true;
}

int program_add_value(struct program *program, struct value value, struct error *error)
{
    int count = program->value_count;
    if (count == PROGRAM_MAX_VALUES) {
        error_set(error, ERROR_TOO_LARGE,
                  "a job can use at most %d arrays and intermediate results", PROGRAM_MAX_VALUES);
        return -1;
    }
    struct value *values = make_room(program, program->values, count, sizeof value, error);
    if (!values)
        return -1;
    program->values = values;
    if (value.array)
        array_retain(value.array);
    value.region = program->open;
    program->values[count] = value;
    return program->value_count++;
}

static void append(struct region *region, struct task *first, struct task *last, int count)
{
    if (count == 0)
        return;
    *(region->last ? &region->last->next : &region->first) = first;
    region->last = last;
    region->end += count;
}

bool program_add_task(struct program *program, const struct task *task, struct error *error)
{
    if (task->kept.elements == 0)
        return true;
    size_t reads = (size_t)task->read_count * sizeof(struct access);
    size_t writes = (size_t)task->write_count * sizeof(struct access);
    struct task *copy = arena_copy(&program->arena, task, sizeof *task, error);
    if (!copy)
        return false;
    copy->reads = arena_copy(&program->arena, task->reads, reads, error);
    copy->writes = arena_copy(&program->arena, task->writes, writes, error);
    copy->origin = (struct origin){program_current_step(program)};
    copy->region = program->open;
    copy->next = NULL;
    append(program->open, copy, copy, 1);
    program->task_count++;
    return copy->reads && copy->writes;
}

bool program_open_region(struct program *program, struct region region, struct error *error)
{
    if (region.kind == REGION_LOOP && program->loop_count == PROGRAM_MAX_LOOPS)
        return fail(error, ERROR_TOO_LARGE, "a program can have at most %d loops",
                    PROGRAM_MAX_LOOPS);
    region.loop_number = program->loop_count;
    struct region *parent = region.parent = program->open;
    region.index = program->region_count;
    struct region **regions = (struct region **)make_room(program, (void *)program->regions,
                                                          region.index, sizeof(void *), error);
    struct region *copy =
        regions ? arena_copy(&program->arena, &region, sizeof region, error) : NULL;
    if (!copy)
        return false;
    program->regions = regions;
    program->open = regions[program->region_count++] = copy;
    if (parent) {
        *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = copy;
        parent->last_child = copy;
    }
    if (region.kind != REGION_LOOP)
        return true;
    program->loops = (struct region **)make_room(program, (void *)program->loops,
                                                 program->loop_count, sizeof(void *), error);
    if (program->loops)
        program->loops[program->loop_count++] = copy;
    return program->loops;
}

/* Until the program is sealed, `begin` counts from the parent's, and `end` is the length. */
void program_close_region(struct program *program)
{
    struct region *region = program->open;
    program->open = region->parent;
    region->begin = region->parent->end;
    append(region->parent, region->first, region->last, region->end);
}

bool program_seal(struct program *program, struct error *error)
{
    assert(program->open == program->regions[0]);
    struct task **list = program->tasks = (struct task **)arena_allocate(
        &program->arena, (size_t)program->task_count * sizeof(void *), error);
    if (!list)
        return false;
    for (struct task *task = program->open->first; task; task = task->next)
        *list++ = task;
    for (int i = 1; i < program->region_count; i++) {
        struct region *region = program->regions[i];
        region->begin += region->parent->begin;
        region->end += region->begin;
    }
    program_survey(program);
    return true;
}

bool program_holds_output(const struct program *program, int output)
{
    return program->outputs[output].is_kept || program->outputs[output].is_downloaded ||
           program->outputs[output].snapshot_of || output == program->result;
}

int64_t program_own_bytes(const struct program *program)
{
    int64_t bytes = 0;
    for (int index = 0; index < program->buffer_count; index++)
        bytes = smaller(bytes + program->buffer_bytes[index], INT64_MAX / 2);
    return bytes;
}

int64_t program_snapshot_bytes(const struct program *program)
{
    int64_t bytes = 0;
    for (int i = 0; i < program->output_count; i++) {
        if (program->outputs[i].snapshot_of)
            bytes =
                smaller(bytes + program->values[program->outputs[i].value].bytes, INT64_MAX / 8);
    }
    return bytes;
}

int64_t program_literal_bytes(const struct program *program)
{
    int64_t bytes = 0;
    for (int index = 0; index < program->value_count; index++)
        bytes += program->values[index].literal ? program->values[index].bytes : 0;
    return bytes;
}

struct array *program_create_stand_in(struct program *program, const struct array *array,
                                      struct error *error)
{
    struct array *stand_in = arena_allocate(&program->arena, sizeof *stand_in, error);
    if (stand_in)
        *stand_in = (struct array){array->dtype, array->shape, .references = 1};
    return stand_in;
}

bool program_take_stand_ins(struct program *program)
{
    for (struct value *value = program->values; value < program->values + program->value_count;
         value++) {
        if (!value->array)
            continue;
        struct array *stand_in = program_create_stand_in(program, value->array, &(struct error){0});
        if (!stand_in)
            return false;
        array_release(value->array);
        value->array = array_retain(stand_in);
    }
    return true;
}

bool value_replace_stand_in(struct value *value, struct array *array)
{
    bool suits =
        array->dtype == value->array->dtype && shape_equal(&array->shape, &value->array->shape);
    if (suits)
        value->array = array_retain(array);
    return suits;
}

void program_free(struct program *program)
{
    for (int index = 0; index < program->value_count; index++)
        array_release(program->values[index].array);
    arena_free(&program->arena);
    *program = (struct program){0};
}
