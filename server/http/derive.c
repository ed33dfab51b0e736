#include "server/http/derive.h"

#include <string.h>

#include "server/dispatch/submit.h"

enum { SOURCE, DERIVATION };

static bool build_outputs(const struct call *call)
{
    const struct derivation *derivation = call->arguments[DERIVATION].list.items;
    struct expr *source = call_operand(call, SOURCE);
    return source && lower_result(call->builder,
                                  derivation->build(call->builder, source, derivation->context),
                                  (struct output){0});
}

/* It borrows the derivation until it is bound. */
static struct plan *create_plan(const struct derivation *derivation, struct error *error)
{
    static const struct parameter parameters[] = {{"a", PARAMETER_OPERAND, REQUIRED}, {0}};
    static const struct op op = {"derive", .parameters = parameters,
                                 .build_outputs = build_outputs};
    struct plan *plan = plan_create(1, error);
    if (!plan)
        return NULL;
    plan->steps->op = &op;
    plan->steps->arguments[SOURCE].operand =
        (struct operand){OPERAND_ARRAY, .array = derivation->source};
    plan->steps->arguments[DERIVATION].list = (struct list){derivation, 1};
    plan->label = derivation->label;
    return plan;
}

static bool await_success(struct request *request, struct job *job)
{
    return request_wait_or_cancel(request, job) &&
           (!error_is_set(&job->outcome.error) ||
            error_adopt(&request->error, &job->outcome.error));
}

struct array *derive(struct request *request, const struct derivation *derivation)
{
    struct error *error = &request->error;
    struct plan *plan = request_become_waiter(request) ? create_plan(derivation, error) : NULL;
    struct job *job = plan ? request_create_job(request, plan) : NULL;
    if (!job)
        return NULL;
    job->report.op = derivation->op;
    job->is_glance = request_parameter(request, "wait");

    /* No name holds the result, so take it before the worker can let go of the work. */
    job_hold_work(job_retain(job));
    struct array *result = NULL;
    if (submit_job(request->server, job, error)) {
        result = array_retain(job->work.results[0]);
        job_release(job);
    }
    job_drop_work(job);
    if (result && !await_success(request, job)) {
        array_release(result);
        result = NULL;
    }
    job_release(job);
    return result;
}

bool derive_count(struct request *request, struct plan *plan)
{
    request->error = (struct error){0};
    struct plan *probe =
        request_become_waiter(request) ? plan_create_probe(plan, &request->error) : NULL;
    struct job *job = probe ? request_create_job(request, probe) : NULL;
    job = job ? submit_job(request->server, job, &request->error) : NULL;
    if (!job)
        return false;
    bool ok = await_success(request, job);
    if (ok)
        memcpy(&plan->counts.known[plan->counts.count++],
               job->outcome.steps[job->outcome.step_count - 1].elements, sizeof(int64_t));
    job_release(job);
    return ok;
}
