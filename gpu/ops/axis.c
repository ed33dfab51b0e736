/* Adding, dropping, moving and reversing axes. These only change strides, and so they fuse. */

#include "gpu/expr/arrange.h"
#include "gpu/ops/definition.h"

enum { A, FIRST, SECOND, THIRD };

struct axes {
    int count;
    int numbers[SHAPE_MAX_RANK];
    unsigned bits;
};

/* A parameter's axes of the shape. If it was left out, that is all of them. */
static bool read_axes(const struct call *call, int parameter, const struct shape *shape,
                      struct axes *axes)
{
    const struct argument *given = &call->arguments[parameter];
    bool is_one = call->op->parameters[parameter].type == PARAMETER_AXIS;
    struct shape list = is_one ? shape_vector(given->count) : given->shape;
    *axes = (struct axes){given->is_given ? list.rank : shape->rank};
    for (int i = 0; i < axes->count; i++) {
        int *axis = &axes->numbers[i];
        if (!shape_axis(shape, given->is_given ? list.extents[i] : i, axis, call->builder->error))
            return call_blame(call, parameter, NULL);
        if (axes->bits >> *axis & 1)
            return call_fail(call, parameter, ERROR_INVALID_REQUEST, "axis %d is given twice",
                             *axis);
        axes->bits |= 1U << *axis;
    }
    return true;
}

static struct expr *fail_rank(const struct call *call)
{
    return call_fail(call, FIRST, ERROR_SHAPE_MISMATCH,
                     "the result would have more than %d dimensions", SHAPE_MAX_RANK);
}

/* The axes of a result, for arrange_axes. */
struct layout {
    struct shape shape;
    unsigned sources[SHAPE_MAX_RANK];
};

static void add_axis(struct layout *layout, int64_t extent, unsigned sources)
{
    layout->sources[layout->shape.rank] = sources;
    layout->shape.extents[layout->shape.rank++] = extent;
}

static struct layout without(const struct shape *shape, unsigned axes)
{
    struct layout layout = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(axes >> axis & 1))
            add_axis(&layout, shape->extents[axis], 1U << axis);
    }
    return layout;
}

/* The same range along each of some axes. */
static struct expr *cut(struct builder *builder, struct expr *a, unsigned axes,
                        struct slice_item range)
{
    struct slice slice = {a->shape.rank};
    for (int axis = 0; axis < slice.count; axis++)
        slice.items[axis] = axes >> axis & 1 ? range : (struct slice_item){SLICE_RANGE, .step = 1};
    return arrange_slice(builder, a, &slice);
}

static struct expr *build_expand_dims(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    int added = call->arguments[FIRST].shape.rank;
    if (!a || a->shape.rank + added > SHAPE_MAX_RANK)
        return a ? fail_rank(call) : NULL;
    struct expr *wide = arrange_expand(call->builder, a, added, 0);
    struct axes axes;
    if (!wide || !read_axes(call, FIRST, &wide->shape, &axes))
        return NULL;
    struct slice slice = {wide->shape.rank};
    for (int axis = 0; axis < slice.count; axis++)
        slice.items[axis] =
            (struct slice_item){axes.bits >> axis & 1 ? SLICE_NEW_AXIS : SLICE_RANGE, .step = 1};
    return arrange_slice(call->builder, a, &slice);
}

static struct expr *build_squeeze(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes axes;
    if (!a || !read_axes(call, FIRST, &a->shape, &axes))
        return NULL;
    unsigned ones = 0;
    for (int axis = 0; axis < a->shape.rank; axis++)
        ones |= (unsigned)(a->shape.extents[axis] == 1) << axis;
    if (call->arguments[FIRST].is_given && axes.bits & ~ones)
        return call_fail(call, FIRST, ERROR_SHAPE_MISMATCH,
                         "only an axis of extent 1 can be squeezed, and the shape is %s",
                         shape_text(&a->shape).text);
    struct layout layout = without(&a->shape, axes.bits & ones);
    return arrange_axes(call->builder, a, &layout.shape, layout.sources);
}

static struct expr *build_moveaxis(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes from;
    struct axes to;
    if (!a || !read_axes(call, FIRST, &a->shape, &from) || !read_axes(call, SECOND, &a->shape, &to))
        return NULL;
    if (from.count != to.count)
        return call_fail(call, SECOND, ERROR_INVALID_REQUEST,
                         "there are %d sources and %d destinations", from.count, to.count);
    struct shape order = {a->shape.rank};
    for (int i = 0; i < to.count; i++)
        order.extents[to.numbers[i]] = from.numbers[i];
    unsigned rest = ~from.bits;
    for (int axis = 0; axis < order.rank; axis++) {
        if (to.bits >> axis & 1)
            continue;
        order.extents[axis] = __builtin_ctz(rest);
        rest &= rest - 1;
    }
    return arrange_transpose(call->builder, a, &order);
}

static struct expr *build_swapaxes(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes first;
    struct axes second;
    return a && read_axes(call, FIRST, &a->shape, &first) &&
                   read_axes(call, SECOND, &a->shape, &second)
               ? arrange_swap(call->builder, a, first.numbers[0], second.numbers[0])
               : NULL;
}

static struct expr *build_flip(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes axes;
    return a && read_axes(call, FIRST, &a->shape, &axes)
               ? cut(call->builder, a, axes.bits, (struct slice_item){SLICE_RANGE, .step = -1})
               : NULL;
}

static struct expr *build_broadcast_to(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    const struct shape *shape = &call->arguments[FIRST].shape;
    if (a && !shape_broadcasts_to(&a->shape, shape))
        return call_fail(call, FIRST, ERROR_SHAPE_MISMATCH, "%s does not broadcast to %s",
                         shape_text(&a->shape).text, shape_text(shape).text);
    return expr_broadcast(call->builder, a, shape);
}

/* The main diagonal of two axes, as the last axis. */
static struct expr *build_diagonal(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes rows;
    struct axes columns;
    if (!a || !read_axes(call, FIRST, &a->shape, &rows) ||
        !read_axes(call, SECOND, &a->shape, &columns))
        return NULL;
    if (rows.bits == columns.bits)
        return call_fail(call, SECOND, ERROR_INVALID_REQUEST, "axis1 and axis2 must differ");
    struct layout layout = without(&a->shape, rows.bits | columns.bits);
    add_axis(&layout,
             smaller(a->shape.extents[rows.numbers[0]], a->shape.extents[columns.numbers[0]]),
             rows.bits | columns.bits);
    return arrange_axes(call->builder, a, &layout.shape, layout.sources);
}

static struct expr *build_windows(const struct call *call)
{
    /* Each element is read many times, so it is computed first. */
    struct expr *a = lower_to_input(call->builder, call_operand(call, A));
    const struct shape *window = &call->arguments[FIRST].shape;
    struct axes axes;
    if (!a || !read_axes(call, SECOND, &a->shape, &axes))
        return NULL;
    if (a->shape.rank + window->rank > SHAPE_MAX_RANK)
        return fail_rank(call);
    struct layout layout = without(&a->shape, 0);
    bool fits = window->rank == axes.count;
    for (int i = 0; fits && i < axes.count; i++) {
        int64_t *starts = &layout.shape.extents[axes.numbers[i]];
        *starts -= window->extents[i] - 1;
        fits = *starts > 0;
        add_axis(&layout, window->extents[i], 1U << axes.numbers[i]);
    }
    if (!fits)
        return call_fail(call, FIRST, ERROR_SHAPE_MISMATCH,
                         "a window of %s does not fit %d axes of shape %s", shape_text(window).text,
                         axes.count, shape_text(&a->shape).text);
    return arrange_axes(call->builder, a, &layout.shape, layout.sources);
}

/* The axis, from 0, as a bare number. */
static struct expr *build_axis(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes axes;
    return a && read_axes(call, FIRST, &a->shape, &axes)
               ? expr_integer(call->builder, axes.numbers[0])
               : NULL;
}

/* a[start:stop] along an axis. */
static struct expr *build_cut(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    const struct argument *stop = &call->arguments[THIRD];
    int64_t far = SHAPE_MAX_ELEMENTS;
    struct axes axes;
    return a && read_axes(call, FIRST, &a->shape, &axes)
               ? arrange_cut(call->builder, a, axes.numbers[0],
                             clamp(call->arguments[SECOND].count, -far, far),
                             stop->is_given ? stop->count : far)
               : NULL;
}

/* The shape of a reduction's result, then one axis along which each result's terms lie. */
static struct expr *build_rows(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct axes axes;
    if (!a || !read_axes(call, FIRST, &a->shape, &axes))
        return NULL;
    bool keeps = call->arguments[SECOND].boolean;
    if (a->shape.rank == SHAPE_MAX_RANK && (keeps || axes.count == 0))
        return fail_rank(call);
    struct layout layout = without(&a->shape, axes.bits);
    struct shape shape = keeps ? a->shape : layout.shape;
    int64_t length = 1;
    for (int i = 0; i < axes.count; i++) {
        int axis = axes.numbers[i];
        add_axis(&layout, a->shape.extents[axis], 1U << axis);
        length *= a->shape.extents[axis];
        if (keeps)
            shape.extents[axis] = 1;
    }
    shape.extents[shape.rank++] = length;
    return arrange_reshape(call->builder,
                           arrange_axes(call->builder, a, &layout.shape, layout.sources), &shape);
}

static struct expr *build_store(const struct call *call)
{
    return lower_to_input(call->builder, call_operand(call, A));
}

/* The bits of float32 or float64, as signed integers; and then how many each has. */
static struct expr *build_bits(const struct call *call)
{
    struct expr *a = lower_to_input(call->builder, call_operand(call, A));
    if (!a)
        return NULL;
    call->further[0] = expr_integer(call->builder, 8 * dtype_size(a->dtype));
    return expr_input(call->builder, a->input.value,
                      a->dtype == DTYPE_FLOAT32 ? DTYPE_INT32 : DTYPE_INT64, &a->input.view);
}

/* clang-format off */
#define AXIS(name, summary) {name, PARAMETER_AXIS, REQUIRED, summary}
#define AXES(name, presence, summary) {name, PARAMETER_INTEGERS, presence, summary}
#define MATRIX JSON({"a":[[1,2,3],[4,5,6]]})

static const struct parameter alone[] = {ARRAY("a"), {0}};
static const struct parameter converted[] = {
    ARRAY("a"), {"dtype", PARAMETER_DTYPE, OPTIONAL, "That of a by default."}, {0}};
static const struct parameter diagonal[] = {
    ARRAY("a"),
    {"offset", PARAMETER_AXIS, OPTIONAL, "How far above the main diagonal.", .fallback = "0"},
    {"axis1", PARAMETER_AXIS, OPTIONAL, "The axis of rows; 0 by default.", .fallback = "0"},
    {"axis2", PARAMETER_AXIS, OPTIONAL, "The axis of columns; 1 by default.", .fallback = "1"},
    {0}};

#define CONVERT(name) \
    {name, "The operand as an array.", converted, MATRIX, DEFINITION( \
        "if dtype is None: return a", \
        "return astype(a, dtype)")}
#define FLATTEN(name) \
    {name, "The elements as a vector.", alone, MATRIX, DEFINITION( \
        "if a.ndim == 1: return a", \
        "return reshape(a, a.size)")}

const struct op axis_ops[] = {
    CONVERT("array"), CONVERT("asarray"), FLATTEN("ravel"), FLATTEN("flatten"),
    {"copy", "The same array.", alone, MATRIX, DEFINITION("return a")},
    {"matrix_transpose", "The array with its last two axes swapped.", alone, MATRIX,
     DEFINITION("return swapaxes(a, -2, -1)")},
    {"expand_dims", "The array with more axes, of extent 1.",
     PARAMETERS(ARRAY("a"), AXES("axis", REQUIRED, "Where they are in the result.")),
     JSON({"a":[1,2,3],"axis":1}), build_expand_dims},
    {"squeeze", "The array without axes of extent 1.",
     PARAMETERS(ARRAY("a"), AXES("axis", OPTIONAL, "Which to drop; all by default.")),
     JSON({"a":[[1,2,3]]}), build_squeeze},
    {"permute_dims", "transpose, by the Array API's name.",
     PARAMETERS(ARRAY("a"), AXES("axes", REQUIRED, "The new order.")),
     JSON({"a":[[1,2,3]],"axes":[1,0]}), DEFINITION("return transpose(a, axes)")},
    {"moveaxis", "The array with some axes moved. The others keep their order.",
     PARAMETERS(ARRAY("a"), AXES("source", REQUIRED, "The axes to move."),
                AXES("destination", REQUIRED, "Where they go.")),
     JSON({"a":[[[1,2,3]]],"source":0,"destination":-1}), build_moveaxis},
    {"swapaxes", "The array with two axes swapped.",
     PARAMETERS(ARRAY("a"), AXIS("axis1", "One axis."), AXIS("axis2", "The other.")),
     JSON({"a":[[1,2,3]],"axis1":0,"axis2":1}), build_swapaxes},
    {"flip", "The elements in reverse order.",
     PARAMETERS(ARRAY("m"), AXES("axis", OPTIONAL, "The axes to reverse; all by default.")),
     JSON({"m":[[1,2],[3,4]],"axis":1}), build_flip},
    {"broadcast_to", "The array, repeated over a shape that it broadcasts to.",
     PARAMETERS(ARRAY("array"), {"shape", PARAMETER_SHAPE, REQUIRED, "The result's shape."}),
     JSON({"array":[1,2,3],"shape":[2,3]}), build_broadcast_to},
    {"diagonal", "A diagonal, as the last axis.", diagonal, MATRIX, DEFINITION(
        "if offset < 0: return _diagonal(_cut(a, axis1, -offset), axis1, axis2)",
        "return _diagonal(_cut(a, axis2, offset), axis1, axis2)")},
    {"trace", "The sum of a diagonal.", diagonal, MATRIX,
     DEFINITION("return sum(diagonal(a, offset, axis1, axis2), -1)")},
    {"sliding_window_view", "Each window of the array, along new last axes.",
     PARAMETERS(ARRAY("x"), {"window_shape", PARAMETER_SHAPE, REQUIRED, "The window's extents."},
                AXES("axis", OPTIONAL, "The axes that it slides along; all by default.")),
     JSON({"x":[1,2,3,4],"window_shape":2}), build_windows},

    {"_axis", NULL, PARAMETERS(ARRAY("a"), AXIS("axis", NULL)), NULL, build_axis},
    {"_cut", NULL, PARAMETERS(ARRAY("a"), AXIS("axis", NULL), AXIS("start", NULL),
                              {"stop", PARAMETER_AXIS}), NULL, build_cut},
    {"_diagonal", NULL, PARAMETERS(ARRAY("a"), AXIS("axis1", NULL), AXIS("axis2", NULL)), NULL,
     build_diagonal},
    {"_rows", NULL, PARAMETERS(ARRAY("a"), REDUCED_AXES(OPTIONAL), KEEP_AXES), NULL, build_rows},
    {"_store", NULL, alone, NULL, build_store},
    {"_bits", NULL, alone, NULL, build_bits, .further_results = 1},
    {"_inexact", NULL, alone, NULL, DEFINITION(
        "if a is inexact: return a",
        "return float64(a)")},
    {"_double", NULL, alone, NULL, DEFINITION(
        "if a is complex: return complex128(a)",
        "return float64(a)")},
    {0},
};
/* clang-format on */
