#include "gpu/plan/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gpu/runner/trial.h"

const struct op op_loop = {"loop", .parameters = &(const struct parameter){0}};
const struct op op_if = {"if", .parameters = &(const struct parameter){0}};

struct plan *plan_create(int step_count, struct error *error)
{
    struct arena arena = {0};
    struct step *steps = arena_allocate(&arena, (size_t)step_count * sizeof *steps, error);
    struct plan *plan = steps ? arena_allocate(&arena, sizeof *plan, error) : NULL;
    if (!plan) {
        arena_free(&arena);
        return NULL;
    }
    plan->arena = arena;
    plan->references = 1;
    plan->steps = steps;
    plan->step_count = step_count;
    plan->optimizes = true;
    plan->timeout_ms = INFINITY;
    plan->verify = (struct verify_options){.rtol = -1, .atol = -1};
    return plan;
}

static void release_trials(struct trials *trials)
{
    for (int i = 0; i < trials->count; i++) {
        module_release(trials->items[i].module);
        buffer_free(&trials->items[i].printed);
    }
}

struct plan *plan_retain(struct plan *plan)
{
    plan->references++;
    return plan;
}

struct plan *plan_create_probe(struct plan *plan, struct error *error)
{
    struct plan *probe = plan_create(plan->step_count, error);
    if (!probe)
        return NULL;
    memcpy(probe->steps, plan->steps, (size_t)plan->step_count * sizeof *plan->steps);
    probe->is_program = plan->is_program;
    probe->label = "counting for a later job";
    probe->after = plan->after;
    probe->after_count = plan->after_count;
    probe->timeout_ms = plan->timeout_ms;
    probe->counts = plan->counts;
    probe->probed = plan_retain(plan);
    return probe;
}

void plan_destroy(struct plan *plan)
{
    if (!plan || --plan->references > 0)
        return;
    plan_destroy(plan->probed);
    for (int i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].trials)
            release_trials(plan->steps[i].trials);
    }
    for (struct plan_holding *holding = plan->holdings; holding; holding = holding->next)
        holding->release(holding);
    struct arena arena = plan->arena;
    arena_free(&arena);
}

void plan_hold(struct plan *plan, struct plan_holding *holding,
               void (*release)(struct plan_holding *holding))
{
    *holding = (struct plan_holding){release, plan->holdings};
    plan->holdings = holding;
}

const char *plan_op_name(const struct plan *plan)
{
    return plan->is_program ? "program" : plan->steps->op->name;
}

struct argument *step_seed(const struct step *step)
{
    for (int i = 0; step->op->parameters[i].name; i++) {
        if (step->op->parameters[i].type == PARAMETER_SEED)
            return (struct argument *)&step->arguments[i];
    }
    return NULL;
}

bool plan_blame(const char *place, struct error *error)
{
    if (!*place)
        return false;
    char field[sizeof error->field];
    snprintf(field, sizeof field, "%.90s%s%.42s", place, *error->field ? "." : "", error->field);
    memcpy(error->field, field, sizeof field);
    return error_prefix(error, "%s: ", place);
}
