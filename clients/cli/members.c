#include "clients/cli/members.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "clients/cli/json.h"
#include "gpu/array/scalar.h"

/* JSON wants 0.5 and 5.0, where people also type .5 and 5. */
static bool append_number(struct buffer *json, const char *text, size_t length, struct error *error)
{
    char word[128];
    struct scalar number;
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    if (length >= sizeof word || !scalar_parse(word, &number) ||
        !isfinite(scalar_to_double(number)))
        return fail(error, ERROR_INVALID_REQUEST, "\"%s\" is not a number", word);
    /* An integer keeps its own digits, since it may be too long for 64 bits. */
    if (number.kind == SCALAR_REAL)
        buffer_printf(json, "%.16e", number.real);
    else if (number.integer == 0)
        buffer_append_text(json, "0");
    else
        buffer_printf(json, "%s%s", number.integer < 0 ? "-" : "", word + strspn(word, "+-0"));
    return true;
}

static bool append_document(struct buffer *json, const char *word, struct error *error)
{
    json_t *document = parse_json(word);
    if (!document)
        return fail(error, ERROR_INVALID_REQUEST, "\"%.200s\" is not JSON", word);
    json_decref(document);
    buffer_append_text(json, word);
    return true;
}

bool members_append_operand(struct buffer *json, const char *word, struct error *error)
{
    if (*word == '[' || *word == '{' || strcmp(word, "true") == 0 || strcmp(word, "false") == 0)
        return append_document(json, word, error);
    if (!isalpha((unsigned char)*word) && *word != '_' && strcmp(word, "-Infinity") != 0 &&
        !scalar_parse_complex(word, &(struct scalar){0}))
        return append_number(json, word, strlen(word), error);
    member_quote(json, word, strlen(word));
    return true;
}

bool members_append_extents(struct buffer *json, const char *text, size_t length,
                            struct error *error)
{
    buffer_append_text(json, "[");
    for (const char *end = text + length; text < end; text++) {
        const char *comma = memchr(text, ',', (size_t)(end - text));
        member_separate(json);
        if (!append_number(json, text, (size_t)((comma ? comma : end) - text), error))
            return false;
        if (!comma)
            break;
        text = comma;
    }
    buffer_append_text(json, "]");
    return true;
}

static bool append_value(struct buffer *json, enum form form, const char *value,
                         struct error *error)
{
    switch (form) {
    case FORM_TRUE:
        buffer_append_text(json, "true");
        return true;
    case FORM_NUMBER:
        return append_number(json, value, strlen(value), error);
    case FORM_EXTENTS:
        return members_append_extents(json, value, strlen(value), error);
    case FORM_DOCUMENTS:
        return append_document(json, value, error);
    case FORM_NAMED_OPERANDS:
        return members_append_operand(json, value, error);
    default:
        member_quote(json, value, strlen(value));
        return true;
    }
}

/* As to a compiler, a macro without a value is 1. */
static bool append_named(struct buffer *json, enum form form, const char *word, struct error *error)
{
    size_t length = strcspn(word, "=");
    if (!word[length] && form != FORM_DEFINES)
        return fail(error, ERROR_INVALID_REQUEST, "\"%.200s\" is not NAME=VALUE", word);
    member_quote(json, word, length);
    buffer_append_text(json, ":");
    return append_value(json, form, word[length] ? word + length + 1 : "1", error);
}

static bool append_repeated(struct buffer *json, const struct flag *flag,
                            const struct arguments *arguments, struct error *error)
{
    bool is_named = flag->form >= FORM_NAMED_TEXTS;
    buffer_append_text(json, is_named ? "{" : "[");
    for (int i = 0; i < arguments->setting_count; i++) {
        if (arguments->settings[i].flag != flag)
            continue;
        member_separate(json);
        if (!(is_named ? append_named : append_value)(json, flag->form,
                                                      arguments->settings[i].value, error))
            return false;
    }
    buffer_append_text(json, is_named ? "}" : "]");
    return true;
}

static bool append_flag(struct buffer *json, const struct flag *flag,
                        const struct arguments *arguments, struct error *error)
{
    const char *value = arguments_value(arguments, flag->name);
    if (!value || flag->form == FORM_LOCAL || flag->form == FORM_QUERY)
        return true;
    member_key(json, flag_field(flag));
    return (flag->form >= FORM_TEXTS ? append_repeated(json, flag, arguments, error)
                                     : append_value(json, flag->form, value, error)) ||
           error_prefix(error, "--%s: ", flag->name);
}

bool members_append_flags(struct buffer *json, const struct arguments *arguments,
                          struct error *error)
{
    for (int i = 0; i < COMMAND_FLAG_LISTS; i++) {
        for (const struct flag *flag = arguments->command->flags[i]; flag && flag->name; flag++) {
            if (!append_flag(json, flag, arguments, error))
                return false;
        }
    }
    return true;
}
