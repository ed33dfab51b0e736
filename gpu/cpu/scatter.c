/* Writes a formula's results at those of another. Scratch: each thread's two frames. */

#include <string.h>

#include "gpu/cpu/prepared.h"

/* In the units of formula_cost. */
#define WRITE_COST 20

static void run_scatter(const struct cpu_task *prepared, const struct chunk_context *context)
{
    const struct task *task = prepared->base.task;
    const struct chunk *chunk = &context->chunk;
    int block = (int)smaller(routine_block(prepared->body), routine_block(prepared->finish));
    size_t size = (size_t)dtype_size(task->writes->dtype);
#pragma omp parallel num_threads(prepared->threads)
    {
        char *frame = cpu_thread_scratch(prepared, context);
        char *other_frame = frame + routine_frame_bytes(prepared->body);
        routine_start(prepared->body, frame);
        routine_start(prepared->finish, other_frame);
#pragma omp for schedule(static) nowait
        for (int64_t first = chunk->kept_begin; first < chunk->kept_end; first += block) {
            struct run run = {true, first, 0, (int)smaller(block, chunk->kept_end - first)};
            const char *results = routine_run(prepared->body, frame, context->values, &run, NULL);
            const int64_t *positions =
                routine_run(prepared->finish, other_frame, context->values, &run, NULL);
            for (int i = 0; i < run.count; i++, results += size) {
                if (positions[i] >= 0)
                    memcpy(cpu_output(task, context, positions[i]), results, size);
            }
        }
    }
}

bool cpu_scatter_prepare(struct cpu_task *prepared, struct error *error)
{
    const struct task *task = prepared->base.task;
    prepared->body = routine_create(task, &task->body, error);
    prepared->finish = routine_create(task, &task->positions, error);
    if (!prepared->body || !prepared->finish)
        return false;
    double cost = routine_cost(prepared->body) + routine_cost(prepared->finish) + WRITE_COST;
    cpu_choose_threads(prepared, cost);
    prepared->run = run_scatter;
    prepared->thread_bytes =
        routine_frame_bytes(prepared->body) + routine_frame_bytes(prepared->finish);
    prepared->base.chunking =
        chunking_make(task->kept.elements, 1, CPU_CHUNK_COST / cost, BLOCK_ELEMENTS, 1);
    prepared->base.scratch_bytes = prepared->threads * prepared->thread_bytes;
    return true;
}
