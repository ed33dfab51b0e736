/* plan_bind: turns a plan's steps into one program. */

#include "gpu/passes/passes.h"
#include "gpu/plan/formulas.h"
#include "gpu/plan/names.h"

static bool check_inline_size(struct names *names, const struct shape *shape)
{
    struct error *error = names->builder->error;
    names->inline_items += shape_items(shape);
    if (shape_items(shape) > PLAN_MAX_INLINE_ELEMENTS)
        return fail(
            error, ERROR_TOO_LARGE,
            "the result has shape %s, and at most %d elements come back inline; give \"out\" a "
            "name to keep it resident",
            shape_text(shape).text, PLAN_MAX_INLINE_ELEMENTS);
    return names->inline_items <= PLAN_MAX_INLINE_TOTAL ||
           fail(error, ERROR_TOO_LARGE,
                "at most %d elements come back inline from one job; give \"out\" a name",
                PLAN_MAX_INLINE_TOTAL);
}

static bool add_result(struct names *names, const struct step *step, const char *out,
                       struct expr *result)
{
    struct builder *builder = names->builder;
    if (!result)
        return false;
    if (step->subscript)
        result = names_update(names, out, step->subscript, result);
    if (builder->error->code == ERROR_INVALID_EXPRESSION) /* "out" is no expression to its user */
        builder->error->code = ERROR_INVALID_REQUEST;
    if (!result || (!out && !check_inline_size(names, &result->shape)))
        return error_blame(builder->error, "out");
    struct output output = {out, .is_downloaded = !out || result->shape.rank == 0};
    return lower_result(builder, result, output) ||
           error_blame(builder->error, step->op->parameters->name);
}

/* `results` has room for all that an op can have, and NULL after the last. */
static bool add_results(struct names *names, const struct step *step, struct expr **results)
{
    if (!results[0] || !step->op->further_results)
        return add_result(names, step, step->out, results[0]);
    int count = 1;
    while (count < OP_MAX_RESULTS && results[count])
        count++;
    const char *const *outs = step->outs.items;
    if (outs && step->outs.count != count)
        return fail_blaming(names->builder->error, "out", ERROR_INVALID_REQUEST,
                            "%s has %d result%s here, and out names %d", step->op->name, count,
                            count == 1 ? "" : "s", step->outs.count);
    for (int i = 0; i < count; i++) {
        if (!add_result(names, step, outs ? outs[i] : NULL, results[i]))
            return false;
    }
    return true;
}

static bool bind_op(struct names *names, const struct plan *plan, struct step *step)
{
    struct builder *builder = names->builder;
    struct program *program = builder->program;
    const struct op *op = step->op;
    builder->options = (struct task_options){.grid = step->grid, .block = step->block};
    step->first_output = program->result = program->output_count;
    step->iteration_bound = names_iteration_bound(names);
    int tasks_before = program->task_count;
    struct expr *results[OP_MAX_RESULTS] = {NULL};
    struct call call = {op, step->arguments, &names->scope, builder, plan, step, results + 1};
    if (plan->verifies && step == &plan->steps[plan->step_count - 1])
        call.residual = &builder->residual;
    if (op->build)
        results[0] = op->build(&call);
    bool ok = op->build ? add_results(names, step, results) : op->build_outputs(&call);
    step->output_count = program->output_count - step->first_output;
    builder->residual = lower_to_value(builder, builder->residual);
    ok = ok && !error_is_set(builder->error);
    step->has_tasks = program->task_count > tasks_before;
    for (int i = step->first_output; ok && i < program->output_count; i++)
        ok = names_assign(names, i);
    return ok || plan_blame(step->place, builder->error);
}

static bool foresee_writes(struct names *names, const struct step *steps, int count)
{
    for (const struct step *step = steps; step < steps + count; step++) {
        const struct op *op = step->op;
        for (int n = 0; op->output_name && op->output_name(step, n); n++) {
            if (!names_foresee(names, op->output_name(step, n)))
                return false;
        }
        for (int n = 0; n < step->outs.count; n++) {
            if (!names_foresee(names, ((const char *const *)step->outs.items)[n]))
                return false;
        }
        if (step->out && !names_foresee(names, step->out))
            return false;
    }
    return true;
}

/* The bool's value, or -1. */
static int bind_condition(struct names *names, const struct syntax *syntax, const char *field)
{
    struct builder *builder = names->builder;
    struct expr *condition = syntax_bind(syntax, &names->scope, builder);
    if (condition && shape_elements(&condition->shape) != 1)
        condition = fail_null(builder->error, ERROR_SHAPE_MISMATCH,
                              "it has shape %s and must have one element; use all() or any()",
                              shape_text(&condition->shape).text);
    condition = lower_to_value(builder, expr_cast(builder, condition, DTYPE_BOOL));
    if (!condition)
        plan_blame(field, builder->error);
    return condition ? condition->input.value : -1;
}

static bool bind_list(struct names *names, struct plan *plan, int first, int count);

static bool open_sequence(struct builder *builder)
{
    return program_open_region(builder->program, (struct region){REGION_SEQUENCE}, builder->error);
}

static const char *place_of(const struct plan *plan, int step)
{
    return step < plan->step_count ? plan->steps[step].place : "";
}

static bool bind_until(struct names *names, const struct loop *loop)
{
    struct program *program = names->builder->program;
    struct region test = {REGION_TEST, .check_every = larger(loop->check_every, 1)};
    if (!program_open_region(program, test, names->builder->error))
        return false;
    int condition = program->open->condition = bind_condition(names, loop->until, "until");
    program_close_region(program);
    return condition >= 0;
}

/* The test's tasks count as those of the step `own`. */
static bool bind_loop(struct names *names, struct plan *plan, struct loop *loop, int own, int first,
                      int count)
{
    struct program *program = names->builder->program;
    struct error *error = names->builder->error;
    struct level level = {loop->counter};
    struct region region = {REGION_LOOP, loop_most_iterations(loop),
                            .publish_every = loop->publish_every};
    if (!names_enter(names, &level, region))
        return plan_blame(place_of(plan, own), error);
    loop->region = level.region;
    bool ok = foresee_writes(names, plan->steps + first, count) &&
              bind_list(names, plan, first, count) &&
              (names_carry(names) || plan_blame(place_of(plan, program->step), error)) &&
              (!loop->publish_every || names_snapshot(names));
    program->step = own;
    ok = ok && (!loop->until || bind_until(names, loop) || plan_blame(place_of(plan, own), error));
    names_leave(names);
    return ok;
}

static bool bind_ways(struct names *names, struct plan *plan, int own)
{
    struct builder *builder = names->builder;
    struct program *program = builder->program;
    struct region *branch = program->open;
    const struct step *step = &plan->steps[own];
    for (int way = 0; way < 2; way++) {
        program->open = branch;
        if (!open_sequence(builder) ||
            !bind_list(names, plan, own + 1 + way * step->then_count,
                       way == 0 ? step->then_count : step->inner_count - step->then_count))
            return false;
        program->step = own;
        if (!(way == 0 ? names_switch : names_merge)(names))
            return plan_blame(step->place, builder->error);
    }
    for (struct region *way = branch->first_child; way; way = way->next_sibling) {
        program->open = way;
        program_close_region(program);
    }
    return true;
}

static bool bind_branch(struct names *names, struct plan *plan, int own)
{
    const struct step *step = &plan->steps[own];
    struct level level = {0};
    struct region branch = {REGION_BRANCH,
                            .condition = bind_condition(names, step->condition, "if")};
    if (branch.condition < 0 || !names_enter(names, &level, branch))
        return plan_blame(step->place, names->builder->error);
    bool ok = foresee_writes(names, step + 1, step->inner_count) && bind_ways(names, plan, own);
    names_leave(names);
    return ok;
}

static bool bind_list(struct names *names, struct plan *plan, int first, int count)
{
    struct builder *builder = names->builder;
    bool ok = true;
    for (int i = first; ok && i < first + count; i += 1 + plan->steps[i].inner_count) {
        struct step *step = &plan->steps[i];
        builder->program->step = i;
        if (!formulas_resolve_step(step, &names->scope, builder))
            return plan_blame(step->place, builder->error);
        ok = step->op == &op_loop ? bind_loop(names, plan, &step->loop, i, i + 1, step->inner_count)
             : step->op == &op_if ? bind_branch(names, plan, i)
                                  : bind_op(names, plan, step);
        builder->options = (struct task_options){0};
        step->runs_in = step->op == &op_loop ? step->loop.region : builder->program->open;
    }
    return ok;
}

/* One iteration needs no loop, unless its count is wanted where another loop would give it. */
static bool has_own_loop(const struct plan *plan)
{
    bool has = loop_most_iterations(&plan->loop) > 1 || plan->loop.until || plan->loop.counter;
    for (int i = 0; plan->loop.iterations && i < plan->step_count; i++)
        has |= plan->steps[i].op == &op_loop;
    return has;
}

/* Beside a loop, the others get a region, so that their runs can be counted. */
static bool bind_section(struct names *names, struct plan *plan, enum section section, int *next)
{
    int first = *next;
    while (*next < plan->step_count && plan->steps[*next].section == section)
        ++*next;
    names->section = section;
    if (!has_own_loop(plan))
        return bind_list(names, plan, first, *next - first);
    if (section == SECTION_LOOP)
        return bind_loop(names, plan, &plan->loop, plan->step_count, first, *next - first);
    if (!open_sequence(names->builder) || !bind_list(names, plan, first, *next - first))
        return false;
    program_close_region(names->builder->program);
    return true;
}

static bool bind_sections(struct names *names, struct plan *plan)
{
    names_start(names);
    bool ok = true;
    int next = 0;
    for (enum section section = SECTION_SETUP; ok && section <= SECTION_FINALLY; section++)
        ok = bind_section(names, plan, section, &next);
    return ok;
}

/* Of several that go off, the job reports the earliest. */
static bool add_alarms(struct builder *builder, const struct plan *plan)
{
    for (struct alarm *alarm = builder->first_alarm; alarm; alarm = alarm->next) {
        plan_blame(alarm->step < plan->step_count ? plan->steps[alarm->step].place : "until",
                   &alarm->fate);
        struct output output = {.is_downloaded = true, .alarm = &alarm->fate};
        if (!lower_result(builder, alarm->flag, output))
            return false;
    }
    return true;
}

/* A probe stops at the step that wants a count, and has that for its result. It keeps no name. */
static bool end_probe(struct builder *builder, struct plan *plan)
{
    struct program *program = builder->program;
    if (!builder->uncounted)
        return fail(builder->error, ERROR_CONFLICT,
                    "an array changed while a result's size was counted; send the job again");
    *builder->error = (struct error){0};
    plan->step_count = program->step + 1;
    struct step *last = &plan->steps[program->step];
    last->first_output = program->result = program->output_count;
    last->output_count = 1;
    return lower_result(builder, builder->uncounted, (struct output){.is_downloaded = true});
}

bool plan_bind(struct plan *plan, struct scope *residents, struct program *program,
               struct error *error)
{
    struct builder builder = {.program = program, .error = error};
    struct names names = {&builder, residents};
    program->lender = plan->lender;
    /* A probe would share the state of launches and calls. */
    builder.counts = plan_can_bind_again(plan) && !plan->holdings ? &plan->counts : NULL;
    builder.tape = plan->reuse ? &plan->reuse->tape : NULL;
    bool ok = (!builder.tape || tape_start(builder.tape, program, error)) &&
              open_sequence(&builder) && bind_sections(&names, plan);
    plan->wants_count = builder.uncounted;
    if (plan->probed ? !end_probe(&builder, plan) : !ok)
        return false;
    if (!plan->probed)
        names_finish(&names);
    program->residual = builder.residual ? program->output_count : 0;
    return (!builder.residual ||
            lower_result(&builder, builder.residual, (struct output){.is_downloaded = true})) &&
           add_alarms(&builder, plan) && program_seal(program, error) &&
           passes_run(program, plan->optimizes, error) &&
           (!builder.tape || tape_finish(builder.tape, error));
}

bool plan_bind_within(struct plan *plan, struct scope *outside, struct builder *builder,
                      const struct list *returns, struct expr **results)
{
    struct program *program = builder->program;
    const struct program before = *program;
    struct names names = {builder, outside, .is_function = true};
    program->calling_step = program_current_step(program);
    program->call_depth++;
    bool ok = formulas_resolve_loop(&plan->loop, outside, builder) && bind_sections(&names, plan);
    for (int i = 0; ok && i < returns->count; i++) {
        results[i] = names.scope.find(&names.scope, builder, ((const char **)returns->items)[i]);
        ok = results[i] || plan_blame("returns", builder->error);
    }
    names_release(&names);
    program->call_depth--;
    program->step = before.step;
    program->result = before.result;
    program->output_count = before.output_count;
    return ok;
}
