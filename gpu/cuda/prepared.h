/* How the CUDA backend carries out each kind of task. Planning needs no GPU. */
#pragma once

#include "gpu/cuda/kernel_cache.h"
#include "gpu/cuda/tuning.h"
#include "gpu/ir/stencil.h"

/* A library loads much of itself at its first use. Any thread may get that over with. */
struct cuda_task;
struct library {
    /* Either may settle the task's scratch. */
    bool (*is_warm)(const struct cuda *cuda, struct cuda_task *prepared);
    bool (*warm)(struct cuda *cuda, struct cuda_task *prepared, struct error *error);
};

/* As strips.cuh names them. The points have the kernel's axes. */
struct strips {
    bool is_upright; /* the kernel takes a flat grid's rows for planes */
    int columns;
    int rows;
    int depth;
    int unroll;
    union point halo;
    union point size; /* of what each strip stores */
    union point counts;
    double saved_seconds; /* on paper, if the loop runs to its end */
};

/* From a stencil's axes to the kernel's. */
static inline union point strips_turn(const struct strips *strips, union point point)
{
    return strips->is_upright ? (union point){{point.y, point.z, point.x}} : point;
}

struct cuda_task {
    struct prepared_task base;
    struct kernel_source source; /* no text if a library does all the work */
    struct kernel *kernel;
    const struct library *library;
    struct fft_plan *fft_plan;
    bool (*enqueue)(struct cuda *cuda, const struct cuda_task *prepared,
                    const struct chunk_context *context, struct error *error);

    /* Tasks with a body. */
    bool along_row;   /* it runs rows.cuh */
    bool along_kept;  /* a thread's lanes are outputs, rather than terms of one output */
    bool lanes_apart; /* and those outputs are not neighbours */
    int lanes;
    int unroll;
    int kept_lanes;
    int parts;

    /* If it has a leap. */
    struct strips strips;
    struct kernel_source leap_source;
    struct kernel *leap_kernel;
};

/* Fills in a task that has only its task: the source, the chunks, the scratch and the launcher. */
void cuda_plan(struct cuda_task *prepared, const struct device_info *info);

#define DECLARE(ID, name, ...) \
    void cuda_plan_##name(struct cuda_task *, const struct device_info *);
FOR_EACH_BACKEND_TASK(DECLARE)
#undef DECLARE

/* For a map by rows. */
void cuda_plan_across(struct cuda_task *prepared, const struct device_info *info);

/* For a stencil's first task, once that is planned. It gives the task a leap if that would pay. */
void cuda_plan_strips(struct cuda_task *prepared, const struct device_info *info);
bool cuda_leap(const struct cuda_task *prepared, const struct chunk_context *context,
               struct error *error);

/* For the tasks that these suit better than the general way; false for others. */
bool cuda_plan_transpose(struct cuda_task *prepared, const struct device_info *info);
bool cuda_plan_rows(struct cuda_task *prepared, const struct device_info *info);
bool cuda_plan_walk(struct cuda_task *prepared, const struct device_info *info);
bool cuda_plan_segments(struct cuda_task *prepared, const struct device_info *info);
bool cuda_plan_bitonic(struct cuda_task *prepared, const struct device_info *info);
bool cuda_plan_factor(struct cuda_task *prepared, const struct device_info *info);

static inline double cuda_bytes_per_s(const struct device_info *info)
{
    return info->peak_bytes_per_s > 0 ? info->peak_bytes_per_s : ASSUMED_BYTES_PER_S;
}

static inline char *cuda_output(const struct task *task, const struct chunk_context *context)
{
    return context->values[task->writes->value] +
           task_output_start(task) * dtype_size(task->writes->dtype);
}

static inline char *cuda_input(const struct access *input, const struct chunk_context *context)
{
    return context->values[input->value] + input->offset * dtype_size(input->dtype);
}
