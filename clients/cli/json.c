#include "clients/cli/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/json_words.h"
#include "gpu/core/utf8.h"

static bool is_huge_integer(const char *token, size_t length)
{
    char *end = NULL;
    errno = 0;
    (void)strtoll(token, &end, 10);
    return errno == ERANGE && end == token + length;
}

json_t *parse_json(const char *text)
{
    struct buffer quoted = {0};
    json_quote_words(text, strlen(text), is_huge_integer, &quoted);
    json_t *document = quoted.data && !quoted.failed
                           ? json_loads(quoted.data, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                           : NULL;
    buffer_free(&quoted);
    return document;
}

json_t *value_at(const json_t *object, const char *path)
{
    char key[64];
    size_t length = strcspn(path, ".");
    snprintf(key, sizeof key, "%.*s", (int)length, path);
    json_t *value = json_object_get(object, key);
    if (path[length])
        return value_at(value, path + length + 1);
    return json_is_null(value) ? NULL : value;
}

const char *text_at(const json_t *object, const char *path)
{
    const char *text = json_string_value(value_at(object, path));
    return text ? text : "";
}

double number_at(const json_t *object, const char *path)
{
    const json_t *value = value_at(object, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t integer_at(const json_t *object, const char *path)
{
    return json_integer_value(value_at(object, path));
}

struct shape shape_of(const json_t *description)
{
    const json_t *extents = value_at(description, "shape");
    struct shape shape = {0};
    for (size_t i = 0; i < json_array_size(extents) && i < SHAPE_MAX_RANK; i++)
        shape.extents[shape.rank++] = json_integer_value(json_array_get(extents, i));
    return shape_check(&shape, &(struct error){0}) ? shape : (struct shape){0};
}

void append_quoted(struct buffer *json, const char *text, size_t length)
{
    buffer_append_text(json, "\"");
    for (const char *end = text + length; text < end;) {
        const char *start = text;
        int32_t character = utf8_next(&text, end);
        if (character == NOT_A_CHARACTER)
            buffer_append_text(json, "\\ufffd");
        else if (character < ' ' || character == '"' || character == '\\')
            buffer_printf(json, "\\u%04x", (unsigned)character);
        else
            buffer_append(json, start, (size_t)(text - start));
    }
    buffer_append_text(json, "\"");
}

void append_separator(struct buffer *json)
{
    size_t end = json->length;
    while (end > 0 && strchr(" \t\r\n", json->data[end - 1]))
        end--;
    if (end > 0 && !strchr("[{", json->data[end - 1]))
        buffer_append_text(json, ",");
}

void append_key(struct buffer *json, const char *key)
{
    append_separator(json);
    buffer_printf(json, "\"%s\":", key);
}

void append_text_member(struct buffer *json, const char *key, const char *text)
{
    append_key(json, key);
    append_quoted(json, text, strlen(text));
}
