/* /v1/arrays/NAME: all but the data. */

#include <math.h>

#include "api/expiry.h"
#include "gpu/base/clock.h"
#include "server/http/reply.h"
#include "server/http/routes.h"

static bool has_settled(struct request *request, void *array, double deadline_ms)
{
    return workspace_await(request->workspace, array, deadline_ms);
}

/* False if it is still pending at the deadline, or with the error set. */
static bool await_settled(struct request *request, struct array *array, double deadline_ms)
{
    if (array_is_settled(array) || request_wait(request, has_settled, array, deadline_ms))
        return true;
    if (request_has_hung_up(request))
        return fail(&request->error, ERROR_CANCELLED,
                    "the client hung up while the array was pending");
    return array->state != ARRAY_PENDING && has_settled(request, array, INFINITY);
}

static bool is_readable(struct request *request, const struct array *array)
{
    struct workspace *workspace = request->workspace;
    if (array->state == ARRAY_FAILED && !server_is_ready(request->server))
        return fail(&request->error, ERROR_UNAVAILABLE,
                    "the daemon stopped before the array was ready");
    if (array->state != ARRAY_OUTDATED)
        return array->state != ARRAY_FAILED;
    pthread_mutex_lock(&workspace->lock);
    catalog_fail_outdated(&workspace->catalog, request->subject, &request->error);
    pthread_mutex_unlock(&workspace->lock);
    return false;
}

/* Of the name's versions when the request came, the newest whose job succeeds in time. */
struct array *arrays_await_version(struct request *request)
{
    struct error *error = &request->error;
    double wait_s = INFINITY;
    if (!request_number(request, "wait", 0, MAX_WAIT_S, &wait_s) || !request_names_array(request) ||
        !request_become_waiter(request))
        return NULL;
    double deadline_ms = clock_now_ms() + wait_s * 1e3;
    struct buffer list = {0};
    pthread_mutex_lock(&request->workspace->lock);
    catalog_versions(&request->workspace->catalog, request->subject, &list, error);
    pthread_mutex_unlock(&request->workspace->lock);

    struct array **versions = (struct array **)list.data;
    struct array *chosen = NULL;
    bool has_pending = false;
    for (size_t i = 0; i < list.length / sizeof *versions; i++) {
        if (!chosen && !error_is_set(error)) {
            if (!await_settled(request, versions[i], deadline_ms))
                has_pending = true;
            else if (is_readable(request, versions[i]))
                chosen = array_retain(versions[i]);
        }
        array_release(versions[i]);
    }
    buffer_free(&list);
    if (chosen)
        return chosen;
    if (has_pending)
        return fail_null(error, ERROR_CONFLICT, "\"%s\" has no version that is ready yet",
                         request->subject);
    return fail_null(
        error, ERROR_NOT_FOUND,
        "there is no array named \"%s\": the job that was to produce it did not succeed",
        request->subject);
}

bool arrays_describe(struct request *request)
{
    if (!request_names_array(request))
        return false;
    json_t *description = workspace_describe(request->workspace, request->subject,
                                             request->server->folder, &request->error);
    return !error_is_set(&request->error) &&
           reply_json(request, (struct reply){MHD_HTTP_OK}, description);
}

bool arrays_save(struct request *request)
{
    struct storage *storage = request->server->storage;
    if (!storage_can_save(storage, &request->error))
        return false;
    array_release(arrays_await_version(request));
    return !error_is_set(&request->error) &&
           storage_save_array(storage, request->workspace, request->subject, &request->error) &&
           arrays_describe(request);
}

bool arrays_restore(struct request *request)
{
    return request_names_array(request) &&
           storage_accept_outdated(request->server->storage, request->workspace, request->subject,
                                   &request->error) &&
           arrays_describe(request);
}

bool arrays_change(struct request *request)
{
    double ttl_s = 0;
    return request_names_array(request) &&
           expiry_decode_change(request->body.data, request->body.length, &ttl_s,
                                &request->error) &&
           storage_set_expiry(request->server->storage, request->workspace, request->subject,
                              expiry_from_now(ttl_s), &request->error) &&
           arrays_describe(request);
}

json_t *arrays_note_upload(struct request *request, const char *name, const struct array *array)
{
    storage_record_expiry(request->server->storage, request->workspace, name);
    struct keeping keeping = workspace_keeping(request->workspace, name);
    return describe_resident(name, array, &keeping, request->server->folder);
}

bool arrays_delete(struct request *request)
{
    return request_names_array(request) &&
           storage_delete_array(request->server->storage, request->workspace, request->subject,
                                &request->error) &&
           reply_empty(request);
}
