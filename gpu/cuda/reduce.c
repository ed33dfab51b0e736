/* Plans and launches kernels/reduce.cuh. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

#define MIN_OUTPUTS_PER_SLICE 1024

/* The most teams, at all levels, are those of a user's largest grid with one thread to a block. */
_Static_assert(MAX_USEFUL_GRID / (MEMBERS_PER_LANE - 1) < CUDA_TICKETS, "each team needs a ticket");

/* No less than the size of the reducer's state. */
static int64_t state_bytes(const struct task *task)
{
    if (task->reducer == REDUCER_DEVIATIONS)
        return 4 * sizeof(double);
    return reducer_gives_index(task->reducer) ? 16 : 8;
}

static int64_t groups_for(const struct cuda_step *step, int64_t outputs)
{
    return divide_up(outputs, (int64_t)step->kept_lanes * (step->along_kept ? step->lanes : 1));
}

static bool launch_reduce(struct cuda *cuda, const struct cuda_step *step,
                          const struct launch *launch, struct error *error)
{
    struct formula_arguments arguments;
    formula_pack(&arguments, step, launch);
    arguments.header.tickets = cuda->tickets;
    arguments.header.row_states = step->step.tiling.kept_per_slice;
    arguments.header.round = launch->tile.round;
    arguments.header.is_last_round = launch->tile.is_last_round;
    int64_t groups = groups_for(step, launch->tile.kept_end - launch->tile.kept_begin);
    return kernel_launch(step->kernel, 0, groups * step->parts, step->step.block, &arguments,
                         launch->stream, error);
}

/* Each lane has a state of its own, in registers. Lanes are a pack only if all packs are whole. */
static void choose_output_lanes(struct cuda_step *step, int most)
{
    const struct task *task = step->step.task;
    most = formula_copies(task, (int)smaller(most, MAX_STATES_BYTES / state_bytes(task)));
    for (step->lanes = most; step->lanes >= smaller(most, 4); step->lanes /= 2) {
        if (task->kept.elements % step->lanes == 0 && !formula_is_scattered(step))
            return;
    }
    step->lanes_apart = true;
    step->lanes = (int)smaller(most, power_down(task->kept.elements / WARP));
}

static void choose_lanes(struct cuda_step *step)
{
    const struct task *task = step->step.task;
    int widest = formula_widest_input(task);
    int lanes = widest ? PACK_BYTES / widest : SERIES_LANES;
    bool has_short_rows = task->kept.elements > 1 &&
                          task->reduced.elements * larger(widest, 4) <= MAX_SHORT_ROW_BYTES;
    step->along_kept = has_short_rows || task_runs_along_kept(task);
    if (step->along_kept)
        choose_output_lanes(step, lanes);
    else
        step->lanes = formula_copies(task, lanes);
    step->unroll = formula_unroll(step);
    if (step->along_kept && task->reduced.elements <= FEW_TERMS)
        step->unroll = (int)smaller(step->unroll, FEW_TERMS_UNROLL);
}

/* Gives each output enough threads to fill the device, and each thread enough to do. */
static void choose_shape(struct cuda_step *step, const struct device_info *info)
{
    const struct tiling *tiling = &step->step.tiling;
    bool reads_memory = formula_widest_input(step->step.task) > 0;
    int64_t block = reads_memory ? REDUCE_THREADS : SERIES_THREADS;
    int64_t wanted =
        (int64_t)info->multiprocessors *
        (reads_memory ? RESIDENT_THREADS : info->max_threads_per_multiprocessor * SERIES_WAVES);

    int64_t seats = divide_up(tiling->kept_per_slice, step->along_kept ? step->lanes : 1);
    int64_t packs = divide_up(tiling->reduced_per_slice, step->along_kept ? 1 : step->lanes);
    int64_t most = divide_up(packs, step->unroll);
    /* A warp's reads should be neighbours, along whichever group runs through memory. */
    int64_t threads = clamp(wanted / seats, step->along_kept ? 1 : WARP, most);
    /* Smaller blocks spread little work further, and end sooner where they need not merge. */
    if (reads_memory && seats * most < wanted)
        block = SPARSE_REDUCE_THREADS;
    else if (reads_memory && threads <= block)
        block = UNSPLIT_REDUCE_THREADS;
    int64_t lanes = power_down(smaller(threads, step->along_kept ? block / WARP : block));
    step->kept_lanes = (int)divide_up(seats, divide_up(seats, block / lanes));
    if (step->along_kept)
        lanes = smaller(threads, block / step->kept_lanes);
    step->parts =
        (int)clamp(wanted / block / divide_up(seats, step->kept_lanes), 1, divide_up(most, lanes));
    step->step.block = lanes * step->kept_lanes;
}

/* A user's launch shape applies where there is one output, as in an integral. */
static void apply_user_shape(struct cuda_step *step)
{
    const struct task *task = step->step.task;
    if (task->kept.elements != 1)
        return;
    if (task->options.block) {
        int64_t parts = divide_up(step->parts * step->step.block, task->options.block);
        step->parts = (int)smaller(parts, MAX_USEFUL_GRID);
        step->step.block = task->options.block;
    }
    if (task->options.grid)
        step->parts = (int)formula_user_grid(task, 1);
}

void cuda_plan_reduce(struct cuda_step *step, const struct device_info *info)
{
    const struct task *task = step->step.task;
    struct tiling *tiling = &step->step.tiling;
    step->launch = launch_reduce;
    choose_lanes(step);
    *tiling = tiling_make(task->kept.elements, task->reduced.elements, formula_budget(step, info),
                          MIN_OUTPUTS_PER_SLICE, PACK_BYTES);
    choose_shape(step, info);
    apply_user_shape(step);
    step->step.grid = groups_for(step, tiling->kept_per_slice) * step->parts;

    if (step->parts > 1 || tiling->rounds > 1)
        step->step.scratch_bytes =
            (step->parts + log2_up(tiling->rounds)) * tiling->kept_per_slice * state_bytes(task);
    source_write_formula(step, "reduce",
                         step->step.block > REDUCE_THREADS ? MAX_BLOCK_THREADS : REDUCE_THREADS);
}
