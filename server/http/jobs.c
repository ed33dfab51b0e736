/* /v1/jobs */

#include <string.h>

#include "api/errors.h"
#include "api/job_request.h"
#include "api/redact.h"
#include "gpu/base/clock.h"
#include "server/dispatch/lookup.h"
#include "server/dispatch/submit.h"
#include "server/http/body.h"
#include "server/http/calls.h"
#include "server/http/derive.h"
#include "server/http/reply.h"
#include "server/http/routes.h"

#define DEFAULT_WAIT_S 30
/* Longer only if the job is inside one long library call. */
#define CANCEL_WAIT_MS 2e3
#define JOURNAL_RETRY_MS 1e3
#define DEFAULT_LIST_LIMIT 100

static bool reply_job_text(struct request *request, struct reply reply, struct buffer *text)
{
    if (request->caller.role == ROLE_MONITOR)
        redact_jobs(text);
    return reply_text(request, reply, text);
}

/* A submit answers by the job's fate; other requests only report it. */
static bool reply_report(struct request *request, const struct job_report *report, bool is_submit)
{
    struct reply reply = {MHD_HTTP_OK};
    char location[JOB_ID_SIZE + 16];
    if (is_submit && !report->outcome) {
        snprintf(location, sizeof location, "/v1/jobs/%s", report->id);
        reply = (struct reply){MHD_HTTP_ACCEPTED, location};
    } else if (is_submit && report->status != JOB_SUCCEEDED) {
        reply.status = error_http_status(report->outcome->error.code);
    }

    struct buffer timing = {0};
    struct buffer text = {0};
    job_encode_server_timing(&timing, report);
    job_encode(&text, report, &request->server->device->backend->info);
    reply.server_timing = timing.data;
    bool ok = reply_job_text(request, reply, &text);
    buffer_free(&timing);
    return ok;
}

static bool reply_record(struct request *request, struct record *record, bool is_submit)
{
    struct buffer text = record->text;
    record->text = (struct buffer){0};
    return reply_job_text(request, (struct reply){is_submit ? record->http_status : MHD_HTTP_OK},
                          &text);
}

static bool read_wait(struct request *request, double *wait_s)
{
    return request_number(request, "wait", 0, MAX_WAIT_S, wait_s) &&
           (*wait_s == 0 || request_become_waiter(request));
}

/* Someone may have seen its fate in its outputs already, so it must not be shown as running. */
static void await_ending(struct job *job, double deadline_ms)
{
    if (job->is_ending && !job->is_finished)
        job_await(job, deadline_ms);
}

/* An ending goes to the disk before it is shown, so that a crash does not take it back. */
static struct job_report await_report(struct request *request, struct job *job, double wait_ms)
{
    if (wait_ms > 0)
        request_wait_for_job(request, job, clock_now_ms() + wait_ms);
    await_ending(job, clock_now_ms() + CANCEL_WAIT_MS);
    struct job_report report = queue_report(request->server->queue, job);
    if (report.outcome && job->durability.is_deferred)
        journal_keep(request->server->journal, job, &(struct error){0});
    return report;
}

/* Whether the client may be told to come back for the result. */
static bool may_defer(struct request *request, struct job *job, struct error *error)
{
    return !request->server->journal || journal_keep(request->server->journal, job, error);
}

static bool answer_waiting(struct request *request, struct job *job, double wait_ms)
{
    struct job_report report = await_report(request, job, wait_ms);
    while (!report.outcome && !may_defer(request, job, &(struct error){0})) {
        if (request_has_hung_up(request))
            return fail(&request->error, ERROR_CANCELLED, "the client hung up");
        report = await_report(request, job, JOURNAL_RETRY_MS);
    }
    return reply_report(request, &report, true);
}

bool jobs_reply(struct request *request, struct job *job)
{
    return answer_waiting(request, job, 0);
}

/* A job that this request holds has not started, so refusing it changes nothing. */
static bool answer_at_once(struct request *request, struct job *job, bool holds_it)
{
    struct queue *queue = request->server->queue;
    struct job_report report = await_report(request, job, 0);
    bool ok = report.outcome || may_defer(request, job, &request->error);
    if (holds_it && ok) {
        queue_let_go(queue, job);
    } else if (holds_it) {
        queue_stop(queue, job, &request->error);
        job_await(job, clock_now_ms() + CANCEL_WAIT_MS);
    }
    return ok && reply_report(request, &report, true);
}

/* Given a journal, it waits for room there. */
static struct plan *read_plan(struct request *request, struct journal *journal)
{
    struct plan *plan = request->plan
                            ? request->plan
                            : job_decode(request->body.data, request->body.length, &request->error);
    request->plan = NULL;
    request_drop_body(request);
    if (plan &&
        ((journal && !journal_await_room(journal, request->workspace_name, &request->error)) ||
         !kernels_compile_launches(request, plan) || !calls_link(request, &plan, NULL))) {
        plan_destroy(plan);
        return NULL;
    }
    return plan;
}

static bool explain(struct request *request)
{
    struct workspace *workspace = request_workspace(request);
    struct plan *plan = workspace ? read_plan(request, NULL) : NULL;
    if (plan && plan->concealed) {
        error_set(&request->error, ERROR_FORBIDDEN, "only its owner may explain a call of %s",
                  plan->concealed);
        plan_destroy(plan);
        return false;
    }
    struct buffer text = {0};
    if (plan && submit_explain(request->server, workspace, plan, &text, &request->error))
        return reply_text(request, (struct reply){MHD_HTTP_OK}, &text);
    buffer_free(&text);
    return false;
}

static struct job *submit_plan(struct request *request, struct plan *plan,
                               const struct idempotency_key *key, bool is_held)
{
    struct job *job = request_create_job(request, plan);
    if (!job)
        return NULL;
    job->key = *key;
    job->temporaries_expire_at = request->temporaries_expire_at;
    job->durability.is_held = is_held;
    return request_submit_job(request, job);
}

static struct job *create_job(struct request *request, const struct idempotency_key *key,
                              bool is_held)
{
    struct journal *journal = key->is_set || is_held ? request->server->journal : NULL;
    struct plan *plan = read_plan(request, journal);
    struct job *job = NULL;
    for (bool tries = plan; tries;
         tries = !job && plan->wants_count && derive_count(request, plan)) {
        plan->wants_count = false;
        job = submit_plan(request, plan_retain(plan), key, is_held);
    }
    plan_destroy(plan);
    return job;
}

/* Clears `holds_it` unless the job is new. */
static bool find_or_create(struct request *request, struct finding *finding, bool *holds_it)
{
    const char *text = request_header(request, "Idempotency-Key");
    struct idempotency_key key = {0};
    if ((text && !idempotency_key_make(&key, request->workspace_name, text, &request->body,
                                       &request->error)) ||
        !lookup_key(request->server, &key, finding, &request->error))
        return false;
    if (finding_is_empty(finding)) {
        finding->job = create_job(request, &key, *holds_it);
        if (finding->job)
            return true;
        /* A request with the same key may have got in first, and be the cause of the refusal. */
        struct error conflict = {0};
        if (lookup_key(request->server, &key, finding, &conflict) && finding_is_empty(finding))
            return false;
        request->error = conflict;
    }
    request_drop_body(request);
    request->must_be_answered = *holds_it = false;
    return !error_is_set(&request->error);
}

bool jobs_submit(struct request *request)
{
    const char *explains = request_parameter(request, "explain");
    if (explains && strcmp(explains, "0") != 0)
        return strcmp(explains, "1") == 0
                   ? explain(request)
                   : fail_blaming(&request->error, "explain", ERROR_INVALID_REQUEST,
                                  "explain must be 0 or 1");
    const char *preference = request_header(request, "Prefer");
    double wait_s = preference && strcasestr(preference, "respond-async") ? 0 : DEFAULT_WAIT_S;
    if (!read_wait(request, &wait_s) || !request_workspace(request) ||
        !leases_apply_to_job(request))
        return false;
    struct finding finding = {0};
    bool holds_it = wait_s == 0 && request->server->journal;
    if (!find_or_create(request, &finding, &holds_it))
        return false;
    bool ok = !finding.job  ? reply_record(request, &finding.record, true)
              : wait_s == 0 ? answer_at_once(request, finding.job, holds_it)
                            : answer_waiting(request, finding.job, wait_s * 1e3);
    finding_free(&finding);
    return ok;
}

static bool find_job(struct request *request, struct finding *finding)
{
    /* A monitor may open whichever job it can list. */
    const char *workspace = request->caller.role == ROLE_MONITOR ? NULL : request->workspace_name;
    return lookup_id(request->server, workspace, request->subject, finding, &request->error);
}

/* Takes the finding. */
static bool wait_and_reply(struct request *request, struct finding *finding, double wait_ms)
{
    bool ok = false;
    if (finding->job) {
        struct job_report report = await_report(request, finding->job, wait_ms);
        ok = reply_report(request, &report, false);
    } else {
        ok = reply_record(request, &finding->record, false);
    }
    finding_free(finding);
    return ok;
}

bool jobs_get(struct request *request)
{
    double wait_s = 0;
    struct finding finding = {0};
    return read_wait(request, &wait_s) && find_job(request, &finding) &&
           wait_and_reply(request, &finding, wait_s * 1e3);
}

bool jobs_cancel(struct request *request)
{
    static const struct error reason = {ERROR_CANCELLED, "the job was cancelled"};
    struct finding finding = {0};
    if (!find_job(request, &finding))
        return false;
    if (finding.job)
        queue_stop(request->server->queue, finding.job, &reason);
    /* A workspace with no place left must still be able to cancel. */
    bool may_wait = request_take(request, FAIR_SHARE_PLACES, 1);
    return wait_and_reply(request, &finding, may_wait ? CANCEL_WAIT_MS : 0);
}

static bool read_filter(struct request *request, struct job_filter *filter)
{
    const char *status = request_parameter(request, "status");
    const char *before = request_parameter(request, "before");
    *filter = (struct job_filter){request->workspace_name, JOB_STATUS_COUNT, UINT64_MAX};
    if (status && *status && !job_status_parse(status, &filter->status, &request->error))
        return error_blame(&request->error, "status");
    if (before && *before)
        filter->before = lookup_position(request->server, before);
    if (filter->before != 0)
        return true;
    return fail_blaming(&request->error, "before", ERROR_INVALID_REQUEST,
                        "before must be the id of a job%s, not \"%.60s\"",
                        request->server->journal ? "" : " since the last restart", before);
}

static void await_endings(struct request *request)
{
    struct job_page running;
    double deadline_ms = clock_now_ms() + CANCEL_WAIT_MS;
    queue_survey(request->server->queue, &running, (int64_t[JOB_STATUS_COUNT]){0});
    for (int i = 0; i < running.count; i++) {
        if (!request->workspace_name ||
            strcmp(running.reports[i].workspace, request->workspace_name) == 0)
            await_ending(running.jobs[i], deadline_ms);
    }
    job_page_release(&running);
}

bool jobs_list(struct request *request)
{
    struct job_filter filter;
    int64_t limit = DEFAULT_LIST_LIMIT;
    if (!read_filter(request, &filter) ||
        !request_integer(request, "limit", 1, JOB_PAGE_CAPACITY - 1, &limit))
        return false;

    await_endings(request);
    struct buffer text = {0};
    return lookup_page(request->server, &filter, (int)limit, &text, &request->error) &&
           reply_job_text(request, (struct reply){MHD_HTTP_OK}, &text);
}
