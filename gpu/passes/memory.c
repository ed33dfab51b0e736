/*
 * Values whose lives do not overlap share a buffer, which is as large as the largest of them. A map
 * writes over a value that it is the last to read, if it reads each element where it writes it.
 */

#include <stdlib.h>
#include <string.h>

#include "gpu/passes/passes.h"

/* Free buffers are listed by the logarithm of their size. Only the newest few are considered. */
#define SIZE_CLASSES 64
#define MAX_CANDIDATES 8
/* A result keeps its buffer after the job, so it takes none that is larger by over this share. */
#define RESULT_SLACK 8

struct planner {
    struct program *program;
    int *tenants;     /* of each buffer */
    int *due;         /* of each buffer: the task at which a carry needs it back, or -1 */
    int *next_free;   /* after each buffer in its class */
    int *next_dying;  /* after each value */
    int *first_dying; /* after each task */
    bool *is_exact;   /* for each buffer: whether it must not grow */
    int first_free[SIZE_CLASSES];
};

static void move_in(struct planner *planner, int index, int buffer)
{
    struct program *program = planner->program;
    struct value *value = &program->values[index];
    value->buffer = buffer == NO_BUFFER ? program->buffer_count++ : buffer;
    program->buffer_bytes[value->buffer] =
        larger(program->buffer_bytes[value->buffer], value->bytes);
    planner->tenants[value->buffer] = index;
    planner->is_exact[value->buffer] |= value->usage.is_fixed;
}

/* What a user's kernel touches fills its buffer, so that the gap after it belongs to no other
 * value. */
static bool suits(const struct planner *planner, int buffer, const struct value *value)
{
    int64_t spare = planner->program->buffer_bytes[buffer] - value->bytes;
    if (spare < 0)
        return !planner->is_exact[buffer];
    return value->usage.is_fixed ? spare == 0
                                 : !value->usage.is_held || spare <= value->bytes / RESULT_SLACK;
}

/* The nearest in size, from about half to eight times the value's; or NO_BUFFER. */
static int take_free_buffer(struct planner *planner, const struct value *value)
{
    const int64_t *bytes = planner->program->buffer_bytes;
    int *best = NULL;
    int own = log2_up(value->bytes);
    for (int64_t size = larger(own - 1, 0); size < smaller(own + 4, SIZE_CLASSES); size++) {
        int *link = &planner->first_free[size];
        for (int n = 0; *link != NO_BUFFER && n < MAX_CANDIDATES;
             n++, link = &planner->next_free[*link]) {
            if (suits(planner, *link, value) &&
                (!best || llabs(bytes[*link] - value->bytes) < llabs(bytes[*best] - value->bytes)))
                best = link;
        }
    }
    int buffer = best ? *best : NO_BUFFER;
    if (best)
        *best = planner->next_free[buffer];
    return buffer;
}

/* Whether the value is a table that the task looks up, or helps to say where it looks. */
static bool guides_lookup(const struct task *task, int index)
{
    bool depends[FORMULA_MAX_LENGTH];
    for (int i = 0; i < task->body.length; i++) {
        const struct instruction *instruction = &task->body.code[i];
        depends[i] = instruction->function == FUNCTION_INPUT &&
                     task->reads[instruction->operands[0]].value == index;
        for (int n = 0; n < function_info(instruction->function)->arity; n++)
            depends[i] |= depends[instruction->operands[n]];
        if (depends[i] && instruction->function == FUNCTION_LOOKUP)
            return true;
    }
    return false;
}

/* A GPU's spare lanes read their neighbours' elements, which must not then serve as positions. */
static bool can_write_over(const struct program *program, int position, int index)
{
    const struct task *task = program->tasks[position];
    const struct value *old = &program->values[index];
    const struct axis_group *axes = task_mapped_axes(task);
    if (!axes || task->is_placed || !value_is_computed(old) || old->usage.is_held ||
        old->usage.last != position)
        return false;
    const struct access *write = task->writes;
    while (write < task->writes + task->write_count &&
           program->values[write->value].bytes != old->bytes)
        write++;
    if (write == task->writes + task->write_count)
        return false;
    for (const struct access *read = task->reads; read < task->reads + task->read_count; read++) {
        if (read->value == index &&
            (read->offset != 0 || dtype_size(read->dtype) != dtype_size(write->dtype) ||
             !task_is_linear(task, read, axes, 1)))
            return false;
    }
    return !guides_lookup(task, index);
}

/* Whether the value can take over from another at this task. */
static bool can_succeed(const struct planner *planner, int position, int index, int old_index)
{
    const struct program *program = planner->program;
    const struct value *old = &program->values[old_index];
    const struct usage *usage = &program->values[index].usage;
    const struct task *task = program->tasks[position];
    if (old->buffer == NO_BUFFER || old->bytes != program->values[index].bytes ||
        !can_write_over(program, position, old_index))
        return false;
    for (int i = 0; i < task->write_count; i++) {
        if (program->values[task->writes[i].value].buffer == old->buffer)
            return false;
    }
    int due = planner->due[old->buffer];
    if (due < 0)
        return !old->usage.carries && old->usage.needed_until == position &&
               suits(planner, old->buffer, &program->values[index]);
    return program->tasks[position]->region == program->tasks[due]->region && !usage->is_held &&
           (usage->needed_until < due || can_write_over(program, due, index));
}

static int choose_buffer(struct planner *planner, int position, int index)
{
    const struct program *program = planner->program;
    const struct task *task = program->tasks[position];
    for (const struct access *read = task->reads; read < task->reads + task->read_count; read++) {
        if (read->value != VALUE_COUNTER && can_succeed(planner, position, index, read->value))
            return program->values[read->value].buffer;
    }
    return take_free_buffer(planner, &program->values[index]);
}

static void place(struct planner *planner, int position, int index)
{
    const struct program *program = planner->program;
    const struct value *value = index == VALUE_COUNTER ? NULL : &program->values[index];
    if (!value || value->array || value->buffer != NO_BUFFER)
        return;
    move_in(planner, index, choose_buffer(planner, position, index));
    if (!value->usage.is_held) {
        planner->next_dying[index] = planner->first_dying[value->usage.needed_until];
        planner->first_dying[value->usage.needed_until] = index;
    }
}

static void free_the_dead(struct planner *planner, int position)
{
    const struct program *program = planner->program;
    for (int index = planner->first_dying[position]; index >= 0;
         index = planner->next_dying[index]) {
        int buffer = program->values[index].buffer;
        if (planner->tenants[buffer] != index || planner->due[buffer] >= 0)
            continue;
        int *first = &planner->first_free[log2_up(program->buffer_bytes[buffer])];
        planner->next_free[buffer] = *first;
        *first = buffer;
    }
}

/* A carry needs one buffer if an iteration is done with the entry before it starts on the exit. */
static void place_carry(struct planner *planner, const struct region *loop, struct carry carry)
{
    const struct program *program = planner->program;
    const struct value *entry = &program->values[carry.entry];
    const struct value *exit = &program->values[carry.exit];
    int start = exit->usage.first;
    /* Later iterations of a loop around this one may skip it, and yet write the entry. */
    bool must_last = exit->usage.is_held && region_is_conditional(loop);
    bool needs_one = entry->usage.carries + exit->usage.carries == 2 && !must_last &&
                     !entry->usage.is_held && start >= 0 && program->tasks[start]->region == loop &&
                     (entry->usage.last < start || can_write_over(program, start, carry.entry));
    move_in(planner, carry.entry, entry->buffer);
    move_in(planner, carry.exit, needs_one ? entry->buffer : exit->buffer);
    planner->due[entry->buffer] = needs_one ? start : -1;
}

bool pass_memory(struct program *program, struct arena *scratch, struct error *error)
{
    size_t values = (size_t)program->value_count;
    size_t count = 4 * values + (size_t)program->task_count + 1;
    int *room = arena_allocate(scratch, count * sizeof(int), error);
    program->buffer_bytes = arena_allocate(&program->arena, values * sizeof(int64_t), error);
    bool *is_exact = arena_allocate(scratch, values, error);
    if (!room || !program->buffer_bytes || !is_exact)
        return false;
    struct planner planner = {
        program,           room,    room + values, room + 2 * values, room + 3 * values,
        room + 4 * values, is_exact};
    memset(room, -1, count * sizeof(int));
    memset(planner.first_free, -1, sizeof planner.first_free);

    /* Literals are uploaded at the start, and an empty or conditional result may have no task run.
     */
    for (int i = 0; i < program->value_count; i++) {
        struct value *value = &program->values[i];
        value->buffer = NO_BUFFER;
        int first = value->usage.first;
        bool is_unwritten = value->usage.is_held &&
                            (first < 0 || region_is_conditional(program->tasks[first]->region));
        if (value->literal || (!value->array && !value->usage.carries && is_unwritten))
            move_in(&planner, i, NO_BUFFER);
    }
    for (int i = 0; i < program->region_count; i++) {
        for (int n = 0; n < program->regions[i]->carry_count; n++)
            place_carry(&planner, program->regions[i], program->regions[i]->carries[n]);
    }
    for (int i = 0; i < program->task_count; i++) {
        const struct task *task = program->tasks[i];
        for (int n = 0; n < task->read_count; n++)
            place(&planner, i, task->reads[n].value);
        for (int n = 0; n < task->write_count; n++)
            place(&planner, i, task->writes[n].value);
        free_the_dead(&planner, i);
    }
    return true;
}
