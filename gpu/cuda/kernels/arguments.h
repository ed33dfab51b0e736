/* What the host passes to kernels. Compiled on both sides. */
#pragma once

#include "gpu/core/portable.h"

/* How a thread's consecutive elements of an input lie in memory. */
enum access_mode {
    ACCESS_PACKED,    /* together, and aligned for one load */
    ACCESS_REPEATED,  /* all in one place */
    ACCESS_SCATTERED, /* anywhere */
};

/* The start of the arguments of map.cuh and reduce.cuh. Words follow it. */
struct formula_header {
    char *output;
    int64_t kept_begin;
    int64_t kept_end;
    int64_t reduced_begin;
    int64_t reduced_end;

    /* Reductions only. */
    char *states;       /* a row for each part, then one for each level */
    int64_t row_states; /* the length of a row */
    int64_t round;
    uint64_t identity;
    int32_t parts;
    int32_t kept_lanes; /* how many of a block's threads work on different outputs */
    bool is_last_round;
    bool is_direct; /* one part and one round: no states, and no second kernel */
};

/* The words: each axis, then each input's start and strides, then the constants. */
enum axis_word { AXIS_EXTENT, AXIS_MULTIPLIER, AXIS_SHIFT, AXIS_WORDS };
#define INPUT_WORD(rank, input) (AXIS_WORDS * (rank) + (input) * (1 + (rank)))
#define CONSTANT_WORD(rank, inputs, constant) (INPUT_WORD(rank, inputs) + (constant))

#define TRANSPOSE_TILE 64
#define TRANSPOSE_THREADS 256

/* The output is [batch, rows, columns]; in the input, rows are consecutive. */
struct transpose_arguments {
    char *output;
    const char *input;
    int64_t rows;
    int64_t columns;
    int64_t batch_stride;
    int64_t column_stride;
    int64_t first_tile;
};

#define MATMUL_THREADS 256
/* Each thread keeps its share of a square tile in 64 or 32 registers. */
#define MATMUL_TILE(element_bytes) ((element_bytes) == 8 ? 64 : 128)

struct matmul_factor {
    const char *elements;
    int64_t batch_stride;
    int64_t outer_stride; /* between rows of a, or columns of b */
    int64_t depth_stride;
    int64_t outer;
};

struct matmul_arguments {
    char *output;
    struct matmul_factor a;
    struct matmul_factor b;
    int64_t depth_begin; /* above 0, the products are added to the output */
    int64_t depth_end;
    int64_t first_tile;
};
