/* What the parts of the launch op share while they bind it. */
#pragma once

#include "gpu/ops/launch/launch.h"
#include "gpu/ops/launch/parameters.h"

/* An argument or a constant, with its name looked up and its memory laid out. */
struct bound_argument {
    const struct launch_argument *given;
    struct expr *array;    /* what the kernel reads, or writes; NULL for a number or a vector */
    struct expr *kept;     /* of an output: what is published */
    struct expr *expected; /* of an output, if the job says */
    const struct number *folded; /* a function's number, in place of the operand's; or NULL */
    struct runner_argument passing;
    const struct user_parameter *parameter; /* NULL if it is for one of the kernel's own */
    bool is_in_place;                       /* an inout's new value is its old one */
    bool is_iteration;                      /* a number that the daemon fills in at each launch */
};

struct binding {
    const struct call *call;
    struct builder *builder;
    struct trials *trials;
    const struct trial *model; /* the first that compiled; it gives bare lists their dtypes */
    int count;                 /* one for each parameter, and then structs' members and variables */
    struct bound_argument arguments[LAUNCH_MAX_ARGUMENTS];
    struct bound_argument constants[LAUNCH_MAX_CONSTANTS];
    struct argument settings[LAUNCH_PARAMETER_COUNT]; /* the call's, with constants worked out */
    struct runner_argument extents[LAUNCH_EXTENTS];
    int struct_bytes;
    unsigned char structs[STRUCT_MAX_BYTES];
    int texture_array_value; /* 1 + a value as large as the runner's CUDA arrays, for the quota; or
                                0 */

    /* How much is taken of the staging areas, and of the values that take their overflow. */
    int64_t staged_bytes[STAGING_AREAS];
    int64_t overflow_bytes[STAGING_AREAS];
    int overflow_areas[STAGING_AREAS];
};

/* layout.c: binds the arguments and constants, once for all trials. */
bool launch_lay_out(struct binding *binding);

bool launch_bind_argument(struct binding *binding, struct bound_argument *argument,
                          const struct user_parameter *parameter);
/* Binds one more, after those for the kernel's parameters. NULL if it fails. */
struct bound_argument *launch_add_argument(struct binding *binding,
                                           const struct launch_argument *given,
                                           const struct user_parameter *parameter,
                                           const char *label);

/* structs.c */
bool launch_bind_struct(struct binding *binding, int index);
bool launch_structs_agree(const struct user_parameter *a, const struct user_parameter *b);

/* signature.c: checks them against one trial's kernel, and fills in its launch. */
bool launch_check_signature(const struct binding *binding, struct trial *trial);
bool launch_check_count(const struct user_entry *entry, int count, struct error *error);
const struct user_constant *launch_find_constant(const struct module *module, const char *name,
                                                 bool is_device, struct error *error);
bool launch_store_value(const struct user_parameter *parameter, const struct operand *operand,
                        unsigned char *value, int capacity, struct error *error);
/* Refuses a number that the dtype cannot hold, or would round to infinity. */
bool launch_store_number(struct scalar number, enum dtype dtype, void *element,
                         struct error *error);
/* Starts the message with "args[1] (const float* b): ". Returns false. */
bool launch_blame_argument(const struct user_entry *entry, int index, struct error *error);

/* shape.c: works out one trial's grid and block. */
bool launch_choose_shape(const struct binding *binding, const struct argument *settings,
                         const struct device_info *device, struct trial *trial);

/* compare.c: binds `expect`, and gives the value that holds every trial's figures. */
struct comparison {
    struct expr *figures; /* NULL if nothing is compared */
    struct expr *scales;
    /* If the best is picked: the last trial's time, and the least of those that matched. */
    struct expr *time;
    struct expr *best_time;
};
bool launch_bind_expectations(struct binding *binding, struct comparison *comparison);
bool launch_compare(const struct binding *binding, const struct comparison *comparison, int trial);
/* After the last trial. */
bool launch_demand_match(const struct binding *binding, const struct comparison *comparison);

/* An output as its dtype has it: a kernel may write any byte to a bool, and all but 0 are true. */
static inline struct expr *launch_read_output(struct builder *builder,
                                              const struct bound_argument *argument,
                                              struct expr *bytes)
{
    return expr_cast(builder, bytes, argument->passing.dtype);
}

static inline bool launch_is_output(const struct bound_argument *argument)
{
    return argument->kept;
}
