/*
 * The three kinds of work that a backend carries out. Every op comes down to a list of them.
 *
 *     map       output[k] = body(inputs at k)
 *     reduce    output[k] = finish(reducer over r of body(inputs at k, r))
 *     matmul    output[n] = a[n] @ b[n]
 *
 * A task names memory by the index of a program's value, so it can run on any backend. A fourth
 * kind, the launch of a user's kernel, goes to a runner instead.
 */
#pragma once

#include "gpu/core/device_info.h"
#include "gpu/core/dtype.h"
#include "gpu/core/shape.h"
#include "gpu/expr/function.h"

/* The first two keep a kernel's arguments within CUDA's 4 KiB. */
#define TASK_MAX_INPUTS 32
#define TASK_MAX_CONSTANTS 160
#define FORMULA_MAX_LENGTH 1024

/* In place of a value: an input with no memory, whose every element is its own position. */
#define VALUE_COUNTER (-1)

struct instruction {
    enum function function;
    enum dtype dtype;
    /* Earlier instructions; for an input or a constant, its index in the task. */
    int operands[FUNCTION_MAX_ARITY];
};

/* The last instruction is the result. */
struct formula {
    int length;
    const struct instruction *code;
};

/* Where an input's elements are, counted in elements, over the task's axes. */
struct access {
    int value;
    enum dtype dtype;
    int64_t offset;
    int64_t strides[SHAPE_MAX_RANK];
};

enum reducer {
    REDUCER_SUM, /* of float64 or uint64 */
    REDUCER_MINIMUM,
    REDUCER_MAXIMUM,
    REDUCER_ARGMIN,
    REDUCER_ARGMAX,
    REDUCER_DEVIATIONS, /* of float64 */
    REDUCER_COUNT
};

struct task_options {
    bool may_contract; /* a * b + c may round once, and a quotient may miss a near tie */
    bool fast_math;
    int64_t grid; /* the user's launch shape, or 0 */
    int64_t block;
};

/* Axes first to last - 1 of a task, walked as one row-major run. */
struct axis_group {
    int first;
    int last;
    int64_t elements;
};

enum task_kind { TASK_MAP, TASK_REDUCE, TASK_MATMUL, TASK_LAUNCH };

struct task {
    struct task *next;
    enum task_kind kind;
    struct task_options options;

    /* Written in order, from an offset. Never empty, and never one of the inputs. */
    int output;
    int64_t output_offset;
    enum dtype dtype;

    /*
     * Map and reduce: the kept axes, then the reduced ones. None has extent 1, and neighbours that
     * every input walks as one are merged. Matmul: batch, rows, columns, depth, with inputs a, b.
     */
    struct shape space;
    struct axis_group kept;
    struct axis_group reduced;
    int input_count;
    const struct access *inputs;

    struct formula body;
    int constant_count;
    const uint64_t *constants; /* each an element of its instruction's dtype, in the low bytes */

    enum reducer reducer;
    uint64_t identity;
    struct formula finish; /* its one input is the reducer's result */

    struct trial *trial; /* all that there is to a launch */
};

enum matmul_axis { MATMUL_BATCH, MATMUL_ROWS, MATMUL_COLUMNS, MATMUL_DEPTH, MATMUL_RANK };

static inline enum dtype formula_dtype(const struct formula *formula)
{
    return formula->code[formula->length - 1].dtype;
}

/* The sum of its functions' costs. */
int formula_cost(const struct formula *formula);

/* The part of a chip that does arithmetic in the dtype. */
enum arithmetic_unit task_unit(enum dtype dtype, bool is_matrix);

/* Whether the input's position rises by `stride` with each element of the group. */
bool task_is_linear(const struct task *task, const struct access *input,
                    const struct axis_group *group, int64_t stride);

/* Whether the inputs' memory runs along a kept axis, rather than along a reduced one. */
bool task_runs_along_kept(const struct task *task);
