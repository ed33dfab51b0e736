#include "server/http/routes.h"

#include <string.h>

#include "api/fields.h"
#include "server/http/body.h"
#include "server/http/form.h"
#include "server/http/guard.h"

#define WHOLE_BODY .begin = request_expect_body, .receive = request_collect_body

static const struct route routes[] = {
    {"POST",
     "/v1/jobs",
     jobs_submit,
     {"wait", "explain", "lease", "free", "ttl_s"},
     .audience = AUDIENCE_USERS,
     WHOLE_BODY},
    {"GET",
     "/v1/jobs",
     jobs_list,
     {"status", "limit", "before"},
     .audience = AUDIENCE_MONITORS,
     .spans_workspaces = true},
    {"GET", "/v1/jobs/*", jobs_get, {"wait"}, .audience = AUDIENCE_MONITORS},
    {"POST", "/v1/jobs/*/cancel", jobs_cancel, .audience = AUDIENCE_USERS},
    {"GET",
     "/v1/arrays",
     arrays_list,
     {"limit", "after", "prefix"},
     .audience = AUDIENCE_MONITORS,
     .spans_workspaces = true},
    {"GET", "/v1/arrays/*", arrays_describe, .audience = AUDIENCE_MONITORS},
    {"PUT",
     "/v1/arrays/*",
     upload_finish,
     {"format", "dtype", "shape", "ttl_s", "columns", "header", "delimiter", "decimal", "skip_rows",
      "missing", "rows", "comment", "encoding"},
     .audience = AUDIENCE_USERS,
     .takes_forms = true,
     .begin = upload_begin,
     .receive = upload_receive,
     .end = upload_end},
    {"PATCH", "/v1/arrays/*", arrays_change, .audience = AUDIENCE_USERS, WHOLE_BODY},
    {"POST", "/v1/arrays/*/save", arrays_save, .audience = AUDIENCE_USERS},
    {"POST", "/v1/arrays/*/restore", arrays_restore, .audience = AUDIENCE_USERS},
    {"DELETE", "/v1/arrays/*", arrays_delete, .audience = AUDIENCE_USERS},
    {"GET",
     "/v1/arrays/*/data",
     download_start,
     {"format", "slice", "wait"},
     .audience = AUDIENCE_USERS},
    {"GET",
     "/v1/arrays/*/preview",
     preview_get,
     {"size", "slice", "wait"},
     .audience = AUDIENCE_USERS},
    {"PATCH", "/v1/leases/*", leases_change, {"free", "ttl_s"}, .audience = AUDIENCE_USERS},
    {"DELETE", "/v1/leases/*", leases_delete, .audience = AUDIENCE_USERS},
    {"POST", "/v1/uploads", uploads_create, .audience = AUDIENCE_USERS, WHOLE_BODY},
    {"GET", "/v1/uploads", uploads_list, .audience = AUDIENCE_MONITORS},
    {"GET", "/v1/uploads/*", uploads_get, .audience = AUDIENCE_MONITORS},
    {"PUT",
     "/v1/uploads/*",
     uploads_part_finish,
     {"offset"},
     .audience = AUDIENCE_USERS,
     .begin = uploads_part_begin,
     .receive = uploads_part_receive,
     .end = uploads_part_end},
    {"DELETE", "/v1/uploads/*", uploads_delete, .audience = AUDIENCE_USERS},
    {"POST", "/v1/uploads/*/commit", uploads_commit, .audience = AUDIENCE_USERS},
    {"GET", "/v1/kernels", kernels_list, .audience = AUDIENCE_USERS},
    {"GET", "/v1/kernels/*", kernels_get, .audience = AUDIENCE_USERS},
    {"PUT", "/v1/kernels/*", kernels_put, {"signature"}, .audience = AUDIENCE_USERS, WHOLE_BODY},
    {"DELETE", "/v1/kernels/*", kernels_delete, .audience = AUDIENCE_USERS},
    {"GET", "/v1/functions", functions_list, .audience = AUDIENCE_CALLERS},
    {"GET", "/v1/functions/*", functions_get, {"version"}, .audience = AUDIENCE_CALLERS},
    {"PUT", "/v1/functions/*", functions_put, .audience = AUDIENCE_USERS, WHOLE_BODY},
    {"POST",
     "/v1/functions/*",
     calls_finish,
     {"out", "wait", "version", "format"},
     .audience = AUDIENCE_CALLERS,
     .begin = calls_begin,
     .receive = calls_receive,
     .end = call_form_end},
    {"DELETE", "/v1/functions/*", functions_delete, {"version"}, .audience = AUDIENCE_USERS},
    {"GET", "/v1/functions/*/*", functions_get, {"version"}, .audience = AUDIENCE_CALLERS},
    {"POST",
     "/v1/functions/*/*",
     calls_finish,
     {"out", "wait", "version", "format"},
     .audience = AUDIENCE_CALLERS,
     .begin = calls_begin,
     .receive = calls_receive,
     .end = call_form_end},
    {"GET", "/v1/workspaces", workspaces_list, .audience = AUDIENCE_ADMINS,
     .spans_workspaces = true},
    {"GET", "/v1/workspaces/*", workspaces_get, .audience = AUDIENCE_ADMINS},
    {"PUT", "/v1/workspaces/*", workspaces_put, .audience = AUDIENCE_ADMINS, WHOLE_BODY},
    {"DELETE", "/v1/workspaces/*", workspaces_delete, .audience = AUDIENCE_ADMINS},
    {"GET", "/v1/device", daemon_device, .audience = AUDIENCE_MONITORS, .spans_workspaces = true},
    {"GET", "/v1/ops", daemon_ops, .audience = AUDIENCE_MONITORS, .spans_workspaces = true},
    {"GET",
     "/v1/profile",
     profile_get,
     {"since", "label", "format"},
     .audience = AUDIENCE_MONITORS,
     .spans_workspaces = true},
    {"GET",
     "/v1/trace",
     profile_get_trace,
     {"since", "label", "limit"},
     .audience = AUDIENCE_MONITORS,
     .spans_workspaces = true},
    {"GET", "/metrics", daemon_metrics, .audience = AUDIENCE_STATUS, .spans_workspaces = true},
    {"GET", "/status", daemon_status, .audience = AUDIENCE_STATUS, .spans_workspaces = true},
    {"GET", "/status/history", daemon_history, .audience = AUDIENCE_STATUS,
     .spans_workspaces = true},
    {"GET", "/healthz", daemon_health, .audience = AUDIENCE_ANYONE, .spans_workspaces = true},
    {"GET", "/readyz", daemon_readiness, .audience = AUDIENCE_ANYONE, .spans_workspaces = true},
    {"GET", "/openapi.json", daemon_openapi, .audience = AUDIENCE_ANYONE, .spans_workspaces = true},
    {"GET", "/", dashboard_page, .audience = AUDIENCE_ANYONE},
    {"GET", "/dashboard/examples", dashboard_list_examples, .audience = AUDIENCE_ANYONE},
    {"GET", "/dashboard/examples/*", dashboard_example, .audience = AUDIENCE_ANYONE},
    {"GET", "/dashboard/*", dashboard_file, .audience = AUDIENCE_ANYONE},
};

static bool path_matches(struct request *request, const char *pattern, const char *path)
{
    size_t prefix = strcspn(pattern, "*");
    if (!pattern[prefix])
        return strcmp(pattern, path) == 0;
    if (strncmp(pattern, path, prefix) != 0)
        return false;
    size_t length = strcspn(path + prefix, "/");
    const char *rest = pattern + prefix + 1;
    if (length == 0 || !path_matches(request, rest, path + prefix + length))
        return false;
    snprintf(strchr(rest, '*') ? request->subject_owner : request->subject, sizeof request->subject,
             "%.*s", (int)length, path + prefix);
    return true;
}

static bool find_route(struct request *request, const char *method, const char *path)
{
    /* libmicrohttpd leaves out the body. */
    request->is_head = strcmp(method, "HEAD") == 0;
    const char *wanted = request->is_head ? "GET" : method;
    request->must_be_answered = strcmp(wanted, "GET") != 0;
    char *allowed = request->allowed_methods;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!path_matches(request, route->pattern, path))
            continue;
        if (strcmp(route->method, wanted) == 0 ||
            (route->takes_forms && strcmp(method, "POST") == 0 && request_has_form(request))) {
            request->route = route;
            return true;
        }
        size_t length = strlen(allowed);
        snprintf(allowed + length, sizeof request->allowed_methods - length, "%s%s",
                 length ? ", " : "", route->method);
    }
    if (*allowed)
        return fail(&request->error, ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", path,
                    allowed, method);
    return fail(&request->error, ERROR_NOT_FOUND,
                "there is no route %.200s; start from /v1/jobs, /v1/arrays, /v1/kernels, /v1/ops "
                "or /status",
                path);
}

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                       const char *value)
{
    struct request *request = context;
    if (!*key ||
        field_check_key(key, "this route's query", request->route->parameters, &request->error))
        return MHD_YES;
    error_blame(&request->error, key);
    return MHD_NO;
}

bool routes_match(struct request *request, const char *method, const char *path)
{
    if (!find_route(request, method, path) || !guard_admit(request))
        return false;
    /* Each PUT brings new work. The queue turns jobs away by itself. */
    if (strcmp(request->route->method, "PUT") == 0 &&
        !server_is_accepting(request->server, &request->error))
        return false;
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter, request);
    return !error_is_set(&request->error);
}
