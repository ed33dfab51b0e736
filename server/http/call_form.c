#include "server/http/call_form.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/format.h"
#include "gpu/base/hash.h"
#include "gpu/base/size.h"
#include "gpu/expr/arrange.h"
#include "gpu/ops/function/call.h"
#include "server/http/calls.h"
#include "server/http/derive.h"
#include "server/http/form.h"
#include "server/http/intake.h"
#include "server/http/routes.h"

#define MAX_FIELD_BYTES (64 * KIB)
#define NPY_FIRST_BYTE '\x93'

struct part {
    bool is_given;
    struct intake file;
};

struct call_form {
    struct form *form;
    struct found_function function;
    json_t *args;
    size_t field_bytes; /* of all that are not files */
    bool is_hashed;
    uint64_t hash;
    struct part parts[INTERFACE_MAX_PARAMETERS]; /* in the order of the parameters */

    /* The part that is arriving. */
    const struct formal *formal;
    struct buffer text;
    struct decoder *decoder; /* NULL unless it is a file */
};

static const struct interface *interface_of(const struct call_form *form)
{
    return &form->function.version->definition.interface;
}

static struct part *current_part(struct call_form *form)
{
    return &form->parts[form->formal - interface_of(form)->formals];
}

static const char *find_no_option(void *context, const char *name)
{
    return NULL;
}

/* Text is read as the parameter's dtype. A .npy file has its own, unless that is bfloat16. */
static bool begin_file(struct request *request, const struct form_piece *piece)
{
    struct call_form *form = request->state;
    const struct formal *formal = form->formal;
    bool is_typed = *piece->bytes == NPY_FIRST_BYTE && formal->dtype != DTYPE_BFLOAT16;
    struct format_hints hints = {.has_dtype = formal->has_dtype && !is_typed,
                                 .dtype = formal->dtype,
                                 .body_bytes = -1,
                                 .encoding = encoding_of_media_type(piece->media_type),
                                 .account = &request->workspace->uploads};
    if (csv_options_parse(find_no_option, NULL, &hints.csv, &request->error))
        form->decoder = decoder_create(&hints, intake_sink(&current_part(form)->file, request),
                                       &request->error);
    return form->decoder;
}

static bool blame_part(const struct call_form *form, struct error *error)
{
    *error->field = '\0';
    error_prefix(error, "%s: ", form->formal->name);
    return error_blame(error, form->formal->name);
}

static bool add_field(struct call_form *form, struct error *error)
{
    const struct buffer *text = &form->text;
    if (text->failed)
        return fail_host_memory(error);
    struct error syntax = {0};
    json_t *value = document_parse(text->data, text->length, &syntax);
    if (!value && (*text->data == '[' || *text->data == '{'))
        return error_adopt(error, &syntax);
    document_set(&form->args, form->formal->name,
                 value ? value : document_bytes(text->data, text->length));
    return form->args || fail_host_memory(error);
}

static void close_part(struct call_form *form)
{
    decoder_destroy(form->decoder);
    if (form->formal)
        intake_close(&current_part(form)->file);
    buffer_free(&form->text);
    form->decoder = NULL;
    form->formal = NULL;
}

static bool end_part(struct call_form *form, struct error *error)
{
    bool ok = !form->formal ||
              (form->decoder ? decoder_finish(form->decoder, error) : add_field(form, error)) ||
              blame_part(form, error);
    close_part(form);
    return ok;
}

static bool begin_part(struct request *request, const struct form_piece *piece)
{
    struct call_form *form = request->state;
    struct error *error = &request->error;
    if (!end_part(form, error))
        return false;
    form->formal =
        interface_find(interface_of(form), form->function.version->name, piece->name, error);
    if (!form->formal)
        return false;
    if (current_part(form)->is_given)
        return fail_blaming(error, piece->name, ERROR_INVALID_REQUEST, "the form has %s twice",
                            piece->name);
    current_part(form)->is_given = true;
    form->hash = hash_add(form->hash, piece->name, strlen(piece->name) + 1);
    return !piece->is_file || form->formal->type != FORMAL_ARRAY || begin_file(request, piece);
}

/* A field that is left blank counts as absent, as a browser means it. */
static bool take_piece(struct request *request, const struct form_piece *piece)
{
    struct call_form *form = request->state;
    struct error *error = &request->error;
    if (piece->length == 0)
        return true;
    if ((!form->formal || piece->starts_part) && !begin_part(request, piece))
        return false;
    if (form->is_hashed)
        form->hash = hash_add(form->hash, piece->bytes, piece->length);
    if (form->decoder)
        return decoder_feed(form->decoder, piece->bytes, piece->length, error) ||
               blame_part(form, error);
    buffer_append(&form->text, piece->bytes, piece->length);
    form->field_bytes += piece->length;
    return form->field_bytes <= MAX_FIELD_BYTES ||
           fail_blaming(error, piece->name, ERROR_TOO_LARGE,
                        "with %s, the form's fields are over %s; send a large array as a file",
                        piece->name, size_text(MAX_FIELD_BYTES).text);
}

bool call_form_begin(struct request *request)
{
    struct call_form *form = allocate_zeroed(sizeof *form, &request->error);
    if (!form)
        return false;
    request->state = form;
    form->args = json_object();
    form->is_hashed = request_header(request, "Idempotency-Key");
    form->hash = HASH_START;
    if (calls_find_function(request, &form->function))
        form->form = form_create(request, take_piece);
    return form->form;
}

bool call_form_receive(struct request *request, const char *piece, size_t length)
{
    const struct call_form *form = request->state;
    if (form_feed(form->form, piece, length))
        return true;
    call_form_end(request); /* now, since the rest of the body may be long in coming */
    return false;
}

static struct expr *build_transpose(struct builder *builder, struct expr *source,
                                    const void *unused)
{
    return arrange_transpose(builder, source, NULL);
}

struct file_argument {
    struct plan_holding holding;
    struct variable variable;
};

static void release_file(struct plan_holding *holding)
{
    array_release(((struct file_argument *)holding)->variable.operand.array);
}

static bool add_file(struct request *request, struct plan *plan, const char *name,
                     const struct intake *intake)
{
    struct derivation transpose = {"transpose", "argument in Fortran order", intake->array,
                                   build_transpose};
    struct argument *args = &plan->steps->arguments[CALL_ARGS];
    struct file_argument *file = arena_allocate(&plan->arena, sizeof *file, &request->error);
    name = arena_copy(&plan->arena, name, strlen(name), &request->error);
    if (!file || !name)
        return false;
    struct array *array =
        intake->is_transposed ? derive(request, &transpose) : array_retain(intake->array);
    file->variable = (struct variable){name, {OPERAND_ARRAY, .array = array}, args->variables};
    args->variables = &file->variable;
    plan_hold(plan, &file->holding, release_file);
    return array;
}

struct plan *call_form_finish(struct request *request, const char *function, const char *out)
{
    struct call_form *form = request->state;
    struct error *error = &request->error;
    struct plan *plan = form_finish(form->form) && end_part(form, error)
                            ? calls_create_plan(function, form->function.version->edition.number,
                                                form->args, out, error)
                            : NULL;
    for (int i = 0; plan && i < interface_of(form)->formal_count; i++) {
        if (form->parts[i].file.array &&
            !add_file(request, plan, interface_of(form)->formals[i].name, &form->parts[i].file)) {
            plan_destroy(plan);
            plan = NULL;
        }
    }
    buffer_printf(&request->body, "%" PRIx64, form->hash);
    call_form_end(request);
    return plan;
}

void call_form_end(struct request *request)
{
    struct call_form *form = request->state;
    form_destroy(form->form);
    close_part(form);
    for (size_t i = 0; i < COUNT_OF(form->parts); i++)
        array_release(form->parts[i].file.array);
    json_decref(form->args);
    found_function_release(&form->function);
    free(form);
    request->state = NULL;
}
