/*
 * /v1/leases/ID. A lease is the temporaries named gpujob_tmp_ID_..., and has no state of its own:
 * its deadline is that of each array, so it outlasts a restart as they do.
 */

#include <string.h>

#include "api/expiry.h"
#include "server/http/reply.h"
#include "server/http/routes.h"

#define MAX_ID_LENGTH 32

struct lease {
    char prefix[sizeof TEMPORARY_PREFIX + MAX_ID_LENGTH + 1];
};

static bool open_lease(struct request *request, const char *id, struct lease *lease)
{
    size_t length = strlen(id);
    if (length == 0 || length > MAX_ID_LENGTH || name_span(id) != length || strchr(id, '_'))
        return fail_blaming(&request->error, "lease", ERROR_INVALID_REQUEST,
                            "a lease's id has 1 to %d letters and digits", MAX_ID_LENGTH);
    snprintf(lease->prefix, sizeof lease->prefix, TEMPORARY_PREFIX "%s_", id);
    return request_workspace(request);
}

/* Leaves 0 without a `ttl_s`. */
static bool read_deadline(struct request *request, double *expires_at)
{
    double ttl_s = 0;
    bool ok = request_number(request, "ttl_s", TTL_MIN_S, TTL_MAX_S, &ttl_s);
    *expires_at = expiry_from_now(ttl_s);
    return ok;
}

/* With a deadline of 0, it deletes the array. One that has gone is no error, so a retry is safe. */
static bool keep_until(struct request *request, const char *name, double expires_at)
{
    struct storage *storage = request->server->storage;
    struct error cause = {0};
    bool ok = expires_at > 0
                  ? storage_set_expiry(storage, request->workspace, name, expires_at, &cause)
                  : storage_delete_array(storage, request->workspace, name, &cause);
    return ok || cause.code == ERROR_NOT_FOUND || error_adopt(&request->error, &cause);
}

static bool keep_all_until(struct request *request, const struct lease *lease, double expires_at)
{
    char name[NAME_MAX_LENGTH + 1] = "";
    for (struct listed_array next;
         workspace_list(request->workspace, name, lease->prefix, &next, 1);) {
        array_release(next.holder);
        memcpy(name, next.name, sizeof name);
        if (!keep_until(request, name, expires_at))
            return false;
    }
    return true;
}

/* Past an item of `free`, and its comma. */
static const char *next_item(const char *item)
{
    item += name_span(item);
    return item + (*item == ',');
}

static bool check_listed(const char *list, const struct lease *lease, struct error *error)
{
    for (const char *item = list; item && *item; item = next_item(item)) {
        size_t length = name_span(item);
        if (length == 0 || strlen(lease->prefix) + length > NAME_MAX_LENGTH)
            return fail_blaming(error, "free", ERROR_INVALID_REQUEST,
                                "free lists what follows %s in each name, with commas between",
                                lease->prefix);
    }
    return true;
}

/* A list that is refused deletes nothing. */
static bool free_listed(struct request *request, const struct lease *lease)
{
    const char *list = request_parameter(request, "free");
    bool ok = check_listed(list, lease, &request->error);
    for (const char *item = list; ok && item && *item; item = next_item(item)) {
        char name[NAME_MAX_LENGTH + 1];
        *(char *)mempcpy(stpcpy(name, lease->prefix), item, name_span(item)) = '\0';
        ok = keep_until(request, name, 0);
    }
    return ok;
}

bool leases_apply_to_job(struct request *request)
{
    const char *id = request_parameter(request, "lease");
    struct lease lease;
    if (!id && request_parameter(request, "free"))
        return fail_blaming(&request->error, "free", ERROR_INVALID_REQUEST, "free needs a lease");
    return read_deadline(request, &request->temporaries_expire_at) &&
           (!id || (open_lease(request, id, &lease) && free_listed(request, &lease)));
}

bool leases_change(struct request *request)
{
    struct lease lease;
    double expires_at = 0;
    return open_lease(request, request->subject, &lease) && read_deadline(request, &expires_at) &&
           free_listed(request, &lease) &&
           (expires_at == 0 || keep_all_until(request, &lease, expires_at)) && reply_empty(request);
}

bool leases_delete(struct request *request)
{
    struct lease lease;
    return open_lease(request, request->subject, &lease) && keep_all_until(request, &lease, 0) &&
           reply_empty(request);
}
