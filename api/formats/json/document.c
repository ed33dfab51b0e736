#include "api/formats/json/document.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "api/formats/json/parser.h"
#include "gpu/base/macros.h"
#include "gpu/base/utf8.h"

#define WRITE_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9))

static bool parse_awkward(const char *word, struct scalar *scalar)
{
    const char *digits = word + (*word == '-');
    bool is_whole = *digits != '0' && !digits[strspn(digits, "0123456789")];
    return json_parse_non_finite(word, scalar) ||
           (is_whole && scalar_parse(word, scalar) && scalar_dtype(*scalar) != DTYPE_INT64);
}

/* jansson's own parser takes no NaN and no uint64, so its values are built from our parser's. */
struct builder {
    json_t *root;
    json_t *open[JSON_MAX_NESTING]; /* the list or object at each depth */
    struct buffer key;
};

/* A number that jansson cannot hold is its text and a NUL, which no string of the document has. */
static json_t *make_number(const struct json_event *event)
{
    struct scalar number = event->scalar;
    if (number.kind == SCALAR_BOOL)
        return json_boolean(number.integer);
    if (scalar_dtype(number) == DTYPE_INT64)
        return json_integer((json_int_t)number.integer);
    if (number.kind == SCALAR_REAL && isfinite(number.real))
        return json_real(number.real);
    bool is_infinite = number.kind == SCALAR_REAL && isinf(number.real);
    const char *text = !is_infinite ? event->text : number.real < 0 ? "-Infinity" : "Infinity";
    return json_stringn_nocheck(text, strlen(text) + 1);
}

static json_t *make_value(const struct json_event *event)
{
    switch (event->kind) {
    case EVENT_LIST_OPEN:
        return json_array();
    case EVENT_OBJECT_OPEN:
        return json_object();
    case EVENT_STRING:
        return json_string_nocheck(event->text);
    case EVENT_SCALAR:
        return make_number(event);
    default:
        return json_null();
    }
}

static bool take_key(struct builder *builder, const struct json_event *event, struct error *error)
{
    if (json_object_get(builder->open[event->depth - 1], event->text)) {
        error_set(error, ERROR_INVALID_REQUEST, "the key \"%.60s\" is repeated", event->text);
        return json_blame_place(event->place, error);
    }
    builder->key.length = 0;
    buffer_append_text(&builder->key, event->text);
    return !builder->key.failed || fail_host_memory(error);
}

static bool take_event(void *context, const struct json_event *event, struct error *error)
{
    struct builder *builder = context;
    if (event->kind == EVENT_KEY)
        return take_key(builder, event, error);
    if (event->kind == EVENT_LIST_CLOSE || event->kind == EVENT_OBJECT_CLOSE)
        return true;
    json_t *value = make_value(event);
    if (event->kind == EVENT_LIST_OPEN || event->kind == EVENT_OBJECT_OPEN)
        builder->open[event->depth] = value;
    if (event->depth == 0) {
        builder->root = value;
        return value || fail_host_memory(error);
    }
    json_t *parent = builder->open[event->depth - 1];
    int status = json_is_array(parent)
                     ? json_array_append_new(parent, value)
                     : json_object_set_new_nocheck(parent, builder->key.data, value);
    return status == 0 || fail_host_memory(error);
}

json_t *document_parse(const char *text, size_t length, struct error *error)
{
    if (length == 0)
        return fail_null(error, ERROR_INVALID_JSON, "the body is empty; send a JSON object");
    if (memchr(text, '\0', length < 4 ? length : 4))
        return fail_null(error, ERROR_INVALID_JSON,
                         "the body is binary, or else UTF-16 with neither a byte-order mark nor a "
                         "charset; send a JSON object");

    struct builder builder = {0};
    struct json_parser *parser = json_parser_create(take_event, NULL, &builder, length, error);
    bool ok = parser && json_parser_feed(parser, text, length, error) &&
              json_parser_finish(parser, error);
    json_parser_destroy(parser);
    buffer_free(&builder.key);
    if (ok)
        return builder.root;
    json_decref(builder.root);
    if (error->code == ERROR_INVALID_JSON)
        error_prefix(error, "the body is not valid JSON: ");
    return NULL;
}

const char *document_string(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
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

bool document_any_scalar(const json_t *value, struct scalar *scalar)
{
    return document_scalar(value, scalar) ||
           (document_string(value) && scalar_parse_complex(json_string_value(value), scalar));
}

const char *document_kind(const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    static_assert(COUNT_OF(kinds) == JSON_NULL + 1, "each of Jansson's types needs a name");
    return kinds[json_is_string(value) && !document_string(value) ? JSON_REAL : json_typeof(value)];
}

json_t *document_text(const char *text)
{
    return text ? document_bytes(text, strlen(text)) : json_null();
}

json_t *document_bytes(const char *text, size_t length)
{
    json_t *string = json_stringn(text, length);
    if (string)
        return string;
    struct buffer plain = {0};
    for (const char *end = text + length; text < end;) {
        const char *start = text;
        bool is_stray = utf8_next(&text, end) == NOT_A_CHARACTER;
        buffer_append(&plain, is_stray ? "?" : start, (size_t)(text - start));
    }
    string = plain.failed ? NULL : json_stringn(plain.data, plain.length);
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
