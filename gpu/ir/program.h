/*
 * A job with its names bound: the values that it touches, and the tasks that compute its result.
 * It is built, sealed, and rewritten by passes. After that it does not change, and suits any
 * backend.
 */
#pragma once

#include "gpu/base/arena.h"
#include "gpu/device/array.h"
#include "gpu/ir/region.h"

#define PROGRAM_MAX_VALUES 32768
#define PROGRAM_MAX_LOOPS 64

#define NO_BUFFER (-1)

/* An alarm is a bool, or else an int64 that is 0 or this, less the member of a batch to blame. */
#define ALARM_FIRST_MEMBER INT64_MAX

/* How the tasks use a value, as of the last program_survey. Positions are among the tasks. */
struct usage {
    int first; /* -1 if no task touches it */
    int last;
    int needed_until; /* later than `last` if a loop comes round to it again */
    int last_write;
    int writers;
    int readers;
    bool is_output;
    bool is_held;  /* someone looks at it outside the tasks */
    int carries;   /* that it is in */
    bool is_fixed; /* something besides reads, writes and outputs refers to it */
};

/* A run of elements: a resident array's, a literal's, or else computed by tasks. */
struct value {
    int64_t bytes;
    struct array *array; /* the program holds a reference */
    const char *name;    /* the array's */
    const void *literal;
    struct usage usage;
    int buffer; /* its memory, which others may have at other times; NO_BUFFER if it needs none */

    /* While the program is built. */
    const struct region *region;  /* that added it */
    const struct region *exit_of; /* the last loop that took it for a carry's exit */
    int holders;                  /* the names, carries and downloads that see it */
};

/* All of one value, which need not be a computed one. */
struct output {
    const char *name; /* NULL if it has none */
    bool is_kept;     /* it stays resident under the name */
    bool is_downloaded;
    int snapshot_of;  /* 1 + the kept output that it stands in for while a loop runs; or 0 */
    bool varies;      /* from one snapshot to the next */
    const void *echo; /* where a runner's copy of the elements will be, which spares the download */
    const struct error *alarm; /* the job's fate if the value, which is downloaded, is not 0 */
    int value;
    enum dtype dtype;
    struct shape shape;
};

/* Starts as {0}. Names and literals are borrowed, and must outlive it. */
struct program {
    struct arena arena;
    struct value *values;
    int value_count;
    struct task **tasks; /* once it is sealed */
    int task_count;
    struct region **regions; /* the first holds all the others */
    int region_count;
    struct region **loops; /* those among them, in the same order */
    int loop_count;
    struct output *outputs; /* each step's in turn, then any residual, then the alarms */
    int output_count;
    int result;   /* the last step's first output */
    int residual; /* the float64 output that `verify` judges instead of that; or 0 */
    int64_t *buffer_bytes;
    int buffer_count;
    uint64_t lender; /* of arrays that it reads, for block_scrub_for */

    /* Where the values and tasks still to be added belong. */
    struct region *open;
    int step;
    int call_depth; /* within a function, `step` is its own, and the job's is the next */
    int calling_step;
};

/* Among the job's steps. */
static inline int program_current_step(const struct program *program)
{
    return program->call_depth > 0 ? program->calling_step : program->step;
}

static inline bool value_is_computed(const struct value *value)
{
    return !value->array && !value->literal;
}

/*
 * A stand-in has an array's dtype and shape, which are all that binding reads, and lives in the
 * program's arena. Holding the array instead would keep a replaced version's memory in use.
 */
struct array *program_create_stand_in(struct program *program, const struct array *array,
                                      struct error *error);
/* In place of all its arrays. False for want of memory. */
bool program_take_stand_ins(struct program *program);

static inline bool value_has_stand_in(const struct value *value)
{
    return value->array && value->array->serial == 0;
}

/* False if the array has another dtype or shape. */
bool value_replace_stand_in(struct value *value, struct array *array);

/* Returns the value's index, or -1. */
int program_add_value(struct program *program, struct value value, struct error *error);

bool program_add_output(struct program *program, const struct output *output, struct error *error);

/* Appends a copy of the task, and of its reads and writes, unless it has nothing to write. */
bool program_add_task(struct program *program, const struct task *task, struct error *error);

/* Opens a copy of the region within the open one. The first holds the whole program. */
bool program_open_region(struct program *program, struct region region, struct error *error);
/* To the open region, which is a loop. */
bool program_add_carry(struct program *program, struct carry carry, struct error *error);
/* Its tasks follow those that its parent has by now. */
void program_close_region(struct program *program);

/* Once only the first region is open. It lists the tasks in order, and surveys them. */
bool program_seal(struct program *program, struct error *error);
/* Closes up the places of tasks that a pass has set to NULL, and surveys the rest. */
void program_survey(struct program *program);

/* Whether anyone sees the output's elements once the program has run. */
bool program_holds_output(const struct program *program, int output);

/* The device memory that its buffers take. */
int64_t program_own_bytes(const struct program *program);

/* What a copy of each snapshot's outputs takes. */
int64_t program_snapshot_bytes(const struct program *program);

/* The part of its own memory which waits in host memory until the job runs. */
int64_t program_literal_bytes(const struct program *program);

void program_free(struct program *program);
