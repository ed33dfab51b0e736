/* PUT /v1/arrays/NAME. The array has no name until its last byte, so a failure loses nothing. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/expiry.h"
#include "api/formats/format.h"
#include "gpu/ops/table.h"
#include "server/http/form.h"
#include "server/http/intake.h"
#include "server/http/reply.h"
#include "server/http/routes.h"
#include "server/monitoring/activities.h"
#include "server/storage/room.h"

/* A body that says nothing of its format is all but surely .npy beyond this. */
#define MAX_PRESUMED_TEXT_BYTES (4 * GIB)
#define USUAL_NPY_HEADER_BYTES 128
#define MAX_NPY_HEADER_BYTES (2 * MIB)

struct upload {
    struct form *form; /* NULL unless the file comes inside one */
    struct decoder *decoder;
    struct intake intake;
    double ttl_s;
};

static const char *find_parameter(void *request, const char *name)
{
    return request_parameter(request, name);
}

static bool read_hints(struct request *request, struct format_hints *hints)
{
    struct error *error = &request->error;
    const char *format = request_parameter(request, "format");
    const char *dtype = request_parameter(request, "dtype");
    const char *shape = request_parameter(request, "shape");
    const char *encoding = request_parameter(request, "encoding");
    const char *type = request_header(request, "Content-Type");
    *hints = (struct format_hints){
        .account = &request->workspace->uploads,
        .has_dtype = dtype,
        .has_shape = shape,
        .body_bytes = request_has_form(request) ? -1 : request_body_bytes(request),
        .encoding = encoding_of_media_type(type),
        .is_form = type && strcasestr(type, MHD_HTTP_POST_ENCODING_FORM_URLENCODED)};
    if (encoding)
        snprintf(hints->encoding.name, sizeof hints->encoding.name, "%s", encoding);
    if (format && !format_parse(format, &hints->format, error))
        return error_blame(error, "format");
    if (dtype && !dtype_parse(dtype, &hints->dtype, error))
        return error_blame(error, "dtype");
    if (shape && !shape_parse(shape, &hints->shape, error))
        return error_blame(error, "shape");
    return csv_options_parse(find_parameter, request, &hints->csv, error);
}

static bool is_typed_as_text(const struct request *request)
{
    const char *type = request_header(request, "Content-Type");
    return type && (strcasestr(type, "json") || strcasestr(type, "text/"));
}

/*
 * A .npy file gives its size in its first bytes, but by then no reply can go out until the last has
 * been read. Its length tells nearly as much.
 */
static bool check_room(struct request *request, const struct format_hints *hints)
{
    int64_t bytes = hints->body_bytes;
    bool is_presumed = hints->format == FORMAT_DETECT && bytes > MAX_PRESUMED_TEXT_BYTES &&
                       !is_typed_as_text(request);
    if ((hints->format != FORMAT_NPY && !is_presumed) || bytes <= MAX_NPY_HEADER_BYTES ||
        allocator_has_room(request->server->device->memory, bytes - USUAL_NPY_HEADER_BYTES,
                           &request->workspace->account, &(struct error){0}) ||
        room_clear(request->server->storage, request->workspace, bytes - MAX_NPY_HEADER_BYTES,
                   request_permission(request), &request->error))
        return true;
    return is_presumed &&
           error_prefix(&request->error, "unless format= says that this is text, it is .npy: ");
}

static bool decode_part(struct request *request, const struct form_piece *piece)
{
    const struct upload *upload = request->state;
    if (piece->starts_part)
        return fail(
            &request->error, ERROR_INVALID_DATA,
            "the form has more than one part; send one file, with any options in the query");
    decoder_suggest_encoding(upload->decoder, encoding_of_media_type(piece->media_type));
    return decoder_feed(upload->decoder, piece->bytes, piece->length, &request->error);
}

bool upload_begin(struct request *request)
{
    struct format_hints hints;
    double ttl_s = 0;
    if (!request_names_array(request) || !read_hints(request, &hints) ||
        !request_number(request, "ttl_s", TTL_MIN_S, TTL_MAX_S, &ttl_s) ||
        !check_room(request, &hints))
        return false;
    struct upload *upload = allocate_zeroed(sizeof *upload, &request->error);
    if (!upload)
        return false;
    request->state = upload;
    upload->ttl_s = ttl_s;
    upload->decoder =
        decoder_create(&hints, intake_sink(&upload->intake, request), &request->error);
    if (request_has_form(request))
        upload->form = form_create(request, decode_part);
    if (error_is_set(&request->error))
        upload_end(request);
    return request->state;
}

bool upload_receive(struct request *request, const char *piece, size_t length)
{
    const struct upload *upload = request->state;
    if (upload->form ? form_feed(upload->form, piece, length)
                     : decoder_feed(upload->decoder, piece, length, &request->error))
        return true;
    upload_end(request); /* now, since the rest of the body may be long in coming */
    return false;
}

static struct job *submit_transpose(struct request *request, struct array *array)
{
    struct error *error = &request->error;
    struct plan *plan = request_become_waiter(request) ? plan_create(1, error) : NULL;
    if (!plan)
        return NULL;
    struct step *step = plan->steps;
    step->op = op_find("transpose", error);
    step->arguments[0].operand = (struct operand){OPERAND_ARRAY, .array = array};
    plan->label = "upload in Fortran order";
    step->out = arena_copy(&plan->arena, request->subject, strlen(request->subject), error);
    if (!step->out) {
        plan_destroy(plan);
        return NULL;
    }
    struct job *job = request_create_job(request, plan);
    return job ? request_submit_job(request, job) : NULL;
}

/* A job turns the array over on the device, and gives it its name even if the client hangs up. */
static bool publish_transposed(struct request *request, struct array *array, double ttl_s)
{
    struct error *error = &request->error;
    struct workspace *workspace = request->workspace;
    const char *name = request->subject;
    /* The old array's expiry must not take the new one, so it is set aside meanwhile. */
    double old_expiry = workspace_keeping(workspace, name).expires_at;
    workspace_set_expiry(workspace, name, 0, &(struct error){0});

    struct job *job = submit_transpose(request, array);
    bool has_ended = job && request_wait_for_job(request, job, INFINITY);
    if (has_ended)
        error_adopt(error, &job->outcome.error);
    bool is_replaced = !error_is_set(error);
    if (job && !has_ended)
        error_set(error, ERROR_CANCELLED,
                  "the client hung up while job %s was finishing the upload", job->report.id);
    job_release(job);

    workspace_set_expiry(workspace, name, is_replaced ? expiry_from_now(ttl_s) : old_expiry,
                         &(struct error){0});
    storage_record_expiry(request->server->storage, workspace, name);
    return !error_is_set(error);
}

static bool put(struct request *request, struct array *array, double ttl_s)
{
    if (!request_begin_change(request))
        return false;
    bool ok = workspace_put(request->workspace, request->subject, array, expiry_from_now(ttl_s),
                            &request->error);
    request_end_change(request);
    return ok;
}

static bool publish(struct request *request, struct upload *upload, json_t **description,
                    double *copy_ms)
{
    if ((upload->form && !form_finish(upload->form)) ||
        !decoder_finish(upload->decoder, &request->error))
        return false;
    struct intake *intake = &upload->intake;
    struct array *array = intake->array;
    struct csv_report csv = {0};
    bool is_csv = decoder_csv_report(upload->decoder, &csv);
    if (!array_name_columns(array, csv.names, &request->error))
        return false;
    *copy_ms = transfer_copy_ms(intake->transfer);
    intake_close(intake);
    if (intake->is_transposed ? !publish_transposed(request, array, upload->ttl_s)
                              : !put(request, array, upload->ttl_s))
        return false;
    struct transfer_report report = {"upload",         request->workspace_name,
                                     request->subject, request->started_ms,
                                     *copy_ms,         array_bytes(array)};
    activities_add(request->server->activities, activity_of_transfer(&report));
    struct shape shape = intake->is_transposed ? shape_reversed(&array->shape) : array->shape;
    *description =
        arrays_note_upload(request, request->subject,
                           &(struct array){array->dtype, shape, .state = ARRAY_READY,
                                           .serial = array->serial, .columns = array->columns});
    if (is_csv)
        document_set(description, "csv", describe_csv(&csv));
    return true;
}

bool upload_finish(struct request *request)
{
    bool is_new = !workspace_has(request->workspace, request->subject);
    json_t *description = NULL;
    double copy_ms = 0;
    bool ok = publish(request, request->state, &description, &copy_ms);
    upload_end(request); /* before the reply, so that the client finds the memory as it will stay */
    return ok && reply_stored(request, is_new, description, "h2d", copy_ms);
}

void upload_end(struct request *request)
{
    struct upload *upload = request->state;
    form_destroy(upload->form);
    decoder_destroy(upload->decoder);
    intake_close(&upload->intake);
    array_release(upload->intake.array);
    free(upload);
    request->state = NULL;
}
