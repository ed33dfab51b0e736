/* Plans and launches kernels/walk.cuh. A slice is a range of its threads. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

enum { ENTRY_WALK, ENTRY_TOTAL };

static int64_t part_terms(const struct cuda_step *step)
{
    return round_up(divide_up(step->step.task->reduced.elements, step->parts), step->unroll);
}

static bool launch_walk(struct cuda *cuda, const struct cuda_step *step,
                        const struct launch *launch, struct error *error)
{
    const struct task *task = step->step.task;
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    formula_pack_divisor(arguments.header.tiles_across, task->kept.elements);
    arguments.header.reduced_end = task->reduced.elements;
    arguments.header.part_terms = part_terms(step);
    int64_t block = step->step.block;
    int64_t grid = divide_up(launch->tile.kept_end - launch->tile.kept_begin, block);
    return (step->parts == 1 || kernel_launch(step->kernel, ENTRY_TOTAL, grid, block, &arguments,
                                              launch->stream, error)) &&
           kernel_launch(step->kernel, ENTRY_WALK, grid, block, &arguments, launch->stream, error);
}

/* A slice with fewer threads would leave the device idle. */
static double shortest_slice_terms(const struct task *task, int parts)
{
    double walkers = fmin((double)task->kept.elements * parts, WALKERS_PER_SLICE);
    return walkers * (double)task->reduced.elements / parts;
}

/* Parts cost a second reading of the terms, and each adds up the totals of all before it. */
static int walk_parts(const struct task *task, double budget)
{
    if (task->reduced.elements < MIN_CUT_TERMS ||
        (task->kept.elements >= MIN_UNCUT_ROWS && shortest_slice_terms(task, 1) <= budget))
        return 1;
    double threads = WALKERS_PER_SLICE * ceil(task_terms(task) / budget);
    return (int)fmin(threads / (double)task->kept.elements, sqrt((double)task->reduced.elements));
}

/* Few long rows have too few parts to be cut into slices. So may those of a costly formula. */
static bool suits(const struct task *task, int parts, double budget)
{
    int64_t fewest = task_terms(task) <= budget ? MIN_WALKED_ROWS : MIN_SLICED_WALKED_ROWS;
    return task->reduced.elements <= MAX_WALKED_LENGTH ||
           (task_runs_along_kept(task) && task->kept.elements >= fewest &&
            shortest_slice_terms(task, parts) <= 2 * budget);
}

bool cuda_plan_walk(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    struct cuda_step walk = {step->step, .launch = launch_walk, .along_kept = true, .lanes = 1};
    double budget = formula_budget(&walk, info) / 2;
    walk.parts = walk_parts(task, budget);
    if (!suits(task, walk.parts, budget))
        return false;
    *step = walk;
    int64_t walkers = task->kept.elements * step->parts;
    /* Few threads must each have many terms in flight, and be spread thinly. */
    bool are_few = walkers < 2 * MIN_UNCUT_ROWS;
    int64_t in_flight = (are_few ? LONE_WALK_TERMS : WALK_TERMS) / power_up(task->input_count);
    int64_t length = task->reduced.elements;
    int64_t most = length <= MAX_WALKED_LENGTH ? MAX_WALKED_LENGTH : power_down(length);
    step->unroll = formula_copies(task, (int)clamp(in_flight, 1, most));
    step->step.block = are_few ? WARP : WALK_THREADS;
    step->step.tiling =
        tiling_make(walkers, 1, budget / (double)part_terms(step), WALKERS_PER_SLICE, 1);
    step->step.scratch_bytes = step->parts > 1 ? walkers * dtype_size(task_sum_dtype(task)) : 0;
    source_write_formula(step, "walk", WALK_THREADS);
    step->source.entries[ENTRY_TOTAL] = "total";
    return true;
}
