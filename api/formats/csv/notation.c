/* Decides what commas and points in numbers mean, from the cells that can be read only one way. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "api/formats/csv/detect.h"

struct evidence {
    int votes;       /* cells that are numbers with this decimal mark alone */
    bool has_groups; /* one of those has the other mark too */
    /* The first cell, such as 1,234, that has this mark where thousands would have theirs. */
    struct cell doubtful;
    int64_t doubtful_line;
    int doubtful_column;
};

static void weigh(struct evidence *evidence, char mark, const struct row *row, int column)
{
    struct cell cell = row->cells[column];
    if (!cell_is_number(cell, (struct notation){mark, true}))
        return;
    if (!cell_is_number(cell, (struct notation){mark == '.' ? ',' : '.', true})) {
        evidence->votes++;
        evidence->has_groups |= !cell_is_number(cell, (struct notation){mark});
    } else if (!evidence->doubtful.text && memchr(cell.text, mark, cell.length)) {
        evidence->doubtful = cell;
        evidence->doubtful_line = row->line;
        evidence->doubtful_column = column;
    }
}

static bool refuse_doubtful(const struct evidence *evidence, struct error *error)
{
    return fail_blaming(
        error, "decimal", ERROR_INVALID_DATA,
        "line %" PRId64 ", column %d: \"%s\" is ambiguous, since its mark may be decimal or "
        "stand between thousands; say decimal=point or decimal=comma",
        evidence->doubtful_line, evidence->doubtful_column + 1, cell_text(evidence->doubtful).text);
}

/* Commas that may not be delimiters */

static size_t count_digits(struct cell cell, size_t start)
{
    size_t end = start;
    while (end < cell.length && isdigit((unsigned char)cell.text[end]))
        end++;
    return end - start;
}

/* The count of digits in a cell that is an integer, or else 0. */
static size_t integer_digits(struct cell cell)
{
    size_t sign = cell.length > 0 && *cell.text == '-';
    size_t count = count_digits(cell, sign);
    return sign + count == cell.length ? count : 0;
}

/* As 1,234 and 12,345,678.9 are. */
static bool may_be_thousands(const struct row *row)
{
    size_t leading = integer_digits(row->cells[0]);
    for (int i = 1; i < row->count; i++) {
        struct cell cell = row->cells[i];
        if (count_digits(cell, 0) != 3 ||
            (cell.length > 3 && (i + 1 < row->count || cell.text[3] != '.')))
            return false;
    }
    return row->count == 1 || (leading >= 1 && leading <= 3);
}

/* As 12,5 is. */
static bool may_be_fraction(const struct row *row)
{
    return row->count == 1 ||
           (row->count == 2 && integer_digits(row->cells[0]) > 0 && row->cells[1].length > 0 &&
            count_digits(row->cells[1], 0) == row->cells[1].length);
}

/* Pairs such as 1,2 are two columns, unless something else speaks for one. */
static bool check_commas(const struct sample *sample, const struct table *table,
                         struct error *error)
{
    const struct sample_row *first = &sample->rows[table->first];
    const struct row *example = NULL;
    bool all_thousands = true;
    bool all_fractions = true;
    bool suggests_one_column = table->first > 0 && first[-1].row.count == 1 && !first->follows_gap;
    for (int i = table->first; i < sample->count; i++) {
        const struct row *row = &sample->rows[i].row;
        all_thousands &= may_be_thousands(row);
        all_fractions &= may_be_fraction(row);
        if (row->count > 1) {
            example = example ? example : row;
            suggests_one_column |= row->cells[1].length > 1 && *row->cells[1].text == '0';
        }
    }
    if (!example || !(all_thousands || (all_fractions && suggests_one_column)))
        return true;
    return fail_blaming(
        error, "delimiter", ERROR_INVALID_DATA,
        "line %" PRId64 ": \"%s,%s%s\" is ambiguous; say delimiter=comma if commas separate "
        "columns%s%s",
        example->line, cell_text(example->cells[0]).text, cell_text(example->cells[1]).text,
        example->count > 2 ? ",..." : "",
        all_fractions ? ", or decimal=comma if they are decimal" : "",
        all_thousands ? ", or delimiter=space&decimal=point if they stand between thousands" : "");
}

bool detect_notation(const struct sample *sample, const struct table *table,
                     const struct column_choice *choice, const struct csv_options *options,
                     struct notation *notation, struct error *error)
{
    bool has_names = table->names && table->width > 1;
    if (sample->delimiter == ',' && !options->delimiter && !options->decimal && !has_names &&
        !check_commas(sample, table, error))
        return false;
    *notation = (struct notation){options->decimal, true};
    if (options->decimal)
        return true;

    struct evidence point = {0};
    struct evidence comma = {0};
    for (int i = table->first; i < sample->count; i++) {
        const struct row *row = &sample->rows[i].row;
        for (int k = 0; k < choice->count; k++) {
            if (choice->columns[k] < row->count) {
                weigh(&point, '.', row, choice->columns[k]);
                weigh(&comma, ',', row, choice->columns[k]);
            }
        }
    }
    *notation = comma.votes > point.votes ? (struct notation){',', comma.has_groups}
                                          : (struct notation){'.', point.has_groups};
    if (point.votes + comma.votes > 0)
        return true;
    if (comma.doubtful.text)
        return refuse_doubtful(&comma, error);
    /* Semicolons come from the countries that write a thousand as 1.000. */
    return !point.doubtful.text || sample->delimiter != ';' || refuse_doubtful(&point, error);
}
