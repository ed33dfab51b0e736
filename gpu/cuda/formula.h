/* What the kernels that have a body share: lanes, access modes, chunk sizes and arguments. */
#pragma once

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/prepared.h"

#define MAX_BLOCK_THREADS 1024
/* Idle blocks beyond so many would only delay a launch. */
#define MAX_USEFUL_GRID (1 << 20)

/* A kernel declares only the words that it uses, and the launch copies only those. */
struct formula_arguments {
    struct formula_header header;
    /* A map that repeats may have all those constants, and then its output's address. */
    int64_t words[CONSTANT_WORD(SHAPE_MAX_RANK, TASK_MAX_INPUTS, TASK_MAX_CONSTANTS) + 1];
};
_Static_assert(sizeof(struct formula_arguments) <= 4096, "CUDA's limit on a kernel's parameters");

bool formula_looks_up(const struct task *task);

/* The size of the widest element that is streamed from memory, or stored as a term; 0 if none is.
 */
int formula_widest_input(const struct task *task);
/* The same, or of an output if that is wider. */
int formula_widest(const struct task *task);

/* The most copies of the body, up to a power of two, that are worth compiling. */
int formula_copies(const struct task *task, int wanted);

/* How many packs a thread that runs through terms should have in flight, once it has its lanes. */
int formula_unroll(const struct cuda_task *prepared);

enum access_mode formula_access_mode(const struct cuda_task *prepared, const struct access *input);
enum access_mode formula_output_mode(const struct cuda_task *prepared);
/* Whether it draws random numbers, and its counters' packs are aligned as an array's would be. */
bool formula_counts_in_packs(const struct cuda_task *prepared);
/* Whether the lanes of any input must each be found on their own. */
bool formula_is_scattered(const struct cuda_task *prepared);

/* Whether 32 bits hold every index and position, which makes finding an element much cheaper. */
bool formula_is_small(const struct task *task);

/* How much of a function's cost the device gets through in a second. */
double formula_rate(enum dtype dtype, const struct device_info *info);

/* How many terms fit in a chunk, once the task has its lanes. */
double formula_budget(const struct cuda_task *prepared, const struct device_info *info);

/* The user's grid, cut to the larger of `needed` and MAX_USEFUL_GRID. */
int64_t formula_user_grid(const struct task *task, int64_t needed);

/* Fills in the words, and those fields of the header that follow from the task and the chunk. */
void formula_pack(struct formula_arguments *arguments, const struct cuda_task *prepared,
                  const struct chunk_context *context);
void formula_pack_divisor(int64_t *words, int64_t extent);
