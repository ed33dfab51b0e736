#include "server/http/request.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/base/spin.h"
#include "server/dispatch/submit.h"

#define HANG_UP_CHECK_MS 250
/* Waking from a sleep can take as long as a small job, so a lone waiter first spins for one. */
#define SPIN_MS 0.5

void request_choose_id(struct request *request)
{
    /* With no dot among them, a token cannot be one. */
    static const char fit[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_:";
    const char *given = request_header(request, "X-Request-Id");
    size_t length = given ? strspn(given, fit) : 0;
    if (length > 0 && length < sizeof request->id && !given[length])
        memcpy(request->id, given, length + 1);
    else
        snprintf(request->id, sizeof request->id, "%016" PRIx64, ++request->front->last_request);
}

void request_destroy(struct request *request)
{
    if (request->state)
        request->route->end(request);
    for (enum fair_share_kind kind = 0; kind < FAIR_SHARE_COUNT; kind++)
        request_give_back(request, kind);
    connection_protect(request->client, false);
    plan_destroy(request->plan);
    workspace_release(request->payer);
    workspace_release(request->workspace);
    json_decref(request->diagnostics);
    free(request);
}

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_parameter(const struct request *request, const char *name)
{
    const char *value = NULL;
    if (MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value, NULL) != MHD_YES)
        return NULL;
    return value ? value : ""; /* it had no "=" */
}

int64_t request_body_bytes(const struct request *request)
{
    const char *length = request_header(request, "Content-Length");
    return length && !request_header(request, "Transfer-Encoding") ? strtoll(length, NULL, 10) : -1;
}

bool request_number(struct request *request, const char *name, double low, double high,
                    double *value)
{
    const char *text = request_parameter(request, name);
    if (!text)
        return true;
    struct scalar number;
    *value = scalar_parse(text, &number) ? scalar_to_double(number) : NAN;
    if (*value >= low && *value <= high)
        return true;
    return fail_blaming(&request->error, name, ERROR_INVALID_REQUEST,
                        "%s must be a number from %g to %g, not \"%.40s\"", name, low, high, text);
}

bool request_integer(struct request *request, const char *name, int64_t low, int64_t high,
                     int64_t *value)
{
    const char *text = request_parameter(request, name);
    if (!text)
        return true;
    struct scalar number;
    wide_integer integer = 0;
    if (!scalar_parse(text, &number) || !scalar_to_integer(number, &integer) || integer < low ||
        integer > high)
        return fail_blaming(&request->error, name, ERROR_INVALID_REQUEST,
                            "%s must be an integer from %" PRId64 " to %" PRId64 ", not \"%.40s\"",
                            name, low, high, text);
    *value = (int64_t)integer;
    return true;
}

struct workspace *request_workspace(struct request *request)
{
    if (request->workspace)
        return request->workspace;
    request->workspace =
        workspace_open(request->server->workspaces, request->workspace_name, &request->error);
    request->generation = request->workspace ? request->workspace->generation : 0;
    return request->workspace;
}

bool request_begin_change(struct request *request)
{
    return workspace_begin_change(request->workspace, request->generation, &request->error);
}

void request_end_change(struct request *request)
{
    workspace_end_change(request->workspace, request->generation);
}

bool request_names_array(struct request *request)
{
    return name_check(request->subject, &request->error) && request_workspace(request);
}

struct job *request_create_job(struct request *request, struct plan *plan)
{
    struct job *job = job_create(request->workspace, plan, &request->error);
    if (job)
        memcpy(job->request_id, request->id, sizeof request->id);
    return job;
}

struct job *request_submit_job(struct request *request, struct job *job)
{
    if (!request_begin_change(request)) {
        job_drop_work(job);
        job_release(job);
        return NULL;
    }
    job = submit_job(request->server, job, &request->error);
    request_end_change(request);
    return job;
}

/* The workspace, or the caller's own if the request is for all. The request keeps the reference. */
static struct workspace *open_payer(struct request *request)
{
    if (!request->payer && !request->workspace_name)
        request->payer =
            workspace_open(request->server->workspaces, request->caller.workspace, &request->error);
    else if (!request->payer && request_workspace(request))
        request->payer = workspace_retain(request->workspace);
    return request->payer;
}

void request_overdraw(struct request *request, enum fair_share_kind kind, int64_t amount)
{
    if (!request->payer)
        return;
    fair_share_overdraw(&request->front->shares[kind], &request->payer->shares[kind], amount);
    request->taken[kind] += amount;
}

bool request_take(struct request *request, enum fair_share_kind kind, int64_t amount)
{
    if (!open_payer(request) ||
        !fair_share_take(&request->front->shares[kind], &request->payer->shares[kind], amount))
        return false;
    request->taken[kind] += amount;
    return true;
}

void request_give_back(struct request *request, enum fair_share_kind kind)
{
    if (request->taken[kind] > 0)
        fair_share_give_back(&request->front->shares[kind], &request->payer->shares[kind],
                             request->taken[kind]);
    request->taken[kind] = 0;
}

bool request_become_waiter(struct request *request)
{
    if (request->taken[FAIR_SHARE_PLACES] > 0 || request_take(request, FAIR_SHARE_PLACES, 1)) {
        connection_protect(request->client, true);
        return true;
    }
    return fail(&request->error, ERROR_QUEUE_FULL,
                "this workspace has its share of the %" PRId64 " places for clients that wait or "
                "transfer; use wait=0 and poll, or use fewer connections",
                request->front->shares[FAIR_SHARE_PLACES].limit);
}

/* libmicrohttpd does not tell a blocked handler. */
bool request_has_hung_up(const struct request *request)
{
    return connection_has_hung_up(request->client, request->may_be_probed);
}

static bool may_go_on(void *context, struct error *error)
{
    const struct request *request = context;
    if (!server_is_ready(request->server))
        return fail(error, ERROR_UNAVAILABLE, "the daemon is stopping");
    return !request_has_hung_up(request) || fail(error, ERROR_CANCELLED, "the client hung up");
}

struct permission request_permission(struct request *request)
{
    return (struct permission){may_go_on, request, request->workspace};
}

bool request_wait(struct request *request, request_awaited *awaited, void *subject,
                  double deadline_ms)
{
    while (!awaited(request, subject, fmin(deadline_ms, clock_now_ms() + HANG_UP_CHECK_MS))) {
        if (clock_now_ms() >= deadline_ms || request_has_hung_up(request))
            return false;
    }
    return true;
}

static bool job_has_finished(struct request *request, void *job, double deadline_ms)
{
    return job_await(job, deadline_ms);
}

bool request_wait_for_job(struct request *request, struct job *job, double deadline_ms)
{
    double until_ms = fmin(deadline_ms, clock_now_ms() + SPIN_MS);
    atomic_int *waiters = &request->front->job_waiters;
    ++*waiters;
    while (*waiters == 1 && !job->is_finished && clock_now_ms() < until_ms && spin_once())
        continue;
    bool is_finished = request_wait(request, job_has_finished, job, deadline_ms);
    --*waiters;
    return is_finished;
}

bool request_wait_or_cancel(struct request *request, struct job *job)
{
    if (request_wait_for_job(request, job, INFINITY))
        return true;
    error_set(&request->error, ERROR_CANCELLED, "the client hung up");
    queue_stop(request->server->queue, job, &request->error);
    return false;
}
