/* Holds back a body's first bytes until they tell its format, then defers to that reader. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/codec.h"
#include "api/formats/json/parser.h"
#include "gpu/base/macros.h"

/* Every magic lies within so many. */
#define MAGIC_BYTES 264
#define GZIP_MAGIC "\x1f\x8b"
/* A text that is longer, and opens no bracket, is no bare JSON value. */
#define TEXT_HEAD_BYTES (64 * KIB)
/* The most memory that a reader takes for a byte of the body: an empty cell's, in a sample. */
#define HELD_BYTES_PER_BYTE 64
/* A refused body is called binary if enough of its first bytes are control characters. */
#define JUDGED_BYTES (4 * KIB)
#define BYTES_PER_CONTROL 16
#define STRAY_CONTROLS 2

struct decoder {
    struct format_hints hints;
    struct array_sink sink;
    char magic[MAGIC_BYTES];
    size_t magic_length;
    bool is_text;
    struct transcoder transcoder;
    struct buffer text; /* in UTF-8, and not yet with the reader */
    const struct reader_type *type;
    void *reader; /* NULL until the format is known */
    int64_t held_bytes;

    /* What can explain a text that is refused. */
    bool lacks_line_ends;
    bool has_nul;
    int judged_bytes;
    int control_bytes;
};

struct magic {
    size_t offset;
    const char *bytes;
    size_t length;
};

#define MAGIC_AT(offset, literal)            \
    {                                        \
        offset, literal, sizeof(literal) - 1 \
    }
#define MAGIC(literal) MAGIC_AT(0, literal)

/* Files that are often taken for an array. */
static const struct {
    struct magic magic;
    const char *description;
} foreign_files[] = {
    {MAGIC("PK\x03\x04"), "a zip archive (such as .npz or .xlsx), which is not unpacked here"},
    {MAGIC("PK\x05\x06"), "an empty zip archive (such as .npz)"},
    {MAGIC(GZIP_MAGIC), "compressed with gzip twice"},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd, which is not unpacked here"},
    {MAGIC("\3757zXZ"), "compressed with xz, which is not unpacked here"},
    {MAGIC_AT(4, "1AY&SY"), "compressed with bzip2, which is not unpacked here"},
    {MAGIC_AT(256, "\0ustar"), "a tar archive, which is not unpacked here"},
    {MAGIC("\xd0\xcf\x11\xe0"), "an Office document (such as .xls)"},
    {MAGIC("\x89HDF"), "an HDF5 file"},
    {MAGIC("PAR1\x15"), "a Parquet file"},
    {MAGIC("MATLAB 5.0 MAT-file"), "a MATLAB file"},
    {MAGIC("MATLAB 7.3 MAT-file"), "a MATLAB file, based on HDF5"},
    {MAGIC_AT(4, "\0\0\0\0{\""), "a safetensors file"},
    {MAGIC("\x80\x04\x95"), "a Python pickle"},
    {MAGIC("\x80\x05\x95"), "a Python pickle"},
};

static bool has_magic(const struct decoder *decoder, struct magic magic)
{
    return magic.offset + magic.length <= decoder->magic_length &&
           memcmp(decoder->magic + magic.offset, magic.bytes, magic.length) == 0;
}

static bool starts_with(const struct decoder *decoder, const char *bytes)
{
    return bytes && has_magic(decoder, (struct magic){0, bytes, strlen(bytes)});
}

static enum format format_by_magic(const struct decoder *decoder)
{
    for (enum format format = FORMAT_JSON; format < FORMAT_COUNT; format++) {
        if (starts_with(decoder, codecs[format].magic))
            return format;
    }
    return FORMAT_DETECT;
}

static bool start_reader(struct decoder *decoder, const struct reader_type *type,
                         struct error *error)
{
    decoder->type = type;
    decoder->reader = type->create(&decoder->hints, decoder->sink, error);
    return decoder->reader != NULL;
}

static bool create_reader(struct decoder *decoder, enum format format, struct error *error)
{
    const char *option = decoder->hints.csv.first_given;
    if (option && format != FORMAT_CSV)
        return fail_blaming(error, option, ERROR_INVALID_REQUEST,
                            "%s is only for CSV, and the body is read as %s", option,
                            codecs[format].name);
    return start_reader(decoder, codecs[format].reader, error);
}

/* Counts the memory that the reader may take for these bytes, before it gets them. */
static bool feed_reader(struct decoder *decoder, const char *bytes, size_t length,
                        struct error *error)
{
    int64_t added = smaller(HELD_BYTES_PER_BYTE * (int64_t)length,
                            decoder->type->most_held_bytes - decoder->held_bytes);
    if (!budget_take(decoder->hints.account, BUDGET_HELD, added))
        return fail(error, ERROR_QUEUE_FULL,
                    "this workspace's uploads being parsed already take their share of host "
                    "memory; try again");
    decoder->held_bytes += added;
    return length == 0 || decoder->type->feed(decoder->reader, bytes, length, error);
}

/* Text */

static bool ignore_event(void *context, const struct json_event *event, struct error *error)
{
    return true;
}

/* Sets the error only if it cannot tell. */
static bool is_json(const struct buffer *text, struct error *error)
{
    struct error cause = {0};
    struct json_parser *parser = json_parser_create(ignore_event, NULL, NULL, text->length, &cause);
    bool is_valid = parser && json_parser_feed(parser, text->data, text->length, &cause) &&
                    json_parser_finish(parser, &cause);
    json_parser_destroy(parser);
    return cause.code == ERROR_OUT_OF_MEMORY ? error_adopt(error, &cause) : is_valid;
}

/* Leaves no reader while it is too early to say. */
static bool choose_text_reader(struct decoder *decoder, bool is_whole, struct error *error)
{
    const struct buffer *text = &decoder->text;
    if (decoder->hints.format != FORMAT_DETECT)
        return create_reader(decoder, decoder->hints.format, error);
    char first = text->data[strspn(text->data, " \t\r\n")];
    if (first == '[' || first == '{') {
        decoder->lacks_line_ends = false;
        return create_reader(decoder, FORMAT_JSON, error);
    }
    if (!is_whole && text->length < TEXT_HEAD_BYTES)
        return true;
    bool is_bare_value = is_whole && !decoder->hints.csv.first_given && is_json(text, error);
    return !error_is_set(error) &&
           create_reader(decoder, is_bare_value ? FORMAT_JSON : FORMAT_CSV, error);
}

static void judge_text(struct decoder *decoder, const char *text, size_t length)
{
    if (decoder->lacks_line_ends && (memchr(text, '\n', length) || memchr(text, '\r', length)))
        decoder->lacks_line_ends = false;
    for (size_t i = 0; i < length && decoder->judged_bytes < JUDGED_BYTES; i++) {
        decoder->judged_bytes++;
        decoder->has_nul |= text[i] == '\0';
        decoder->control_bytes +=
            iscntrl((unsigned char)text[i]) && !isspace((unsigned char)text[i]);
    }
}

/* Replaces a reader's complaint with its cause, if that lies in how the text was sent. */
static bool refuse_text(const struct decoder *decoder, struct error *error)
{
    bool is_binary = decoder->has_nul && decoder->control_bytes > STRAY_CONTROLS &&
                     decoder->control_bytes * BYTES_PER_CONTROL >= decoder->judged_bytes;
    if ((!is_binary && !decoder->lacks_line_ends) || error->code == ERROR_OUT_OF_MEMORY ||
        error->code == ERROR_QUEUE_FULL)
        return false;
    *error = (struct error){0};
    if (is_binary)
        return codec_refuse_body("binary, or else UTF-16 with no byte-order mark, which needs "
                                 "encoding=utf-16le or encoding=utf-16be",
                                 error);
    return fail(error, ERROR_INVALID_DATA,
                "the body is typed as a form and has no line end, as after curl -d, which removes "
                "them; send the file with curl -T, or say format=csv or format=json if it is one "
                "line");
}

static bool feed_text(struct decoder *decoder, const char *text, size_t length, struct error *error)
{
    judge_text(decoder, text, length);
    return feed_reader(decoder, text, length, error) || refuse_text(decoder, error);
}

static bool pass_text(struct decoder *decoder, bool is_whole, struct error *error)
{
    if (decoder->text.failed)
        return fail_host_memory(error);
    if (!decoder->reader && !choose_text_reader(decoder, is_whole, error))
        return false;
    if (!decoder->reader)
        return true;
    size_t length = decoder->text.length;
    decoder->text.length = 0;
    return feed_text(decoder, decoder->text.data, length, error);
}

static bool finish_text(struct decoder *decoder, struct error *error)
{
    return transcoder_finish(&decoder->transcoder, &decoder->text, error) &&
           pass_text(decoder, true, error) &&
           ((!decoder->lacks_line_ends && decoder->type->finish(decoder->reader, error)) ||
            refuse_text(decoder, error));
}

/* The body */

static bool feed_body(struct decoder *decoder, const char *bytes, size_t length,
                      struct error *error)
{
    if (!decoder->is_text)
        return feed_reader(decoder, bytes, length, error);
    if (decoder->transcoder.converts)
        return transcoder_feed(&decoder->transcoder, bytes, length, &decoder->text, error) &&
               pass_text(decoder, false, error);
    if (decoder->reader)
        return feed_text(decoder, bytes, length, error);
    buffer_append(&decoder->text, bytes, length);
    return pass_text(decoder, false, error);
}

/* Starts a reader, or else finds that the body is text. */
static bool identify(struct decoder *decoder, struct error *error)
{
    struct format_hints *hints = &decoder->hints;
    if (decoder->magic_length == 0)
        return codec_refuse_body("empty", error);
    if (!hints->is_unpacked && starts_with(decoder, GZIP_MAGIC))
        return start_reader(decoder, &gzip_reader, error);
    enum format format = hints->format ? hints->format : format_by_magic(decoder);
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        if (has_magic(decoder, foreign_files[i].magic))
            return codec_refuse_body(foreign_files[i].description, error);
    }
    if (format && !codecs[format].reader->reads_text)
        return create_reader(decoder, format, error);

    decoder->is_text = true;
    decoder->lacks_line_ends = hints->is_form && !format;
    if (!transcoder_open(&decoder->transcoder, decoder->magic, decoder->magic_length,
                         hints->encoding, error))
        return error_blame(error, "encoding");
    hints->encoding = decoder->transcoder.encoding;
    return true;
}

static bool read_magic(struct decoder *decoder, struct error *error)
{
    const size_t *mark_bytes = &decoder->transcoder.mark_bytes;
    return identify(decoder, error) && feed_body(decoder, decoder->magic + *mark_bytes,
                                                 decoder->magic_length - *mark_bytes, error);
}

static bool needs_magic(const struct decoder *decoder)
{
    return !decoder->reader && !decoder->is_text;
}

struct decoder *decoder_create(const struct format_hints *hints, struct array_sink sink,
                               struct error *error)
{
    struct decoder *decoder = allocate_zeroed(sizeof *decoder, error);
    if (!decoder)
        return NULL;
    *decoder = (struct decoder){.hints = *hints, .sink = sink};
    /* Raw bytes may start with anything. */
    if (hints->format == FORMAT_RAW && !create_reader(decoder, FORMAT_RAW, error)) {
        free(decoder);
        return NULL;
    }
    return decoder;
}

void decoder_suggest_encoding(struct decoder *decoder, struct encoding encoding)
{
    if (decoder->magic_length == 0 && !*decoder->hints.encoding.name)
        decoder->hints.encoding = encoding;
}

bool decoder_feed(struct decoder *decoder, const void *bytes, size_t length, struct error *error)
{
    const char *next = bytes;
    for (; needs_magic(decoder) && length > 0; length--) {
        decoder->magic[decoder->magic_length++] = *next++;
        if ((decoder->magic_length == MAGIC_BYTES || format_by_magic(decoder)) &&
            !read_magic(decoder, error))
            return false;
    }
    return length == 0 || feed_body(decoder, next, length, error);
}

bool decoder_finish(struct decoder *decoder, struct error *error)
{
    return (!needs_magic(decoder) || read_magic(decoder, error)) &&
           (decoder->is_text ? finish_text(decoder, error)
                             : decoder->type->finish(decoder->reader, error));
}

bool decoder_reads_text(const struct decoder *decoder)
{
    return decoder->is_text;
}

bool decoder_csv_report(const struct decoder *decoder, struct csv_report *report)
{
    if (decoder->type == &gzip_reader)
        return decoder_csv_report(gzip_reader_contents(decoder->reader), report);
    if (decoder->type != &csv_reader)
        return false;
    *report = *csv_reader_report(decoder->reader);
    report->encoding = decoder->hints.encoding.name;
    return true;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->reader)
        decoder->type->destroy(decoder->reader);
    budget_give_back(decoder->hints.account, BUDGET_HELD, decoder->held_bytes);
    transcoder_close(&decoder->transcoder);
    buffer_free(&decoder->text);
    free(decoder);
}
