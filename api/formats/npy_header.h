/*
 * The dictionary in a .npy header, which is a Python literal such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
 */
#pragma once

#include "api/formats/element_stream.h"

#define NPY_MAGIC "\x93NUMPY"

/* `text[length]` is NUL. NumPy has no name for bfloat16, so two opaque bytes are read as that. */
bool npy_header_parse(const char *text, size_t length, struct element_layout *layout,
                      struct error *error);

/* Appends the dictionary of a row-major, little-endian array, as numpy.save spells it. */
void npy_header_append(struct buffer *text, enum dtype dtype, const struct shape *shape);
