#include "gpu/expr/product.h"

#include "gpu/expr/arrange.h"
#include "gpu/expr/statistic.h"
#include "gpu/ir/cost.h"

enum { A, B };

/* An integer product with fewer rows or columns would leave most of each tile empty. */
#define MIN_TILED_EXTENT 8
/* So would a float product in which two of the three extents are at most this. */
#define MAX_TINY_EXTENT 4

#define HALF_ALIGNMENT 8
/* Below either, the copies cost more than they save. */
#define MIN_PADDED_EXTENT 1024
#define MIN_PADDED_MULTIPLICATIONS 0x1p32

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

/* In a.T @ b, the factor is read where it lies. */
static struct expr *unturned(struct builder *builder, struct expr *stack, bool *has_depth_last)
{
    int rank = stack->shape.rank;
    if (rank < 2 || stack->function != FUNCTION_INPUT || lower_is_value(builder, stack))
        return stack;
    struct expr *turned = arrange_swap(builder, stack, rank - 2, rank - 1);
    if (!turned || !lower_is_value(builder, turned))
        return stack;
    *has_depth_last = !*has_depth_last;
    return turned;
}

static struct factor describe(struct builder *builder, struct expr *stack, bool has_depth_last)
{
    stack = unturned(builder, stack, &has_depth_last);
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

static struct task *describe_matmul(struct builder *builder, const struct factor *factors,
                                    const struct view *views, const struct expr *output)
{
    struct arena *arena = &builder->program->arena;
    struct access *accesses = arena_allocate(arena, 3 * sizeof *accesses, builder->error);
    if (!output || !accesses)
        return NULL;
    for (int i = A; i <= B; i++) {
        accesses[i] = (struct access){factors[i].stack->input.value, output->dtype};
        for (int axis = 0; axis < MATMUL_RANK; axis++)
            accesses[i].strides[axis] = views[i].strides[axis];
    }
    accesses[2] = (struct access){output->input.value, output->dtype};
    struct task task = {
        .kind = TASK_MATMUL,
        .options = builder->options,
        .reads = accesses,
        .writes = accesses + 2,
        .read_count = 2,
        .input_count = 2,
        .write_count = 1,
        .space = views[A].shape,
        .kept = {MATMUL_BATCH, MATMUL_DEPTH, shape_elements(&output->shape)},
        .reduced = {MATMUL_DEPTH, MATMUL_RANK, factors[A].depth},
    };
    return arena_copy(arena, &task, sizeof task, builder->error);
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
    struct expr *output = statistic_lower(builder, &sums, shape);
    if (!output || !dtype_is_float(output->dtype) || shape_elements(&views[A].shape) == 0)
        return output;
    struct task *added = builder->program->open->last;
    added->as_matmul = describe_matmul(builder, factors, views, output);
    return added->as_matmul ? output : NULL;
}

static struct expr *multiply_in_tiles(struct builder *builder, const struct factor *factors,
                                      const struct view *views, const struct shape *shape)
{
    struct expr *output = lower_output(builder, factors[A].stack->dtype, shape);
    struct task *task = describe_matmul(builder, factors, views, output);
    return task && program_add_task(builder->program, task, builder->error) ? output : NULL;
}

/* Whether tiles would be mostly empty. Libraries have their own ways with a float vector. */
static bool is_thin(const struct factor *factors, enum dtype dtype)
{
    int64_t shorter = smaller(factors[A].outer, factors[B].outer);
    if (!dtype_is_float(dtype))
        return shorter < MIN_TILED_EXTENT;
    return shorter <= MAX_TINY_EXTENT &&
           smaller(larger(factors[A].outer, factors[B].outer), factors[A].depth) <= MAX_TINY_EXTENT;
}

/* A vector uses each element once, so a matrix that is not in memory need not be put there. */
static bool is_passing(const struct builder *builder, const struct factor *matrix,
                       const struct factor *vector)
{
    return matrix->stack->shape.rank == 2 && vector->stack->shape.rank == 1 && matrix->outer > 1 &&
           !lower_is_value(builder, matrix->stack);
}

static struct expr *multiply_in_passing(struct builder *builder, const struct factor *matrix,
                                        const struct factor *vector, const struct shape *shape)
{
    int axis = matrix->depth_stride == 1;
    struct expr *weights = lower_to_value(builder, vector->stack);
    struct reduction sums = statistic_sum_of_products(
        builder, matrix->stack, arrange_expand(builder, weights, axis, 1 - axis), 1U << axis);
    return statistic_lower(builder, &sums, shape);
}

static struct expr *multiply(struct builder *builder, struct factor *factors, struct shape *batch,
                             const struct shape *shape)
{
    for (int i = A; i <= B; i++) {
        if (is_passing(builder, &factors[i], &factors[1 - i]))
            return multiply_in_passing(builder, &factors[i], &factors[1 - i], shape);
    }
    /* By one matrix, a batch is the rows of a taller one. */
    if (shape_elements(&factors[B].batch) == 1 && factors[A].depth_stride == 1 &&
        factors[A].outer_stride == factors[A].depth) {
        factors[A].outer *= shape_elements(batch);
        *batch = factors[A].batch = (struct shape){0};
    }
    enum dtype dtype = dtype_promote(factors[A].stack->dtype, factors[B].stack->dtype);
    bool takes_sums = factors[A].depth == 0 || is_thin(factors, dtype);
    /* In tiles, bools count their matches, and any match is true. */
    enum dtype counting = factors[A].depth <= UINT32_MAX ? DTYPE_UINT32 : DTYPE_UINT64;
    enum dtype working = dtype == DTYPE_BOOL && !takes_sums ? counting : dtype;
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
    struct expr *product = takes_sums ? multiply_as_sums(builder, factors, views, shape)
                                      : multiply_in_tiles(builder, factors, views, shape);
    return expr_cast(builder, product, dtype);
}

/* The first rows and columns of each matrix. */
static struct expr *corner(struct builder *builder, struct expr *stack, const struct shape *shape)
{
    struct slice slice = {3, {{SLICE_ELLIPSIS}}};
    for (int i = 1; i <= 2; i++)
        slice.items[i] = (struct slice_item){SLICE_RANGE, .has_stop = true, .step = 1,
                                             .stop = shape->extents[shape->rank - 3 + i]};
    return arrange_slice(builder, stack, &slice);
}

static struct expr *padded(struct builder *builder, struct expr *stack)
{
    struct shape shape = stack->shape;
    for (int axis = shape.rank - 2; axis < shape.rank; axis++)
        shape.extents[axis] = round_up(shape.extents[axis], HALF_ALIGNMENT);
    if (shape_equal(&shape, &stack->shape))
        return stack;
    struct expr *whole = lower_into(builder, expr_constant(builder, scalar_real(0), stack->dtype),
                                    lower_output(builder, stack->dtype, &shape));
    return lower_into(builder, stack, corner(builder, whole, &stack->shape)) ? whole : NULL;
}

/* Tensor cores take rows that start between 16-byte boundaries at a fifth of their speed. */
static bool gains_by_padding(const struct factor *factors)
{
    int64_t row_lengths = factors[B].outer;
    for (int i = A; i <= B; i++) {
        const struct factor *factor = &factors[i];
        if (!dtype_is_half(factor->stack->dtype) ||
            smaller(factor->outer, factor->depth) < MIN_PADDED_EXTENT)
            return false;
        row_lengths |= larger(factor->outer_stride, factor->depth_stride);
    }
    double work = (double)factors[A].outer * (double)factors[B].outer * (double)factors[A].depth;
    return factors[A].stack->dtype == factors[B].stack->dtype &&
           work >= MIN_PADDED_MULTIPLICATIONS && row_lengths % HALF_ALIGNMENT != 0;
}

/* From the products of their parts, which is as much arithmetic as a complex product is. */
static struct expr *multiply_parts(struct builder *builder, struct expr *const *trees,
                                   bool transposes_a, bool transposes_b)
{
    enum dtype dtype = dtype_of_part(dtype_promote(trees[A]->dtype, trees[B]->dtype));
    struct expr *parts[2][2] = {{NULL}};
    for (int i = A; i <= B; i++) {
        for (int n = 0; n <= dtype_is_complex(trees[i]->dtype); n++) {
            struct expr *part =
                expr_part(builder, n ? FUNCTION_IMAGINARY : FUNCTION_REAL, trees[i]);
            parts[i][n] = lower_to_value(builder, expr_cast(builder, part, dtype));
        }
    }
    struct expr *sums[2] = {NULL};
    for (int n = 0; n < 4; n++) {
        struct expr *term =
            product_of(builder, parts[A][n / 2], parts[B][n % 2], transposes_a, transposes_b);
        struct expr **sum = &sums[n == 1 || n == 2];
        if (term)
            *sum = *sum
                       ? expr_binary(builder, n == 3 ? FUNCTION_SUBTRACT : FUNCTION_ADD, *sum, term)
                       : term;
    }
    return error_is_set(builder->error) ? NULL : expr_complex(builder, sums[0], sums[1]);
}

struct expr *product_of(struct builder *builder, struct expr *a, struct expr *b, bool transposes_a,
                        bool transposes_b)
{
    if (!a || !b)
        return NULL;
    const char *a_label = a->label ? a->label : "the left factor";
    const char *b_label = b->label ? b->label : "the right factor";
    if (a->shape.rank == 0 || b->shape.rank == 0)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                         "%s has no dimensions; use scale or * to multiply by a number",
                         a->shape.rank == 0 ? a_label : b_label);

    struct factor factors[] = {describe(builder, a, !transposes_a),
                               describe(builder, b, transposes_b)};
    struct shape batch;
    bool has_batch = shape_broadcast(&factors[A].batch, &factors[B].batch, &batch);
    if (!has_batch || factors[A].depth != factors[B].depth)
        return fail_null(builder->error, ERROR_SHAPE_MISMATCH, "%s is %s%s and %s is %s%s: %s",
                         a_label, shape_text(&a->shape).text, transposes_a ? " transposed" : "",
                         b_label, shape_text(&b->shape).text, transposes_b ? " transposed" : "",
                         has_batch ? "the columns of the first do not match the rows of the second"
                                   : "their batches do not broadcast");

    if (a->shape.rank == 1 && b->shape.rank == 1)
        return statistic_dot(builder, a, b);
    if (dtype_is_complex(a->dtype) || dtype_is_complex(b->dtype))
        return multiply_parts(builder, (struct expr *[]){a, b}, transposes_a, transposes_b);

    struct shape shape = batch;
    for (int i = A; i <= B; i++) {
        if (factors[i].stack->shape.rank > 1)
            shape.extents[shape.rank++] = factors[i].outer;
    }
    if (!shape_check(&shape, builder->error))
        return NULL;
    if (!gains_by_padding(factors))
        return multiply(builder, factors, &batch, &shape);

    a = padded(builder, a);
    b = padded(builder, b);
    struct expr *product = product_of(builder, a, b, transposes_a, transposes_b);
    if (product && shape_elements(&shape) > 0) {
        /* What is reported is the arithmetic that was asked for, without the padding's. */
        struct program *program = builder->program;
        struct cost cost = cost_of_task(program, program->open->last);
        cost.flops[task_unit(product->dtype, true)] =
            2 * (double)shape_elements(&shape) * (double)factors[A].depth;
        program->open->last->stated_cost =
            arena_copy(&program->arena, &cost, sizeof cost, builder->error);
        product = program->open->last->stated_cost ? product : NULL;
    }
    return corner(builder, product, &shape);
}
