#pragma once

#include "gpu/expr/op.h"

/* expr_unary for a complex operand, with the functions that are composed here. */
struct expr *complex_unary(struct builder *builder, enum function function, struct expr *z);
