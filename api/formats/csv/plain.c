#include "api/formats/csv/plain.h"

#include <string.h>

/* The start of the next line, or NULL unless a line ends here. */
static const char *pass_line_end(const char *next)
{
    if (*next == '\r')
        next++;
    return *next == '\n' ? next + 1 : NULL;
}

/* The start of the next line, or NULL if this one is not plain. */
static const char *read_line(const struct plain_layout *layout, const char *next, const char *end,
                             char *element)
{
    const int *chosen = layout->choice.columns;
    const int *past_chosen = chosen + layout->choice.count;
    for (int column = 0;; column++) {
        while (*next == ' ')
            next++;
        struct scalar value;
        size_t length = cell_scan_number(next, (size_t)(end - next), layout->decimal, &value);
        if (length == 0)
            return NULL;
        next += length;
        if (chosen < past_chosen && *chosen == column) {
            if (!number_fits(&value, &layout->type))
                return NULL;
            number_store(&value, &layout->type, element);
            element += layout->type.size;
            chosen++;
        }
        if (column == layout->width - 1)
            return chosen == past_chosen ? pass_line_end(next) : NULL;
        if (*next++ != layout->delimiter)
            return NULL;
    }
}

const char *plain_end(const char *text, size_t length)
{
    const char *feed = memrchr(text, '\n', (size_t)smaller((int64_t)length, CSV_MAX_LINE_BYTES));
    return feed ? feed + 1 : text;
}

static int64_t read_lines(const struct plain_layout *layout, const char **next, const char *end,
                          int64_t most_rows, char *elements)
{
    int64_t rows = 0;
    for (const char *after;
         rows < most_rows && *next < end && (after = read_line(layout, *next, end, elements));
         rows++) {
        *next = after;
        elements += (size_t)layout->choice.count * layout->type.size;
    }
    return rows;
}

/* Flattened, so that float64, which a table is by default, gets a loop of its own. */
__attribute__((flatten)) int64_t plain_read_lines(struct plain_layout layout, const char **next,
                                                  const char *end, int64_t most_rows,
                                                  char *elements)
{
    if (layout.delimiter == layout.decimal)
        return 0;
    if (layout.type.dtype != DTYPE_FLOAT64)
        return read_lines(&layout, next, end, most_rows, elements);
    layout.type = (struct number_type){DTYPE_FLOAT64, sizeof(double), .is_float = true};
    return read_lines(&layout, next, end, most_rows, elements);
}
