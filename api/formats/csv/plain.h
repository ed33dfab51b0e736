/*
 * The short way through the bulk of a table. A plain line has a bare number in each column, and
 * is read in one pass, with no cutting and no splitting. It gives what the long way would give.
 */
#pragma once

#include "api/formats/csv/detect.h"
#include "api/formats/number_store.h"

struct plain_layout {
    int width;
    char delimiter;
    char decimal;
    struct column_choice choice;
    struct number_type type;
};

/* Just past the last line feed that is within the longest line's reach, or else `text`. */
const char *plain_end(const char *text, size_t length);

/*
 * Turns up to `most_rows` whole lines into rows of elements, moves `*next` past them, and returns
 * their count. Stops at a line that is not plain, or has a number that does not fit. `end` is
 * plain_end's.
 */
int64_t plain_read_lines(struct plain_layout layout, const char **next, const char *end,
                         int64_t most_rows, char *elements);
