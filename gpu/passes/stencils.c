/* Finds the loops that are stencils, and describes each on its first task. It changes no task. */

#include <stdlib.h>
#include <string.h>

#include "gpu/array/view.h"
#include "gpu/ir/cost.h"
#include "gpu/ir/stencil.h"
#include "gpu/passes/passes.h"

/* Fewer iterations would not repay the compile of another kernel. */
#define MIN_RUNS 64
/* A grid with a shorter side gains nothing. */
#define MIN_SIDE 8
#define MAX_PITCHES 8

struct search {
    const struct program *program;
    const struct region *loop;
    struct stencil *stencil;
    union point pitches; /* between neighbours along each axis of the grid */

    struct stage *stage;
    /* Along each axis of the grid, which of its task's axes moves, and by how many places. */
    union point axes;
    union point steps;
};

static bool is_whole(const struct search *search)
{
    return point_volume(search->stage->size) == point_volume(search->stencil->size);
}

static bool changes(const struct search *search, int value)
{
    const struct region *loop = search->loop;
    bool does = false;
    for (int i = 0; i < loop->carry_count; i++)
        does |= loop->carries[i].entry == value;
    for (int i = loop->begin; i < region_body_end(loop); i++) {
        const struct task *task = search->program->tasks[i];
        for (int n = 0; n < task->write_count; n++)
            does |= task->writes[n].value == value;
    }
    return does;
}

/* Adds it if it is new. Gives -1 if it cannot be one. */
static int field_of(const struct search *search, int value, enum dtype dtype)
{
    struct stencil *stencil = search->stencil;
    for (int i = 0; i < stencil->field_count; i++) {
        if (stencil->fields[i].value == value)
            return stencil->fields[i].dtype == dtype ? i : -1;
    }
    if (value == VALUE_COUNTER || stencil->field_count == STENCIL_MAX_FIELDS ||
        search->program->values[value].bytes != point_volume(stencil->size) * dtype_size(dtype))
        return -1;
    stencil->fields[stencil->field_count] = (struct field){value, dtype, stencil->field_count, -1};
    return stencil->field_count++;
}

static int read_field(const struct search *search, int value, enum dtype dtype)
{
    int field = field_of(search, value, dtype);
    if (field >= 0 && !search->stencil->fields[field].is_written)
        search->stencil->fields[field].is_loaded = true;
    return field;
}

static union point strides_of(const struct search *search, const struct access *access)
{
    union point strides;
    for (int i = 0; i < GRID_RANK; i++)
        strides.along[i] = access->strides[search->axes.along[i]] * search->steps.along[i];
    return strides;
}

static bool has_strides(const struct search *search, const struct access *access,
                        union point wanted)
{
    union point strides = strides_of(search, access);
    bool has = true;
    for (int i = 0; i < GRID_RANK; i++)
        has &= search->stage->size.along[i] == 1 || strides.along[i] == wanted.along[i];
    return has;
}

/* False if a box of the stage's size would stick out of the grid from there. */
static bool locate(const struct search *search, int64_t offset, union point *start)
{
    const int64_t *extents = search->stencil->size.along;
    bool fits = true;
    for (int i = 0; i < GRID_RANK; i++) {
        start->along[i] = offset / search->pitches.along[i] % extents[i];
        fits &= start->along[i] + search->stage->size.along[i] <= extents[i];
    }
    return fits;
}

static bool counts(const struct search *search, int instruction, union point strides)
{
    const struct task *task = search->stage->task;
    const struct instruction *input = &task->body.code[instruction];
    const struct access *read =
        input->function == FUNCTION_INPUT ? &task->reads[input->operands[0]] : NULL;
    return read && read->value == VALUE_COUNTER && read->offset == 0 &&
           has_strides(search, read, strides);
}

/* The axis whose coordinate the instruction is, or -1. */
static int axis_counted(const struct search *search, int instruction)
{
    int axis = GRID_RANK - 1;
    while (axis >= 0 &&
           !counts(search, instruction, (union point){{axis == 0, axis == 1, axis == 2}}))
        axis--;
    return axis;
}

static bool is_number(const struct task *task, int instruction, int64_t *number)
{
    const struct instruction *constant = &task->body.code[instruction];
    if (constant->function != FUNCTION_CONSTANT || constant->dtype != DTYPE_INT64)
        return false;
    *number = (int64_t)task->constants[constant->operands[0]];
    return true;
}

/* Undoes arrange.c's roll, which adds where(coordinate < shift, around, back) to a position. */
static bool find_roll(const struct search *search, int position, union point *by)
{
    const struct task *task = search->stage->task;
    const struct instruction *code = task->body.code;
    if (code[position].function != FUNCTION_ADD)
        return counts(search, position, search->pitches);
    const struct instruction *move = &code[code[position].operands[1]];
    const struct instruction *wraps =
        move->function == FUNCTION_WHERE ? &code[move->operands[0]] : NULL;
    int64_t shift = 0;
    int64_t around = 0;
    int64_t back = 0;
    if (!wraps || wraps->function != FUNCTION_LESS ||
        !is_number(task, wraps->operands[1], &shift) ||
        !is_number(task, move->operands[1], &around) || !is_number(task, move->operands[2], &back))
        return false;
    int axis = axis_counted(search, wraps->operands[0]);
    if (axis < 0)
        return false;
    int64_t extent = search->stencil->size.along[axis];
    int64_t stride = search->pitches.along[axis];
    if (by->along[axis] != 0 || shift <= 0 || shift >= extent || back != -shift * stride ||
        around != back + extent * stride)
        return false;
    by->along[axis] = 2 * shift > extent ? extent - shift : -shift;
    return find_roll(search, code[position].operands[0], by);
}

static bool find_tap(const struct search *search, const struct instruction *instruction,
                     struct tap *tap)
{
    struct stage *stage = search->stage;
    const struct task *task = stage->task;
    bool is_lookup = instruction->function == FUNCTION_LOOKUP;
    const struct access *read = &task->reads[is_lookup ? formula_table(&task->body, instruction)
                                                       : instruction->operands[0]];
    union point by = {0};
    bool is_near =
        is_lookup ? is_whole(search) && read->offset == 0 &&
                        find_roll(search, instruction->operands[0], &by)
                  : has_strides(search, read, search->pitches) && locate(search, read->offset, &by);
    for (int i = 0; i < GRID_RANK; i++) {
        by.along[i] -= stage->start.along[i];
        is_near &= llabs(by.along[i]) <= STENCIL_MAX_REACH;
    }
    *tap = (struct tap){TAP_NEAR, is_near ? read_field(search, read->value, read->dtype) : -1, by};
    if (tap->field < 0) {
        *tap = (struct tap){TAP_FAR, .by = strides_of(search, read)};
        return !is_lookup && !changes(search, read->value);
    }
    for (int i = 0; i < GRID_RANK; i++)
        stage->reach.along[i] = larger(stage->reach.along[i], llabs(by.along[i]));
    return true;
}

/* From the results backwards, so that what only finds a roll's position stays unused. */
static bool find_taps(const struct search *search)
{
    const struct task *task = search->stage->task;
    struct tap *taps = search->stage->taps;
    for (int i = 0; i < task->write_count; i++)
        taps[task_result(task, i)].kind = TAP_COMPUTED;
    for (int i = task->body.length - 1; i >= 0; i--) {
        const struct instruction *instruction = &task->body.code[i];
        if (taps[i].kind == TAP_UNUSED)
            continue;
        if (instruction->function == FUNCTION_INPUT || instruction->function == FUNCTION_LOOKUP) {
            if (!find_tap(search, instruction, &taps[i]))
                return false;
            continue;
        }
        for (int n = 0; n < function_info(instruction->function)->arity; n++)
            taps[instruction->operands[n]].kind = TAP_COMPUTED;
    }
    return true;
}

static int64_t write_stride(const struct task *task, int axis)
{
    return task->is_placed ? task->writes->strides[axis]
                           : view_row_major(&task->space).strides[axis];
}

/* One of a task's axes may run through whole rows or planes, and so along several of the grid's. */
static bool find_box(struct search *search)
{
    struct stage *stage = search->stage;
    const struct task *task = stage->task;
    stage->size = (union point){{1, 1, 1}};
    search->axes = search->steps = (union point){0};
    for (int axis = task->space.rank - 1, i = GRID_RANK - 1; axis >= 0; axis--) {
        for (int64_t step = 1, extent = task->space.extents[axis]; step < extent; i--) {
            if (i < 0)
                return false;
            if (search->pitches.along[i] != write_stride(task, axis) * step)
                continue;
            search->axes.along[i] = axis;
            search->steps.along[i] = step;
            step *= stage->size.along[i] = smaller(extent / step, search->stencil->size.along[i]);
            if (extent % step)
                return false;
        }
    }
    return locate(search, task->writes->offset, &stage->start);
}

/* What a carry's exit has, until all of it is written, is what its entry has. */
static bool find_writes(const struct search *search)
{
    struct stage *stage = search->stage;
    struct field *fields = search->stencil->fields;
    for (int i = 0; i < stage->task->write_count; i++) {
        const struct access *write = &stage->task->writes[i];
        int field = stage->writes[i] = field_of(search, write->value, write->dtype);
        if (field < 0)
            return false;
        int kept = write->value;
        for (int n = 0; !fields[field].is_written && n < search->loop->carry_count; n++) {
            const struct carry *carry = &search->loop->carries[n];
            kept = carry->exit == write->value ? carry->entry : kept;
        }
        stage->keeps[i] = is_whole(search) ? -1 : read_field(search, kept, write->dtype);
        if (stage->keeps[i] < 0 && !is_whole(search))
            return false;
        fields[field].is_written = true;
    }
    return true;
}

static int buffer_of(const struct search *search, int value)
{
    return search->program->values[value].buffer;
}

/* How many of the fields that a pass loads, or stores for the next, use that value's memory. */
static int users_of(const struct search *search, int value)
{
    const struct stencil *stencil = search->stencil;
    int count = 0;
    for (const struct field *field = stencil->fields;
         field < stencil->fields + stencil->field_count; field++) {
        count += field->is_loaded && buffer_of(search, field->value) == buffer_of(search, value);
        count += field->spare >= 0 && buffer_of(search, field->spare) == buffer_of(search, value);
    }
    return count;
}

/* A name that is one iteration behind sees a carry's entry, even if no stage reads that. */
static bool find_late_reads(const struct search *search)
{
    const struct region *loop = search->loop;
    const struct stencil *stencil = search->stencil;
    for (const struct carry *carry = loop->carries; carry < loop->carries + loop->carry_count;
         carry++) {
        const struct usage *usage = &search->program->values[carry->entry].usage;
        bool is_read = usage->is_held || usage->carries > 1 || usage->last >= region_body_end(loop);
        for (int i = 0; is_read && i < stencil->field_count; i++) {
            if (stencil->fields[i].value == carry->exit &&
                read_field(search, carry->entry, stencil->fields[i].dtype) < 0)
                return false;
        }
    }
    return true;
}

static bool find_carries(const struct search *search)
{
    struct stencil *stencil = search->stencil;
    struct field *end = stencil->fields + stencil->field_count;
    for (int n = 0; n < search->loop->carry_count; n++) {
        const struct carry *carry = &search->loop->carries[n];
        struct field *entry = NULL;
        struct field *exit = NULL;
        for (struct field *field = stencil->fields; field < end; field++) {
            entry = field->value == carry->entry ? field : entry;
            exit = field->value == carry->exit ? field : exit;
        }
        if (!exit || !exit->is_written || (exit->is_loaded && exit != entry) ||
            (entry && entry->dtype != exit->dtype))
            return false;
        if (entry && entry->is_loaded) {
            entry->next = (int)(exit - stencil->fields);
            entry->spare = users_of(search, exit->value) == 0 ? exit->value : -1;
        }
    }
    for (struct field *field = stencil->fields; field < end; field++) {
        field->is_stored = field->is_loaded && stencil->fields[field->next].is_written;
        if (field->is_stored && users_of(search, field->value) != 1)
            return false;
    }
    return true;
}

static bool suits(const struct program *program, const struct region *loop)
{
    int count = region_body_end(loop) - loop->begin;
    bool does = region_is_plain_loop(loop) && count >= 1 && count <= STENCIL_MAX_STAGES &&
                region_most_runs(loop) >= MIN_RUNS;
    for (int i = 0; does && i < count; i++) {
        const struct task *task = program->tasks[loop->begin + i];
        does = task->kind == TASK_MAP && task->kept.elements > 0 && task_is_plain(task) &&
               !task_is_by_rows(task) && !task_repeats(task);
    }
    return does;
}

/* Values have no shapes, so the sizes of a row and a plane are guessed, and then put to the test.
 */
struct guesses {
    int64_t pitches[MAX_PITCHES]; /* the first is the whole grid's */
    int count;
};

static void guess(struct guesses *guesses, int64_t pitch)
{
    bool is_new = pitch >= MIN_SIDE && guesses->pitches[0] % pitch == 0;
    for (int i = 0; i < guesses->count; i++)
        is_new &= guesses->pitches[i] != pitch;
    if (is_new && guesses->count < MAX_PITCHES)
        guesses->pitches[guesses->count++] = pitch;
}

/* Its tasks, with room for their taps. */
static bool outline(struct program *program, const struct region *loop, struct stencil *stencil,
                    struct guesses *guesses, struct error *error)
{
    const struct access *write = program->tasks[loop->begin]->writes;
    *guesses =
        (struct guesses){{program->values[write->value].bytes / dtype_size(write->dtype)}, 1};
    *stencil = (struct stencil){.stretch = loop->iterations};
    if (region_test(loop))
        stencil->stretch = smaller(stencil->stretch, region_test(loop)->check_every);
    for (int i = loop->begin; i < region_body_end(loop); i++) {
        const struct task *task = program->tasks[i];
        size_t bytes = (size_t)task->body.length * sizeof(struct tap);
        stencil->stages[stencil->stage_count++] =
            (struct stage){task, .taps = arena_allocate(&program->arena, bytes, error)};
        stencil->bytes += cost_of_task(program, task).bytes;
        for (int axis = 0; axis < task->space.rank; axis++)
            guess(guesses, write_stride(task, axis));
        for (int n = 0; n < task->input_count; n++) {
            for (int reach = 1; reach <= STENCIL_MAX_REACH; reach++)
                guess(guesses, llabs(task->reads[n].offset - task->writes->offset) / reach);
        }
    }
    return !error_is_set(error);
}

static bool holds(struct search *search, int64_t elements, int64_t plane, int64_t row)
{
    struct stencil *stencil = search->stencil;
    if (plane % row || (plane < elements && plane < MIN_SIDE * row))
        return false;
    stencil->size = (union point){{elements / plane, plane / row, row}};
    search->pitches = (union point){{plane, row, 1}};
    for (search->stage = stencil->stages; search->stage < stencil->stages + stencil->stage_count;
         search->stage++) {
        memset(search->stage->taps, 0,
               (size_t)search->stage->task->body.length * sizeof(struct tap));
        if (!find_box(search) || !find_taps(search) || !find_writes(search))
            return false;
    }
    return find_late_reads(search) && find_carries(search);
}

bool pass_stencils(struct program *program, struct arena *scratch, struct error *error)
{
    for (int i = 0; i < program->loop_count; i++) {
        const struct region *loop = program->loops[i];
        struct stencil blank;
        struct guesses guesses;
        if (!suits(program, loop) || !outline(program, loop, &blank, &guesses, error))
            continue;
        /* A line comes first, and then the flat grids. */
        struct task *first = program->tasks[loop->begin];
        for (int n = 0; !first->stencil && n < guesses.count * guesses.count; n++) {
            struct stencil found = blank;
            if (holds(&(struct search){program, loop, &found}, guesses.pitches[0],
                      guesses.pitches[n / guesses.count], guesses.pitches[n % guesses.count]))
                first->stencil = arena_copy(&program->arena, &found, sizeof found, error);
        }
    }
    return !error_is_set(error);
}
