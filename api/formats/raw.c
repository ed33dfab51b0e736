/* Reads bare little-endian elements in row-major order, which the hints must describe. */
#include <stdlib.h>

#include "api/formats/codec.h"
#include "api/formats/element_stream.h"

static void *create(const struct format_hints *hints, struct array_sink sink, struct error *error)
{
    if (!hints->has_dtype || !hints->has_shape) {
        error_set(error, ERROR_INVALID_REQUEST,
                  "raw bytes need a dtype and a shape, as in format=raw&dtype=float32&shape=2,3");
        error_blame(error, hints->has_dtype ? "shape" : "dtype");
        return NULL;
    }
    struct element_stream *stream = allocate_zeroed(sizeof *stream, error);
    if (!stream)
        return NULL;
    struct element_layout layout = {.dtype = hints->dtype, .shape = hints->shape};
    if (!element_stream_begin(stream, &layout, hints->body_bytes, sink, error)) {
        free(stream);
        return NULL;
    }
    return stream;
}

static bool feed(void *stream, const char *bytes, size_t length, struct error *error)
{
    return element_stream_write(stream, bytes, length, error);
}

static bool finish(void *stream, struct error *error)
{
    return element_stream_finish(stream, error);
}

const struct reader_type raw_reader = {create, feed, finish, free};
