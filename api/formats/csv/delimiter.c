/* Tries each delimiter. The right one leaves the most digits standing in cells that are numbers. */
#include "api/formats/csv/detect.h"

struct search {
    const struct sample_text *text;
    const struct csv_options *options;
    const char *candidates;
    struct arena *arena;
    struct sample *sample;
    struct table *table;
};

struct line_range {
    int64_t start;
    int64_t stop;
};

/* Of a range of lines. */
struct score {
    int64_t digits;
    int rows;        /* that have numbers */
    int words;       /* in those */
    int narrow_rows; /* of one cell */
    int64_t yield;   /* the digits and words, of the lines above as well */
};

static struct line_range find_later_half(const struct sample *sample)
{
    return (struct line_range){sample->count > 0 ? sample->rows[sample->count / 2].row.line : 0,
                               INT64_MAX};
}

static struct score score_sample(const struct sample *sample, struct line_range lines)
{
    struct score score = {0};
    for (int i = 0; i < sample->count && sample->rows[i].row.line < lines.stop; i++) {
        const struct sample_row *row = &sample->rows[i];
        score.yield += row->digits + row->words;
        if (row->row.line < lines.start)
            continue;
        score.narrow_rows += row->row.count == 1;
        score.digits += row->digits;
        score.rows += row->digits > 0;
        score.words += row->digits > 0 ? row->words : 0;
    }
    return score;
}

static bool is_better(char delimiter, struct score score, struct score best)
{
    /* Cells lose the tabs around them, so a row of gaps and one number suits any delimiter. */
    if (delimiter == '\t' && score.digits == best.digits)
        return score.narrow_rows == 0 && score.yield > best.yield;
    /* Spaces also stand inside cells such as "Room 12", so finding more digits is not enough. */
    return score.digits > best.digits && (delimiter != ' ' || score.words == 0 ||
                                          score.words < best.words || score.rows > 2 * best.rows);
}

/* Given no lines, it judges by the sample's later half, since titles come first. 0 on failure. */
static char find_best(const struct search *search, struct line_range lines, struct error *error)
{
    bool is_given = lines.start > 0;
    char best = *search->candidates;
    struct score best_score = {0};
    for (const char *next = search->candidates; *next && search->candidates[1]; next++) {
        struct sample sample;
        bool ok = sample_split(search->text, search->options->comment, *next, &sample, error);
        bool ends_early = error_is_set(&sample.problem);
        /* One half for all, though they differ on which rows are empty. */
        if (lines.start == 0 && !ends_early)
            lines = find_later_half(&sample);
        struct score score =
            score_sample(&sample, ends_early && !is_given ? find_later_half(&sample) : lines);
        sample_free(&sample);
        if (!ok)
            return '\0';
        if (is_better(*next, score, best_score)) {
            best = *next;
            best_score = score;
        }
    }
    return best;
}

static int64_t line_of(const struct sample *sample, int index)
{
    return sample->rows[index].row.line;
}

/* Changes to the delimiter if it finds a table that starts no later, and ends above that line. */
static bool consider(const struct search *search, char delimiter, int64_t stop_line,
                     struct error *error)
{
    struct sample other = {0};
    struct table found = {0};
    struct error cause = {0};
    if (delimiter != search->sample->delimiter &&
        sample_split(search->text, search->options->comment, delimiter, &other, &cause) &&
        !error_is_set(&other.problem) &&
        detect_table(&other, search->options, search->arena, &found, &cause) && found.is_sure &&
        line_of(&other, found.first) <= line_of(search->sample, search->table->first) &&
        line_of(&other, found.end - 1) < stop_line) {
        sample_free(search->sample);
        *search->sample = other;
        *search->table = found;
    } else {
        sample_free(&other);
    }
    return cause.code != ERROR_OUT_OF_MEMORY || error_adopt(error, &cause);
}

bool detect_layout(const struct sample_text *text, const struct csv_options *options,
                   struct arena *arena, struct sample *sample, struct table *table,
                   struct error *error)
{
    /* A tie goes to the earlier one: 1,5 is two cells, unless the comma is said to be decimal. */
    const char given[] = {options->delimiter, '\0'};
    const char *candidates = *given ? given : options->decimal == ',' ? ";\t|, " : ",;\t| ";
    struct search search = {text, options, candidates, arena, sample, table};
    char best = find_best(&search, (struct line_range){0}, error);
    if (!best || !sample_split(text, options->comment, best, sample, error) ||
        !detect_table(sample, options, arena, table, error))
        return false;

    /* What looks like notes may be a table with another delimiter. */
    for (const char *next = candidates; *next && table->first > 1; next++) {
        if (!consider(&search, *next, line_of(sample, table->first), error))
            return false;
    }

    /* What follows the table may have swayed the choice. */
    int end = options->stop_row
                  ? table->first + (int)smaller(table->end - table->first, options->stop_row)
                  : table->end;
    if (end == sample->count)
        return true;
    best = find_best(
        &search, (struct line_range){line_of(sample, table->first), line_of(sample, end)}, error);
    return best && consider(&search, best, INT64_MAX, error);
}
