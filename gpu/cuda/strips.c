/*
 * Plans and launches kernels/strips.cuh, for a stencil's first task. A pass cannot work in place,
 * so a leap is two of them: out to spare memory, and back.
 *
 * A flat grid that is larger than the cache stands upright: its rows become the planes that a lone
 * warp walks through. A smaller one has too few such strips to fill the chip, and is cut into
 * tiles.
 */

#include <math.h>

#include "gpu/cuda/formula.h"
#include "gpu/cuda/strips_source.h"
#include "gpu/ir/region.h"

_Static_assert(STENCIL_MAX_FIELDS <= STRIP_FIELDS, "each has an address among the arguments");
_Static_assert(sizeof(struct strips_arguments) <= 4096, "CUDA's limit on a kernel's parameters");

static int64_t scratch_for(const struct stencil *stencil, const struct field *field)
{
    int64_t bytes = point_volume(stencil->size) * dtype_size(field->dtype);
    return field->is_stored && field->spare < 0 ? round_up(bytes, PACK_BYTES * WARP) : 0;
}

static struct grid_point narrowed(union point point)
{
    return (struct grid_point){(int32_t)point.z, (int32_t)point.y, (int32_t)point.x};
}

static void *pack_stage(void *words, const struct strips *strips, const struct stage *stage,
                        const struct chunk_context *context)
{
    const struct task *task = stage->task;
    struct stage_words box = {narrowed(strips_turn(strips, stage->start)),
                              narrowed(strips_turn(strips, stage->size))};
    words = mempcpy(words, &box, sizeof box);
    for (int i = 0; i < task->constant_count; i++)
        words = mempcpy(words, &task->constants[i], sizeof *task->constants);
    for (int i = 0; i < task->body.length; i++) {
        if (stage->taps[i].kind != TAP_FAR)
            continue;
        const struct access *read = &task->reads[task->body.code[i].operands[0]];
        union point strides = strips_turn(strips, stage->taps[i].by);
        struct far_words far = {read->value == VALUE_COUNTER ? read->offset
                                                             : (int64_t)cuda_input(read, context),
                                strides.z, strides.y, strides.x};
        words = mempcpy(words, &far, sizeof far);
    }
    return words;
}

bool cuda_leap(const struct cuda_task *prepared, const struct chunk_context *context,
               struct error *error)
{
    const struct stencil *stencil = prepared->base.task->stencil;
    const struct strips *strips = &prepared->strips;
    struct strips_arguments out = {narrowed(strips_turn(strips, stencil->size)),
                                   narrowed(strips->counts), (int32_t)strips->size.z};
    void *words = out.words;
    for (int i = 0; i < stencil->stage_count; i++)
        words = pack_stage(words, strips, &stencil->stages[i], context);
    struct strips_arguments back = out;
    int64_t used = 0;
    for (int i = 0; i < stencil->field_count; used += scratch_for(stencil, &stencil->fields[i++])) {
        const struct field *field = &stencil->fields[i];
        out.from[i] = back.to[i] = context->values[field->value];
        out.to[i] = back.from[i] = !field->is_stored   ? out.from[i]
                                   : field->spare >= 0 ? context->values[field->spare]
                                                       : context->scratch + used;
    }
    int64_t block = strips->rows > 1 ? strips->rows * WARP : STRIP_THREADS;
    int64_t grid = divide_up(point_volume(strips->counts) * strips->rows * WARP, block);
    return kernel_launch(prepared->leap_kernel, 0, grid, block, &out, context->stream, error) &&
           kernel_launch(prepared->leap_kernel, 0, grid, block, &back, context->stream, error);
}

/* What one iteration needs, for each point where that applies. Its axes are the kernel's. */
struct needs {
    union point size;
    union point reach;
    int64_t columns;
    int64_t held_bytes; /* in a thread's registers, from one plane to the next */
    int64_t code_size;  /* of a thread */
    int64_t exchanges;
    double seconds;
};

static void add_stage(struct needs *needs, const struct strips *strips,
                      const struct stencil *stencil, const struct stage *stage,
                      const struct device_info *info)
{
    const struct formula *body = &stage->task->body;
    unsigned deep_fields = 0;
    for (int i = 0; i < body->length; i++) {
        const struct tap *tap = &stage->taps[i];
        int cost = tap->kind == TAP_COMPUTED ? function_info(body->code[i].function)->cost
                   : tap->kind == TAP_FAR    ? (tap->by.z || tap->by.y || tap->by.x) * FAR_TAP_COST
                                             : tap->by.x != 0;
        needs->code_size += needs->columns * smaller(cost, MAX_FUNCTION_SIZE);
        needs->seconds += cost / formula_rate(body->code[i].dtype, info);
        if (tap->kind == TAP_NEAR && strips_turn(strips, tap->by).z)
            deep_fields |= 1U << tap->field;
    }
    union point reach = strips_turn(strips, stage->reach);
    for (int i = 0; i < stencil->field_count; i++)
        needs->held_bytes += needs->columns * reach.z * dtype_size(stencil->fields[i].dtype) *
                             (stencil->fields[i].is_loaded + (deep_fields >> i & 1));
    for (int axis = 0; axis < GRID_RANK; axis++)
        needs->reach.along[axis] += reach.along[axis];
    struct exchanges exchanges = stage_exchanges(strips, stage);
    needs->exchanges += larger(
        (int64_t)__builtin_popcount(exchanges.planes) * __builtin_popcount(exchanges.fields), 1);
}

static struct needs needs_of(const struct strips *strips, const struct stencil *stencil,
                             const struct device_info *info)
{
    struct needs needs = {strips_turn(strips, stencil->size), .columns = PACK_BYTES / 4};
    for (int i = 0; i < stencil->field_count; i++)
        needs.columns = smaller(needs.columns, PACK_BYTES / dtype_size(stencil->fields[i].dtype));
    for (int i = 0; i < stencil->stage_count; i++)
        add_stage(&needs, strips, stencil, &stencil->stages[i], info);
    return needs;
}

/* False if the grid is too small for that: a coordinate wraps once, and a neighbour is a thread
 * away at most. */
static bool lay_out(struct strips *strips, const struct stencil *stencil, const struct needs *needs,
                    int64_t depth, int64_t planes)
{
    union point reach = needs->reach;
    union point size = needs->size;
    strips->columns = (int)needs->columns;
    strips->rows = reach.y ? WARP : 1;
    strips->depth = (int)depth;
    strips->halo = (union point){
        {depth * reach.z, depth * reach.y, round_up(depth * reach.x, needs->columns)}};
    strips->size = (union point){{smaller(planes, size.z), strips->rows - 2 * strips->halo.y,
                                  WARP * needs->columns - 2 * strips->halo.x}};
    for (int axis = 0; axis < GRID_RANK; axis++)
        strips->counts.along[axis] =
            divide_up(size.along[axis], larger(strips->size.along[axis], 1));
    return depth >= 2 && 2 * depth <= stencil->stretch - 2 && needs->columns >= STENCIL_MAX_REACH &&
           size.z >= 2 * strips->halo.z && size.y >= strips->rows &&
           size.x >= WARP * needs->columns;
}

static double bytes_moved(const struct stencil *stencil)
{
    int64_t bytes = 0;
    for (const struct field *field = stencil->fields;
         field < stencil->fields + stencil->field_count; field++)
        bytes += (int64_t)(field->is_loaded + field->is_stored) * dtype_size(field->dtype);
    return (double)(point_volume(stencil->size) * bytes);
}

/* These two give the seconds of an iteration, or INFINITY. This one is for warps that work alone.
 */
static double plan_strips(struct strips *strips, const struct stencil *stencil,
                          const struct needs *needs, const struct device_info *info)
{
    int64_t depth = smaller(MAX_STRIP_DEPTH, (stencil->stretch - 2) / 2);
    depth = smaller(depth, MAX_STRIP_BYTES / larger(needs->held_bytes, 1));
    depth = smaller(depth, MAX_STRIP_SIZE / larger(needs->code_size, 1));
    depth = smaller(depth, MAX_HALO_THREADS * needs->columns / larger(needs->reach.x, 1));
    depth = smaller(depth, MAX_STRIP_LAG / larger(needs->reach.z, 1));
    if (!lay_out(strips, stencil, needs, depth, 1))
        return INFINITY;
    lay_out(strips, stencil, needs, depth,
            clamp(point_volume(strips->counts) / (info->multiprocessors * STRIP_WARPS),
                  MIN_STRIP_PLANES, MAX_STRIP_PLANES));
    double overlap = (double)(strips->counts.x * WARP * needs->columns) / (double)needs->size.x *
                     (double)(strips->size.z + 2 * strips->halo.z) / (double)strips->size.z;
    return overlap * fmax(bytes_moved(stencil) / strips->depth / cuda_bytes_per_s(info),
                          (double)point_volume(needs->size) * needs->seconds);
}

/* A multiprocessor has one tile at a time. */
static double tile_seconds(const struct strips *tiles, const struct stencil *stencil,
                           const struct needs *needs, const struct device_info *info)
{
    int64_t wave_warps = (int64_t)info->multiprocessors * WARP;
    double waves = (double)divide_up(point_volume(tiles->counts) * tiles->rows, wave_warps);
    double plane = (double)needs->exchanges * EXCHANGE_SECONDS +
                   (double)(wave_warps * WARP * needs->columns) * needs->seconds;
    double pass = waves * (double)(tiles->size.z + 2 * tiles->halo.z) *
                  (MEMORY_LATENCY_SECONDS + tiles->depth * plane);
    return (LAUNCH_SECONDS + fmax(pass, bytes_moved(stencil) / cuda_bytes_per_s(info))) /
           tiles->depth;
}

static double plan_tiles(struct strips *best, const struct stencil *stencil,
                         const struct needs *needs, const struct device_info *info)
{
    double least = INFINITY;
    int64_t reach = larger(larger(needs->reach.x, needs->reach.y), 1);
    for (int64_t depth = 2;
         depth * reach <= MAX_TILE_HALO && depth * needs->held_bytes <= MAX_TILE_BYTES &&
         (needs->reach.z ? depth : 1) * needs->code_size <= MAX_STRIP_SIZE;
         depth++) {
        for (int64_t slabs = 1; slabs <= smaller(needs->size.z, MAX_SLABS); slabs++) {
            struct strips tiles = *best;
            double seconds = lay_out(&tiles, stencil, needs, depth, divide_up(needs->size.z, slabs))
                                 ? tile_seconds(&tiles, stencil, needs, info)
                                 : INFINITY;
            *best = seconds < least ? tiles : *best;
            least = fmin(least, seconds);
        }
    }
    return least;
}

void cuda_plan_strips(struct cuda_task *prepared, const struct device_info *info)
{
    const struct task *task = prepared->base.task;
    const struct stencil *stencil = task->stencil;
    struct strips *strips = &prepared->strips;
    int64_t words = 0;
    int64_t scratch_bytes = 0;
    for (int i = 0; i < stencil->stage_count; i++)
        words += stage_word_count(&stencil->stages[i]);
    for (int i = 0; i < stencil->field_count; i++)
        scratch_bytes += scratch_for(stencil, &stencil->fields[i]);
    if (larger(stencil->size.z * stencil->size.y, stencil->size.x) > INT32_MAX / 4 ||
        words > STRIP_WORDS || scratch_bytes > info->identity.memory_bytes / STRIP_SCRATCH_SHARE)
        return;

    bool is_large = bytes_moved(stencil) > TILED_CACHE_SHARE * info->l2_bytes;
    strips->is_upright = is_large && stencil->size.z == 1;
    struct needs needs = needs_of(strips, stencil, info);
    double seconds =
        (is_large && !needs.reach.y ? plan_strips : plan_tiles)(strips, stencil, &needs, info);
    double rate = cuda_bytes_per_s(info) * (stencil->size.z > 1 ? SOLID_TASK_PACE : 1);
    double as_tasks = stencil->stage_count * LAUNCH_SECONDS + stencil->bytes / rate;
    if (seconds * MIN_STRIP_GAIN > as_tasks)
        return;
    strips->saved_seconds = (as_tasks - seconds) * region_most_runs(task->region);
    strips->unroll = strips->rows == 1 && needs.size.z > 1 ? STRIP_UNROLL : TILE_UNROLL;
    prepared->base.leap = 2 * strips->depth;
    prepared->base.leap_scratch_bytes = scratch_bytes;
    strips_write_source(prepared);
}
