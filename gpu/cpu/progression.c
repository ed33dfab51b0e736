#include "gpu/cpu/progression.h"

static int64_t last_of(struct progression progression, int count)
{
    return progression.first + progression.step * (count - 1);
}

/* A sum that wraps anywhere does not rise evenly. */
static bool shift(struct progression a, int64_t distance, int count, struct progression *result)
{
    int64_t last;
    result->step = a.step;
    return !__builtin_add_overflow(a.first, distance, &result->first) &&
           !__builtin_add_overflow(last_of(a, count), distance, &last);
}

bool progression_follow(enum function function, loop *apply, const struct progression *operands,
                        int count, struct progression *result)
{
    struct progression a = operands[0];
    struct progression b = operands[1];
    struct progression c = operands[2];
    *result = (struct progression){0};
    if (a.step == 0 && b.step == 0 && c.step == 0) {
        apply(&result->first, &a.first, &b.first, &c.first, 1);
        return true;
    }
    if (function == FUNCTION_ADD && b.step == 0)
        return shift(a, b.first, count, result);
    if (function != FUNCTION_LESS)
        return false;
    result->first = a.first < b.first;
    return result->first == (last_of(a, count) < last_of(b, count));
}
