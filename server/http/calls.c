/* POST /v1/functions/NAME becomes a job of one call. */

#include "server/http/calls.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/fields.h"
#include "api/formats/format.h"
#include "api/job_request.h"
#include "server/functions/reuse.h"
#include "server/http/body.h"
#include "server/http/call_form.h"
#include "server/http/form.h"
#include "server/http/routes.h"

struct reference {
    char text[2 * sizeof((struct request *)NULL)->subject];
};

static struct reference reference_of(const struct request *request)
{
    struct reference reference;
    snprintf(reference.text, sizeof reference.text, "%s/%s",
             *request->subject_owner ? request->subject_owner : request->workspace_name,
             request->subject);
    return reference;
}

bool calls_read_version(struct request *request, int64_t *number)
{
    return request_integer(request, "version", 1, INT64_MAX, number);
}

bool calls_find_function(struct request *request, struct found_function *found)
{
    int64_t number = 0;
    return calls_read_version(request, &number) &&
           directory_find(request->server->workspaces, request->workspace_name,
                          reference_of(request).text, number, found, &request->error);
}

static json_t *split_names(const char *text)
{
    json_t *names = json_array();
    do {
        size_t length = strcspn(text, ",");
        document_append(&names, document_bytes(text, length));
        text += length;
    } while (*text++);
    return names;
}

struct plan *calls_create_plan(const char *function, int64_t number, json_t *args, const char *out,
                               struct error *error)
{
    json_t *job =
        json_pack("{ss so sO*}", "op", "call", "function", document_text(function), "args", args);
    if (number)
        document_set(&job, "version", json_integer(number));
    if (out)
        document_set(&job, "out", split_names(out));
    struct plan *plan = job || fail_host_memory(error) ? job_decode_document(job, error) : NULL;
    json_decref(job);
    return plan;
}

bool calls_check_data(const struct plan *plan, const char *sender, enum error_code code,
                      struct error *error)
{
    for (const struct variable *each = plan->steps->arguments[CALL_ARGS].variables; each;
         each = each->next) {
        if (each->operand.kind == OPERAND_NAME)
            return fail_blaming(error, each->name, code,
                                "%s must give %s as data, and not as the name \"%s\"", sender,
                                each->name, each->operand.name);
    }
    return true;
}

bool calls_link(struct request *request, struct plan **plan, struct function_version *draft)
{
    if (!plan_has_calls(*plan))
        return true;
    if (!request_become_waiter(request))
        return false;
    struct linking linking = {request->server,
                              request->workspace,
                              request->caller.role >= ROLE_USER,
                              request_permission(request),
                              &request->diagnostics,
                              draft};
    bool holds_result = request_parameter(request, "format");
    return (!draft && reuse_call(&linking, plan, holds_result)) ||
           link_calls(&linking, *plan, &request->error);
}

struct job *calls_run(struct request *request, struct plan *plan)
{
    struct job *job = request_create_job(request, plan);
    if (!job)
        return NULL;
    job_hold_work(job_retain(job));
    if (request_submit_job(request, job)) {
        job_release(job);
        if (request_wait_or_cancel(request, job))
            return job;
    }
    job_drop_work(job);
    job_release(job);
    return NULL;
}

/* Only the request itself can get at the result, so it must stay to the end. */
static bool must_stay(const struct request *request)
{
    return request->caller.role == ROLE_CALLER || request_parameter(request, "format");
}

static bool check_query(struct request *request)
{
    bool has_out = request_parameter(request, "out");
    if (has_out && request->caller.role == ROLE_CALLER)
        return fail_blaming(&request->error, "out", ERROR_FORBIDDEN,
                            "the role caller cannot keep a result");
    return !request_parameter(request, "format") ||
           !(has_out || request_parameter(request, "wait")) ||
           fail_blaming(&request->error, "format", ERROR_INVALID_REQUEST,
                        "a call with format waits for its result and keeps nothing, so it takes "
                        "no out or wait");
}

bool calls_begin(struct request *request)
{
    return check_query(request) &&
           (request_has_form(request) ? call_form_begin : request_expect_body)(request);
}

bool calls_receive(struct request *request, const char *piece, size_t length)
{
    return (request->state ? call_form_receive : request_collect_body)(request, piece, length);
}

static struct plan *read_json(struct request *request, const char *function, const char *out)
{
    struct error *error = &request->error;
    int64_t number = 0;
    json_t *args = request->body.length
                       ? document_parse(request->body.data, request->body.length, error)
                       : NULL;
    if (args && !json_is_object(args))
        field_fail(args, "the body", "an object of arguments, or a form", error);
    struct plan *plan = !error_is_set(error) && calls_read_version(request, &number)
                            ? calls_create_plan(function, number, args, out, error)
                            : NULL;
    json_decref(args);
    return plan;
}

static bool hold_result(struct request *request, const struct plan *plan, enum format *format)
{
    struct callee *callee = step_callee(plan->steps);
    callee->holds_result = true;
    if (callee->interface->returns.count > 1)
        error_set(&request->error, ERROR_INVALID_REQUEST,
                  "format sends one array, and %s has %d results", callee->name,
                  callee->interface->returns.count);
    else
        format_parse(request_parameter(request, "format"), format, &request->error);
    return !error_is_set(&request->error) || error_blame(&request->error, "format");
}

/* Takes the plan. */
static bool run_and_answer(struct request *request, struct plan *plan)
{
    enum format format = FORMAT_DETECT;
    request_drop_body(request);
    if (!calls_link(request, &plan, NULL) ||
        (request_parameter(request, "format") && !hold_result(request, plan, &format))) {
        plan_destroy(plan);
        return false;
    }
    struct job *job = calls_run(request, plan);
    if (!job)
        return false;
    struct array *result = format != FORMAT_DETECT && !error_is_set(&job->outcome.error)
                               ? array_retain(job->work.results[job->work.program.result])
                               : NULL;
    job_drop_work(job);
    if (result)
        workspace_await(request->workspace, result, INFINITY);
    bool ok = result ? download_array(request, result, format) : jobs_reply(request, job);
    array_release(result);
    job_release(job);
    return ok;
}

bool calls_finish(struct request *request)
{
    struct reference function = reference_of(request);
    const char *out = request_parameter(request, "out");
    const char *version = request_parameter(request, "version");
    struct plan *plan =
        (request->state ? call_form_finish : read_json)(request, function.text, out);
    if (!plan || (request->caller.role == ROLE_CALLER &&
                  !calls_check_data(plan, "the role caller", ERROR_FORBIDDEN, &request->error))) {
        plan_destroy(plan);
        return false;
    }
    if (must_stay(request))
        return run_and_answer(request, plan);
    /* To an Idempotency-Key, these are part of the body. */
    buffer_printf(&request->body, "\n%s %s %s", function.text, version ? version : "",
                  out ? out : "");
    request->plan = plan;
    return jobs_submit(request);
}
