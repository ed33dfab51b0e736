#include "server/http/request.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "api/job_request.h"
#include "gpu/core/clock.h"
#include "gpu/core/size.h"

#define HANG_UP_CHECK_MS 250
/* Waking from a sleep can take as long as a small job, so a lone waiter first spins for one. */
#define SPIN_MS 0.5

void request_destroy(struct request *request)
{
    if (request->state)
        request->route->end(request);
    if (request->is_waiter)
        --*request->waiters;
    workspace_release(request->workspace);
    buffer_free(&request->body);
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
    error_set(&request->error, ERROR_INVALID_REQUEST,
              "%s must be a number from %g to %g, not \"%.40s\"", name, low, high, text);
    return error_blame(&request->error, name);
}

struct workspace *request_workspace(struct request *request)
{
    if (!request->workspace)
        request->workspace =
            workspace_open(request->server->workspaces, request->workspace_name, &request->error);
    return request->workspace;
}

bool request_names_array(struct request *request)
{
    return name_check(request->subject, &request->error) && request_workspace(request);
}

bool request_become_waiter(struct request *request)
{
    if (request->is_waiter)
        return true;
    request->is_waiter = true;
    return ++*request->waiters <= REQUEST_MAX_WAITERS ||
           fail(&request->error, ERROR_QUEUE_FULL,
                "%d clients are already waiting; use wait=0 and poll", REQUEST_MAX_WAITERS);
}

/* libmicrohttpd does not tell a blocked handler. */
static bool has_hung_up(const struct request *request)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    return info && poll(&(struct pollfd){info->connect_fd, POLLRDHUP}, 1, 0) > 0;
}

static bool may_go_on(void *context, struct error *error)
{
    const struct request *request = context;
    if (!server_is_ready(request->server))
        return fail(error, ERROR_UNAVAILABLE, "the daemon is stopping");
    return !has_hung_up(request) || fail(error, ERROR_CANCELLED, "the client hung up");
}

struct permission request_permission(struct request *request)
{
    return (struct permission){may_go_on, request};
}

static bool check_size(struct request *request, int64_t bytes)
{
    return bytes <= JOB_MAX_BODY_BYTES ||
           fail(&request->error, ERROR_TOO_LARGE,
                "this body can be at most %s; upload large data with PUT /v1/arrays/NAME",
                size_text(JOB_MAX_BODY_BYTES).text);
}

bool request_expect_body(struct request *request)
{
    return check_size(request, request_body_bytes(request));
}

bool request_collect_body(struct request *request, const char *piece, size_t length)
{
    if (!check_size(request, (int64_t)(request->body.length + length)))
        return false;
    buffer_append(&request->body, piece, length);
    return !request->body.failed || fail_host_memory(&request->error);
}

bool request_wait(struct request *request, request_awaited *awaited, void *subject,
                  double deadline_ms)
{
    while (!awaited(request, subject, fmin(deadline_ms, clock_now_ms() + HANG_UP_CHECK_MS))) {
        if (clock_now_ms() >= deadline_ms || has_hung_up(request))
            return false;
    }
    return true;
}

static bool job_has_finished(struct request *request, void *job, double deadline_ms)
{
    return queue_await(request->server->queue, job, deadline_ms);
}

bool request_wait_for_job(struct request *request, struct job *job, double deadline_ms)
{
    double until_ms = fmin(deadline_ms, clock_now_ms() + SPIN_MS);
    while (*request->waiters == 1 && !job->is_finished && clock_now_ms() < until_ms)
        sched_yield();
    return request_wait(request, job_has_finished, job, deadline_ms);
}
