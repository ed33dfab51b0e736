#include "gpu/plan/formulas.h"

#include <inttypes.h>

#include "gpu/expr/syntax_argument.h"

bool formulas_resolve_loop(struct loop *loop, struct scope *scope, struct builder *builder)
{
    static const struct parameter parameter = {"iterations", PARAMETER_AXIS, REQUIRED};
    struct argument given = {0};
    if (!loop->formula)
        return true;
    if (!syntax_argument(loop->formula, &parameter, scope, builder, &given))
        return error_blame(builder->error, parameter.name);
    loop->iterations = given.count;
    return (given.count >= 1 && given.count <= PLAN_MAX_ITERATIONS) ||
           fail_blaming(builder->error, parameter.name, ERROR_INVALID_REQUEST,
                        "iterations must be from 1 to %d, not %" PRId64, PLAN_MAX_ITERATIONS,
                        given.count);
}

bool formulas_resolve_step(struct step *step, struct scope *scope, struct builder *builder)
{
    for (int i = 0; step->takes_formulas && step->op->parameters[i].name; i++) {
        struct parameter parameter = step->op->parameters[i];
        struct argument *argument = &step->arguments[i];
        parameter.presence = REQUIRED; /* so that None is not taken for its absence */
        if (argument->formula &&
            !syntax_argument(argument->formula, &parameter, scope, builder, argument))
            return error_blame(builder->error, parameter.name);
    }
    /* Each call draws its own. */
    struct argument *seed = builder->tape ? step_seed(step) : NULL;
    if (seed && !seed->is_given) {
        struct number drawn;
        if (!tape_read(builder->tape, &seed->number, &drawn, builder->error))
            return false;
        seed->term = drawn.term;
    }
    return formulas_resolve_loop(&step->loop, scope, builder);
}
