#include "api/formats/json_words.h"

#include <ctype.h>
#include <string.h>

/* A whole string, a whole word, or else one character. */
static size_t token_length(const char *text, size_t length)
{
    size_t end = 1;
    if (*text == '"') {
        while (end < length && text[end] != '"')
            end += text[end] == '\\' ? 2 : 1;
        return end < length ? end + 1 : length;
    }
    if (!isalnum((unsigned char)*text) && *text != '-')
        return 1;
    while (end < length &&
           (isalnum((unsigned char)text[end]) || (text[end] && strchr(".+-", text[end]))))
        end++;
    return end;
}

void json_quote_words(const char *text, size_t length, json_word_test *picks, struct buffer *quoted)
{
    for (size_t start = 0, span = 0; start < length; start += span) {
        span = token_length(text + start, length - start);
        if (picks(text + start, span))
            buffer_printf(quoted, "\"%.*s\"", (int)span, text + start);
        else
            buffer_append(quoted, text + start, span);
    }
}
