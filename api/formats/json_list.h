/* An array's elements as a JSON value: nested lists, or a bare value if it has no dimensions. */
#pragma once

#include "gpu/core/buffer.h"
#include "gpu/core/dtype.h"
#include "gpu/core/shape.h"

void json_list_append(struct buffer *text, enum dtype dtype, const struct shape *shape,
                      const void *elements);
