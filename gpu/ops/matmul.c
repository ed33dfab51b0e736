/* Matrix products, with numpy.matmul's rules for vectors and batches. */

#include "gpu/ops/op.h"

enum { A, B, TRANSPOSE_A, TRANSPOSE_B };

/* An integer product with fewer rows or columns would leave most of each tile empty. */
#define MIN_TILED_EXTENT 8

/* A stack of row-major matrices, each of which may be read transposed. */
struct factor {
    struct expr *stack;
    struct shape batch;
    int64_t outer; /* the rows of a, or the columns of b */
    int64_t depth;
    int64_t outer_stride;
    int64_t depth_stride;
    int64_t batch_stride;
};

static struct factor describe(struct expr *stack, bool has_depth_last)
{
    const struct shape *shape = &stack->shape;
    int64_t last = shape->extents[shape->rank - 1];
    if (shape->rank == 1)
        return (struct factor){stack, {0}, 1, last, .outer_stride = last, .depth_stride = 1};

    struct shape batch = *shape;
    batch.rank -= 2;
    int64_t first = shape->extents[batch.rank];
    if (has_depth_last)
        return (struct factor){stack, batch, first, last, .outer_stride = last, .depth_stride = 1};
    return (struct factor){stack, batch, last, first, .outer_stride = 1, .depth_stride = last};
}

/* Puts the factor in memory as one matrix for the whole batch, or else one for each member. */
static bool prepare(struct builder *builder, struct factor *factor, const struct shape *batch,
                    enum dtype dtype)
{
    struct expr *stack = factor->stack;
    int64_t members = shape_elements(&factor->batch);
    if (members != 1 && members != shape_elements(batch)) {
        struct shape shape = *batch;
        shape.extents[shape.rank++] = stack->shape.extents[stack->shape.rank - 2];
        shape.extents[shape.rank++] = stack->shape.extents[stack->shape.rank - 1];
        stack = expr_broadcast(builder, stack, &shape);
    }
    factor->stack = lower_to_value(builder, expr_cast(builder, stack, dtype));
    factor->batch_stride = members == 1 ? 0 : factor->outer * factor->depth;
    return factor->stack;
}

static struct view factor_view(const struct factor *factor, const struct shape *space, int outer)
{
    struct view view = {.shape = *space};
    view.strides[MATMUL_BATCH] = factor->batch_stride;
    view.strides[outer] = factor->outer_stride;
    view.strides[MATMUL_DEPTH] = factor->depth_stride;
    return view;
}

static struct expr *multiply_as_sums(struct builder *builder, const struct factor *factors,
                                     const struct view *views, const struct shape *shape)
{
    struct expr *terms[2];
    for (int i = A; i <= B; i++) {
        const struct expr *stack = factors[i].stack;
        terms[i] = expr_input(builder, stack->input.value, stack->dtype, &views[i]);
    }
    struct reduction sums =
        statistic_sum_of_products(builder, terms[A], terms[B], 1U << MATMUL_DEPTH);
    return statistic_lower(builder, &sums, shape);
}

static struct expr *multiply_in_tiles(struct builder *builder, const struct factor *factors,
                                      const struct view *views, const struct shape *shape)
{
    enum dtype dtype = factors[A].stack->dtype;
    struct expr *output = lower_output(builder, dtype, shape);
    struct access *inputs =
        arena_allocate(&builder->program->arena, 2 * sizeof *inputs, builder->error);
    if (!output || !inputs)
        return NULL;
    for (int i = A; i <= B; i++) {
        inputs[i] = (struct access){factors[i].stack->input.value, dtype};
        for (int axis = 0; axis < MATMUL_RANK; axis++)
            inputs[i].strides[axis] = views[i].strides[axis];
    }
    struct task task = {
        .kind = TASK_MATMUL,
        .output = output->input.value,
        .dtype = dtype,
        .space = views[A].shape,
        .kept = {MATMUL_BATCH, MATMUL_DEPTH, shape_elements(shape)},
        .reduced = {MATMUL_DEPTH, MATMUL_RANK, factors[A].depth},
        .input_count = 2,
        .inputs = inputs,
    };
    return program_add_task(builder->program, &task, builder->error) ? output : NULL;
}

static struct expr *multiply(struct builder *builder, struct factor *factors,
                             const struct shape *batch, const struct shape *shape)
{
    enum dtype dtype = dtype_promote(factors[A].stack->dtype, factors[B].stack->dtype);
    /* Bools count their matches, and any match is true. */
    enum dtype counting = factors[A].depth <= UINT32_MAX ? DTYPE_UINT32 : DTYPE_UINT64;
    enum dtype working = dtype == DTYPE_BOOL ? counting : dtype;
    if (!prepare(builder, &factors[A], batch, working) ||
        !prepare(builder, &factors[B], batch, working))
        return NULL;

    struct shape space = {
        MATMUL_RANK, {shape_elements(batch), factors[A].outer, factors[B].outer, factors[A].depth}};
    if (!shape_check(&space, &(struct error){0}))
        return fail_null(builder->error, ERROR_TOO_LARGE,
                         "the product takes more than 2^56 multiplications");
    struct view views[] = {factor_view(&factors[A], &space, MATMUL_ROWS),
                           factor_view(&factors[B], &space, MATMUL_COLUMNS)};
    bool is_thin =
        !dtype_is_float(dtype) && smaller(factors[A].outer, factors[B].outer) < MIN_TILED_EXTENT;
    struct expr *product = is_thin || factors[A].depth == 0
                               ? multiply_as_sums(builder, factors, views, shape)
                               : multiply_in_tiles(builder, factors, views, shape);
    return expr_cast(builder, product, dtype);
}

static struct expr *build_matmul(const struct call *call)
{
    struct factor factors[2];
    for (int i = A; i <= B; i++) {
        struct expr *stack = call_operand(call, i);
        if (!stack)
            return NULL;
        if (stack->shape.rank == 0)
            return call_fail(call, i, ERROR_SHAPE_MISMATCH,
                             "%s has no dimensions; use scale to multiply by a number",
                             stack->label);
        factors[i] = describe(stack, call->arguments[TRANSPOSE_A + i].boolean == (i == B));
    }

    struct shape batch;
    bool has_batch = shape_broadcast(&factors[A].batch, &factors[B].batch, &batch);
    if (!has_batch || factors[A].depth != factors[B].depth)
        return call_fail(call, B, ERROR_SHAPE_MISMATCH, "a is %s%s and b is %s%s: %s",
                         shape_text(&factors[A].stack->shape).text,
                         call->arguments[TRANSPOSE_A].boolean ? " transposed" : "",
                         shape_text(&factors[B].stack->shape).text,
                         call->arguments[TRANSPOSE_B].boolean ? " transposed" : "",
                         has_batch ? "the columns of a do not match the rows of b"
                                   : "their batches do not broadcast");

    struct shape shape = batch;
    for (int i = A; i <= B; i++) {
        if (factors[i].stack->shape.rank > 1)
            shape.extents[shape.rank++] = factors[i].outer;
    }
    if (!shape_check(&shape, call->builder->error))
        return NULL;
    return multiply(call->builder, factors, &batch, &shape);
}

const struct op op_matmul = {
    "matmul",
    "The matrix product. Leading dimensions are a batch, and broadcast.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The left matrix, or a vector."},
        {"b", PARAMETER_OPERAND, REQUIRED, "The right matrix, or a vector."},
        {"transpose_a", PARAMETER_BOOLEAN, OPTIONAL, "Swap the last two axes of a first."},
        {"transpose_b", PARAMETER_BOOLEAN, OPTIONAL, "Swap the last two axes of b first."},
        {0},
    },
    "{\"op\":\"matmul\",\"a\":[[1,2],[3,4]],\"b\":[[5,6],[7,8]]}",
    build_matmul,
};
