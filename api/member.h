/*
 * Appends one member to an object's text, after a comma unless it is the first, and as
 * document_write would. This is for what every job writes, since making a document to write takes
 * longer than a small job does. Keys are not escaped.
 */
#pragma once

#include "api/document.h"

/* The caller appends the value. */
void member_key(struct buffer *text, const char *key);
/* The caller appends the members and the closing brace. */
void member_open(struct buffer *text, const char *key);

/* Whether a string is printable ASCII that needs no escapes. */
bool member_is_plain(const char *value);

/* These write what document.h's functions of the same names make. */
void member_text(struct buffer *text, const char *key, const char *value);
void member_reading(struct buffer *text, const char *key, double value);
void member_milliseconds(struct buffer *text, const char *key, double value);

void member_integer(struct buffer *text, const char *key, int64_t value);
/* Takes the value. */
void member_document(struct buffer *text, const char *key, json_t *value);
