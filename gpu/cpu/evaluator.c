#include "gpu/cpu/evaluator.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/macros.h"
#include "gpu/cpu/loops.h"
#include "gpu/cpu/reducers.h"
#include "gpu/cpu/shortcuts.h"

/* What reading an element costs, in the units of formula_cost. */
#define CONSECUTIVE_COST 4
#define SCATTERED_COST 30

/* A register is as large as the first-level cache has room for, if it holds a block. */
#define CACHE_BYTES (32 * KIB)
#define MAX_REGISTER_BYTES (8 * KIB)
#define MIN_BLOCKS_PER_ROW 4

/* Shorter rows are reduced, and filled, a column at a time. */
#define MIN_REDUCED_ROW 32
#define MIN_FILLED_ROW 12

struct operation {
    loop *loop; /* NULL for an input or a constant */
    shortcut *shortcut;
    int arity;
    int target; /* its register */
    int last_reader;
    int write; /* 1 + one that takes its results, or 0 */
    bool is_uniform;
    bool is_by_rows; /* it has one result for each row */
};

struct routine {
    const struct task *task;
    struct formula formula; /* its code follows the operations */
    int register_count;
    int64_t register_bytes;
    int block;
    bool has_lookup;
    int result_count;
    int results[TASK_MAX_WRITES]; /* the instruction for each write */
    struct operation operations[];
};

/* What an instruction gave for the current run. */
struct result {
    const void *elements; /* NULL for a progression, or rows, that nothing has needed in full */
    bool is_progression;
    struct progression progression;
};

/* In a map by rows, each register has a second, for one element of each row. */
static int64_t all_register_bytes(const struct routine *routine)
{
    return routine->register_count * routine->register_bytes * (1 + task_is_by_rows(routine->task));
}

/* A frame is the registers, then the results. */
static struct result *results_of(const struct routine *routine, char *frame)
{
    return (struct result *)(frame + all_register_bytes(routine));
}

static char *register_of(const struct routine *routine, char *frame, int i)
{
    return frame + routine->operations[i].target * routine->register_bytes;
}

static char *row_register_of(const struct routine *routine, char *frame, int i)
{
    return register_of(routine, frame, i) + routine->register_count * routine->register_bytes;
}

int routine_block(const struct routine *routine)
{
    return routine->block;
}

int64_t routine_frame_bytes(const struct routine *routine)
{
    int64_t results = routine->formula.length * (int64_t)sizeof(struct result);
    return all_register_bytes(routine) + round_up(results, 64);
}

/* A register is free again after its last reader. Those of uniform results are never shared. */
static void assign_registers(struct routine *routine)
{
    int busy_until[FORMULA_MAX_LENGTH] = {0};
    for (int i = 0; i < routine->formula.length; i++) {
        struct operation *operation = &routine->operations[i];
        int target = operation->is_uniform ? routine->register_count : 0;
        while (target < routine->register_count && busy_until[target] >= i)
            target++;
        if (target == routine->register_count)
            routine->register_count++;
        busy_until[target] = operation->is_uniform ? FORMULA_MAX_LENGTH : operation->last_reader;
        operation->target = target;
    }
}

static void size_registers(struct routine *routine)
{
    int64_t widest = 1;
    for (int i = 0; i < routine->formula.length; i++)
        widest = larger(widest, dtype_size(routine->formula.code[i].dtype));
    int64_t bytes = CACHE_BYTES / larger(routine->register_count, 1);
    /* Progressions leave their registers untouched, but end where a row does. */
    const struct shape *space = &routine->task->space;
    if (routine->has_lookup && space->rank > 0)
        bytes = space->extents[space->rank - 1] / MIN_BLOCKS_PER_ROW * widest;
    routine->register_bytes =
        clamp(power_down(bytes), BLOCK_ELEMENTS * larger(widest, 8), MAX_REGISTER_BYTES);
    int64_t row = task_is_by_rows(routine->task) ? routine->task->row_length : 1;
    routine->register_bytes = larger(routine->register_bytes, power_up(row * widest));
    routine->block = (int)(routine->register_bytes / widest / row * row);
}

/*
 * Copies a formula into `code`, and leaves out what no result needs, or what it would compute
 * twice, as x**2 + x**4 does. The results follow their instructions.
 */
static struct formula without_waste(const struct formula *formula, struct instruction *code,
                                    int *results, int result_count)
{
    bool is_needed[FORMULA_MAX_LENGTH];
    memset(is_needed, false, (size_t)formula->length);
    for (int i = 0; i < result_count; i++)
        is_needed[results[i]] = true;
    for (int i = formula->length - 1; i >= 0; i--) {
        for (int n = 0; is_needed[i] && n < function_info(formula->code[i].function)->arity; n++)
            is_needed[formula->code[i].operands[n]] = true;
    }
    int places[FORMULA_MAX_LENGTH];
    int length = 0;
    for (int i = 0; i < formula->length; i++) {
        if (!is_needed[i])
            continue;
        struct instruction *copy = &code[length];
        *copy = formula->code[i];
        int place = 0;
        for (int n = 0; n < function_info(copy->function)->arity; n++) {
            copy->operands[n] = places[copy->operands[n]];
            place = (int)larger(place, copy->operands[n] + 1);
        }
        while (memcmp(&code[place], copy, sizeof *copy) != 0)
            place++;
        places[i] = place;
        length += place == length;
    }
    for (int i = 0; i < result_count; i++)
        results[i] = places[results[i]];
    return (struct formula){length, code};
}

static bool is_same_along_rows(const struct task *task, const struct access *input)
{
    int64_t same = 1;
    for (int axis = task->space.rank - 1; axis >= 0 && input->strides[axis] == 0; axis--)
        same *= task->space.extents[axis];
    return same % task->row_length == 0;
}

static void mark_rows(struct routine *routine)
{
    const struct task *task = routine->task;
    for (int i = 0; i < routine->formula.length; i++) {
        const struct instruction *instruction = &routine->formula.code[i];
        struct operation *operation = &routine->operations[i];
        operation->is_by_rows = instruction->function != FUNCTION_INPUT ||
                                is_same_along_rows(task, &task->reads[instruction->operands[0]]);
        for (int n = 0; instruction->function != FUNCTION_ACROSS && n < operation->arity; n++)
            operation->is_by_rows &= routine->operations[instruction->operands[n]].is_by_rows;
    }
}

struct routine *routine_create(const struct task *task, const struct formula *formula,
                               struct error *error)
{
    size_t each = sizeof(struct operation) + sizeof(struct instruction);
    struct routine *routine =
        allocate_zeroed(sizeof *routine + (size_t)formula->length * each, error);
    if (!routine)
        return NULL;
    routine->task = task;
    routine->result_count = formula == &task->body ? task->write_count : 1;
    for (int i = 0; i < routine->result_count; i++)
        routine->results[i] = formula == &task->body ? task_result(task, i) : formula->length - 1;
    routine->formula = without_waste(formula, (void *)(routine->operations + formula->length),
                                     routine->results, routine->result_count);
    formula = &routine->formula;
    for (int i = 0; i < formula->length; i++) {
        const struct instruction *instruction = &formula->code[i];
        struct operation *operation = &routine->operations[i];
        operation->arity = function_info(instruction->function)->arity;
        routine->has_lookup |= instruction->function == FUNCTION_LOOKUP;
        operation->is_uniform =
            instruction->function != FUNCTION_INPUT && instruction->function != FUNCTION_ACROSS;
        for (int n = 0; n < operation->arity; n++) {
            struct operation *operand = &routine->operations[instruction->operands[n]];
            operand->last_reader = i;
            operation->is_uniform &= operand->is_uniform;
        }
        if (operation->arity == 0)
            continue;
        enum dtype from = formula->code[instruction->operands[0]].dtype;
        operation->loop = loop_find(instruction->function, from, instruction->dtype);
        operation->shortcut = shortcut_find(instruction->function, from, instruction->dtype);
    }
    for (int i = 0; i < routine->result_count; i++) {
        routine->operations[routine->results[i]].last_reader = FORMULA_MAX_LENGTH;
        routine->operations[routine->results[i]].write = 1 + i;
    }
    if (task_is_by_rows(task))
        mark_rows(routine);
    assign_registers(routine);
    size_registers(routine);
    return routine;
}

double routine_cost(const struct routine *routine)
{
    const struct task *task = routine->task;
    const struct axis_group *group = task_runs_along_kept(task) ? &task->kept : &task->reduced;
    double cost = formula_cost(&routine->formula) + CONSECUTIVE_COST;
    for (int i = 0; i < task->input_count; i++) {
        const struct access *input = &task->reads[i];
        bool is_scattered =
            group->last > group->first && llabs(input->strides[group->last - 1]) > 1;
        cost += is_scattered ? SCATTERED_COST : CONSECUTIVE_COST;
    }
    return cost;
}

static const void *fill_rows(const struct routine *routine, char *frame, int i, int count)
{
    char *target = register_of(routine, frame, i);
    const char *rows = row_register_of(routine, frame, i);
    int64_t length = routine->task->row_length;
    int64_t size = dtype_size(routine->formula.code[i].dtype);
    for (int64_t column = 0; length < MIN_FILLED_ROW && column < length; column++)
        scatter_strided(target + column * size, length, rows, (int)size, count / length);
    for (int64_t row = 0; length >= MIN_FILLED_ROW && row * length < count; row++)
        gather_strided(target + row * length * size, rows + row * size, 0, (int)size, length);
    return target;
}

static const void *elements_of(const struct routine *routine, char *frame, int i, int count)
{
    struct result *result = &results_of(routine, frame)[i];
    if (!result->elements && routine->operations[i].is_by_rows)
        result->elements = fill_rows(routine, frame, i, count);
    else if (!result->elements)
        result->elements = gather_expand(result->progression, routine->formula.code[i].dtype, count,
                                         register_of(routine, frame, i));
    return result->elements;
}

static const void *call(const struct operation *operation, void *target,
                        const void *const *operands, int count)
{
    if (!operation->shortcut || !operation->shortcut(target, operands[0], operands[1], count))
        operation->loop(target, operands[0], operands[1], operands[2], count);
    return target;
}

/* So that an element's result does not depend on where in a run it lies. */
static const void *call_on_whole_vectors(const struct operation *operation, char *target,
                                         const char *operand, int64_t size, int count)
{
    int rest = count % LOOP_LANES;
    int64_t start = (count - rest) * size;
    double last[LOOP_LANES];
    operation->loop(target, operand, NULL, NULL, count - rest);
    if (rest == 0)
        return target;
    gather_strided(last, operand + start, 0, (int)size, LOOP_LANES);
    memcpy(last, operand + start, (size_t)(rest * size));
    operation->loop(last, last, NULL, NULL, LOOP_LANES);
    memcpy(target + start, last, (size_t)(rest * size));
    return target;
}

static const void *apply(const struct routine *routine, char *frame, int i, void *target, int count)
{
    const struct instruction *instruction = &routine->formula.code[i];
    const void *operands[FUNCTION_MAX_ARITY] = {0};
    for (int n = 0; n < routine->operations[i].arity; n++)
        operands[n] = elements_of(routine, frame, instruction->operands[n], count);
    if (!loop_has_vector_form(instruction->function))
        return call(&routine->operations[i], target, operands, count);
    assert(operands[0]);
    return call_on_whole_vectors(&routine->operations[i], target, operands[0],
                                 dtype_size(instruction->dtype), count);
}

void routine_start(const struct routine *routine, char *frame)
{
    const struct task *task = routine->task;
    int count = (int)clamp(larger(task->kept.elements, task->reduced.elements), 1, routine->block);
    for (int i = 0; i < routine->formula.length; i++) {
        const struct instruction *instruction = &routine->formula.code[i];
        struct result *result = &results_of(routine, frame)[i];
        char *target = register_of(routine, frame, i);
        *result = (struct result){target};
        if (!routine->operations[i].is_uniform)
            continue;
        int size = dtype_size(instruction->dtype);
        if (instruction->function == FUNCTION_CONSTANT)
            gather_strided(target, &task->constants[instruction->operands[0]], 0, size, count);
        else
            apply(routine, frame, i, target, count);
        result->is_progression = !dtype_is_complex(instruction->dtype);
        if (result->is_progression)
            memcpy(&result->progression.first, target, (size_t)size);
    }
}

/* Finds out whether an instruction's results are a progression. */
static bool follow(const struct routine *routine, struct result *results, int i,
                   char *const *values, const struct run *run)
{
    const struct instruction *instruction = &routine->formula.code[i];
    if (dtype_is_complex(instruction->dtype))
        return false;
    if (instruction->function == FUNCTION_INPUT)
        return gather_progression(routine->task, &routine->task->reads[instruction->operands[0]],
                                  values, run, &results[i].progression);
    struct progression operands[FUNCTION_MAX_ARITY] = {0};
    for (int n = 0; n < routine->operations[i].arity; n++) {
        if (!results[instruction->operands[n]].is_progression)
            return false;
        operands[n] = results[instruction->operands[n]].progression;
    }
    return instruction->function != FUNCTION_LOOKUP &&
           progression_follow(instruction->function, routine->operations[i].loop, operands,
                              run->count, &results[i].progression);
}

static const void *look_up(const struct routine *routine, char *frame, int i, char *const *values,
                           void *target, int count)
{
    const struct instruction *lookup = &routine->formula.code[i];
    const char *table =
        values[routine->task->reads[formula_table(&routine->formula, lookup)].value];
    const struct result *positions = &results_of(routine, frame)[lookup->operands[0]];
    if (!positions->is_progression) {
        routine->operations[i].loop(target, positions->elements, table, NULL, count);
        return target;
    }
    int size = dtype_size(lookup->dtype);
    const char *first = table + positions->progression.first * size;
    if (positions->progression.step == 1)
        return first;
    gather_strided(target, first, positions->progression.step, size, count);
    return target;
}

static void reduce_rows(const struct instruction *across, const char *terms, int64_t length,
                        char *results, int64_t rows)
{
    enum reducer reducer = (enum reducer)across->operands[1];
    const struct reducer_loops *loops = reducer_loops_find(reducer, across->dtype);
    uint64_t identity = reducer_identity(reducer, across->dtype);
    int64_t size = dtype_size(across->dtype);
    for (int64_t first = 0; first < rows; first += BLOCK_ELEMENTS) {
        double states[BLOCK_ELEMENTS * 4];
        double column[BLOCK_ELEMENTS];
        int count = (int)smaller(BLOCK_ELEMENTS, rows - first);
        const char *start = terms + first * length * size;
        loops->clear(states, identity, count);
        for (int64_t n = 0; length < MIN_REDUCED_ROW && n < length; n++) {
            gather_strided(column, start + n * size, length, (int)size, count);
            loops->add(states, column, 0, count);
        }
        for (int64_t n = 0; length >= MIN_REDUCED_ROW && n < count; n++)
            loops->add_run((char *)states + n * loops->state_bytes, identity,
                           start + n * length * size, 0, (int)length);
        loops->results(results + first * size, states, count);
    }
}

/* Computes what is the same throughout a row only once for each. */
static void apply_by_rows(const struct routine *routine, char *frame, int i, char *const *values,
                          const struct run *run)
{
    const struct task *task = routine->task;
    const struct instruction *instruction = &routine->formula.code[i];
    const int *from = instruction->operands;
    struct result *result = &results_of(routine, frame)[i];
    char *target = row_register_of(routine, frame, i);
    int rows = run->count / task->row_length;
    result->elements = NULL;
    if (instruction->function == FUNCTION_INPUT) {
        result->elements =
            gather_run(task, &task->reads[from[0]], values, run, register_of(routine, frame, i));
        gather_strided(target, result->elements, task->row_length, dtype_size(instruction->dtype),
                       rows);
    } else if (instruction->function == FUNCTION_ACROSS) {
        reduce_rows(instruction, elements_of(routine, frame, from[0], run->count), task->row_length,
                    target, rows);
    } else {
        const void *operands[FUNCTION_MAX_ARITY] = {0};
        for (int n = 0; n < routine->operations[i].arity; n++)
            operands[n] = routine->operations[from[n]].is_uniform
                              ? register_of(routine, frame, from[n])
                              : row_register_of(routine, frame, from[n]);
        call(&routine->operations[i], target, operands, rows);
    }
}

static const void *evaluate(const struct routine *routine, char *frame, char *const *values,
                            const struct run *run, const void *sole_input, void *const *outputs)
{
    const struct task *task = routine->task;
    struct result *results = results_of(routine, frame);
    int last = routine->formula.length - 1;
    for (int i = 0; i <= last; i++) {
        const struct instruction *instruction = &routine->formula.code[i];
        struct result *result = &results[i];
        const struct operation *operation = &routine->operations[i];
        if (operation->is_uniform)
            continue;
        void *output = outputs && operation->write ? outputs[operation->write - 1] : NULL;
        void *target = output ? output : register_of(routine, frame, i);
        result->is_progression =
            values && routine->has_lookup && follow(routine, results, i, values, run);
        if (result->is_progression)
            result->elements = NULL;
        else if (instruction->function == FUNCTION_LOOKUP && values)
            result->elements = look_up(routine, frame, i, values, target, run->count);
        else if (operation->is_by_rows)
            apply_by_rows(routine, frame, i, values, run);
        else if (instruction->function != FUNCTION_INPUT)
            result->elements = apply(routine, frame, i, target, run->count);
        else if (sole_input)
            result->elements = sole_input;
        else
            result->elements =
                gather_run(task, &task->reads[instruction->operands[0]], values, run, target);
    }
    for (int n = 0; outputs && n < routine->result_count; n++) {
        const void *elements = routine_result(routine, frame, n, run->count);
        /* Some processors' memcpy crawls if the output lies a few bytes further into its page. */
        if (outputs[n] && elements != outputs[n])
            loop_find(FUNCTION_CAST, DTYPE_UINT8, DTYPE_UINT8)(
                outputs[n], elements, NULL, NULL,
                run->count * dtype_size(routine->formula.code[routine->results[n]].dtype));
    }
    return outputs && outputs[0] ? outputs[0] : routine_result(routine, frame, 0, run->count);
}

const void *routine_run(const struct routine *routine, char *frame, char *const *values,
                        const struct run *run, void *output)
{
    return evaluate(routine, frame, values, run, NULL, output ? &output : NULL);
}

void routine_run_group(const struct routine *routine, char *frame, char *const *values,
                       const struct run *run, void *const *outputs)
{
    evaluate(routine, frame, values, run, NULL, outputs);
}

const void *routine_result(const struct routine *routine, char *frame, int write, int count)
{
    return elements_of(routine, frame, routine->results[write], count);
}

const void *routine_run_on(const struct routine *routine, char *frame, const void *input, int count,
                           void *output)
{
    return evaluate(routine, frame, NULL, &(struct run){.count = count}, input,
                    output ? &output : NULL);
}
