/*
 * An op is described once. Decoding, validation, calls in expressions, /v1/ops and the tests that
 * run every op all derive from its descriptor. To add one, define it in its family's file and list
 * it in gpu/ops/table.c.
 */
#pragma once

#include "gpu/array/slice.h"
#include "gpu/expr/syntax.h"

#define OP_MAX_PARAMETERS 16
#define OP_MAX_RESULTS SHAPE_MAX_RANK
#define OP_MAX_OPERANDS 1024 /* in a list of them */

enum parameter_type {
    PARAMETER_OPERAND,
    PARAMETER_OPERANDS, /* a list of one or more */
    PARAMETER_VARIABLES,
    PARAMETER_EXPRESSION,
    PARAMETER_NUMBER,
    PARAMETER_ORDER, /* a norm's: a number, "fro", which is none, or "nuc", which is NaN */
    PARAMETER_COUNT, /* an integer from 0 to SHAPE_MAX_ELEMENTS */
    PARAMETER_AXIS,  /* one integer, of either sign */
    PARAMETER_SEED,  /* a uint64, drawn fresh if a step leaves it out; a function needs it */
    PARAMETER_BOOLEAN,
    PARAMETER_CHOICE,
    PARAMETER_DTYPE,
    PARAMETER_SHAPE,
    PARAMETER_INTEGERS, /* one, or a list of up to SHAPE_MAX_RANK */
    PARAMETER_SLICE,
    PARAMETER_TEXT,
    PARAMETER_AMOUNT, /* a number, 0 or more */
    PARAMETER_NAMES,  /* of arrays: one, or a list; it becomes a list of `const char *` */
    /* Lists, of what launch/parameters.h defines. */
    PARAMETER_DEFINES,
    PARAMETER_FILES,
    PARAMETER_ARGUMENTS,
    PARAMETER_EXPECTATIONS,
    PARAMETER_SWEEP,
    PARAMETER_DIMENSIONS,
    PARAMETER_TYPE_COUNT
};

struct parameter {
    const char *name;
    enum parameter_type type;
    /* The last is optional too, and cannot go by position in an expression; nor can any after it.
     */
    enum { OPTIONAL, REQUIRED, KEYWORD } presence;
    const char *summary;
    const char *const *choices; /* ends with NULL; the first is the default */
    const char *fallback;       /* for an op with a definition: the default, as an expression */
    bool takes_complex;         /* if it is a number */
    bool may_vary;              /* a number that its op reads only through call_varying */
    bool is_variadic; /* in an expression, a list that takes all the arguments by position */
};

/* tree[mask], which a reduction can take without counting. */
struct masked {
    struct expr *tree;
    struct expr *mask;
    struct expr *elements; /* NULL until they are needed */
};

struct operand {
    enum {
        OPERAND_NAME,
        OPERAND_NUMBER, /* one that a tape follows is a tree instead */
        OPERAND_LITERAL,
        OPERAND_ARRAY,
        OPERAND_TREE,
        OPERAND_SELECTION
    } kind;
    union {
        const char *name;
        struct scalar number;
        struct {
            enum dtype dtype;
            bool has_dtype; /* the user named it */
            struct shape shape;
            const void *elements;
        } literal;
        struct array *array; /* one that has no name yet; borrowed until the plan is bound */
        struct expr *tree;   /* a function's argument */
        struct masked *selection;
    };
};

struct variable {
    const char *name;
    struct operand operand;
    const struct variable *next;
};

struct list {
    const void *items;
    int count;
};

/* A parameter's value. All zeros if it was left out. */
struct argument {
    bool is_given;
    bool is_none;                 /* not given, because an expression has None for it */
    const struct syntax *formula; /* in a function's step: what gives the value, at each call */
    struct term *term;            /* of a number, if its parameter may vary */
    union {
        struct operand operand;
        const struct variable *variables;
        const struct syntax *expression;
        struct scalar number; /* a seed too */
        int64_t count;        /* an axis too */
        bool boolean;
        int choice;
        enum dtype dtype;
        struct shape shape; /* integers too */
        const struct slice *slice;
        const char *text;
        double amount;
        struct list list;
    };
};

/* An op and its arguments, while its names are being bound. */
struct call {
    const struct op *op;
    const struct argument *arguments; /* in the order of the op's parameters */
    struct scope *names;
    struct builder *builder;
    const struct plan *plan; /* these two are NULL in an expression */
    const struct step *step;
    struct expr **further;  /* where `build` puts its results after the first */
    struct expr **residual; /* where it may put one for `verify`; NULL if none is wanted */
};

struct op {
    const char *name;
    const char *summary;
    const struct parameter *parameters; /* ends with one that has no name */
    const char *example;                /* a job, in JSON; it need not have "op" */
    /* Checks shapes and dtypes, and gives the result as a tree. Its cost follows from the tree. */
    struct expr *(*build)(const struct call *call);
    int variant; /* tells apart the ops that share `build` */
    bool takes_launch_shape;
    int further_results;           /* after the first, at most */
    const char *const *definition; /* see gpu/ops/definition.h */
    /* What the name means in an expression, if the op differs from NumPy's function. */
    const struct op *function;
    /* In place of `build`, for an op that names its own outputs, and so takes no "out". */
    bool (*build_outputs)(const struct call *call);
    /* With that: its nth output's name, or NULL after the last. */
    const char *(*output_name)(const struct step *step, int n);
};

/* What an expression calls by the op's name, or NULL if it cannot. */
const struct op *op_function(const struct op *op);

static inline bool op_has_several_results(const struct op *op)
{
    return op_function(op) && op_function(op)->further_results > 0;
}

/* Whether an expression's call must give it. A drawn seed would have no place in the reply. */
static inline bool parameter_is_needed_in_call(const struct parameter *parameter)
{
    return parameter->presence == REQUIRED || parameter->type == PARAMETER_SEED;
}

/* False unless the word is a PARAMETER_ORDER. */
bool argument_name_order(struct argument *argument, const char *word);

/* For an op whose form depends on a bare number: this has it fixed, and as an OPERAND_NUMBER. */
struct operand operand_fix(const struct operand *operand);

/* Of a number or a literal. */
struct scalar operand_element(const struct operand *operand, int64_t index);

/* For `build` functions. They blame the parameter when they fail. */
struct expr *call_operand(const struct call *call, int parameter);
struct expr *call_bind(const struct call *call, const struct operand *operand, const char *label);
/* A list's trees, in the program's arena. */
struct expr **call_operands(const struct call *call, int parameter);
/* Passes the result along; if it is NULL, blames the parameter. */
struct expr *call_blame(const struct call *call, int parameter, struct expr *result);
struct expr *call_fail(const struct call *call, int parameter, enum error_code code,
                       const char *format, ...) __attribute__((format(printf, 4, 5)));

static inline struct scalar call_number(const struct call *call, int parameter, int fallback)
{
    const struct argument *argument = &call->arguments[parameter];
    return argument->is_given ? argument->number : scalar_integer(fallback);
}

static inline struct number call_varying(const struct call *call, int parameter)
{
    return (struct number){call->arguments[parameter].number, call->arguments[parameter].term};
}

static inline enum dtype call_dtype(const struct call *call, int parameter, enum dtype fallback)
{
    const struct argument *argument = &call->arguments[parameter];
    return argument->is_given ? argument->dtype : fallback;
}
