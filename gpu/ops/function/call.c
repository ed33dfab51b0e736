#include "gpu/ops/function/call.h"

#include <assert.h>
#include <string.h>

#include "gpu/array/name.h"
#include "gpu/runner/trial.h"

bool call_conceal(const char *function, struct error *error)
{
    enum error_code code = error->code;
    *error = (struct error){0};
    return fail(error, code, "the call of %s failed%s; only the function's owner is shown details",
                function, code == ERROR_NEEDS_GPU ? " for want of a GPU" : "");
}

bool call_blame_callee(const struct callee *callee, struct error *error)
{
    return callee->is_concealed ? call_conceal(callee->name, error)
                                : error_prefix(error, "in %s: ", callee->name);
}

/*
 * For the job's own step, on behalf of every function that it leads to: only here do names mean
 * the workspace's arrays.
 */
static bool bind_uses(struct callee *callee, const struct call *call)
{
    struct builder *builder = call->builder;
    const char *const *names = callee->interface->uses.items;
    callee->locals = NULL;
    for (int i = 0; i < callee->interface->uses.count; i++) {
        struct local local = {names[i],
                              callee->used ? expr_array(builder, callee->used[i], callee->name)
                                           : call->names->find(call->names, builder, names[i]),
                              .next = callee->locals};
        callee->locals =
            local.value ? arena_copy(&builder->program->arena, &local, sizeof local, builder->error)
                        : NULL;
        if (!callee->locals)
            return call_blame_callee(callee, builder->error);
    }
    for (struct callee *child = callee->first_child; child; child = child->next) {
        if (!bind_uses(child, call))
            return call_blame_callee(callee, builder->error);
    }
    return true;
}

/* A later call may write its own number where the plan has this one. */
static bool let_vary(const struct operand *given, struct builder *builder, struct operand *operand)
{
    struct number number;
    if (!builder->tape || given->kind != OPERAND_NUMBER)
        return true;
    if (!tape_read(builder->tape, &given->number, &number, builder->error))
        return false;
    *operand = (struct operand){OPERAND_TREE, .tree = expr_weak(builder, number)};
    return operand->tree;
}

static bool bind_arguments(struct callee *callee, const struct call *call)
{
    const struct interface *interface = callee->interface;
    struct error *error = call->builder->error;
    const struct operand *given[INTERFACE_MAX_PARAMETERS] = {NULL};
    for (const struct variable *each = call->arguments[CALL_ARGS].variables; each;
         each = each->next) {
        const struct formal *formal = interface_find(interface, callee->name, each->name, error);
        if (!formal)
            return false;
        given[formal - interface->formals] = &each->operand;
    }
    for (int i = 0; i < interface->formal_count; i++) {
        const struct formal *formal = &interface->formals[i];
        if (!given[i] && !formal->has_default)
            return fail_blaming(error, formal->name, ERROR_INVALID_REQUEST, "%s needs \"%s\"",
                                callee->name, formal->name);
        struct operand operand = given[i] ? *given[i] : formal->fallback;
        if ((given[i] && !callee->parent && !let_vary(given[i], call->builder, &operand)) ||
            !formal_bind(formal, &operand, call, &callee->locals))
            return false;
    }
    return true;
}

struct local_scope {
    struct scope scope;
    struct local *locals;
    struct scope *caller;
};

static struct expr *find_local(struct scope *scope, struct builder *builder, const char *name)
{
    const struct local_scope *own = (struct local_scope *)scope;
    if (strcmp(name, NAME_OF_ROUND) == 0)
        return own->caller->find(own->caller, builder, name);
    const struct local *local = local_find(own->locals, name);
    return local ? expr_node(builder, *local->value)
                 : fail_null(builder->error, ERROR_NOT_FOUND,
                             "\"%s\" is not a parameter, a size, an earlier step's out, or listed "
                             "in uses",
                             name);
}

static bool check_inline_size(const struct program *program, const struct shape *shape,
                              struct error *error)
{
    int64_t total = shape_items(shape);
    for (const struct output *output = program->outputs;
         output < program->outputs + program->output_count; output++)
        total += output->name ? 0 : shape_items(&output->shape);
    return (shape_items(shape) <= PLAN_MAX_INLINE_ELEMENTS && total <= PLAN_MAX_INLINE_TOTAL) ||
           fail_blaming(error, "out", ERROR_TOO_LARGE,
                        "the result has shape %s, and at most %d elements come back inline, or %d "
                        "from a whole job; give \"out\" a name, or call with format=npy",
                        shape_text(shape).text, PLAN_MAX_INLINE_ELEMENTS, PLAN_MAX_INLINE_TOTAL);
}

/* Where the runner's copy of a result will be, if the job is this call and that ends in a launch.
 */
static const void *echo_of(const struct call *call, const struct expr *result)
{
    const struct plan *plan = step_callee(call->step)->plan;
    const struct step *last = plan->step_count ? &plan->steps[plan->step_count - 1] : NULL;
    return !call->plan->is_program && last && last->trials &&
                   last->runs_in == call->builder->program->open
               ? trial_echo_of(last->trials->items, result->input.value)
               : NULL;
}

static bool add_result(const struct call *call, const char *name, struct expr *result)
{
    struct builder *builder = call->builder;
    const struct callee *callee = step_callee(call->step);
    /*
     * A result must not share the memory of an array that another workspace pays for, nor of a
     * value that may change in iterations that skip the call.
     */
    result = lower_to_value(builder, result);
    if (result && (builder->program->values[result->input.value].array ||
                   region_is_conditional(builder->program->open)))
        result = lower_copy(builder, result);
    if (!result)
        return false;
    bool is_inline = !name && !callee->holds_result;
    bool is_shown = is_inline || !result->shape.rank;
    /* An echo may be all that is made of a result, but a held one is read on the device. */
    const void *echo = is_shown && !callee->holds_result ? echo_of(call, result) : NULL;
    return (!is_inline || check_inline_size(builder->program, &result->shape, builder->error)) &&
           lower_result(builder, result,
                        (struct output){name, .is_downloaded = is_shown, .echo = echo});
}

static const char *output_name(const struct step *step, int n)
{
    const struct list *out = &step->arguments[CALL_OUT].list;
    return n < out->count ? ((const char *const *)out->items)[n] : NULL;
}

static bool check_out(const struct call *call, const struct callee *callee)
{
    struct error *error = call->builder->error;
    const struct argument *out = &call->arguments[CALL_OUT];
    int count = callee->interface->returns.count;
    if (out->is_given && out->list.count != count)
        return fail(error, ERROR_INVALID_REQUEST, "%s has %d result%s, and out names %d",
                    callee->name, count, count == 1 ? "" : "s", out->list.count);
    for (int i = 0; !call->plan->is_program && i < out->list.count; i++) {
        if (!name_check(output_name(call->step, i), error))
            return false;
    }
    return true;
}

static bool build_call(const struct call *call)
{
    struct builder *builder = call->builder;
    struct callee *callee = step_callee(call->step);
    if (!callee)
        return fail(builder->error, ERROR_NOT_FOUND, "the function has not been looked up");
    if (!check_out(call, callee))
        return error_blame(builder->error, "out");
    if ((!callee->parent && !bind_uses(callee, call)) || !bind_arguments(callee, call))
        return false;

    const struct list *returns = &callee->interface->returns;
    struct local_scope locals = {{find_local}, callee->locals, call->names};
    struct expr *results[INTERFACE_MAX_RETURNS];
    if (!plan_bind_within(callee->plan, &locals.scope, builder, returns, results))
        return call_blame_callee(callee, builder->error);
    for (int i = 0; i < returns->count; i++) {
        if (!add_result(call, output_name(call->step, i), results[i]))
            return false;
    }
    return true;
}

static_assert(CALL_CALLEE < OP_MAX_PARAMETERS, "a step has room for its callee");

const struct op op_call = {
    "call",
    "Calls a published function.",
    (const struct parameter[]){
        {"function", PARAMETER_TEXT, REQUIRED, "NAME, or WORKSPACE/NAME for another's."},
        {"version", PARAMETER_COUNT, OPTIONAL, "Which version; by default the newest."},
        {"args", PARAMETER_VARIABLES, OPTIONAL, "Its arguments, by name."},
        {"out", PARAMETER_NAMES, OPTIONAL, "A name for each result, to keep it resident."},
        {0},
    },
    "{\"op\":\"call\",\"function\":\"alice/score\",\"args\":{\"x\":[[1,2]],\"gain\":2}}",
    .build_outputs = build_call,
    .output_name = output_name,
};
