/* What a published function takes and gives. It never changes, so any thread may read it. */
#pragma once

#include "gpu/expr/op.h"

#define INTERFACE_MAX_PARAMETERS 64
#define INTERFACE_MAX_USES 64
#define INTERFACE_MAX_RETURNS 16

enum formal_type { FORMAL_ARRAY, FORMAL_NUMBER, FORMAL_INTEGER, FORMAL_BOOLEAN };

/* One of its parameters. */
struct formal {
    const char *name;
    enum formal_type type;
    bool has_default;
    struct operand fallback;

    double minimum; /* of a number; infinite if there is no bound */
    double maximum;

    bool has_dtype; /* of an array */
    bool has_shape;
    enum dtype dtype;
    struct shape shape;
    const char *letters[SHAPE_MAX_RANK]; /* each NULL, or in place of that extent */
};

struct interface {
    const struct formal *formals;
    int formal_count;
    struct list uses;    /* of `const char *`: the owner's arrays that it reads */
    struct list returns; /* likewise: names that its steps assign */
    bool returns_list;   /* even if that has one name */
};

/* Fails with ERROR_INVALID_REQUEST. `function` is for the message. */
const struct formal *interface_find(const struct interface *interface, const char *function,
                                    const char *name, struct error *error);

/* The number in the parameter's type, if it suits that and the bounds. */
bool formal_check_number(const struct formal *formal, struct scalar *number, struct error *error);

/* A name that a function's steps can read before they assign it. */
struct local {
    const char *name;
    struct expr *value; /* a bare number, or all of one value */
    const char *origin; /* of a letter: the parameter that fixed it */
    struct local *next;
};

struct local *local_find(struct local *locals, const char *name);

/* Checks and converts one argument. It adds that, and its shape's new letters, to the locals. */
bool formal_bind(const struct formal *formal, const struct operand *operand,
                 const struct call *call, struct local **locals);

/* A list or a number as elements of that dtype, in the arena. */
const void *operand_convert(const struct operand *operand, enum dtype dtype, struct arena *arena,
                            struct error *error);

/* A list has no dtype of its own, so it takes the parameter's. Any other operand stays as it is. */
bool formal_type_list(const struct formal *formal, struct operand *operand, struct arena *arena,
                      struct error *error);
