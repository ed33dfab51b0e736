/* Plans and launches kernels/map.cuh. */

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"
#include "gpu/cuda/tuning.h"

static int64_t grid_for(const struct cuda_task *prepared, int64_t elements)
{
    const struct task *task = prepared->base.task;
    int64_t needed =
        smaller(divide_up(elements, prepared->base.block * prepared->lanes), INT32_MAX);
    if (task->options.grid)
        return formula_user_grid(task, needed);
    if (formula_cost(&task->body) < MIN_COSTLY_FORMULA)
        return needed;
    return divide_up(needed, clamp(needed / MIN_COSTLY_GRID, 1, COSTLY_PACKS));
}

static bool enqueue_map(struct cuda *cuda, const struct cuda_task *prepared,
                        const struct chunk_context *context, struct error *error)
{
    struct formula_arguments arguments;
    formula_pack(&arguments, prepared, context);
    int64_t grid = grid_for(prepared, context->chunk.kept_end - context->chunk.kept_begin);
    return kernel_launch(prepared->kernel, 0, grid, prepared->base.block, &arguments,
                         context->stream, error);
}

/* The reduce before it has done its work. */
static bool enqueue_epilogue(struct cuda *cuda, const struct cuda_task *prepared,
                             const struct chunk_context *context, struct error *error)
{
    return true;
}

void cuda_plan_map(struct cuda_task *prepared, const struct device_info *info)
{
    const struct task *task = prepared->base.task;
    if (task->is_epilogue) {
        prepared->enqueue = enqueue_epilogue;
        prepared->base.chunking = chunking_make(1, 1, 1, 1, 1);
        return;
    }
    if (task_is_by_rows(task)) {
        cuda_plan_across(prepared, info);
        return;
    }
    if (cuda_plan_transpose(prepared, info))
        return;
    int widest = formula_widest(task);
    prepared->enqueue = enqueue_map;
    prepared->along_kept = true;
    prepared->lanes = formula_copies(task, PACK_BYTES / widest);
    if (cuda_plan_rows(prepared, info))
        return;
    prepared->base.chunking =
        chunking_make(task->kept.elements, 1, formula_budget(prepared, info), PACK_BYTES, 1);
    prepared->base.block = task->options.block ? task->options.block : MAP_THREADS;
    prepared->base.grid = grid_for(prepared, prepared->base.chunking.kept_per_chunk);
    bool takes_turns =
        prepared->base.grid * prepared->base.block * prepared->lanes * COSTLY_UNROLL <=
        prepared->base.chunking.kept_per_chunk;
    prepared->unroll = takes_turns && formula_widest_input(task) > 0 && task->input_count <= 2 &&
                               !task_repeats(task) && !task->options.grid
                           ? formula_copies(task, prepared->lanes * COSTLY_UNROLL) / prepared->lanes
                           : 1;
    source_write_formula(prepared, "map",
                         prepared->base.block > MAP_THREADS ? MAX_BLOCK_THREADS : MAP_THREADS);
}
