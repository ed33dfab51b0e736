#include "gpu/core/name.h"

#include <ctype.h>
#include <string.h>

#include "gpu/core/macros.h"

static const char *const reserved[] = {"pi",       "nan",       "inf",  "NaN",
                                       "Infinity", "iteration", "True", "False"};

size_t name_span(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

bool name_check_local(const char *name, struct error *error)
{
    size_t length = name_span(name);
    if (length == 0 || length > NAME_MAX_LENGTH || name[length] || isdigit((unsigned char)*name))
        return fail(error, ERROR_INVALID_REQUEST,
                    "\"%.140s\" is not a valid name: use a letter, then up to %d letters, digits "
                    "and underscores",
                    name, NAME_MAX_LENGTH - 1);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0)
            return fail(error, ERROR_INVALID_REQUEST, "the name \"%s\" is reserved", name);
    }
    return true;
}

bool name_check(const char *name, struct error *error)
{
    if (!name_check_local(name, error))
        return false;
    return *name != '_' ||
           fail(error, ERROR_INVALID_REQUEST,
                "\"%s\" cannot name a resident array: a name that starts with an underscore "
                "lasts only for its job",
                name);
}
