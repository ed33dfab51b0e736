/* What the host passes to kernels, and the sizes that they agree on. Compiled on both sides. */
#pragma once

#include "gpu/base/portable.h"

/* How a thread's consecutive elements of an input lie in memory. */
enum access_mode {
    ACCESS_PACKED,    /* together, and aligned for one load */
    ACCESS_REPEATED,  /* all in one place */
    ACCESS_SCATTERED, /* anywhere */
};

#define WARP 32
#define EVERY_LANE (~0u)

/* Divides by an extent with a multiplication. */
enum axis_word { AXIS_EXTENT, AXIS_MULTIPLIER, AXIS_SHIFT, AXIS_WORDS };

/* The start of the arguments of each kernel that has a body. Words follow it. */
struct formula_header {
    char *output;
    int64_t kept_begin;
    int64_t kept_end;
    int64_t reduced_begin;
    int64_t reduced_end;

    /* Each kernel uses some of the rest. */
    char *states;       /* the step's scratch */
    int64_t row_states; /* how many are in each of its rows */
    uint32_t *tickets;
    int64_t round;
    int64_t part_terms;
    uint64_t identity;
    int64_t rows;
    int64_t rows_between;             /* the product of the extents between row_axis and the last */
    int64_t tiles_across[AXIS_WORDS]; /* for walk.cuh, the rows; for segments.cuh, their length */
    const char *edges;
    int32_t row_axis;
    int32_t bins;
    int32_t skew; /* how far the output starts past a multiple of WARP elements */
    int32_t skew_mask;
    int32_t parts;      /* how many blocks, warps or threads share a row */
    int32_t kept_lanes; /* how many outputs, or rows, a block's threads are spread over */
    int32_t repeats;
    bool are_even;
    bool is_last_round;
};

/*
 * The words: each axis, the start and strides of each input and of the output, then constants. A
 * group goes on with each output's address.
 */
#define INPUT_WORD(rank, input) (AXIS_WORDS * (rank) + (input) * (1 + (rank)))
#define CONSTANT_WORD(rank, inputs, constant) (INPUT_WORD(rank, (inputs) + 1) + (constant))

/* The threads of a reduction that each multiprocessor is to hold. Every supported GPU can. */
#define RESIDENT_THREADS 1024
/* How many blocks' states each lane merges, in the last block of a team. */
#define MEMBERS_PER_LANE 4

/* All zeros until a tile has posted its sum. */
struct scan_state {
    uint64_t halves[2];
};

/* The most bins that a block of histogram.cuh counts in shared memory. */
#define WINDOW_BINS 12288

#define STRIP_THREADS 128
#define STRIP_FIELDS 16
#define STRIP_WORDS 256

struct grid_point {
    int32_t z, y, x;
};

/* A stage's words are this box, its constants, and then those of each far input. */
struct stage_words {
    struct grid_point start, size;
};

struct far_words {
    int64_t start;
    int64_t z, y, x; /* strides */
};

#define WORDS_OF(type) ((int)(sizeof(struct type) / sizeof(int64_t)))

struct strips_arguments {
    struct grid_point size;
    struct grid_point strips; /* along each axis */
    int32_t strip_planes;
    char *from[STRIP_FIELDS];
    char *to[STRIP_FIELDS];
    int64_t words[STRIP_WORDS];
};

#define BITONIC_TILE 4096
#define BITONIC_THREADS 256

struct bitonic_arguments {
    char *output;
    const char *input;
    int64_t rows;
    int32_t length;
    int32_t length_bits; /* of a padded row */
    bool gives_indices;
};

#define FACTOR_THREADS 64

/* The addresses are those of the batch's first member. */
struct factor_arguments {
    char *a;
    char *more[2];
    int32_t *infos;
    char *scratch;
    int64_t begin; /* counted in threads */
    int64_t end;
    int32_t side;
    int32_t columns; /* each of which has a thread; 1 where a member has */
    int32_t k;
};

#define SPLIT_THREADS 256
#define SPLIT_TILE 1024

struct split_arguments {
    const float *whole;
    float *high;
    float *low;
    int64_t count;
};

#define TRANSPOSE_TILE 64
#define TRANSPOSE_THREADS 256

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
