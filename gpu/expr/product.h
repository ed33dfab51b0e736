/* Matrix products, with numpy.matmul's rules for vectors and batches. */
#pragma once

#include "gpu/expr/expr.h"

/* Adds the tasks, and passes NULL along. Transposing swaps a factor's last two axes. */
struct expr *product_of(struct builder *builder, struct expr *a, struct expr *b, bool transposes_a,
                        bool transposes_b);
