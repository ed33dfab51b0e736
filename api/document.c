#include "api/document.h"

#include <math.h>
#include <string.h>

#include "api/formats/json_parser.h"
#include "api/formats/json_words.h"
#include "api/formats/transcoder.h"
#include "gpu/core/utf8.h"

#define PARSE_FLAGS (JSON_DECODE_ANY | JSON_REJECT_DUPLICATES)
#define WRITE_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9))
#define MAX_WORD 400

static bool parse_awkward(const char *word, struct scalar *scalar)
{
    const char *digits = word + (*word == '-');
    bool is_whole = *digits != '0' && !digits[strspn(digits, "0123456789")];
    return json_parse_non_finite(word, scalar) ||
           (is_whole && scalar_parse(word, scalar) && scalar_dtype(*scalar) != DTYPE_INT64);
}

static bool is_awkward(const char *text, size_t length)
{
    char word[MAX_WORD];
    if (length >= sizeof word)
        return false;
    *(char *)mempcpy(word, text, length) = '\0';
    return parse_awkward(word, &(struct scalar){0});
}

static json_t *parse_utf8(const char *text, size_t length, struct error *error)
{
    if (length == 0)
        return fail_null(error, ERROR_INVALID_JSON, "the body is empty; send a JSON object");
    if (memchr(text, '\0', length < 4 ? length : 4))
        return fail_null(error, ERROR_INVALID_JSON, "the body is binary; send a JSON object");

    json_error_t problem;
    json_t *document = json_loadb(text, length, PARSE_FLAGS, &problem);
    if (!document) {
        struct buffer quoted = {0};
        json_quote_words(text, length, is_awkward, &quoted);
        if (!quoted.failed && quoted.length != length)
            document = json_loadb(quoted.data, quoted.length, PARSE_FLAGS, &problem);
        buffer_free(&quoted);
    }
    if (!document)
        error_set(error, ERROR_INVALID_JSON, "the body is not valid JSON: line %d, column %d: %s",
                  problem.line, problem.column, problem.text);
    return document;
}

json_t *document_parse(const char *text, size_t length, struct error *error)
{
    struct buffer converted = {0};
    json_t *document = transcode_body(&text, &length, &converted, ERROR_INVALID_JSON, error)
                           ? parse_utf8(text, length, error)
                           : NULL;
    buffer_free(&converted);
    return document;
}

bool document_scalar(const json_t *value, struct scalar *scalar)
{
    if (json_is_integer(value))
        *scalar = scalar_integer(json_integer_value(value));
    else if (json_is_real(value))
        *scalar = scalar_real(json_real_value(value));
    else if (json_is_boolean(value))
        *scalar = scalar_bool(json_is_true(value));
    else
        return json_is_string(value) && parse_awkward(json_string_value(value), scalar);
    return true;
}

const char *document_kind(const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    return kinds[json_typeof(value)];
}

json_t *document_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buffer plain = {0};
    for (const char *end = text + strlen(text); text < end;) {
        const char *start = text;
        bool is_stray = utf8_next(&text, end) == NOT_A_CHARACTER;
        buffer_append(&plain, is_stray ? "?" : start, (size_t)(text - start));
    }
    string = plain.failed ? NULL : json_string(plain.data);
    buffer_free(&plain);
    return string;
}

json_t *document_reading(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *document_milliseconds(double value)
{
    return document_reading(round(value * 1e6) / 1e6);
}

json_t *document_shape(const struct shape *shape)
{
    json_t *list = json_array();
    for (int axis = 0; list && axis < shape->rank; axis++)
        document_append(&list, json_integer(shape->extents[axis]));
    return list;
}

void document_set(json_t **object, const char *key, json_t *item)
{
    if (json_object_set_new(*object, key, item) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void document_append(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

static int append_piece(const char *piece, size_t length, void *text)
{
    buffer_append(text, piece, length);
    return 0;
}

static void write_with(struct buffer *text, json_t *value, size_t flags)
{
    if (!value || json_dump_callback(value, append_piece, text, flags) != 0)
        text->failed = true;
    json_decref(value);
}

void document_write(struct buffer *text, json_t *value)
{
    write_with(text, value, WRITE_FLAGS);
}

void document_write_members(struct buffer *text, json_t *object)
{
    write_with(text, object, WRITE_FLAGS | JSON_EMBED);
}
