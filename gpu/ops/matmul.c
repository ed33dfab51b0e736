#include "gpu/expr/product.h"
#include "gpu/ops/op.h"

enum { A, B, TRANSPOSE_A, TRANSPOSE_B };

static struct expr *build_matmul(const struct call *call)
{
    struct expr *a = call_operand(call, A);
    struct expr *b = call_operand(call, B);
    struct expr *product = product_of(call->builder, a, b, call->arguments[TRANSPOSE_A].boolean,
                                      call->arguments[TRANSPOSE_B].boolean);
    return call_blame(call, a && a->shape.rank == 0 ? A : B, product);
}

const struct op op_matmul = {
    "matmul",
    "The matrix product. Leading dimensions are a batch, and broadcast.",
    (const struct parameter[]){
        {"a", PARAMETER_OPERAND, REQUIRED, "The left matrix, or a vector."},
        {"b", PARAMETER_OPERAND, REQUIRED, "The right matrix, or a vector."},
        {"transpose_a", PARAMETER_BOOLEAN, OPTIONAL, "Swap the last two axes of a first."},
        {"transpose_b", PARAMETER_BOOLEAN, OPTIONAL, "Swap the last two axes of b first."},
        {0},
    },
    "{\"op\":\"matmul\",\"a\":[[1,2],[3,4]],\"b\":[[5,6],[7,8]]}",
    build_matmul,
};
