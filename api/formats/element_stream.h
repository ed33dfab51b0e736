/*
 * Passes binary elements to a sink and counts them against their shape. Swaps big-endian bytes and
 * makes bools 0 or 1; anything else reaches the sink without a copy.
 */
#pragma once

#include "api/formats/format.h"

/* How an array lies in a body. */
struct element_layout {
    enum dtype dtype;
    struct shape shape;
    bool column_major;
    bool big_endian;
};

struct element_stream {
    struct element_layout layout;
    struct array_sink sink;
    int64_t expected_bytes;
    int64_t received_bytes;
    char partial[sizeof(uint64_t)]; /* an element split between pieces, when converting */
};

/* Checks `data_bytes`, unless it is negative for unknown, and then begins the sink. */
bool element_stream_begin(struct element_stream *stream, const struct element_layout *layout,
                          int64_t data_bytes, struct array_sink sink, struct error *error);
bool element_stream_write(struct element_stream *stream, const char *bytes, size_t length,
                          struct error *error);
bool element_stream_finish(const struct element_stream *stream, struct error *error);
