/*
 * Typed expression trees, with NumPy 2's rules for dtypes and broadcasting.
 *
 * A node is only a recipe: nothing is computed until lower.h turns a tree into a task, so whole
 * trees fuse. Each function returns NULL after setting the builder's error, and returns NULL when
 * given NULL, so calls nest and the caller checks once.
 */
#pragma once

#include "gpu/array/scalar.h"
#include "gpu/array/view.h"
#include "gpu/expr/tape.h"
#include "gpu/ir/program.h"

#define MAX_COUNTS 16

/* The sizes that a job's data decides, in the order that binding comes to them. */
struct counts {
    int64_t known[MAX_COUNTS];
    int count;
};

/* Nodes live in the program's arena. */
struct builder {
    struct program *program;
    struct task_options options; /* for the tasks still to be added */
    struct error *error;
    int walks;       /* over a tree, so far */
    int nodes;       /* made, so far */
    int fixed_depth; /* above 0 while a built-in formula is made, whose constants never vary */
    struct alarm *first_alarm; /* see lower_alarm */
    struct alarm *last_alarm;
    const struct counts *counts; /* see lower_count; NULL if the job cannot be counted first */
    int counts_used;
    struct expr *uncounted;
    struct tape *tape;     /* NULL unless the program may run again with other numbers */
    struct expr *residual; /* of the last step, for `verify` */
};

struct expr {
    enum function function;
    enum dtype dtype;
    struct shape shape;
    const char *label; /* what messages call it, or NULL */
    int height;
    bool is_bare;         /* not a constant, yet as weak as one: `iteration`, or arithmetic on it */
    bool may_be_negative; /* if it is bare */
    union {
        struct expr *operands[FUNCTION_MAX_ARITY];
        struct {
            struct number number;
            bool is_weak;  /* a bare number, which takes its partner's dtype if it can */
            bool is_fixed; /* see fixed_depth */
        } constant;
        struct {
            int value;
            struct view view;
            int64_t iterations; /* of the loop that it counts; else 0 */
        } input;
    };
    /* Trees share nodes, so a walk leaves its number, and what the node became. */
    int walk;
    int instruction;
    struct expr *rebuilt;
};

/* A copy of a node whose parts are already right for each other. */
struct expr *expr_node(struct builder *builder, struct expr node);
struct expr *expr_number(struct builder *builder, struct scalar scalar);
struct expr *expr_constant(struct builder *builder, struct scalar scalar, enum dtype dtype);
/* The same two, for a number that may vary. */
struct expr *expr_weak(struct builder *builder, struct number number);
struct expr *expr_typed(struct builder *builder, struct number number, enum dtype dtype);
struct expr *expr_input(struct builder *builder, int value, enum dtype dtype,
                        const struct view *view);
/* Adds a value to the program, and gives the input that reads all of it. */
struct expr *expr_value(struct builder *builder, struct value value, enum dtype dtype,
                        const struct shape *shape);
struct expr *expr_array(struct builder *builder, struct array *array, const char *name);
/* 0, 1, 2 and so on through the shape, as int64 or float64. */
struct expr *expr_counter(struct builder *builder, enum dtype dtype, const struct shape *shape);

/* The elements of an input's value at some int64 positions, which must all lie within it. */
struct expr *expr_lookup(struct builder *builder, const struct expr *input, struct expr *positions);

struct expr *expr_complex(struct builder *builder, struct expr *real, struct expr *imaginary);
/* FUNCTION_REAL or FUNCTION_IMAGINARY, of any dtype. */
struct expr *expr_part(struct builder *builder, enum function part, struct expr *a);

/* A bare number must fit the dtype. Reals truncate, round and wrap. No imaginary part is dropped.
 */
struct expr *expr_cast(struct builder *builder, struct expr *a, enum dtype dtype);
struct expr *expr_unary(struct builder *builder, enum function function, struct expr *a);
struct expr *expr_binary(struct builder *builder, enum function function, struct expr *a,
                         struct expr *b);
struct expr *expr_where(struct builder *builder, struct expr *condition, struct expr *a,
                        struct expr *b);
/* The same elements, repeated over a shape that they broadcast to. */
struct expr *expr_broadcast(struct builder *builder, struct expr *a, const struct shape *shape);

/* numpy.result_type. */
enum dtype expr_common_dtype(const struct expr *a, const struct expr *b);

static inline bool expr_is_weak(const struct expr *a)
{
    return a->function == FUNCTION_CONSTANT && a->constant.is_weak;
}

/* A constant's value, for whoever builds something else for another value. */
static inline struct scalar expr_fix(const struct expr *a)
{
    return number_fix(a->constant.number);
}

/* Whether it takes its partner's dtype, as a Python number does. */
static inline bool expr_is_bare(const struct expr *a)
{
    return a->is_bare || expr_is_weak(a);
}

static inline struct expr *expr_integer(struct builder *builder, wide_integer value)
{
    return expr_number(builder, scalar_integer(value));
}

static inline struct expr *expr_real(struct builder *builder, double value)
{
    return expr_number(builder, scalar_real(value));
}
