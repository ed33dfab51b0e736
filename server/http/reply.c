#include "server/http/reply.h"

#include <stdlib.h>

#include "api/errors.h"
#include "api/formats/json/exact.h"
#include "gpu/base/clock.h"

/* A smaller reply is bounded by the limit on connections. */
#define SMALL_REPLY_BYTES (256 * KIB)

static bool add_header(struct MHD_Response *response, const char *name, const char *value)
{
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

/* With no cookies in play, a browser takes * for every header but Authorization. */
static bool add_cors_headers(const struct request *request, struct MHD_Response *response)
{
    return !request->server->config->access.origins ||
           (add_header(response, "Vary", "Origin") &&
            add_header(response, "Access-Control-Allow-Origin", request->admitted_origin) &&
            add_header(response, "Access-Control-Expose-Headers",
                       request->admitted_origin ? "*" : NULL));
}

static bool add_download_headers(const struct request *request, struct reply reply,
                                 struct MHD_Response *response)
{
    bool is_ranged =
        reply.status == MHD_HTTP_PARTIAL_CONTENT || reply.status == MHD_HTTP_RANGE_NOT_SATISFIABLE;
    return add_header(response, "ETag", reply.entity_tag) &&
           add_header(response, "Vary", reply.entity_tag ? "Accept, X-Workspace" : NULL) &&
           add_header(response, "Accept-Ranges", reply.accepts_ranges ? "bytes" : NULL) &&
           add_header(response, "Content-Range", is_ranged ? request->content_range : NULL);
}

/* A refusal tells nothing of what arrays hold, nor does a bare acknowledgement or a total. */
static bool may_tell_of_arrays(const struct request *request, struct reply reply)
{
    return !error_is_set(&request->error) && request->route->audience < AUDIENCE_STATUS &&
           reply.status != MHD_HTTP_ACCEPTED && reply.status != MHD_HTTP_NO_CONTENT;
}

/* A monitor may open any workspace's job. */
static bool mark_outdated(struct request *request)
{
    const char *workspace = request->caller.role == ROLE_MONITOR ? NULL : request->workspace_name;
    return storage_mark_outdated(request->server->storage, workspace, &request->error) ||
           error_prefix(&request->error,
                        "the request has taken effect, but is not answered until the disk knows "
                        "that an array has changed: ");
}

bool reply_with(struct request *request, struct reply reply, struct MHD_Response *response)
{
    if (!response)
        return fail_host_memory(&request->error);
    if (may_tell_of_arrays(request, reply) && !mark_outdated(request)) {
        MHD_destroy_response(response);
        return false;
    }
    char total[48];
    if (!reply.server_timing) {
        snprintf(total, sizeof total, "total;dur=%.4f", clock_now_ms() - request->started_ms);
        reply.server_timing = total;
    }
    if (!reply.media_type && reply.status != MHD_HTTP_NO_CONTENT &&
        reply.status != MHD_HTTP_NOT_MODIFIED)
        reply.media_type = "application/json";
    bool ok =
        add_header(response, "Content-Type", reply.media_type) &&
        add_header(response, "Server-Timing", reply.server_timing) &&
        add_header(response, "X-Request-Id", request->id) && add_cors_headers(request, response) &&
        add_header(response, "WWW-Authenticate",
                   reply.status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL) &&
        add_download_headers(request, reply, response) &&
        add_header(response, "Location", reply.location) &&
        add_header(response, "Retry-After",
                   reply.status == MHD_HTTP_TOO_MANY_REQUESTS ? "1" : NULL) &&
        add_header(response, "Allow",
                   reply.status == MHD_HTTP_METHOD_NOT_ALLOWED ? request->allowed_methods : NULL) &&
        MHD_queue_response(request->connection, reply.status, response) == MHD_YES;
    MHD_destroy_response(response);
    return ok || fail(&request->error, ERROR_INTERNAL, "the reply could not be queued");
}

/* It stays in memory for as long as the client takes to read it. */
bool reply_charge(struct request *request, int64_t bytes)
{
    int64_t more = bytes - request->reply_bytes;
    if (bytes <= SMALL_REPLY_BYTES || more <= 0 || request->route->audience >= AUDIENCE_STATUS)
        return true;
    if (!request_take(request, FAIR_SHARE_BODY_BYTES, more)) {
        if (!request->must_be_answered)
            return fail(&request->error, ERROR_QUEUE_FULL,
                        "this reply of at least %s would pass the workspace's share of the %s for "
                        "bodies; ask for less, or for fewer at once",
                        size_text(bytes).text,
                        size_text(request->front->shares[FAIR_SHARE_BODY_BYTES].limit).text);
        request_overdraw(request, FAIR_SHARE_BODY_BYTES, more);
    }
    request->reply_bytes = bytes;
    return true;
}

bool reply_text(struct request *request, struct reply reply, struct buffer *text)
{
    buffer_append_text(text, "\n");
    if (!error_is_set(&request->error) && !reply_charge(request, (int64_t)text->length)) {
        buffer_free(text);
        return false;
    }
    struct MHD_Response *response =
        text->failed
            ? NULL
            : MHD_create_response_from_buffer(text->length, text->data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        buffer_free(text);
    return reply_with(request, reply, response);
}

bool reply_json(struct request *request, struct reply reply, json_t *document)
{
    struct buffer text = {0};
    document_write(&text, document);
    return reply_text(request, reply, &text);
}

bool reply_exactly(struct request *request, struct reply reply, json_t *document)
{
    struct buffer text = {0};
    document_write_exactly(&text, document);
    json_decref(document);
    return reply_text(request, reply, &text);
}

bool reply_stored(struct request *request, bool is_new, json_t *description, const char *phase,
                  double phase_ms)
{
    double total_ms = clock_now_ms() - request->started_ms;
    char timing[96];
    snprintf(timing, sizeof timing, "%s;dur=%.4f, total;dur=%.4f", phase, phase_ms, total_ms);
    document_set(&description, "timings",
                 json_pack("{s+o so}", phase, "_ms", document_milliseconds(phase_ms), "total_ms",
                           document_milliseconds(total_ms)));
    return reply_json(
        request, (struct reply){is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, .server_timing = timing},
        description);
}

bool reply_empty(struct request *request)
{
    return reply_with(request, (struct reply){MHD_HTTP_NO_CONTENT},
                      MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

static ssize_t produce_nothing(void *context, uint64_t position, char *bytes, size_t capacity)
{
    return MHD_CONTENT_READER_END_OF_STREAM;
}

/* libmicrohttpd leaves out both the length and chunking only where it closes the connection. */
bool reply_unchanged(struct request *request, const char *entity_tag, int64_t length)
{
    struct MHD_Response *response = MHD_create_response_from_callback(
        length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)length, 1, produce_nothing, NULL, NULL);
    if (response && length < 0)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    return reply_with(request, (struct reply){MHD_HTTP_NOT_MODIFIED, .entity_tag = entity_tag},
                      response);
}

bool reply_preflight(struct request *request)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    if (response &&
        !(add_header(response, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE") &&
          add_header(response, "Access-Control-Allow-Headers", "Authorization, *") &&
          add_header(response, "Access-Control-Allow-Private-Network", "true") &&
          add_header(response, "Access-Control-Max-Age", "600"))) {
        MHD_destroy_response(response);
        response = NULL;
    }
    return reply_with(request, (struct reply){MHD_HTTP_NO_CONTENT}, response);
}

static void log_refusal(const struct request *request)
{
    const union MHD_ConnectionInfo *peer =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    char client[INET6_ADDRSTRLEN];
    address_describe(peer ? peer->client_addr : NULL, client);
    event_log_refusal(&(struct refusal){
        .request_id = request->id,
        .client = client,
        .method = request->route ? request->route->method : NULL,
        .route = request->route ? request->route->pattern : NULL,
        .workspace = request->workspace_name,
        .role = request->front->credentials->tokens ? role_name(request->caller.role) : NULL,
        .error = &request->error,
    });
}

bool reply_error(struct request *request)
{
    const struct error *error = &request->error;
    log_refusal(request);
    json_t *body = error_encode(error);
    if (request->diagnostics)
        document_set(&body, "diagnostics", json_incref(request->diagnostics));
    return reply_json(request, (struct reply){error_http_status(error->code)},
                      json_pack("{so}", "error", body));
}
