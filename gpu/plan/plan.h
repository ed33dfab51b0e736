/* A job as it was asked for, before its names are bound. */
#pragma once

#include "gpu/exec/verify.h"
#include "gpu/expr/op.h"

#define PLAN_DEFAULT_TIMEOUT_MS 300000
#define PLAN_MAX_REPEAT 10000
#define PLAN_MAX_AFTER 1024
#define PLAN_MAX_STEPS 10000
#define PLAN_MAX_NESTING 6 /* of steps within steps */
#define PLAN_MAX_ITERATIONS 1000000000
#define PLAN_MAX_INLINE_ELEMENTS 65536
#define PLAN_MAX_INLINE_TOTAL (4 * PLAN_MAX_INLINE_ELEMENTS)

/* Room for a place such as "finally[9999].steps[2]". */
#define STEP_PLACE_BYTES (16 + 12 * PLAN_MAX_NESTING)

/* The program's list that a step is in. */
enum section { SECTION_SETUP, SECTION_LOOP, SECTION_FINALLY };

/* How often a list of steps runs. */
struct loop {
    int64_t iterations; /* at most; 0 if it is not said */
    const struct syntax *until;
    int64_t check_every;
    int64_t publish_every;        /* 0 unless the job asks for snapshots */
    const char *counter;          /* NULL if it has no name */
    const struct region *region;  /* once it is bound, unless it needs none */
    bool takes_formula;           /* it is a function's */
    const struct syntax *formula; /* of `iterations` */
};

/* These stand for an op in steps that have steps within them. */
extern const struct op op_loop;
extern const struct op op_if;

/* An op, its arguments, and where its result goes. */
struct step {
    const struct op *op;
    struct argument arguments[OP_MAX_PARAMETERS];
    const char *out;                /* NULL if the result comes back inline */
    const struct syntax *subscript; /* NULL if it replaces all of `out` */
    struct list outs; /* in place of `out`, for an op with several results: a name for each */
    int64_t grid;     /* 0 to let the backend choose */
    int64_t block;
    bool takes_formulas; /* it is a function's */
    enum section section;
    char place[STEP_PLACE_BYTES]; /* such as "steps[2]"; empty unless the job is a program */

    int inner_count; /* the steps within it, at any depth, which follow it in the plan */
    int then_count;  /* of those */
    const struct syntax *condition;
    struct loop loop;

    struct trials *trials; /* of a launch, once it is compiled */
    int first_output;      /* once it is bound */
    int output_count;
    const struct region *runs_in;
    int64_t iteration_bound; /* what `iteration` stays below; 0 where it has no value */
    bool has_tasks;          /* before any pass */
};

/* Something that a plan borrows from, and lets go of when it is destroyed. */
struct plan_holding {
    void (*release)(struct plan_holding *holding);
    struct plan_holding *next;
};

/* For a plan that may serve another job, and then need not be bound again. */
struct plan_reuse {
    struct program program; /* from the last job, with stand-ins; {0} if there is none */
    struct tape tape;       /* of that program */
    bool has_served;        /* the latest job took that program, and was not bound */
    /* Once a job has succeeded and left its program. It takes the job's reference to the plan. */
    void (*offer)(struct plan_reuse *reuse);
};

struct plan {
    struct arena arena; /* holds the plan itself, and all that it points to */
    bool is_program;
    struct step *steps; /* in order of section */
    int step_count;
    struct loop loop;

    const char *label;
    const char *outline; /* of its steps, for whoever sent the job; NULL if it has none */
    const char **after;  /* ids of jobs that must have succeeded */
    int after_count;
    double timeout_ms;       /* may be infinite */
    bool has_unbounded_loop; /* of its own, or in a function that it calls */
    int repeat;              /* 0 if it was not asked for */
    bool optimizes;
    bool verifies;
    struct verify_options verify;

    /* For results whose sizes depend on the data. */
    struct counts counts;
    bool wants_count;    /* binding failed for want of one more */
    struct plan *probed; /* of a probe: the plan that it borrows from */
    atomic_int references;

    /* Set by compiling a launch. */
    const struct device *device;
    double compile_ms;

    struct plan_reuse *reuse; /* or NULL */

    /* Set by linking its calls. */
    struct plan_holding *holdings;
    const char *function; /* if the job is one call: "alice/score" */
    int64_t function_version;
    const char *concealed; /* a function that it calls, whose workings its sender may not learn */
    uint64_t lender;       /* who owns the arrays that such functions use, as a number; else 0 */
};

static inline int64_t loop_most_iterations(const struct loop *loop)
{
    return loop->iterations ? loop->iterations : loop->until ? PLAN_MAX_ITERATIONS : 1;
}

/* With blank steps, and every option at its default. */
struct plan *plan_create(int step_count, struct error *error);
struct plan *plan_retain(struct plan *plan);
/* Gives up a reference. Takes NULL too. */
void plan_destroy(struct plan *plan);

/* A plan that changes no array. Its last step's result is the count that this one wants. */
struct plan *plan_create_probe(struct plan *plan, struct error *error);
void plan_hold(struct plan *plan, struct plan_holding *holding,
               void (*release)(struct plan_holding *holding));

/* Checks shapes and dtypes, and builds a program that borrows from the plan. Free it either way. */
bool plan_bind(struct plan *plan, struct scope *residents, struct program *program,
               struct error *error);

/*
 * Binds a function's plan as part of the step that the builder is at, with names of its own. It
 * adds no outputs, and gives the last value of each of the names in `returns`.
 */
bool plan_bind_within(struct plan *plan, struct scope *outside, struct builder *builder,
                      const struct list *returns, struct expr **results);

/* Binding a launch may leave errors on its trials. */
static inline bool plan_can_bind_again(const struct plan *plan)
{
    return !plan->device;
}

const char *plan_op_name(const struct plan *plan);

/* The trials of a job that is one launch, which its runner repeats by itself; else NULL. */
static inline struct trials *plan_lone_launch(const struct plan *plan)
{
    return plan->is_program ? NULL : plan->steps->trials;
}

/* The seed that its op draws from, or NULL if it has none. */
struct argument *step_seed(const struct step *step);

/* Puts the place, if there is one, before the error's message and field. Returns false. */
bool plan_blame(const char *place, struct error *error);
