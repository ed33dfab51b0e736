/* Finds the loops that are stencils, and describes each on its first task. It changes no task. */

#include <stdlib.h>

#include "gpu/ir/cost.h"
#include "gpu/ir/stencil.h"
#include "gpu/passes/passes.h"

/* Fewer iterations would not repay the compile of another kernel. */
#define MIN_RUNS 64

struct search {
    const struct program *program;
    const struct region *loop;
    struct stencil *stencil;
    struct stage *stage;
};

static bool is_whole(const struct search *search)
{
    struct point size = search->stage->size;
    return size.y == search->stencil->size.y && size.x == search->stencil->size.x;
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
        search->program->values[value].bytes !=
            stencil->size.y * stencil->size.x * dtype_size(dtype))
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

/* A task with one axis goes along a row, down a column, or through whole rows. */
static struct point strides_of(const struct search *search, const struct access *access)
{
    const struct stage *stage = search->stage;
    int64_t first = access->strides[0];
    if (stage->task->space.rank == 2)
        return (struct point){first, access->strides[1]};
    return (struct point){stage->size.y == 1 ? 0 : first * stage->size.x,
                          stage->size.x == 1 ? 0 : first};
}

static bool has_strides(const struct search *search, const struct access *access, int64_t y,
                        int64_t x)
{
    struct point strides = strides_of(search, access);
    return (search->stage->size.y == 1 || strides.y == y) &&
           (search->stage->size.x == 1 || strides.x == x);
}

static bool counts(const struct search *search, int instruction, int64_t y, int64_t x)
{
    const struct task *task = search->stage->task;
    const struct instruction *input = &task->body.code[instruction];
    const struct access *read =
        input->function == FUNCTION_INPUT ? &task->reads[input->operands[0]] : NULL;
    return read && read->value == VALUE_COUNTER && read->offset == 0 &&
           has_strides(search, read, y, x);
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
static bool find_roll(const struct search *search, int position, struct point *by)
{
    const struct task *task = search->stage->task;
    const struct instruction *code = task->body.code;
    struct point size = search->stencil->size;
    if (code[position].function != FUNCTION_ADD)
        return counts(search, position, size.x, 1);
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
    bool is_across = counts(search, wraps->operands[0], 0, 1);
    int64_t extent = is_across ? size.x : size.y;
    int64_t stride = is_across ? 1 : size.x;
    int64_t *distance = is_across ? &by->x : &by->y;
    if (!(is_across || counts(search, wraps->operands[0], 1, 0)) || *distance != 0 || shift <= 0 ||
        shift >= extent || back != -shift * stride || around != back + extent * stride)
        return false;
    *distance = 2 * shift > extent ? extent - shift : -shift;
    return find_roll(search, code[position].operands[0], by);
}

static bool find_tap(const struct search *search, const struct instruction *instruction,
                     struct tap *tap)
{
    struct stage *stage = search->stage;
    const struct task *task = stage->task;
    int64_t width = search->stencil->size.x;
    bool is_lookup = instruction->function == FUNCTION_LOOKUP;
    const struct access *read = &task->reads[is_lookup ? formula_table(&task->body, instruction)
                                                       : instruction->operands[0]];
    struct point by = {read->offset / width - stage->start.y,
                       read->offset % width - stage->start.x};
    bool is_near = is_lookup ? is_whole(search) && read->offset == 0 &&
                                   find_roll(search, instruction->operands[0], &by)
                             : has_strides(search, read, width, 1) &&
                                   read->offset % width + stage->size.x <= width;
    is_near &= larger(llabs(by.y), llabs(by.x)) <= STENCIL_MAX_REACH;
    *tap = (struct tap){TAP_NEAR, is_near ? read_field(search, read->value, read->dtype) : -1, by};
    if (tap->field < 0) {
        *tap = (struct tap){TAP_FAR, .by = strides_of(search, read)};
        return !is_lookup && !changes(search, read->value);
    }
    stage->tall_fields |= (unsigned)(by.y != 0) << tap->field;
    stage->reach.y = larger(stage->reach.y, llabs(by.y));
    stage->reach.x = larger(stage->reach.x, llabs(by.x));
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

static int64_t row_stride(const struct task *task)
{
    return task->is_placed ? task->writes->strides[0] : task->space.extents[1];
}

static bool find_box(const struct search *search)
{
    struct stage *stage = search->stage;
    const struct task *task = stage->task;
    int64_t width = search->stencil->size.x;
    int64_t count = task->kept.elements;
    int64_t step = task->is_placed && count > 1 ? task->writes->strides[task->space.rank - 1] : 1;
    stage->start = (struct point){task->writes->offset / width, task->writes->offset % width};
    stage->size.x = task->space.rank == 2 ? task->space.extents[1]
                    : step == 1           ? smaller(count, width)
                                          : 1;
    stage->size.y = count / stage->size.x;
    return count % stage->size.x == 0 && stage->start.x + stage->size.x <= width &&
           (task->space.rank == 2 ? step == 1 && row_stride(task) == width
                                  : step == 1 || step == width);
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

static bool suits(const struct task *task)
{
    return task->kind == TASK_MAP && task->space.rank <= 2 && task_is_plain(task) &&
           !task_is_by_rows(task) && !task_repeats(task);
}

/* Its tasks, and the size of the grid. False if it is plainly no stencil. */
static bool outline(const struct program *program, const struct region *loop,
                    struct stencil *stencil)
{
    int count = region_body_end(loop) - loop->begin;
    if (!region_is_plain_loop(loop) || count < 1 || count > STENCIL_MAX_STAGES ||
        region_most_runs(loop) < MIN_RUNS)
        return false;
    const struct access *write = program->tasks[loop->begin]->writes;
    int64_t elements = program->values[write->value].bytes / dtype_size(write->dtype);
    int64_t width = elements;
    *stencil = (struct stencil){.stretch = loop->iterations, .stage_count = count};
    for (int i = 0; i < count; i++) {
        const struct task *task = stencil->stages[i].task = program->tasks[loop->begin + i];
        if (!suits(task))
            return false;
        width = task->space.rank == 2 ? row_stride(task) : width;
        stencil->bytes += cost_of_task(program, task).bytes;
    }
    if (region_test(loop))
        stencil->stretch = smaller(stencil->stretch, region_test(loop)->check_every);
    stencil->size = (struct point){elements / larger(width, 1), width};
    return width > 0 && elements > 0 && elements % width == 0;
}

bool pass_stencils(struct program *program, struct arena *scratch, struct error *error)
{
    for (int i = 0; i < program->loop_count; i++) {
        struct stencil found;
        struct search search = {program, program->loops[i], &found, found.stages};
        bool holds = outline(program, search.loop, &found);
        for (; holds && search.stage < found.stages + found.stage_count; search.stage++) {
            size_t length = (size_t)search.stage->task->body.length;
            search.stage->taps =
                arena_allocate(&program->arena, length * sizeof(struct tap), error);
            if (!search.stage->taps)
                return false;
            holds = find_box(&search) && find_taps(&search) && find_writes(&search);
        }
        if (!holds || !find_late_reads(&search) || !find_carries(&search))
            continue;
        struct stencil *kept = arena_allocate(&program->arena, sizeof found, error);
        if (!kept)
            return false;
        *kept = found;
        program->tasks[search.loop->begin]->stencil = kept;
    }
    return true;
}
