#include "gpu/expr/index.h"

#include <inttypes.h>

#include "gpu/expr/arrange.h"
#include "gpu/expr/order.h"
#include "gpu/expr/statistic.h"
#include "gpu/expr/window.h"

/* To search for one true element takes as long as to pass over so many. */
#define SEARCH_COST 16

static struct expr *with_integer(struct builder *builder, enum function function, struct expr *a,
                                 int64_t b)
{
    return expr_binary(builder, function, a, expr_integer(builder, b));
}

static bool check_range(struct builder *builder, struct expr *indices, int64_t extent,
                        const char *user)
{
    struct error fate = {0};
    error_set(&fate, ERROR_SHAPE_MISMATCH, "%s has an index outside %" PRId64 " to %" PRId64, user,
              -extent, extent - 1);
    struct expr *is_outside =
        expr_binary(builder, FUNCTION_OR, with_integer(builder, FUNCTION_LESS, indices, -extent),
                    with_integer(builder, FUNCTION_GREATER_EQUAL, indices, extent));
    return lower_alarm(builder, is_outside, &fate);
}

struct expr *index_within(struct builder *builder, struct expr *indices, int64_t extent,
                          enum index_mode mode, const char *user)
{
    if (!indices || shape_elements(&indices->shape) == 0)
        return expr_cast(builder, indices, DTYPE_INT64);
    if (dtype_is_inexact(indices->dtype) || indices->dtype == DTYPE_BOOL)
        return fail_null(builder->error, ERROR_DTYPE_MISMATCH, "indices must be integers, not %s",
                         dtype_name(indices->dtype));
    if (extent == 0)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "there is nothing to take along an empty axis");
    if (mode == INDEX_RAISE && !window_stays_within(indices, -extent, extent - 1) &&
        !check_range(builder, indices, extent, user))
        return NULL;
    indices = expr_cast(builder, indices, DTYPE_INT64);
    if (mode == INDEX_WRAP)
        return with_integer(builder, FUNCTION_REMAINDER, indices, extent);
    if (mode == INDEX_RAISE)
        indices = expr_where(builder, expr_unary(builder, FUNCTION_SIGNBIT, indices),
                             with_integer(builder, FUNCTION_ADD, indices, extent), indices);
    indices = with_integer(builder, FUNCTION_MAXIMUM, indices, 0);
    return with_integer(builder, FUNCTION_MINIMUM, indices, extent - 1);
}

/* Each true element writes its index. Spare places have the mask's size, as a search leaves them.
 */
static struct expr *scatter_indices(struct builder *builder, struct expr *mask, struct expr *counts,
                                    const struct shape *shape, bool has_spare_places)
{
    enum dtype dtype = counts->dtype;
    struct expr *indices = lower_output(builder, dtype, shape);
    struct scalar beyond = scalar_integer(shape_elements(&mask->shape));
    if (has_spare_places)
        indices = lower_into(builder, expr_constant(builder, beyond, dtype), indices);
    struct expr *fits =
        expr_binary(builder, FUNCTION_AND, mask,
                    with_integer(builder, FUNCTION_LESS_EQUAL, counts,
                                 smaller(shape->extents[0], shape_elements(&mask->shape))));
    struct expr *positions =
        expr_where(builder, fits, with_integer(builder, FUNCTION_SUBTRACT, counts, 1),
                   expr_integer(builder, -1));
    struct expr *own = expr_cast(builder, expr_counter(builder, DTYPE_INT64, &mask->shape), dtype);
    indices = lower_scatter(builder, own, expr_cast(builder, positions, DTYPE_INT64), indices);
    return expr_cast(builder, indices, DTYPE_INT64);
}

struct expr *index_nonzero(struct builder *builder, struct expr *mask, const int64_t *size)
{
    if (!mask)
        return NULL;
    int64_t elements = shape_elements(&mask->shape);
    struct reduction sum = statistic_sum(builder, mask, ~0U);
    sum.terms = mask;
    sum.finish = expr_cast(builder, sum.finish, elements < INT32_MAX ? DTYPE_INT32 : DTYPE_INT64);
    struct expr *counts = lower_scan(builder, &sum);
    struct expr *flat_counts = arrange_flatten(builder, counts);
    struct shape shape = shape_vector(size ? *size : 0);
    if (flat_counts && elements > 0) {
        struct expr *total =
            arrange_slice(builder, flat_counts, &(struct slice){1, {{SLICE_INDEX, .start = -1}}});
        if (!lower_count(builder, expr_cast(builder, total, DTYPE_INT64), size, &shape.extents[0]))
            return NULL;
    }
    if (flat_counts && elements > 0 && shape.extents[0] > elements / SEARCH_COST)
        return scatter_indices(builder, mask, counts, &shape, size);
    return order_search(builder, flat_counts, expr_counter(builder, DTYPE_INT64, &shape), true);
}

static bool check_mask(const struct shape *shape, int axis, const struct expr *mask,
                       struct error *error)
{
    bool fits = mask->shape.rank > 0 && axis + mask->shape.rank <= shape->rank;
    for (int i = 0; fits && i < mask->shape.rank; i++)
        fits = mask->shape.extents[i] == shape->extents[axis + i];
    return fits || fail(error, ERROR_SHAPE_MISMATCH,
                        "a mask of shape %s does not match shape %s from axis %d",
                        shape_text(&mask->shape).text, shape_text(shape).text, axis);
}

static bool is_mask(const struct expr *array)
{
    return array && array->dtype == DTYPE_BOOL;
}

/* How many of the array's axes an item stands for, if it is not "...". */
static int axes_taken(const struct index *index, int n)
{
    const struct expr *array = index->arrays[n];
    if (is_mask(array))
        return array->shape.rank;
    return index->slice.items[n].kind == SLICE_RANGE || index->slice.items[n].kind == SLICE_INDEX;
}

/* How far an item's array moves along the view's axes from that one on. */
static struct expr *moves_of(struct builder *builder, const struct view *view, int axis,
                             const struct index *index, int n)
{
    struct expr *array = index->arrays[n];
    enum index_mode mode = index->mode;
    if (is_mask(array) && !check_mask(&view->shape, axis, array, builder->error))
        return NULL;
    int64_t extent = view->shape.extents[axis];
    if (is_mask(array)) {
        axis += array->shape.rank - 1;
        extent = shape_elements(&array->shape);
        array = index_nonzero(builder, array, NULL);
        mode = INDEX_CLIP;
    }
    array = index_within(builder, array, extent, mode, index->user ? index->user : "a subscript");
    return with_integer(builder, FUNCTION_MULTIPLY, array, view->strides[axis]);
}

static struct view without_axes(const struct view *view, unsigned axes)
{
    struct view rest = {.offset = view->offset};
    for (int axis = 0; axis < view->shape.rank; axis++) {
        if (axes >> axis & 1)
            continue;
        rest.strides[rest.shape.rank] = view->strides[axis];
        rest.shape.extents[rest.shape.rank++] = view->shape.extents[axis];
    }
    return rest;
}

/* The view, with axes that stay in place put in before one of its own. */
static struct view widen(const struct view *view, int axis, const struct shape *shape)
{
    struct view wide = {{view->shape.rank + shape->rank}, view->offset};
    for (int old = 0; old < view->shape.rank; old++) {
        int new = old < axis ? old : old + shape->rank;
        wide.shape.extents[new] = view->shape.extents[old];
        wide.strides[new] = view->strides[old];
    }
    for (int i = 0; i < shape->rank; i++)
        wide.shape.extents[axis + i] = shape->extents[i];
    return wide;
}

/*
 * The other items give the starts. The arrays broadcast together, and
 * give the moves from there. Their axes go where they stood, or first if a slice parts them.
 */
struct expr *index_positions(struct builder *builder, const struct view *view,
                             const struct index *index)
{
    int spare = view->shape.rank; /* for "..." */
    for (int n = 0; n < index->slice.count; n++)
        spare -= axes_taken(index, n);
    if (spare < 0)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "there are %d indices but the shape is %s", view->shape.rank - spare,
                         shape_text(&view->shape).text);

    struct slice slice = {0};
    unsigned indexed = 0; /* a bit for each axis that an array takes */
    struct expr *moves = NULL;
    int kept = 0;
    int place = -1;
    for (int n = 0, axis = 0; n < index->slice.count; n++) {
        const struct slice_item *item = &index->slice.items[n];
        int taken = item->kind == SLICE_ELLIPSIS ? spare : axes_taken(index, n);
        if (item->kind == SLICE_INDEX)
            place = place < 0 ? kept : item[-1].kind == SLICE_INDEX ? place : 0;
        else
            kept += item->kind == SLICE_ELLIPSIS ? spare : 1;
        if (index->arrays[n]) {
            struct expr *more = moves_of(builder, view, axis, index, n);
            moves = moves ? expr_binary(builder, FUNCTION_ADD, moves, more) : more;
            if (!moves)
                return NULL;
            indexed |= ((1U << taken) - 1) << axis;
        } else {
            slice.items[slice.count++] = *item;
        }
        if (index->starts[n]) {
            struct expr *more = window_shift(builder, index->starts[n], view->shape.extents[axis],
                                             &slice.items[slice.count - 1]);
            more = with_integer(builder, FUNCTION_MULTIPLY, more, view->strides[axis]);
            moves = moves ? expr_binary(builder, FUNCTION_ADD, moves, more) : more;
            if (!moves)
                return NULL;
        }
        axis += taken;
    }
    place = (int)larger(place, 0);
    struct view rest = without_axes(view, indexed);
    struct view starts;
    if (!moves || !slice_apply(&slice, &rest, &starts, builder->error))
        return NULL;
    if (starts.shape.rank + moves->shape.rank > SHAPE_MAX_RANK)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "the result would have more than %d dimensions", SHAPE_MAX_RANK);
    struct view wide = widen(&starts, place, &moves->shape);
    return expr_binary(builder, FUNCTION_ADD,
                       expr_input(builder, VALUE_COUNTER, DTYPE_INT64, &wide),
                       arrange_expand(builder, moves, 0, starts.shape.rank - place));
}

bool index_is_computed(const struct index *index)
{
    bool is = false;
    for (int n = 0; n < index->slice.count; n++)
        is |= index->arrays[n] || index->starts[n];
    return is;
}

struct expr *index_read(struct builder *builder, struct expr *a, const struct index *index)
{
    bool has_mask = false;
    for (int n = 0; n < index->slice.count; n++)
        has_mask |= is_mask(index->arrays[n]);
    if (!index_is_computed(index))
        return arrange_slice(builder, a, &index->slice);
    a = has_mask ? lower_to_value(builder, a) : lower_to_input(builder, a);
    if (!a)
        return NULL;
    struct view view = has_mask ? view_row_major(&a->shape) : a->input.view;
    return expr_lookup(builder, a, index_positions(builder, &view, index));
}

struct expr *index_gather(struct builder *builder, struct expr *a, struct expr *const *coordinates)
{
    a = lower_to_input(builder, a);
    if (!a || error_is_set(builder->error))
        return NULL;
    struct view starts = a->input.view;
    for (int axis = 0; axis < a->shape.rank; axis++)
        starts.shape.extents[axis] = coordinates[axis] ? 1 : a->shape.extents[axis];
    struct expr *positions = expr_input(builder, VALUE_COUNTER, DTYPE_INT64, &starts);
    for (int axis = 0; axis < a->shape.rank; axis++) {
        if (coordinates[axis])
            positions = expr_binary(
                builder, FUNCTION_ADD, positions,
                with_integer(builder, FUNCTION_MULTIPLY, coordinates[axis], starts.strides[axis]));
    }
    return expr_lookup(builder, a, positions);
}

struct expr *index_align(struct builder *builder, const struct expr *a, struct expr *mask)
{
    return check_mask(&a->shape, 0, mask, builder->error)
               ? arrange_expand(builder, mask, 0, a->shape.rank - mask->shape.rank)
               : NULL;
}

struct expr *index_select(struct builder *builder, struct expr *a, struct expr *mask)
{
    return index_read(builder, a, &(struct index){{1, {{SLICE_INDEX}}}, {mask}});
}
