/*
 * Constants that decide speed, and never answers beyond the order of a sum. Chosen on an H200 with
 * CUDA 13.0, on the benchmark's rows: arrays of 1 GiB, awkward ones of 2^26 elements, and integrals
 * of 10^10 steps.
 */
#pragma once

/* What a chunk should take. The worker keeps two in flight, and stops between them. */
#define CHUNK_SECONDS 0.02

/* For a driver that reports no bandwidth: about that of a small card, or of a Jetson. */
#define ASSUMED_BYTES_PER_S 200e9

/* The widest access, which each thread of an elementwise kernel makes once for each array. */
#define PACK_BYTES 16
#define MAP_THREADS 256
/* A costly formula takes several packs, and so sets up its constants less often. It loads some
 * together. */
#define MIN_COSTLY_FORMULA 40
#define COSTLY_PACKS 4
#define COSTLY_UNROLL 2
#define MIN_COSTLY_GRID 8192

/* Maps by rows: what a thread takes of each array, and of all, and the rows of a block's tile. */
#define ROW_THREADS 256
#define ROW_BYTES 32
#define ROW_MAX_LOADS 64
#define ROW_DEPTH 8
#define MIN_ROW_COLUMNS 48
#define MIN_SKEWED_COLUMNS 1024

/* Maps that reduce their rows: the least threads of a block, and a thread's share of a long row. */
#define ACROSS_THREADS 128
#define ACROSS_LANES 4
#define ACROSS_ELEMENTS 8

/* Running sums by tiles: a thread's share of one, and the shortest row that is best off in one. */
#define SCAN_THREADS 256
#define SCAN_BYTES 128
#define MIN_FULL_TILE 512

/* By segments: the rows that suit them, a warp's share, and a thread's terms in flight. */
#define MIN_SEGMENTS 1024
#define MAX_SEGMENT_LENGTH 4096
#define SEGMENT_THREADS 128
#define SEGMENT_WARP_TERMS 1024
#define SEGMENT_UNROLL 8

/* By walking: the rows that suit it, those that are cut into parts, and the terms in flight. */
#define MIN_WALKED_ROWS 8
#define MIN_CHUNKED_WALKED_ROWS 1024
#define MAX_WALKED_LENGTH 4
#define MIN_UNCUT_ROWS 16384
#define MIN_CUT_TERMS 256
#define WALKERS_PER_CHUNK 131072
#define WALK_THREADS 128
#define WALK_TERMS 16
#define LONE_WALK_TERMS 64

/* Reductions over memory: a block's threads, and what each holds of an input, and of its states. */
#define REDUCE_THREADS 512
#define UNSPLIT_REDUCE_THREADS 256
#define SPARSE_REDUCE_THREADS 128
#define REGISTERS_IN_FLIGHT 16
#define MAX_TERMS_IN_FLIGHT 64
#define MAX_STATES_BYTES 64
/* Up to so many terms, a longer batch of loads would be mostly padding. */
#define FEW_TERMS 32
#define FEW_TERMS_UNROLL 4
/* A thread takes several whole rows this short. A row this long gets packs wherever it starts. */
#define MAX_SHORT_ROW_BYTES 32
#define MIN_REALIGNED_TERMS 64

/* Histograms: times the chip is filled over, and the most windows that beat counting in place. */
#define HISTOGRAM_WAVES 2
#define MAX_HISTOGRAM_WINDOWS 8

/* Reductions that read no array, such as integrals: terms to a trip, and times filled over. */
#define SERIES_THREADS 256
#define SERIES_LANES 16
#define SERIES_WAVES 8

/* Unrolling stops at this much code, to keep compiles short. Beyond a point, cost is from loops. */
#define MAX_UNROLLED_SIZE 2000
#define MAX_FUNCTION_SIZE 200

/* Stencils: iterations in a pass, and what bounds them: a thread's state, its code, and the halo.
 */
#define MAX_STRIP_DEPTH 8
#define MAX_STRIP_BYTES 320
#define MAX_STRIP_SIZE 800
#define MAX_HALO_THREADS 3
#define MAX_STRIP_LAG 8
/* Strips are as long as leaves so many for each multiprocessor. */
#define STRIP_WARPS 64
#define MIN_STRIP_PLANES 32
#define MAX_STRIP_PLANES 128
#define STRIP_UNROLL 3
#define TILE_UNROLL 1
/* The least gain on paper, a far input's cost, and the part of memory that a pass may add. */
#define MIN_STRIP_GAIN 1.3
#define FAR_TAP_COST 8
#define STRIP_SCRATCH_SHARE 32

/* Tiles, for solid grids and those that stay in the cache: a thread's state, the halo, and the
 * most parts that the planes are cut into. */
#define TILED_CACHE_SHARE 0.5
#define MAX_TILE_BYTES 128
#define MAX_TILE_HALO 8
#define MAX_SLABS 32
/* What decides between tiles and tasks: the times of a short kernel, and of a stage's barriers.
 */
#define LAUNCH_SECONDS 2.2e-6
#define EXCHANGE_SECONDS 1e-7
/* The share of the memory's peak that a task reaches when it reads neighbours in three axes. */
#define SOLID_TASK_PACE 0.55
/* A loop that would save less does not wait for its leap to compile. */
#define LEAP_COMPILE_SECONDS 1.0

/* Small factorisations: the most that a thread does, and what it does in the time of a call of
 * cuSOLVER. Then their pace, and the cost of Jacobi's method over LAPACK's. */
#define MAX_FACTOR_FLOPS 2e5
#define FACTOR_FLOPS_PER_CALL 2500
#define FACTOR_BYTES_PER_FLOP 48
#define JACOBI_FLOPS_FACTOR 4

/* A transpose with shorter sides or more inputs is left to the other maps. */
#define MAX_TILED_INPUTS 4
#define MIN_TILED_ROWS 16
#define MIN_TILED_COLUMNS 32

/* A row this long is sorted on its own, which needs no row numbers among the keys. */
#define MIN_LONE_SORTED_LENGTH (1 << 21)

/* For working out how long a chunk takes where there are too few threads to hide them. */
#define MEMORY_LATENCY_SECONDS 7e-7
#define INSTRUCTION_LATENCY_SECONDS 6e-9
