#include "gpu/cuda/formula.h"

#include <stdlib.h>

#include "gpu/array/scalar.h"
#include "gpu/array/view.h"
#include "gpu/cuda/tuning.h"

#define SECTOR_BYTES 32
#define MAX_RESIDENT_BLOCKS 16 /* on a multiprocessor; the least of any supported GPU */

static const struct axis_group *lane_group(const struct cuda_task *prepared)
{
    return prepared->along_kept ? &prepared->base.task->kept : &prepared->base.task->reduced;
}

static bool is_streamed(const struct task *task, const struct access *input)
{
    return input->value != VALUE_COUNTER && !(task_is_linear(task, input, &task->kept, 0) &&
                                              task_is_linear(task, input, &task->reduced, 0));
}

static bool uses(const struct task *task, enum function function)
{
    for (int i = 0; i < task->body.length; i++) {
        if (task->body.code[i].function == function)
            return true;
    }
    return false;
}

bool formula_looks_up(const struct task *task)
{
    return uses(task, FUNCTION_LOOKUP);
}

int formula_widest_input(const struct task *task)
{
    int64_t widest = 0;
    for (int i = 0; i < task->body.length; i++) {
        if (task->body.code[i].function == FUNCTION_LOOKUP)
            widest = larger(widest, dtype_size(task->body.code[i].dtype));
    }
    for (int i = 0; i < task->input_count; i++) {
        if (is_streamed(task, &task->reads[i]))
            widest = larger(widest, dtype_size(task->reads[i].dtype));
    }
    for (int i = 0; i < task->write_count; i++)
        widest = larger(widest, task_stores(task, i) ? dtype_size(task->writes[i].dtype) : 0);
    return (int)widest;
}

int formula_widest(const struct task *task)
{
    int64_t widest = formula_widest_input(task);
    for (int i = 0; i < task->write_count; i++)
        widest = larger(widest, dtype_size(task->writes[i].dtype));
    return (int)widest;
}

int formula_copies(const struct task *task, int wanted)
{
    int64_t size = 0;
    for (int i = 0; i < task->body.length; i++)
        size += smaller(function_info(task->body.code[i].function)->cost, MAX_FUNCTION_SIZE);
    while (wanted > 1 && wanted * size > MAX_UNROLLED_SIZE)
        wanted /= 2;
    return wanted;
}

int formula_unroll(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    if (!formula_widest_input(task))
        return 1;
    int64_t registers = 0;
    for (int i = 0; i < task->input_count; i++) {
        const struct access *input = &task->reads[i];
        enum access_mode mode = formula_access_mode(prepared, input);
        int64_t bytes =
            (int64_t)dtype_size(input->dtype) * (mode == ACCESS_PACKED ? prepared->lanes : 1);
        if (is_streamed(task, input))
            registers += divide_up(bytes, 4) * (mode == ACCESS_SCATTERED ? prepared->lanes : 1);
    }
    int64_t streams = task_stores_any(task) ? 1 : smaller(task->input_count, 2);
    int64_t packs = smaller(power_down(REGISTERS_IN_FLIGHT * streams / larger(registers, 2)),
                            MAX_TERMS_IN_FLIGHT / prepared->lanes);
    return formula_copies(task, prepared->lanes * (int)packs) / prepared->lanes;
}

static const struct access aligned;

/*
 * The input that packs are aligned to. terms.cuh can start a long row's packs anywhere in it, so
 * there it is the first that has packs. Elsewhere it is one that starts with its value.
 */
static const struct access *leading_input(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    bool starts_anywhere = !prepared->along_kept && task->kind != TASK_SCAN &&
                           !task_stores_any(task) &&
                           task->reduced.last - task->reduced.first == 1 &&
                           task->reduced.elements >= MIN_REALIGNED_TERMS;
    for (int i = 0; starts_anywhere && i < task->input_count; i++) {
        const struct access *input = &task->reads[i];
        if (input->value != VALUE_COUNTER && task_is_linear(task, input, &task->reduced, 1))
            return input;
    }
    return &aligned;
}

/* Whether every pack starts at a multiple of its size, given the axes that packs run along. */
static bool is_aligned(const struct cuda_task *prepared, const struct access *input, int first,
                       int last)
{
    if (input->value == VALUE_COUNTER)
        return true;
    const struct access *lead = leading_input(prepared);
    int64_t bits = input->offset - lead->offset;
    for (int axis = 0; axis < prepared->base.task->space.rank; axis++)
        bits |= axis >= first && axis < last ? 0 : input->strides[axis] - lead->strides[axis];
    return bits % prepared->lanes == 0;
}

enum access_mode formula_access_mode(const struct cuda_task *prepared, const struct access *input)
{
    const struct task *task = prepared->base.task;
    const struct axis_group *group = lane_group(prepared);
    if (prepared->along_row) {
        int64_t stride = input->strides[task->space.rank - 1];
        return stride == 0 ? ACCESS_REPEATED : stride == 1 ? ACCESS_PACKED : ACCESS_SCATTERED;
    }
    if (prepared->lanes == 1 || task_is_linear(task, input, group, 0))
        return ACCESS_REPEATED;
    if (prepared->lanes_apart)
        return ACCESS_SCATTERED;
    if (task_is_linear(task, input, group, 1) &&
        is_aligned(prepared, input, group->first, group->last))
        return ACCESS_PACKED;

    int inner = group->last - 1;
    bool packs_stay_in_rows = task->space.extents[inner] % prepared->lanes == 0;
    if (packs_stay_in_rows && input->strides[inner] == 0)
        return ACCESS_REPEATED;
    if (packs_stay_in_rows && input->strides[inner] == 1 &&
        is_aligned(prepared, input, inner, inner + 1))
        return ACCESS_PACKED;
    return ACCESS_SCATTERED;
}

bool formula_counts_in_packs(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    bool draws = uses(task, FUNCTION_PHILOX) || uses(task, FUNCTION_PHILOX32);
    if (!draws || prepared->along_row || leading_input(prepared) != &aligned)
        return false;
    for (const struct access *read = task->reads; read < task->reads + task->input_count; read++) {
        if (read->value != VALUE_COUNTER || formula_access_mode(prepared, read) != ACCESS_PACKED)
            continue;
        struct access as_memory = *read;
        as_memory.value = 0;
        if (read->dtype != DTYPE_INT64 ||
            formula_access_mode(prepared, &as_memory) != ACCESS_PACKED)
            return false;
    }
    return true;
}

static struct access output_access(const struct task *task)
{
    if (task->is_placed)
        return *task->writes;
    struct access access = {task->writes->value, task->writes->dtype, task_output_start(task), {0}};
    memcpy(access.strides, view_row_major(&task->space).strides, sizeof access.strides);
    return access;
}

enum access_mode formula_output_mode(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    return task->is_placed ? formula_access_mode(prepared, task->writes) : ACCESS_PACKED;
}

bool formula_is_scattered(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    for (int i = 0; i < task->input_count; i++) {
        if (formula_access_mode(prepared, &task->reads[i]) == ACCESS_SCATTERED)
            return true;
    }
    return false;
}

/* The most that two of an access's positions differ by. */
static double reach(const struct task *task, const struct access *access)
{
    double sum = 0;
    for (int axis = 0; axis < task->space.rank; axis++)
        sum += fabs((double)access->strides[axis]) * (double)(task->space.extents[axis] - 1);
    return sum;
}

bool formula_is_small(const struct task *task)
{
    double most = (double)larger(task->kept.elements, task->reduced.elements);
    for (int i = 0; i < task->input_count; i++)
        most = fmax(most, reach(task, &task->reads[i]));
    if (task->is_placed)
        most = fmax(most, reach(task, task->writes));
    /* Threads step past the end by a multiple of the grid's size. */
    return most < INT32_MAX / 2 && !task->options.grid;
}

static double bytes_per_term(const struct cuda_task *prepared)
{
    const struct task *task = prepared->base.task;
    const struct axis_group *group = lane_group(prepared);
    double bytes = formula_looks_up(task) ? 2 * SECTOR_BYTES : 0;
    for (int i = 0; i < task->write_count; i++)
        bytes += dtype_size(task->writes[i].dtype) /
                 (task_stores(task, i) ? 1 : (double)larger(task->reduced.elements, 1));
    for (int i = 0; i < task->input_count; i++) {
        const struct access *input = &task->reads[i];
        int64_t stride = group->last > group->first ? llabs(input->strides[group->last - 1]) : 1;
        if (is_streamed(task, input))
            bytes += stride > 1 ? 2 * SECTOR_BYTES : dtype_size(input->dtype);
    }
    return bytes;
}

double formula_rate(enum dtype dtype, const struct device_info *info)
{
    /* A flop rate counts a fused multiply-add twice, and integers run at half of float32's. */
    double narrow_rate = info->peak_flops_per_s[UNIT_FLOAT32] / 4;
    double wide_rate = fmax(info->peak_flops_per_s[UNIT_FLOAT64] / 2, narrow_rate / 32);
    return dtype_size(dtype_of_part(dtype)) == 8 ? wide_rate : narrow_rate;
}

static double arithmetic_seconds_per_term(const struct task *task, const struct device_info *info)
{
    double indexing = (task->space.rank - 1) * 10 * task->input_count + 1;
    double seconds = fmax(indexing, 1) / formula_rate(DTYPE_FLOAT32, info);
    if (task->kind == TASK_REDUCE)
        seconds += task->write_count * (task->reducer == REDUCER_SUM && !task->folds ? 1 : 6) /
                   formula_rate(DTYPE_FLOAT64, info);
    for (int i = 0; i < task->body.length; i++) {
        const struct instruction *instruction = &task->body.code[i];
        seconds +=
            function_info(instruction->function)->cost / formula_rate(instruction->dtype, info);
    }
    return seconds;
}

double formula_budget(const struct cuda_task *prepared, const struct device_info *info)
{
    const struct task *task = prepared->base.task;
    double seconds = fmax(bytes_per_term(prepared) / cuda_bytes_per_s(info),
                          arithmetic_seconds_per_term(task, info));

    /* A user's launch shape may have too few threads to keep the device busy. */
    int64_t blocks = (int64_t)info->multiprocessors * MAX_RESIDENT_BLOCKS;
    bool obeys_user = task->kind == TASK_MAP || task->kept.elements == 1;
    blocks = obeys_user && task->options.grid ? smaller(task->options.grid, blocks) : blocks;
    double threads =
        (double)(blocks * (obeys_user && task->options.block ? task->options.block : MAP_THREADS));
    bool waits_for_memory = task->kind == TASK_MAP || formula_widest_input(task) > 0;
    double latency = waits_for_memory * MEMORY_LATENCY_SECONDS / prepared->lanes +
                     (formula_cost(&task->body) + 1) * INSTRUCTION_LATENCY_SECONDS;
    return CHUNK_SECONDS / fmax(seconds, latency / threads);
}

int64_t formula_user_grid(const struct task *task, int64_t needed)
{
    return smaller(task->options.grid, larger(needed, MAX_USEFUL_GRID));
}

/* index / extent is (2 * index * multiplier) >> (64 + shift), for every index below 2^62. */
void formula_pack_divisor(int64_t *words, int64_t extent)
{
    int bits = log2_up(extent);
    words[AXIS_EXTENT] = extent;
    words[AXIS_MULTIPLIER] =
        (int64_t)((((wide_integer)1 << (63 + bits)) - 1) / larger(extent, 1) + 1);
    words[AXIS_SHIFT] = bits;
}

void formula_pack(struct formula_arguments *arguments, const struct cuda_task *prepared,
                  const struct chunk_context *context)
{
    const struct task *task = prepared->base.task;
    struct access output = output_access(task);
    arguments->header = (struct formula_header){
        .output = cuda_input(&output, context),
        .kept_begin = context->chunk.kept_begin,
        .kept_end = context->chunk.kept_end,
        .reduced_begin = context->chunk.reduced_begin,
        .reduced_end = context->chunk.reduced_end,
        .states = context->scratch,
        .identity = task->identity,
        .parts = prepared->parts,
        .kept_lanes = prepared->kept_lanes,
        .repeats = (int32_t)context->repeats,
    };
    int64_t *words = arguments->words;
    for (int axis = 0; axis < task->space.rank; axis++, words += AXIS_WORDS)
        formula_pack_divisor(words, task->space.extents[axis]);
    for (int i = 0; i <= task->input_count; i++) {
        const struct access *access = i < task->input_count ? &task->reads[i] : &output;
        *words++ =
            access->value == VALUE_COUNTER ? access->offset : (int64_t)cuda_input(access, context);
        for (int axis = 0; axis < task->space.rank; axis++)
            *words++ = access->strides[axis];
    }
    words = mempcpy(words, task->constants, (size_t)task->constant_count * sizeof *words);
    for (int i = 0; task_is_group(task) && i < task->write_count; i++)
        *words++ = (int64_t)context->values[task->writes[i].value];
    for (task = task->epilogue; task; task = task->epilogue) {
        for (int i = 0; i < task->input_count; i++)
            *words++ = (int64_t)context->values[task->reads[i].value];
        for (int i = 0; i < task->write_count; i++)
            *words++ = (int64_t)context->values[task->writes[i].value];
        for (int i = 0; i < task->constant_count; i++)
            *words++ = (int64_t)task->constants[i];
    }
}
