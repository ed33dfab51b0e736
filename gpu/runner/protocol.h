/*
 * What the daemon and a runner say to each other, one packet at a time.
 *
 *     daemon   a header with the staging areas
 *     runner   a reply, once its context is up
 *     daemon   a header with a launch's other areas and perhaps its cubin, then the launch
 *     runner   a reply; then it unmaps those areas
 *
 * or, in place of the last two, for a whole loop:
 *
 *     daemon   a header with its areas, its cubins and its description
 *     runner   a reply, once it has compiled the built-in tasks
 *     daemon   a header that tells it to go on
 *     runner   a reply, after a turn; and so on. After the last, it unmaps the areas
 *
 * The launches of a batch have no other areas. The daemon may send several before the first reply.
 *
 * Areas, cubins and descriptions travel as descriptors, in that order. After a failure a runner
 * exits.
 */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

#include "gpu/array/dtype.h"
#include "gpu/base/macros.h"
#include "gpu/runner/module.h"

#define RUNNER_PROGRAM "gpujobd-runner"

#define LAUNCH_MAX_ARGUMENTS 64
#define LAUNCH_MAX_CONSTANTS 16
#define LAUNCH_MAX_PASSES 10000
#define LAUNCH_MAX_VALUE_BYTES 32 /* a double4 */
/* The grid's three, the block's three, and the bytes of shared memory. */
#define LAUNCH_EXTENTS 7
/* An inout takes two, and two more take what overflows the staging areas. */
#define RUNNER_MAX_AREAS (2 * LAUNCH_MAX_ARGUMENTS + LAUNCH_MAX_CONSTANTS + STAGING_AREAS + 2)
#define RUNNER_MODULE_SLOTS 16
#define RUNNER_ECHO_BYTES 4096
/* How long a loop runs before the runner asks the daemon whether it may go on. */
#define RUNNER_TURN_MS 50
/* Arrays that share an area have this much poison on each side. */
#define RUNNER_GAP_BYTES 32768
/* For the staged inputs of each launch in a batch, with their gaps. */
#define RUNNER_SEAT_BYTES (384 * KIB)

/* Device memory that the runner has mapped. These stay mapped for its whole life. */
enum { AREA_STAGED_INPUTS, AREA_STAGED_OUTPUTS, AREA_SEATS, STAGING_AREAS };

struct place {
    int area;
    int64_t offset;
};

struct runner_header {
    enum runner_order {
        ORDER_START,
        ORDER_LAUNCH,
        ORDER_BATCHED_LAUNCH, /* its staged inputs are in its seat, and its outputs are echoed */
        ORDER_LOOP,
        ORDER_GO_ON,
        ORDER_YIELD, /* go on to the end of an iteration, and leave the loop there */
    } order;
    int area_count;
    struct {
        int64_t bytes;
        bool is_writable;
    } areas[RUNNER_MAX_AREAS];
    int module_count;
    struct {
        int slot;
        int64_t cubin_bytes; /* 0 if the slot already has the module */
    } modules[RUNNER_MODULE_SLOTS];
    bool keeps_module;
    int64_t loop_bytes;
    int seat;
};

enum texture_address { TEXTURE_CLAMP, TEXTURE_WRAP, TEXTURE_MIRROR, TEXTURE_BORDER };

struct texture_modes {
    bool is_linear;
    bool is_normalized;
    enum texture_address address;
};

/* For a parameter of the kernel; or, after those, for a struct's member or a __device__ variable.
 */
struct runner_argument {
    /* A computed number is an element on the device, which the runner reads just before the launch.
     */
    enum { PASS_VALUE, PASS_COMPUTED, PASS_INPUT, PASS_OUT, PASS_INOUT, PASS_TEXTURE } kind;
    unsigned char value[LAUNCH_MAX_VALUE_BYTES];
    struct place place;
    int64_t bytes;       /* before each pass, an out is zeroed, and an inout is copied afresh */
    struct place source; /* of an inout; the same as its place if it is updated where it lies */
    int program_value;   /* in a loop, these two stand for the places */
    int source_value;
    enum dtype parameter_dtype; /* of a computed number */
    bool is_echoed;             /* the reply carries its elements, at `echo_offset` */
    int echo_offset;
    /* A struct's place among the launch's, and a member's. */
    bool is_struct;
    int packed_offset;
    int packed_bytes; /* of a member; else 0 */
    /* Textures. One with no rows has one dimension, and one with no planes fewer than three. */
    enum dtype dtype;
    int64_t planes;
    int64_t rows;
    int64_t columns;
    int64_t pitch_bytes;
    struct texture_modes modes;
    bool needs_array; /* it is copied to a CUDA array, since linear memory cannot be sampled so */
};

/* A __constant__ variable, or a __device__ one whose source is an argument's place. */
struct runner_constant {
    char symbol[256];
    struct place source;
    int64_t bytes;
    bool is_output; /* it is copied back */
};

struct launch_shape {
    int64_t grid[3];
    int64_t block[3];
    int64_t shared_bytes;
};

static inline int64_t *launch_extent(struct launch_shape *shape, int index)
{
    return index < 3   ? &shape->grid[index]
           : index < 6 ? &shape->block[index - 3]
                       : &shape->shared_bytes;
}

struct runner_launch {
    char symbol[2048];
    struct launch_shape shape;
    struct runner_argument
        extents[LAUNCH_EXTENTS]; /* those that are computed replace the shape's */
    int64_t threads[3];          /* that the grid covers; zeros if it is given in blocks */
    bool syncs_grid;
    int module;                   /* in a loop, its module among the header's */
    uint64_t iteration_arguments; /* a bit for each that takes the iteration's number */
    int passes;
    int64_t echo_bytes; /* in all */
    int struct_bytes;
    int argument_count;
    int constant_count;
    /* What is unused at the end is not sent. */
    struct runner_argument arguments[LAUNCH_MAX_ARGUMENTS];
    struct runner_constant constants[LAUNCH_MAX_CONSTANTS];
    unsigned char structs[STRUCT_MAX_BYTES]; /* with the members that never change */
};

/* Whether their threads and shared memory are the same at each launch. */
static inline bool launch_has_known_blocks(const struct runner_launch *launch)
{
    bool has = true;
    for (int i = 3; i < LAUNCH_EXTENTS; i++)
        has &= launch->extents[i].kind != PASS_COMPUTED;
    return has;
}

/* The furthest write into a gap. */
struct overrun {
    int argument;
    int64_t bytes; /* past the array's end, or if negative before its start; 0 if there was none */
    bool is_at_edge; /* of the gap, so others may have gone further */
};

struct loop_progress {
    int64_t iterations; /* that are finished, and tested if that was due */
    bool is_over;
    bool has_converged;
    bool has_alarm;  /* the error is one of the program's alarms */
    int failed_task; /* the launch that failed, or -1 if that is not known */
};

/* Only as many passes are sent as were run. For a loop, they are each task's time in this turn, and
 * then each task's occupancy. */
struct runner_reply {
    struct error error;
    bool is_illegal_address;
    struct overrun overrun;
    struct loop_progress loop;
    float occupancy;
    char echo[RUNNER_ECHO_BYTES];
    float passes_ms[LAUNCH_MAX_PASSES];
};

struct descriptors {
    int count;
    int items[RUNNER_MAX_AREAS + RUNNER_MODULE_SLOTS + 1];
};

void descriptors_close(struct descriptors *descriptors);

/* Never blocks. The descriptors stay open. */
bool packet_send(int socket, struct iovec *parts, int part_count,
                 const struct descriptors *descriptors);

/* Blocks. Returns the packet's length, or 0 or less once the other side has gone. */
ssize_t packet_receive(int socket, struct iovec *parts, int part_count,
                       struct descriptors *descriptors);

/* Fills in the arguments that take it. */
void launch_set_iteration(struct runner_launch *launch, int64_t iteration);
