/* Holds back a text's first lines for detection, then reads every row as detection decided. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/codec.h"
#include "api/formats/csv/detect.h"
#include "api/formats/csv/plain.h"
#include "api/formats/spool.h"

/* The sample is full at so many rows, or at so many bytes if those have a few rows. */
#define SAMPLE_ROWS 2000
#define SAMPLE_BYTES (256 * KIB)
#define SAMPLE_FEW_ROWS 4
#define BATCH_BYTES (32 * KIB)
/* Where no plain line was found, so much text goes the long way before the next try. */
#define RETRY_BYTES (4 * KIB)

struct reader {
    const struct format_hints *hints;
    struct csv_options options; /* the request's, joined by the text's own sep= */
    struct array_sink sink;
    struct number_type type;
    struct line_cutter cutter;
    struct sample_text sample;
    int sample_rows;

    /* Set by detection. */
    bool is_detected;
    struct arena arena;
    struct table table;
    struct column_choice choice;
    struct notation notation;
    struct row_splitter splitter;

    /* Rows of only delimiters are missing values if another row follows, and else padding. */
    int64_t held_rows;
    struct row empty_row; /* has the line of the first of them */

    struct buffer batch; /* elements on their way to the spool */
    struct spool spool;
    struct csv_report report;
};

/* Rows */

static bool blame_cell(const struct reader *reader, const struct row *row, int column,
                       struct error *error)
{
    const char *name = reader->table.names ? reader->table.names[column] : "";
    return error_prefix(error, "line %" PRId64 ", column %d%s%.40s%s: ", row->line, column + 1,
                        *name ? " (" : "", name, *name ? ")" : "");
}

/* Adds to a message about the first rows, where detection may have been wrong. */
static bool advise_skipping(const struct reader *reader, const struct row *row, struct error *error)
{
    size_t length = strlen(error->message);
    char *end = error->message + length;
    size_t room = sizeof error->message - length;
    int64_t first = reader->report.first_line;
    if (row->line == first)
        snprintf(end, room, "; if the line is no data, say %sskip_rows=%" PRId64,
                 reader->table.names ? "" : "header=true or ", first);
    else if (reader->report.rows == 1 && !reader->table.names)
        snprintf(end, room, "; if line %" PRId64 " is no data, say skip_rows=%" PRId64, first,
                 first);
    return false;
}

static bool refuse_word(const struct reader *reader, const struct row *row, struct cell cell,
                        struct error *error)
{
    bool reads_with_point = cell_is_number(cell, (struct notation){'.', true});
    bool reads_with_comma = cell_is_number(cell, (struct notation){',', true});
    if (reads_with_point || reads_with_comma)
        return fail(error, ERROR_INVALID_DATA,
                    "\"%s\" is not written as the other numbers are, with a decimal %s and no mark "
                    "between thousands%s",
                    cell_text(cell).text, reader->notation.decimal == '.' ? "point" : "comma",
                    reader->options.decimal ? "" : "; say decimal=point or decimal=comma");
    error_set(error, ERROR_INVALID_DATA, "\"%s\" is not a number", cell_text(cell).text);
    return advise_skipping(reader, row, error);
}

static bool refuse_ragged(const struct reader *reader, const struct row *row, struct error *error)
{
    int width = reader->table.width;
    int count = row->count < width ? row->count : row->filled;
    if (row->count == 1 && cell_classify(row->cells[0]) == CELL_WORD) {
        refuse_word(reader, row, row->cells[0], error);
        return blame_cell(reader, row, 0, error);
    }
    bool may_be_decimal = reader->report.delimiter == ',' && count + width == 3;
    error_set(error, ERROR_INVALID_DATA,
              "line %" PRId64 ", column %d: the row has %d cell%s, and those before it have %d%s",
              row->line, (int)smaller(count, width) + 1, count, count == 1 ? "" : "s", width,
              may_be_decimal ? "; if the commas are decimal, say decimal=comma" : "");
    return advise_skipping(reader, row, error);
}

static bool check_missing(const struct reader *reader, struct error *error)
{
    if (reader->options.missing == CSV_MISSING_ERROR)
        return fail(error, ERROR_INVALID_DATA, "the value is missing, and missing=error");
    return reader->options.missing == CSV_MISSING_DROP || reader->type.is_float ||
           fail(error, ERROR_INVALID_DATA,
                "the value is missing, and %s has no NaN; say missing=drop, or use a float dtype",
                dtype_name(reader->type.dtype));
}

static bool read_cell(struct reader *reader, const struct row *row, int column, char *element,
                      struct error *error)
{
    struct cell cell = row->cells[column];
    struct scalar value;
    enum cell_kind kind = cell_read(cell, reader->notation, &value);
    if (kind == CELL_WORD)
        return refuse_word(reader, row, cell, error);
    bool is_missing = kind == CELL_MISSING || kind == CELL_EMPTY;
    reader->report.missing_cells += is_missing;
    if (is_missing && !check_missing(reader, error))
        return false;
    if (!number_fits(&value, &reader->type))
        return is_missing || fail(error, ERROR_INVALID_DATA, "%s does not fit %s",
                                  cell_text(cell).text, dtype_name(reader->type.dtype));
    number_store(&value, &reader->type, element);
    return true;
}

static bool spool_batch(struct reader *reader, struct error *error)
{
    size_t length = reader->batch.length;
    reader->batch.length = 0;
    return spool_append(&reader->spool, reader->batch.data, length, error);
}

static bool read_row(struct reader *reader, const struct row *row, struct error *error)
{
    const struct column_choice *choice = &reader->choice;
    struct csv_report *report = &reader->report;
    if (row->count < reader->table.width || row->filled > reader->table.width)
        return refuse_ragged(reader, row, error);

    size_t size = reader->type.size;
    size_t length = (size_t)choice->count * size;
    char *element = buffer_extend(&reader->batch, length);
    if (!element)
        return fail_host_memory(error);
    int64_t missing_before = report->missing_cells;
    for (int i = 0; i < choice->count; i++, element += size) {
        if (!read_cell(reader, row, choice->columns[i], element, error))
            return blame_cell(reader, row, choice->columns[i], error);
    }
    if (report->missing_cells > missing_before && reader->options.missing == CSV_MISSING_DROP) {
        reader->batch.length -= length;
        report->dropped_rows++;
        return true;
    }
    report->rows++;
    return reader->batch.length < BATCH_BYTES || spool_batch(reader, error);
}

static void hold_or_skip(struct reader *reader, const struct row *blank)
{
    if (blank->count < 2 || blank->count < reader->table.width)
        reader->report.skipped_rows++;
    else if (reader->held_rows++ == 0)
        reader->empty_row.line = blank->line;
}

static bool read_held_rows(struct reader *reader, struct error *error)
{
    for (; reader->held_rows > 0; reader->held_rows--) {
        if (!read_row(reader, &reader->empty_row, error))
            return false;
    }
    return true;
}

static bool read_line(void *context, struct line line, struct error *error)
{
    struct reader *reader = context;
    struct row_splitter *splitter = &reader->splitter;
    if (line.number < reader->report.first_line)
        return true;
    if (!splitter->is_inside_row && line_uncomment(&line)) {
        reader->report.skipped_rows++;
        return true;
    }
    enum split split = row_splitter_add(splitter, line, error);
    if (split != SPLIT_ROW)
        return split == SPLIT_UNFINISHED;
    if (!row_is_blank(&splitter->row))
        return read_held_rows(reader, error) && read_row(reader, &splitter->row, error);
    hold_or_skip(reader, &splitter->row);
    return true;
}

/* `*next` starts a line, and moves past those that are plain. */
static bool read_plain_lines(struct reader *reader, const char **next, const char *end,
                             struct error *error)
{
    if (!reader->is_detected || reader->splitter.is_inside_row || reader->held_rows > 0)
        return true;
    struct plain_layout layout = {reader->table.width, reader->report.delimiter,
                                  reader->notation.decimal, reader->choice, reader->type};
    int64_t row_bytes = layout.choice.count * (int64_t)layout.type.size;
    for (;;) {
        int64_t room = divide_up(BATCH_BYTES - (int64_t)reader->batch.length, row_bytes);
        char *elements = buffer_extend(&reader->batch, (size_t)(room * row_bytes));
        if (!elements)
            return fail_host_memory(error);
        int64_t rows = plain_read_lines(layout, next, end, room, elements);
        reader->batch.length -= (size_t)((room - rows) * row_bytes);
        reader->report.rows += rows;
        reader->cutter.last_number += rows;
        if (rows < room)
            return true;
        if (!spool_batch(reader, error))
            return false;
    }
}

/* Detection */

static bool select_names(struct reader *reader, struct error *error)
{
    const struct column_choice *choice = &reader->choice;
    if (!reader->table.names)
        return true;
    const char **names =
        arena_allocate(&reader->arena, (size_t)choice->count * sizeof *names, error);
    for (int i = 0; names && i < choice->count; i++)
        names[i] = reader->table.names[choice->columns[i]];
    reader->report.names = names;
    return names;
}

static bool detect(struct reader *reader, struct sample *sample, struct error *error)
{
    const struct csv_options *options = &reader->options;
    const struct table *table = &reader->table;
    if (!detect_delimiter(&reader->sample, options, sample, error) ||
        !detect_table(sample, options, &reader->arena, &reader->table, error) ||
        !choose_columns(sample, table, options->columns, &reader->arena, &reader->choice, error) ||
        !detect_notation(sample, table, &reader->choice, options, &reader->notation, error))
        return false;
    struct csv_report *report = &reader->report;
    report->delimiter = sample->delimiter;
    report->decimal = reader->notation.decimal;
    report->header_line = table->header_line;
    report->first_line = table->first_line;
    report->skipped_rows = report->first_line - 1 - (table->header_line > 0);
    report->skipped_row_labels = table->has_row_labels && !options->columns;
    struct cell *cells =
        arena_allocate(&reader->arena, (size_t)table->width * sizeof *cells, error);
    reader->empty_row = (struct row){.cells = cells, .count = table->width};
    return cells && select_names(reader, error);
}

static bool read_sample(struct reader *reader, struct error *error)
{
    struct sample sample = {0};
    reader->is_detected = detect(reader, &sample, error);
    sample_free(&sample);
    if (!reader->is_detected)
        return false;
    row_splitter_init(&reader->splitter, reader->report.delimiter);
    bool ok =
        line_cutter_run((struct line_cutter){read_line, reader, reader->sample.first_line - 1},
                        &reader->sample.lines, error);
    buffer_free(&reader->sample.lines);
    return ok;
}

/* A first line such as sep=; tells Excel the delimiter. */
static bool take_delimiter_line(struct reader *reader, struct line line)
{
    size_t length = strlen("sep=");
    if (line.number > 1 || line.length != length + 1 || memcmp(line.text, "sep=", length) != 0 ||
        !strchr(",;\t|", line.text[length]))
        return false;
    if (!reader->options.delimiter)
        reader->options.delimiter = line.text[length];
    return true;
}

static bool take_line(void *context, struct line line, struct error *error)
{
    struct reader *reader = context;
    struct buffer *lines = &reader->sample.lines;
    if (reader->is_detected)
        return read_line(reader, line, error);
    if (line.number <= reader->options.skip_rows || take_delimiter_line(reader, line))
        return true;
    if (lines->length == 0)
        reader->sample.first_line = line.number;
    buffer_append(lines, line.text, line.length);
    buffer_append_text(lines, "\n");
    if (lines->failed)
        return fail_host_memory(error);

    reader->sample_rows += line.length > 0 && !line_uncomment(&line);
    bool is_full = reader->sample_rows == SAMPLE_ROWS ||
                   (lines->length >= SAMPLE_BYTES && reader->sample_rows >= SAMPLE_FEW_ROWS) ||
                   (lines->length >= CSV_MAX_LINE_BYTES && reader->sample_rows > 1) ||
                   lines->length > 2 * CSV_MAX_LINE_BYTES;
    return !is_full || read_sample(reader, error);
}

/* The array */

static bool find_shape(const struct reader *reader, struct shape *shape, struct error *error)
{
    int64_t rows = reader->report.rows;
    int columns = reader->choice.count;
    *shape = columns == 1 ? shape_vector(rows) : (struct shape){2, {rows, columns}};
    if (!reader->hints->has_shape)
        return true;
    const struct shape *wanted = &reader->hints->shape;
    bool is_flat = rows == 1 || columns == 1;
    if (shape_elements(wanted) == rows * columns && (is_flat || shape_columns(wanted) == columns))
        *shape = *wanted;
    return hints_check_shape(reader->hints, shape, error);
}

static bool write_elements(const struct reader *reader, struct error *error)
{
    char piece[BATCH_BYTES];
    int64_t total = spool_length(&reader->spool);
    for (int64_t offset = 0; offset < total; offset += BATCH_BYTES) {
        size_t length = (size_t)smaller(total - offset, BATCH_BYTES);
        if (!spool_read(&reader->spool, offset, piece, length, error) ||
            !reader->sink.write(reader->sink.context, piece, length, error))
            return false;
    }
    return true;
}

static void *create(const struct format_hints *hints, struct array_sink sink, struct error *error)
{
    struct reader *reader = allocate_zeroed(sizeof *reader, error);
    if (reader)
        *reader =
            (struct reader){.hints = hints,
                            .options = hints->csv,
                            .sink = sink,
                            .type = number_type(hints->has_dtype ? hints->dtype : DTYPE_FLOAT64),
                            .cutter = {take_line, reader}};
    return reader;
}

/* The cutter gets the lines between the plain ones, and those that a piece's end cuts short. */
static bool feed(void *context, const char *bytes, size_t length, struct error *error)
{
    struct reader *reader = context;
    if (memchr(bytes, '\0', length))
        return codec_refuse_body("binary, not text", error);
    const char *next = bytes;
    const char *end = plain_end(bytes, length);
    for (int64_t least_bytes = 0; next < end;) {
        const char *from = next + smaller(least_bytes, end - next - 1);
        const char *stop = (const char *)memchr(from, '\n', (size_t)(end - from)) + 1;
        if (!line_cutter_feed(&reader->cutter, next, (size_t)(stop - next), error))
            return false;
        next = stop;
        if (!read_plain_lines(reader, &next, end, error))
            return false;
        least_bytes = next == stop ? RETRY_BYTES : 0;
    }
    return line_cutter_feed(&reader->cutter, next, (size_t)(bytes + length - next), error);
}

static bool finish(void *context, struct error *error)
{
    struct reader *reader = context;
    struct shape shape;
    if (!line_cutter_finish(&reader->cutter, error) ||
        !(reader->is_detected || read_sample(reader, error)) ||
        !row_splitter_finish(&reader->splitter, error) || !spool_batch(reader, error) ||
        !find_shape(reader, &shape, error))
        return false;
    reader->report.skipped_rows += reader->held_rows;
    if (shape_columns(&shape) != reader->choice.count)
        reader->report.names = NULL;
    return reader->sink.begin(reader->sink.context, reader->type.dtype, &shape, false, error) &&
           write_elements(reader, error);
}

static void destroy(void *context)
{
    struct reader *reader = context;
    line_cutter_free(&reader->cutter);
    buffer_free(&reader->sample.lines);
    arena_free(&reader->arena);
    row_splitter_free(&reader->splitter);
    buffer_free(&reader->batch);
    spool_free(&reader->spool);
    free(reader);
}

const struct csv_report *csv_reader_report(const void *reader)
{
    return &((const struct reader *)reader)->report;
}

const struct reader_type csv_reader = {
    create, feed, finish, destroy, .reads_text = true, .most_held_bytes = 64 * MIB};
