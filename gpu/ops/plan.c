#include "gpu/ops/plan.h"

#include "gpu/runner/trial.h"

struct plan *plan_create(const struct op *op, struct error *error)
{
    struct arena arena = {0};
    struct plan *plan = arena_allocate(&arena, sizeof *plan, error);
    if (!plan)
        return NULL;
    plan->arena = arena;
    plan->op = op;
    plan->timeout_ms = PLAN_DEFAULT_TIMEOUT_MS;
    plan->verify = (struct verify_options){.rtol = -1, .atol = -1};
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (int i = 0; plan->trials && i < plan->trials->count; i++)
        module_release(plan->trials->items[i].module);
    if (plan->trials)
        buffer_free(&plan->trials->printed);
    struct arena arena = plan->arena;
    arena_free(&arena);
}

bool plan_bind(const struct plan *plan, struct scope *residents, struct program *program,
               struct error *error)
{
    struct builder builder = {
        .program = program,
        .options = {.grid = plan->grid, .block = plan->block},
        .error = error,
    };
    struct call call = {plan->op, plan->arguments, residents, &builder, plan};
    if (plan->op->build_outputs)
        return plan->op->build_outputs(&call);

    struct expr *result = plan->op->build(&call);
    if (!result)
        return false;
    struct output output = {plan->out, .is_kept = plan->out,
                            .is_downloaded = !plan->out || result->shape.rank == 0};
    if (plan->out || shape_items(&result->shape) <= PLAN_MAX_INLINE_ELEMENTS)
        return lower_result(&builder, result, output);
    error_set(error, ERROR_TOO_LARGE,
              "the result has shape %s, and at most %d elements come back inline; give \"out\" a "
              "name to keep it resident",
              shape_text(&result->shape).text, PLAN_MAX_INLINE_ELEMENTS);
    return error_blame(error, "out");
}

const struct scalar *plan_seed(const struct plan *plan)
{
    for (int i = 0; plan->op->parameters[i].name; i++) {
        if (plan->op->parameters[i].type == PARAMETER_SEED)
            return &plan->arguments[i].number;
    }
    return NULL;
}
