/* The functions that an expression can call by name. */
#pragma once

#include "gpu/expr/statistic.h"

struct builtin;

/* Passes NULL along, as expr.h does. */
typedef struct expr *builtin_apply(struct builder *builder, const struct builtin *builtin,
                                   struct expr *const *arguments);

struct builtin {
    const char *name;
    int arity;
    builtin_apply *apply;
    int variant; /* the function, dtype or statistic */
    bool is_statistic;
    struct statistic_options options; /* a statistic's keyword arguments, which the caller sets */
};

/* Fails with ERROR_INVALID_EXPRESSION, and suggests the nearest name. */
bool builtin_find(const char *name, struct builtin *builtin, struct error *error);
