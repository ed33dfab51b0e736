/*
 * Reading replies and writing requests. jansson refuses integers beyond int64, which seeds and
 * uint64 arrays hold; so requests are written as text, and --json prints the daemon's own.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "gpu/core/buffer.h"
#include "gpu/core/shape.h"

/* An integer too large for jansson becomes a string of its digits. NULL unless it is JSON. */
json_t *parse_json(const char *text);

/* By a path such as "timings.kernel_ms". What is absent or null gives NULL, "", NaN or 0. */
json_t *value_at(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path);
double number_at(const json_t *object, const char *path);
int64_t integer_at(const json_t *object, const char *path);

/* The shape of an array's description. */
struct shape shape_of(const json_t *description);

/* A JSON string. Bytes that are not UTF-8 become U+FFFD. */
void append_quoted(struct buffer *json, const char *text, size_t length);

/* Starts an element of a list, or with a key a member of an object, after a comma if one is due. */
void append_separator(struct buffer *json);
void append_key(struct buffer *json, const char *key);
void append_text_member(struct buffer *json, const char *key, const char *text);
