/* The JSON form of each type of parameter. */
#pragma once

#include "api/formats/json/document.h"
#include "gpu/expr/op.h"

/* A parameter's value, on its way to an argument. */
struct decoding {
    json_t *value;
    const char *name;
    const struct parameter *parameter;
    struct arena *arena;
    struct error *error;
};

/* `value` is NULL if the job left the parameter out. Copies what it keeps into the arena. */
bool argument_decode(json_t *value, const struct parameter *parameter, struct arena *arena,
                     struct argument *argument, struct error *error);

bool argument_draw_seed(struct argument *argument, struct error *error);

/* As /v1/ops shows it. */
const char *argument_type_name(enum parameter_type type);
