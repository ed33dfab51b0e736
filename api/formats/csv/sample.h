/* The first lines of a text, split at one delimiter, for detection to look at. */
#pragma once

#include "api/formats/csv/rows.h"
#include "gpu/base/arena.h"

/* Lines, each ended by LF. */
struct sample_text {
    struct buffer lines;
    int64_t first_line;
    bool is_complex; /* by its dtype. Otherwise a cell such as 2j may be a name or a label */
};

struct sample_row {
    struct row row;
    uint8_t *kinds; /* an enum cell_kind for each cell */
    int numbers;
    int symbols; /* missing values too */
    int words;
    int64_t digits;     /* in its numbers, and one for each symbol */
    bool follows_gap;   /* an empty line, or a rule such as ----- */
    int64_t empty_line; /* the first in that gap with only delimiters, or 0 */
    bool is_run_together;
    bool starts_with_quote;
    bool ends_with_quote;
    struct line comment; /* the one just above it, if any, without its # */
};

/* Starts as {0}. It refers to the text. */
struct sample {
    char delimiter;
    bool is_complex;
    bool has_complex_words;  /* which would be numbers if it were */
    struct sample_row *rows; /* no comments or empty rows */
    int count;
    struct error problem; /* why the rows end early, if they do */
    int64_t problem_line;
    struct arena arena;
    struct buffer list;
};

bool sample_split(const struct sample_text *text, const char *comment_mark, char delimiter,
                  struct sample *sample, struct error *error);
/* Splits a line, such as a comment, without adding it. A line that is no row has no cells. */
bool sample_split_line(struct sample *sample, struct line line, struct sample_row *row,
                       struct error *error);
void sample_free(struct sample *sample);
