/* How the CPU backend carries out each kind of task. */
#pragma once

#include "gpu/cpu/evaluator.h"
#include "gpu/device/backend.h"

/*
 * The work in one chunk, in the units of formula_cost: about 20 ms on two cores. It does not
 * follow the number of cores, so that sums are cut up alike on every machine.
 */
#define CPU_CHUNK_COST 1.2e8
/* Less work than this is not worth waking other threads for. */
#define CPU_PARALLEL_COST 2e5
/* A shorter run does not repay the cost of starting its loops. */
#define CPU_MIN_RUN 32

/* What a reduce does for one of its writes. */
struct cpu_fold {
    int write;
    const struct reducer_loops *loops;
    uint64_t identity;
    struct routine *finish;
    const struct access *factors[2]; /* if it is a dot product of float32 */
    int64_t bytes_before;            /* of one state of each earlier fold */
    bool has_lanes;
    bool settles; /* the least or the greatest of bools, which one term can decide */
};

struct cpu_task {
    struct prepared_task base;
    int threads;
    struct routine *body;
    struct routine *finish;
    int64_t thread_bytes; /* each thread's own part of the scratch, which comes first */
    bool along_kept;
    int64_t width; /* the outputs of a reduction that a thread takes together */
    int64_t parts; /* that share the terms of one output, tile or row */
    void (*run)(const struct cpu_task *prepared, const struct chunk_context *context);
    int fold_count;
    struct cpu_fold folds[];
};

/* These complete a cpu_task whose `base.task` and `threads` are set. */
#define DECLARE(ID, name, ...) bool cpu_##name##_prepare(struct cpu_task *, struct error *);
FOR_EACH_BACKEND_TASK(DECLARE)
#undef DECLARE

/* The calling OpenMP thread's part of the scratch. */
char *cpu_thread_scratch(const struct cpu_task *prepared, const struct chunk_context *context);

/* Leaves a small task to one thread. */
void cpu_choose_threads(struct cpu_task *prepared, double term_cost);

/* Whether a block should be neighbouring outputs, rather than terms of one output. */
bool cpu_runs_along_kept(const struct task *task);

static inline char *cpu_output(const struct task *task, const struct chunk_context *context,
                               int64_t index)
{
    return context->values[task->writes->value] +
           (task_output_start(task) + index) * dtype_size(task->writes->dtype);
}
