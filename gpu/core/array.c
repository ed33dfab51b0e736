#include "gpu/core/array.h"

#include <stdlib.h>

struct array *array_create(enum dtype dtype, const struct shape *shape, struct error *error)
{
    struct array *array = allocate_zeroed(sizeof *array, error);
    if (!array)
        return NULL;
    array->dtype = dtype;
    array->shape = *shape;
    array->references = 1;
    return array;
}

struct array *array_retain(struct array *array)
{
    array->references++;
    return array;
}

void array_release(struct array *array)
{
    if (!array || --array->references > 0)
        return;
    block_release(array->block);
    free(array);
}
