/* GET /v1/profile and /v1/trace: two views of the recent activities. */

#include "server/monitoring/profile.h"

#include <string.h>

#include "api/timestamp.h"
#include "server/http/reply.h"
#include "server/http/routes.h"
#include "server/monitoring/trace.h"

#define DEFAULT_TRACE_LIMIT 1000

static bool select_activities(struct request *request, struct activity_list *list)
{
    struct activity_filter filter = {request->workspace_name, request_parameter(request, "label")};
    const char *since = request_parameter(request, "since");
    if (since && !timestamp_parse(since, &filter.since, &request->error))
        return error_blame(&request->error, "since");
    return activities_select(request->server->activities, &filter, list, &request->error);
}

/* An expression is source, and its numbers are data. */
static bool may_see_expressions(const struct request *request)
{
    return request->caller.role >= ROLE_USER;
}

static bool read_format(struct request *request, enum format *format)
{
    const char *name = request_parameter(request, "format");
    bool wants_csv = name ? strcmp(name, "csv") == 0
                          : format_from_accept(request_header(request, "Accept")) == FORMAT_CSV;
    *format = wants_csv ? FORMAT_CSV : FORMAT_JSON;
    if (!name || wants_csv || strcmp(name, "json") == 0)
        return true;
    return fail_blaming(&request->error, "format", ERROR_INVALID_REQUEST,
                        "a profile's format is json or csv, not \"%.40s\"", name);
}

bool profile_get(struct request *request)
{
    enum format format;
    struct activity_list list = {0};
    if (!read_format(request, &format) || !select_activities(request, &list))
        return false;
    struct buffer text = {0};
    profile_encode(&text, &list, format, may_see_expressions(request));
    activity_list_release(&list);
    return reply_text(request, (struct reply){MHD_HTTP_OK, .media_type = format_media_type(format)},
                      &text);
}

bool profile_get_trace(struct request *request)
{
    int64_t limit = DEFAULT_TRACE_LIMIT;
    struct activity_list list = {0};
    if (!request_integer(request, "limit", 1, ACTIVITIES_MAX_COUNT, &limit) ||
        !select_activities(request, &list))
        return false;
    struct buffer text = {0};
    trace_encode(&text, &list,
                 &(struct trace_options){(int)limit, may_see_expressions(request),
                                         request->server->started_ms});
    activity_list_release(&list);
    return reply_text(request, (struct reply){MHD_HTTP_OK}, &text);
}
