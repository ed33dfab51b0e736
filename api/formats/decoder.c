/* Holds back a body's first bytes until they tell its format, then defers to that reader. */
#include <stdlib.h>
#include <string.h>

#include "api/formats/codec.h"
#include "gpu/core/macros.h"

/* No magic is longer. */
#define HEAD_BYTES 8

struct decoder {
    struct format_hints hints;
    struct array_sink sink;
    char head[HEAD_BYTES];
    size_t head_length;
    const struct reader_type *type;
    void *reader; /* NULL until the format is known */
};

/* Files that are often taken for an array. */
static const struct {
    const char *magic;
    const char *description;
} foreign_files[] = {
    {"PK\x03\x04", "a zip archive (such as .npz or .xlsx), which is not unpacked here"},
    {"PK\x05\x06", "an empty zip archive (such as .npz)"},
    {"\x1f\x8b", "compressed with gzip, which is not unpacked here"},
    {"\xff\xfe", "UTF-16 text, and JSON must be UTF-8"},
    {"\xfe\xff", "UTF-16 text, and JSON must be UTF-8"},
};

static bool starts_with(const struct decoder *decoder, const char *magic)
{
    return magic && strlen(magic) <= decoder->head_length &&
           memcmp(decoder->head, magic, strlen(magic)) == 0;
}

static enum format detect_format(const struct decoder *decoder)
{
    for (enum format format = FORMAT_JSON; format < FORMAT_COUNT; format++) {
        if (starts_with(decoder, codecs[format].magic))
            return format;
    }
    return FORMAT_JSON;
}

static bool create_reader(struct decoder *decoder, enum format format, struct error *error)
{
    decoder->type = codecs[format].reader;
    decoder->reader = decoder->type->create(&decoder->hints, decoder->sink, error);
    return decoder->reader != NULL;
}

static bool read_head(struct decoder *decoder, struct error *error)
{
    if (decoder->head_length == 0)
        return codec_refuse_body("empty", error);
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        if (starts_with(decoder, foreign_files[i].magic))
            return codec_refuse_body(foreign_files[i].description, error);
    }
    enum format format = decoder->hints.format;
    return create_reader(decoder, format == FORMAT_DETECT ? detect_format(decoder) : format,
                         error) &&
           decoder->type->feed(decoder->reader, decoder->head, decoder->head_length, error);
}

struct decoder *decoder_create(const struct format_hints *hints, struct array_sink sink,
                               struct error *error)
{
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder) {
        (void)fail_host_memory(error);
        return NULL;
    }
    *decoder = (struct decoder){.hints = *hints, .sink = sink};
    /* Raw bytes may start with anything. */
    if (hints->format == FORMAT_RAW && !create_reader(decoder, FORMAT_RAW, error)) {
        free(decoder);
        return NULL;
    }
    return decoder;
}

bool decoder_feed(struct decoder *decoder, const void *bytes, size_t length, struct error *error)
{
    const char *next = bytes;
    for (; !decoder->reader && length > 0; length--) {
        decoder->head[decoder->head_length++] = *next++;
        if (decoder->head_length == HEAD_BYTES && !read_head(decoder, error))
            return false;
    }
    return length == 0 || decoder->type->feed(decoder->reader, next, length, error);
}

bool decoder_finish(struct decoder *decoder, struct error *error)
{
    return (decoder->reader || read_head(decoder, error)) &&
           decoder->type->finish(decoder->reader, error);
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder && decoder->reader)
        decoder->type->destroy(decoder->reader);
    free(decoder);
}
