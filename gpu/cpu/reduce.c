/*
 * A chunk cuts each output's terms into a fixed number of parts, which threads reduce in any
 * order. Parts then merge pairwise, and so do the rounds, through one level of states for each bit
 * of the round's number, as carries do in a binary counter.
 *
 * Scratch: each thread's frames and lanes, then parts + levels rows of one state per output. A
 * group's folds have lanes and rows of their own, and take their terms from one run of the body.
 */

#include <math.h>
#include <string.h>

#include "gpu/cpu/prepared.h"
#include "gpu/cpu/reducers.h"

#define MAX_OUTPUTS_PER_CHUNK 65536
#define MAX_COLUMNS 4096
#define DOT_BLOCK 1024
#define PIECES_PER_CHUNK 64
#define MIN_TERMS_PER_PIECE 8192
#define MIN_ROWS_PER_PIECE 32

static const struct cpu_fold *end_of_folds(const struct cpu_task *prepared)
{
    return prepared->folds + prepared->fold_count;
}

static int64_t rows_of_states(const struct cpu_task *prepared)
{
    return prepared->parts + log2_up(prepared->base.chunking.rounds);
}

static char *state_at(const struct cpu_task *prepared, const struct chunk_context *context,
                      const struct cpu_fold *fold, int64_t row, int64_t kept)
{
    int64_t outputs = prepared->base.chunking.kept_per_chunk;
    return context->scratch + prepared->threads * prepared->thread_bytes +
           rows_of_states(prepared) * outputs * fold->bytes_before +
           (row * outputs + kept - context->chunk.kept_begin) * fold->loops->state_bytes;
}

/* Neighbouring outputs, one to a lane. */
static void reduce_columns(const struct cpu_task *prepared, const struct chunk_context *context,
                           char *frame, const struct chunk *piece, int64_t part)
{
    int block = routine_block(prepared->body);
    char *states[TASK_MAX_WRITES];
    for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++) {
        states[fold->write] = state_at(prepared, context, fold, part, piece->kept_begin);
        fold->loops->clear(states[fold->write], fold->identity,
                           (int)(piece->kept_end - piece->kept_begin));
    }
    struct run run = {.along_kept = true};
    for (run.reduced = piece->reduced_begin; run.reduced < piece->reduced_end; run.reduced++) {
        for (run.kept = piece->kept_begin; run.kept < piece->kept_end; run.kept += block) {
            run.count = (int)smaller(block, piece->kept_end - run.kept);
            routine_run(prepared->body, frame, context->values, &run, NULL);
            for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared);
                 fold++)
                fold->loops->add(states[fold->write] +
                                     (run.kept - piece->kept_begin) * fold->loops->state_bytes,
                                 routine_result(prepared->body, frame, fold->write, run.count),
                                 run.reduced, run.count);
        }
    }
}

/* The float32 input that is widened to give a factor of the terms, or NULL if there is none. */
static const struct access *dot_factor(const struct task *task, int n)
{
    const struct instruction *code = task->body.code;
    const struct instruction *product = &code[task->body.length - 1];
    if (task->reducer != REDUCER_SUM || product->function != FUNCTION_MULTIPLY ||
        product->dtype != DTYPE_FLOAT64 || code[product->operands[n]].function != FUNCTION_CAST)
        return NULL;
    const struct instruction *input = &code[code[product->operands[n]].operands[0]];
    bool is_narrow = input->function == FUNCTION_INPUT && input->dtype == DTYPE_FLOAT32;
    return is_narrow ? &task->reads[input->operands[0]] : NULL;
}

/* A dot product takes one loop, where its formula and its reducer would take four. */
static void add_products(const struct task *task, const struct chunk_context *context,
                         const struct cpu_fold *fold, const struct run *run, void *sum)
{
    float buffers[2][DOT_BLOCK];
    const float *a = gather_run(task, fold->factors[0], context->values, run, buffers[0]);
    const float *b = gather_run(task, fold->factors[1], context->values, run, buffers[1]);
    *(double *)sum += reducer_dot(a, b, run->count);
}

static char *lanes_of(const struct cpu_task *prepared, char *frame, const struct cpu_fold *fold)
{
    return frame + routine_frame_bytes(prepared->body) + BLOCK_ELEMENTS * fold->bytes_before;
}

/* After the folds, which may read an input that this replaces. */
static void store_terms(const struct cpu_task *prepared, const struct chunk_context *context,
                        char *frame, const struct run *run)
{
    const struct task *task = prepared->base.task;
    for (int i = 0; i < task->write_count; i++) {
        int64_t size = dtype_size(task->writes[i].dtype);
        if (task_stores(task, i))
            memcpy(context->values[task->writes[i].value] + run->reduced * size,
                   routine_result(prepared->body, frame, i, run->count),
                   (size_t)(run->count * size));
    }
}

/* One output. Where sums round, its blocks are dealt out to lanes, which merge pairwise. */
static void reduce_row(const struct cpu_task *prepared, const struct chunk_context *context,
                       char *frame, const struct chunk *piece, int64_t part)
{
    bool stores = task_stores_any(prepared->base.task);
    bool are_dots = !stores;
    for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++)
        are_dots &= fold->factors[0] && fold->factors[1];
    int block = are_dots ? DOT_BLOCK : routine_block(prepared->body);
    int64_t length = piece->reduced_end - piece->reduced_begin;
    int most = length > block ? (int)smaller(divide_up(length, block), BLOCK_ELEMENTS) : 1;
    char *lanes[TASK_MAX_WRITES];
    for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++) {
        lanes[fold->write] = fold->has_lanes && most > 1
                                 ? lanes_of(prepared, frame, fold)
                                 : state_at(prepared, context, fold, part, piece->kept_begin);
        fold->loops->clear(lanes[fold->write], fold->identity, fold->has_lanes ? most : 1);
    }
    struct run run = {false, piece->kept_begin, piece->reduced_begin};
    bool is_settled = false;
    for (int lane = 0; run.reduced < piece->reduced_end && !is_settled; run.reduced += block) {
        run.count = (int)smaller(block, piece->reduced_end - run.reduced);
        if (!are_dots)
            routine_run(prepared->body, frame, context->values, &run, NULL);
        is_settled = !stores;
        for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++) {
            char *into =
                lanes[fold->write] + (fold->has_lanes ? lane : 0) * fold->loops->state_bytes;
            if (are_dots)
                add_products(prepared->base.task, context, fold, &run, into);
            else
                fold->loops->add_run(into, fold->identity,
                                     routine_result(prepared->body, frame, fold->write, run.count),
                                     run.reduced, run.count);
            is_settled &= fold->settles && (uint8_t)*into != fold->identity;
        }
        if (stores)
            store_terms(prepared, context, frame, &run);
        lane = lane + 1 < most ? lane + 1 : 0;
    }
    for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++) {
        if (!fold->has_lanes || most == 1)
            continue;
        char *own = lanes[fold->write];
        for (int width = most; width > 1; width -= width / 2)
            fold->loops->merge(own, own + (width - width / 2) * fold->loops->state_bytes,
                               width / 2);
        memcpy(state_at(prepared, context, fold, part, piece->kept_begin), own,
               (size_t)fold->loops->state_bytes);
    }
}

/* Merges some outputs' parts and earlier rounds, and writes the outputs after the last round. */
static void conclude(const struct cpu_task *prepared, const struct chunk_context *context,
                     const struct cpu_fold *fold, char *frame, int64_t kept, int count)
{
    const struct reducer_loops *loops = fold->loops;
    for (int64_t gap = 1; gap < prepared->parts; gap *= 2) {
        for (int64_t part = 0; part + gap < prepared->parts; part += 2 * gap)
            loops->merge(state_at(prepared, context, fold, part, kept),
                         state_at(prepared, context, fold, part + gap, kept), count);
    }

    char *states = state_at(prepared, context, fold, 0, kept);
    const struct chunk *chunk = &context->chunk;
    int64_t level = prepared->parts;
    for (int64_t bits = chunk->round; chunk->is_last_round ? bits : bits & 1; bits >>= 1, level++) {
        if (bits & 1)
            loops->merge(states, state_at(prepared, context, fold, level, kept), count);
    }
    if (!chunk->is_last_round) {
        memcpy(state_at(prepared, context, fold, level, kept), states,
               (size_t)(count * loops->state_bytes));
        return;
    }
    const struct access *write = &prepared->base.task->writes[fold->write];
    char *results = frame + routine_frame_bytes(fold->finish);
    loops->results(results, states, count);
    routine_run_on(fold->finish, frame, results, count,
                   context->values[write->value] +
                       (write->offset + kept) * dtype_size(write->dtype));
}

static void run_reduce(const struct cpu_task *prepared, const struct chunk_context *context)
{
    const struct chunk *chunk = &context->chunk;
    int64_t width = prepared->width;
    int64_t groups = divide_up(chunk->kept_end - chunk->kept_begin, width);
    int64_t part_terms = divide_up(chunk->reduced_end - chunk->reduced_begin, prepared->parts);
#pragma omp parallel num_threads(prepared->threads)
    {
        char *frame = cpu_thread_scratch(prepared, context);
        routine_start(prepared->body, frame);
#pragma omp for schedule(static)
        for (int64_t n = 0; n < groups * prepared->parts; n++) {
            int64_t part = n % prepared->parts;
            struct chunk piece = {.kept_begin = chunk->kept_begin + n / prepared->parts * width,
                                  .reduced_begin = chunk->reduced_begin + part * part_terms};
            piece.kept_end = smaller(piece.kept_begin + width, chunk->kept_end);
            piece.reduced_end = smaller(piece.reduced_begin + part_terms, chunk->reduced_end);
            (prepared->along_kept ? reduce_columns : reduce_row)(prepared, context, frame, &piece,
                                                                 part);
        }

        for (const struct cpu_fold *fold = prepared->folds; fold < end_of_folds(prepared); fold++) {
            routine_start(fold->finish, frame);
#pragma omp for schedule(static) nowait
            for (int64_t kept = chunk->kept_begin; kept < chunk->kept_end; kept += BLOCK_ELEMENTS)
                conclude(prepared, context, fold, frame, kept,
                         (int)smaller(BLOCK_ELEMENTS, chunk->kept_end - kept));
        }
    }
}

/* Memory is read best in long stretches, but threads need enough pieces. */
static int64_t columns_per_piece(const struct task *task, double budget)
{
    double rows = (double)clamp(task->reduced.elements, 1, MIN_ROWS_PER_PIECE);
    double columns = fmin(budget, task_terms(task)) / PIECES_PER_CHUNK / rows;
    return clamp(power_down((int64_t)columns), BLOCK_ELEMENTS, MAX_COLUMNS);
}

static struct cpu_fold fold_of(const struct task *task, int write, struct error *error)
{
    struct task member = task_member(task, write, &(struct access){0});
    enum reducer reducer = member.reducer;
    enum dtype dtype = formula_dtype(&member.body);
    return (struct cpu_fold){
        write,
        reducer_loops_find(reducer, dtype),
        member.identity,
        routine_create(task, &member.finish, error),
        {dot_factor(&member, 0), dot_factor(&member, 1)},
        .has_lanes =
            reducer == REDUCER_SUM || reducer == REDUCER_DEVIATIONS || reducer == REDUCER_NORM,
        .settles =
            dtype == DTYPE_BOOL && (reducer == REDUCER_MINIMUM || reducer == REDUCER_MAXIMUM),
    };
}

bool cpu_reduce_prepare(struct cpu_task *prepared, struct error *error)
{
    const struct task *task = prepared->base.task;
    prepared->body = routine_create(task, &task->body, error);
    if (!prepared->body)
        return false;
    int64_t frame_bytes = routine_frame_bytes(prepared->body);
    int64_t state_bytes = 0;
    for (int i = 0; i < task->write_count; i++) {
        if (task_stores(task, i))
            continue;
        struct cpu_fold *fold = &prepared->folds[prepared->fold_count++];
        *fold = fold_of(task, i, error);
        if (!fold->finish)
            return false;
        frame_bytes = larger(frame_bytes, routine_frame_bytes(fold->finish));
        fold->bytes_before = round_up(state_bytes, sizeof(int64_t));
        state_bytes = fold->bytes_before + fold->loops->state_bytes;
    }
    double cost = routine_cost(prepared->body) + (double)state_bytes / 2;
    cpu_choose_threads(prepared, cost);
    prepared->run = run_reduce;
    prepared->along_kept = cpu_runs_along_kept(task);

    double terms = (double)larger(task->reduced.elements, 1);
    double budget = fmin(CPU_CHUNK_COST / cost, MAX_OUTPUTS_PER_CHUNK * terms);
    int64_t width = prepared->width = prepared->along_kept ? columns_per_piece(task, budget) : 1;
    struct chunking chunking =
        chunking_make(task->kept.elements, task->reduced.elements, budget, width, 1);
    int64_t group_terms = smaller(smaller(width, BLOCK_ELEMENTS), chunking.kept_per_chunk) *
                          chunking.reduced_per_chunk;
    prepared->parts = clamp(PIECES_PER_CHUNK / divide_up(chunking.kept_per_chunk, width), 1,
                            divide_up(group_terms, MIN_TERMS_PER_PIECE));
    prepared->base.chunking = chunking;

    prepared->thread_bytes = frame_bytes + BLOCK_ELEMENTS * larger(state_bytes, sizeof(int64_t));
    prepared->base.scratch_bytes = prepared->threads * prepared->thread_bytes +
                                   rows_of_states(prepared) * chunking.kept_per_chunk * state_bytes;
    return true;
}
