/* /v1/uploads: one array in parts, which may come in any order and on several connections. */

#include <math.h>

#include "api/describe.h"
#include "api/expiry.h"
#include "api/fields.h"
#include "server/http/reply.h"
#include "server/http/routes.h"
#include "server/monitoring/activities.h"
#include "server/uploads/multipart.h"

static bool decode_name(const json_t *value, struct multipart_target *target, struct error *error)
{
    const char *name = NULL;
    if (!field_text(value, "name", &name, error) || !name_check(name, error))
        return false;
    snprintf(target->name, sizeof target->name, "%s", name);
    return true;
}

static bool decode_target(json_t *body, struct multipart_target *target, struct error *error)
{
    static const char *const required[] = {"name", "dtype", "shape"};
    static const char *const keys[] = {"name", "dtype", "shape", "ttl_s", NULL};
    if (!json_is_object(body))
        return field_fail(body, "an upload", "a JSON object", error);
    if (!field_check_keys(body, "an upload", keys, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        if (!json_object_get(body, required[i]))
            return fail_blaming(error, required[i], ERROR_INVALID_REQUEST, "an upload needs \"%s\"",
                                required[i]);
    }
    if (!decode_name(json_object_get(body, "name"), target, error))
        return error_blame(error, "name");
    if (!field_dtype(json_object_get(body, "dtype"), "dtype", &target->dtype, error))
        return error_blame(error, "dtype");
    if (!field_shape(json_object_get(body, "shape"), "shape", &target->shape, error))
        return error_blame(error, "shape");
    return expiry_decode_ttl(json_object_get(body, "ttl_s"), &target->ttl_s, error);
}

static json_t *describe_upload(const struct server *server, struct multipart *upload)
{
    struct multipart_progress progress;
    multipart_progress(upload, &progress);
    json_t *missing = json_array();
    for (const struct byte_range *gap = progress.gaps; gap < progress.gaps + progress.gap_count;
         gap++)
        document_append(&missing, json_pack("{sI sI}", "offset", (json_int_t)gap->start, "bytes",
                                            (json_int_t)(gap->end - gap->start)));
    double left_ms = fmax(server->config->upload_idle_ms - progress.idle_ms, 0);
    const struct multipart_target *target = multipart_target(upload);
    json_t *description = describe_array(target->name, target->dtype, &target->shape);
    document_set(&description, "id", json_string(multipart_id(upload)));
    document_set(&description, "missing_bytes", json_integer(progress.missing_bytes));
    document_set(&description, "missing", missing);
    document_set(&description, "parts_in_flight", json_integer(progress.parts_in_flight));
    document_set(&description, "expires_in_s", document_reading(round(left_ms) / 1e3));
    return description;
}

bool uploads_create(struct request *request)
{
    struct error *error = &request->error;
    if (!server_is_accepting(request->server, error))
        return false;
    struct multipart_target target = {0};
    json_t *body = document_parse(request->body.data, request->body.length, error);
    bool ok = body && decode_target(body, &target, error) && request_workspace(request);
    json_decref(body);
    if (!ok || !request_begin_change(request))
        return false;
    struct multipart *upload = multipart_create(request->server->multiparts, request->workspace,
                                                &target, request_permission(request), error);
    request_end_change(request);
    if (!upload)
        return false;
    char location[64];
    snprintf(location, sizeof location, "/v1/uploads/%s", multipart_id(upload));
    json_t *description = describe_upload(request->server, upload);
    multipart_release(upload);
    return reply_json(request, (struct reply){MHD_HTTP_CREATED, .location = location}, description);
}

bool uploads_list(struct request *request)
{
    if (!request_workspace(request))
        return false;
    struct multipart *uploads[MULTIPART_LIMIT];
    int count = multiparts_list(request->server->multiparts, request->workspace, uploads);
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        document_append(&list, describe_upload(request->server, uploads[i]));
        multipart_release(uploads[i]);
    }
    return reply_json(request, (struct reply){MHD_HTTP_OK}, json_pack("{so}", "uploads", list));
}

static struct multipart *find_upload(struct request *request)
{
    return request_workspace(request)
               ? multipart_find(request->server->multiparts, request->workspace, request->subject,
                                &request->error)
               : NULL;
}

bool uploads_get(struct request *request)
{
    struct multipart *upload = find_upload(request);
    if (!upload)
        return false;
    json_t *description = describe_upload(request->server, upload);
    multipart_release(upload);
    return reply_json(request, (struct reply){MHD_HTTP_OK}, description);
}

bool uploads_delete(struct request *request)
{
    struct multipart *upload = find_upload(request);
    if (!upload)
        return false;
    multipart_abort(upload);
    multipart_release(upload);
    return reply_empty(request);
}

bool uploads_commit(struct request *request)
{
    struct multipart *upload = find_upload(request);
    if (!upload)
        return false;
    const char *name = multipart_target(upload)->name;
    bool is_new = !workspace_has(request->workspace, name);
    struct array *array = multipart_commit(upload, &request->error);
    json_t *description = array ? arrays_note_upload(request, name, array) : NULL;
    double copy_ms = multipart_copy_ms(upload);
    if (array) {
        struct transfer_report report = {"upload", request->workspace_name,
                                         name,     multipart_created_ms(upload),
                                         copy_ms,  array_bytes(array)};
        activities_add(request->server->activities, activity_of_transfer(&report));
    }
    array_release(array);
    multipart_release(upload);
    return !error_is_set(&request->error) &&
           reply_stored(request, is_new, description, "h2d", copy_ms);
}

static bool read_offset(struct request *request, int64_t *offset)
{
    if (request_parameter(request, "offset"))
        return request_integer(request, "offset", 0, INT64_MAX, offset);
    return fail_blaming(
        &request->error, "offset", ERROR_INVALID_REQUEST,
        "a part needs offset=, the number of the array's bytes that come before it");
}

bool uploads_part_begin(struct request *request)
{
    int64_t offset = 0;
    struct multipart *upload = read_offset(request, &offset) ? find_upload(request) : NULL;
    if (upload)
        request->state = part_begin(upload, offset, request_body_bytes(request), &request->error);
    multipart_release(upload);
    return request->state;
}

bool uploads_part_receive(struct request *request, const char *piece, size_t length)
{
    if (part_write(request->state, piece, length, &request->error))
        return true;
    uploads_part_end(request); /* now, since the rest of the body may be long in coming */
    return false;
}

bool uploads_part_finish(struct request *request)
{
    bool ok = part_finish(request->state, &request->error);
    uploads_part_end(request);
    return ok && reply_empty(request);
}

void uploads_part_end(struct request *request)
{
    part_destroy(request->state);
    request->state = NULL;
}
