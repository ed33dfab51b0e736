/*
 * Plans and launches kernels/strips.cuh or tiles.cuh, as a second entry of a stencil's first task.
 * A pass cannot work in place, so a leap is two of them: out to spare memory, and back.
 */

#include <math.h>

#include "gpu/cuda/formula.h"
#include "gpu/cuda/source.h"

#define ENTRY_STRIPS 1

_Static_assert(STENCIL_MAX_FIELDS <= STRIP_FIELDS, "each has an address among the arguments");
_Static_assert(sizeof(struct strips_arguments) <= 4096, "CUDA's limit on a kernel's parameters");

static int64_t scratch_for(const struct stencil *stencil, const struct field *field)
{
    int64_t bytes = stencil->size.y * stencil->size.x * dtype_size(field->dtype);
    return field->is_stored && field->spare < 0 ? round_up(bytes, PACK_BYTES * WARP) : 0;
}

static int64_t *pack_stage(int64_t *words, const struct stage *stage,
                           const struct chunk_context *context)
{
    const struct task *task = stage->task;
    words[BOX_TOP] = stage->start.y;
    words[BOX_LEFT] = stage->start.x;
    words[BOX_HEIGHT] = stage->size.y;
    words[BOX_WIDTH] = stage->size.x;
    words += BOX_WORDS;
    for (int i = 0; i < task->constant_count; i++)
        *words++ = (int64_t)task->constants[i];
    for (int i = 0; i < task->body.length; i++) {
        if (stage->taps[i].kind != TAP_FAR)
            continue;
        const struct access *read = &task->reads[task->body.code[i].operands[0]];
        *words++ = read->value == VALUE_COUNTER ? read->offset : (int64_t)cuda_input(read, context);
        *words++ = stage->taps[i].by.y;
        *words++ = stage->taps[i].by.x;
    }
    return words;
}

bool cuda_leap(const struct cuda_task *prepared, const struct chunk_context *context,
               struct error *error)
{
    const struct stencil *stencil = prepared->base.task->stencil;
    const struct strips *strips = &prepared->strips;
    struct strips_arguments out = {(int32_t)stencil->size.y, (int32_t)stencil->size.x, strips->rows,
                                   strips->across};
    int64_t *words = out.words;
    for (int i = 0; i < stencil->stage_count; i++)
        words = pack_stage(words, &stencil->stages[i], context);
    struct strips_arguments back = out;
    int64_t used = 0;
    for (int i = 0; i < stencil->field_count; used += scratch_for(stencil, &stencil->fields[i++])) {
        const struct field *field = &stencil->fields[i];
        out.from[i] = back.to[i] = context->values[field->value];
        out.to[i] = back.from[i] = !field->is_stored   ? out.from[i]
                                   : field->spare >= 0 ? context->values[field->spare]
                                                       : context->scratch + used;
    }
    int64_t count = divide_up(stencil->size.y, strips->rows) * strips->across;
    int64_t grid = strips->tile_rows ? count : divide_up(count, STRIP_THREADS / WARP);
    int64_t block = strips->tile_rows ? strips->tile_rows * WARP : STRIP_THREADS;
    return kernel_launch(prepared->kernel, ENTRY_STRIPS, grid, block, &out, context->stream,
                         error) &&
           kernel_launch(prepared->kernel, ENTRY_STRIPS, grid, block, &back, context->stream,
                         error);
}

/* What one iteration needs, for each point where that applies. */
struct needs {
    struct point reach;
    int widest;
    int64_t loaded_bytes;
    int64_t stored_bytes;
    int64_t held_bytes; /* in registers, from one row to the next */
    int64_t scratch_bytes;
    int64_t words;
    int64_t code_size;
    double seconds;
};

static void add_stage(struct needs *needs, const struct stencil *stencil, const struct stage *stage,
                      const struct device_info *info)
{
    const struct formula *body = &stage->task->body;
    for (int i = 0; i < body->length; i++) {
        const struct tap *tap = &stage->taps[i];
        int cost = tap->kind == TAP_COMPUTED ? function_info(body->code[i].function)->cost
                   : tap->kind == TAP_FAR    ? (tap->by.y || tap->by.x) * FAR_TAP_COST
                                             : tap->by.x != 0;
        needs->code_size += smaller(cost, MAX_FUNCTION_SIZE);
        needs->seconds += cost / formula_rate(body->code[i].dtype, info);
    }
    for (int i = 0; i < stencil->field_count; i++)
        needs->held_bytes += stage->reach.y * dtype_size(stencil->fields[i].dtype) *
                             (stencil->fields[i].is_loaded + (stage->tall_fields >> i & 1));
    needs->reach.y += stage->reach.y;
    needs->reach.x += stage->reach.x;
    needs->words += stage_words(stage);
}

static struct needs needs_of(const struct stencil *stencil, const struct device_info *info)
{
    struct needs needs = {0};
    for (const struct field *field = stencil->fields;
         field < stencil->fields + stencil->field_count; field++) {
        needs.widest = (int)larger(needs.widest, dtype_size(field->dtype));
        needs.loaded_bytes += field->is_loaded * dtype_size(field->dtype);
        needs.stored_bytes += field->is_stored * dtype_size(field->dtype);
        needs.scratch_bytes += scratch_for(stencil, field);
    }
    for (int i = 0; i < stencil->stage_count; i++)
        add_stage(&needs, stencil, &stencil->stages[i], info);
    return needs;
}

/* False if the grid is too small for that: a coordinate wraps once, and a neighbour is a thread
 * away at most. */
static bool lay_out(struct strips *strips, const struct stencil *stencil, const struct needs *needs,
                    int64_t columns, int64_t depth)
{
    *strips =
        (struct strips){(int)columns, (int)depth, (int)round_up(depth * needs->reach.x, columns),
                        (int)(depth * needs->reach.y)};
    if (depth < 2 || 2 * depth > stencil->stretch - 2 || columns < STENCIL_MAX_REACH)
        return false;
    strips->across = (int)divide_up(stencil->size.x, WARP * columns - 2 * (int64_t)strips->halo);
    return stencil->size.y >= 2 * strips->lag && stencil->size.x >= 2 * WARP * columns;
}

static double bytes_moved(const struct stencil *stencil, const struct needs *needs)
{
    return (double)(stencil->size.y * stencil->size.x *
                    (needs->loaded_bytes + needs->stored_bytes));
}

/* These two give false if it would not pay. */
static bool plan_strips(struct strips *strips, const struct stencil *stencil,
                        const struct needs *needs, const struct device_info *info)
{
    struct point size = stencil->size;
    int64_t columns = PACK_BYTES / larger(needs->widest, 4);
    int64_t depth = smaller(MAX_STRIP_DEPTH, (stencil->stretch - 2) / 2);
    depth = smaller(depth, MAX_STRIP_BYTES / larger(columns * needs->held_bytes, 1));
    depth = smaller(depth, MAX_STRIP_SIZE / larger(columns * needs->code_size, 1));
    depth = smaller(depth, MAX_HALO_THREADS * columns / larger(needs->reach.x, 1));
    depth = smaller(depth, MAX_STRIP_LAG / larger(needs->reach.y, 1));
    if (!lay_out(strips, stencil, needs, columns, depth))
        return false;
    strips->rows = (int)clamp(size.y * strips->across / (info->multiprocessors * STRIP_WARPS),
                              MIN_STRIP_ROWS, MAX_STRIP_ROWS);
    double rows = (double)smaller(strips->rows, size.y);
    double overlap = (double)(WARP * columns) /
                     (double)(WARP * columns - 2 * (int64_t)strips->halo) *
                     (rows + 2 * strips->lag) / rows;
    double bytes = fmax(bytes_moved(stencil, needs) / strips->depth,
                        (double)(size.y * size.x) * needs->seconds * cuda_bytes_per_s(info));
    return overlap * bytes * MIN_STRIP_GAIN <= stencil->bytes;
}

static bool plan_tiles(struct strips *best, const struct stencil *stencil,
                       const struct needs *needs, const struct device_info *info)
{
    double least =
        (stencil->stage_count * LAUNCH_SECONDS + stencil->bytes / cuda_bytes_per_s(info)) /
        MIN_STRIP_GAIN;
    int rows = needs->reach.y ? WARP : 1;
    int64_t columns = PACK_BYTES / larger(needs->widest, 4);
    int64_t reach = larger(larger(needs->reach.x, needs->reach.y), 1);
    bool fits = stencil->size.y >= rows && columns * needs->held_bytes <= MAX_TILE_BYTES &&
                columns * needs->code_size <= MAX_STRIP_SIZE;
    struct strips tiles;
    for (int depth = 2;
         fits && depth * reach <= MAX_TILE_HALO && lay_out(&tiles, stencil, needs, columns, depth);
         depth++) {
        tiles.tile_rows = rows;
        tiles.rows = rows - 2 * tiles.lag;
        int64_t warps = divide_up(stencil->size.y, tiles.rows) * tiles.across * rows;
        double waves = (double)divide_up(warps, (int64_t)info->multiprocessors * WARP);
        double wave_points = (double)(info->multiprocessors * WARP * WARP * columns);
        double seconds =
            (LAUNCH_SECONDS + waves * MEMORY_LATENCY_SECONDS) / depth +
            waves * (stencil->stage_count * EXCHANGE_SECONDS + wave_points * needs->seconds);
        *best = seconds < least ? tiles : *best;
        least = fmin(least, seconds);
    }
    return best->tile_rows > 0;
}

void cuda_plan_strips(struct cuda_task *prepared, const struct device_info *info)
{
    const struct stencil *stencil = prepared->base.task->stencil;
    struct needs needs = needs_of(stencil, info);
    bool stays_in_cache = bytes_moved(stencil, &needs) <= TILED_CACHE_SHARE * info->l2_bytes;
    if (larger(stencil->size.y, stencil->size.x) > INT32_MAX / 4 || needs.words > STRIP_WORDS ||
        needs.scratch_bytes > info->identity.memory_bytes / STRIP_SCRATCH_SHARE ||
        !(stays_in_cache ? plan_tiles : plan_strips)(&prepared->strips, stencil, &needs, info))
        return;
    prepared->base.leap = 2 * prepared->strips.depth;
    prepared->base.leap_scratch_bytes = needs.scratch_bytes;
    prepared->source.entries[ENTRY_STRIPS] = stays_in_cache ? "tiles" : "strips";
    source_write_stencil(prepared, prepared->source.entries[ENTRY_STRIPS]);
}
