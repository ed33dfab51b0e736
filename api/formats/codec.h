/* What each format implements. A new format is a member of `enum format`, one `struct codec`,
 * and its line in `codecs`. */
#pragma once

#include "api/formats/format.h"

/* The decoder's half. The hints outlive the reader. */
struct reader_type {
    void *(*create)(const struct format_hints *hints, struct array_sink sink, struct error *error);
    bool (*feed)(void *reader, const char *bytes, size_t length, struct error *error);
    bool (*finish)(void *reader, struct error *error);
    void (*destroy)(void *reader);
    int64_t most_held_bytes; /* of host memory, however long the body */
    bool reads_text;         /* it is fed UTF-8, with no byte-order mark */
};

/* An array on its way out. */
struct writer {
    enum dtype dtype;
    struct shape shape;
    struct array_source source;
    struct buffer text; /* where the format's functions append */
    int64_t progress;   /* the format's own count, from 0 */
};

/* The encoder's half. Either function may be NULL. */
struct writer_type {
    bool (*write_header)(struct writer *writer, struct error *error);
    /* Appends some more text, or none at the end. Without it, the array's bytes go as they are. */
    bool (*write_text)(struct writer *writer, struct error *error);
};

struct codec {
    const char *name;
    const char *media_type;
    const char *media_type_alias; /* another name that Accept may use, or NULL */
    const char *magic;            /* what every body starts with, or NULL */
    const struct reader_type *reader;
    struct writer_type writer;
};

/* By format. FORMAT_DETECT has no entry. */
extern const struct codec codecs[];

extern const struct reader_type json_reader;
bool json_write_header(struct writer *writer, struct error *error);
bool json_write_text(struct writer *writer, struct error *error);

extern const struct reader_type npy_reader;
bool npy_write_header(struct writer *writer, struct error *error);

extern const struct reader_type raw_reader;

/* Not a format: it wraps any that has a magic, or is text. */
extern const struct reader_type gzip_reader;
const struct decoder *gzip_reader_contents(const void *reader);
bool decoder_reads_text(const struct decoder *decoder);

extern const struct reader_type csv_reader;
const struct csv_report *csv_reader_report(const void *reader);
bool csv_write_header(struct writer *writer, struct error *error);
bool csv_write_text(struct writer *writer, struct error *error);

/* Each fails if the hints contradict what the body says of itself. */
bool hints_check_dtype(const struct format_hints *hints, enum dtype dtype, struct error *error);
bool hints_check_shape(const struct format_hints *hints, const struct shape *shape,
                       struct error *error);

/* Refuses a body in none of the formats, and lists them. Returns false. */
bool codec_refuse_body(const char *description, struct error *error);
