/* Gets a JSON text past jansson, which refuses bare NaN and integers beyond int64. */
#pragma once

#include "gpu/core/buffer.h"

typedef bool json_word_test(const char *word, size_t length);

/* Appends the text, with quotes around each bare word or number that the test picks. */
void json_quote_words(const char *text, size_t length, json_word_test *picks,
                      struct buffer *quoted);
