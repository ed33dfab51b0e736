#include "api/job_outline.h"

#include <string.h>

#include "api/step_request.h"
#include "gpu/base/macros.h"
#include "gpu/base/utf8.h"

#define MAX_ITEMS 8
#define ELLIPSIS "..."

/* Keys of a step that are written elsewhere, are too long, or do not change what it computes. */
static const char *const unlisted[] = {"op",    "out",        "source", "files",  "label",
                                       "after", "timeout_ms", "repeat", "verify", "optimize"};

/* Every loop below stops here, so a large job takes no longer than a small one. */
static bool is_full(const struct buffer *text)
{
    return text->failed || text->length > JOB_OUTLINE_MAX_BYTES;
}

static bool is_listed(const char *key, const json_t *value)
{
    for (size_t i = 0; i < COUNT_OF(unlisted); i++) {
        if (strcmp(key, unlisted[i]) == 0)
            return false;
    }
    return !json_is_null(value);
}

static void write_value(struct buffer *text, json_t *value);

static void write_members(struct buffer *text, json_t *object, bool is_step)
{
    const char *separator = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (is_full(text))
            return;
        if (is_step && !is_listed(key, value))
            continue;
        buffer_printf(text, "%s%s=", separator, key);
        write_value(text, value);
        separator = ", ";
    }
}

static void write_items(struct buffer *text, const json_t *list)
{
    size_t count = json_array_size(list);
    for (size_t i = 0; i < count && i < MAX_ITEMS && !is_full(text); i++) {
        buffer_append_text(text, i ? ", " : "");
        write_value(text, json_array_get(list, i));
    }
    buffer_append_text(text, count > MAX_ITEMS ? ", " ELLIPSIS : "");
}

/* Most strings are names or expressions, so none is quoted. */
static void write_value(struct buffer *text, json_t *value)
{
    struct scalar number;
    if (json_is_null(value)) {
        buffer_append_text(text, "null");
    } else if (json_is_boolean(value)) {
        buffer_append_text(text, json_is_true(value) ? "true" : "false");
    } else if (document_scalar(value, &number)) {
        buffer_append_text(text, scalar_text(number).text);
    } else if (json_is_string(value)) {
        const char *string = json_string_value(value);
        buffer_append(text, string, strnlen(string, JOB_OUTLINE_MAX_BYTES + 1));
    } else if (json_is_array(value)) {
        buffer_append_text(text, "[");
        write_items(text, value);
        buffer_append_text(text, "]");
    } else {
        buffer_append_text(text, "{");
        write_members(text, value, false);
        buffer_append_text(text, "}");
    }
}

static void start_line(struct buffer *text, int depth, const char *words)
{
    buffer_append_text(text, text->length ? "\n" : "");
    for (int i = 0; i < depth; i++)
        buffer_append_text(text, "  ");
    buffer_append_text(text, words);
}

/* Does nothing if the object lacks the key. */
static void write_phrase(struct buffer *text, const char *before, const json_t *object,
                         const char *key, const char *after)
{
    json_t *value = request_member(object, key);
    if (!value)
        return;
    buffer_append_text(text, before);
    write_value(text, value);
    buffer_append_text(text, after);
}

static void write_op(struct buffer *text, json_t *step, int depth)
{
    start_line(text, depth, "");
    write_phrase(text, "", step, "out", " = ");
    const char *op = json_string_value(json_object_get(step, "op"));
    if (strcmp(op, "eval") == 0) {
        write_phrase(text, "", step, "expr", "");
        write_phrase(text, " with ", step, "vars", "");
        return;
    }
    buffer_printf(text, "%s(", op);
    write_members(text, step, true);
    buffer_append_text(text, ")");
}

static void write_step(struct buffer *text, json_t *step, int depth);

static void write_list(struct buffer *text, const json_t *object, const char *key, int depth)
{
    const json_t *list = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(list) && !is_full(text); i++)
        write_step(text, json_array_get(list, i), depth);
}

static void write_program(struct buffer *text, const json_t *program, int depth)
{
    bool is_loop = request_member(program, "iterations") || request_member(program, "until");
    write_list(text, program, "setup", depth);
    if (is_loop) {
        start_line(text, depth, "repeat");
        write_phrase(text, " ", program, "iterations", " times");
        write_phrase(text, " until ", program, "until", "");
        buffer_append_text(text, ":");
    }
    write_list(text, program, "steps", depth + is_loop);
    write_list(text, program, "finally", depth);
}

static void write_branch(struct buffer *text, const json_t *step, int depth)
{
    start_line(text, depth, "if ");
    write_phrase(text, "", step, "if", ":");
    write_list(text, step, "then", depth + 1);
    if (request_member(step, "else"))
        start_line(text, depth, "else:");
    write_list(text, step, "else", depth + 1);
}

static void write_step(struct buffer *text, json_t *step, int depth)
{
    if (json_is_string(json_object_get(step, "op")))
        write_op(text, step, depth);
    else if (request_member(step, "if"))
        write_branch(text, step, depth);
    else
        write_program(text, step, depth);
}

static void cut(struct buffer *text)
{
    text->length = JOB_OUTLINE_MAX_BYTES - strlen(ELLIPSIS);
    while (utf8_is_continuation(text->data[text->length]))
        text->length--;
    buffer_append_text(text, ELLIPSIS);
}

bool job_outline(json_t *job, struct plan *plan, struct error *error)
{
    struct buffer text = {0};
    buffer_append_text(&text, "");
    write_step(&text, job, 0);
    if (text.length > JOB_OUTLINE_MAX_BYTES)
        cut(&text);
    if (text.failed)
        error_set_host_memory(error);
    else
        plan->outline = arena_copy(&plan->arena, text.data, text.length, error);
    buffer_free(&text);
    return plan->outline;
}
