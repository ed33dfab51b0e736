#include "api/formats/csv/cell.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "gpu/core/macros.h"

#define MINUS_SIGN "\xe2\x88\x92"
#define GROUP_DIGITS 3
/* Of a number with marks between its thousands. */
#define MAX_DRESSED_LENGTH 64

static const struct {
    const char *word;
    double value;
} symbols[] = {
    {"nan", NAN},
    {"-nan", NAN},
    {"+nan", NAN},
    {"na", NAN},
    {"n/a", NAN},
    {"#n/a", NAN},
    {"<na>", NAN},
    {"null", NAN},
    {"none", NAN},
    {"inf", INFINITY},
    {"+inf", INFINITY},
    {"infinity", INFINITY},
    {"+infinity", INFINITY},
    {"-inf", -INFINITY},
    {"-infinity", -INFINITY},
    {"true", 1},
    {"false", 0},
};

/* No-break spaces, in UTF-8 and in Windows-1252, and the Swiss apostrophe: never a decimal mark. */
static const char *const group_marks[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xa0", "'", "\xe2\x80\x99"};

static bool accept(struct cell *rest, const char *text)
{
    uint32_t length = (uint32_t)strlen(text);
    if (length > rest->length || strncasecmp(rest->text, text, length) != 0)
        return false;
    rest->text += length;
    rest->length -= length;
    return true;
}

static bool accept_any(struct cell *rest, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (accept(rest, texts[i]))
            return true;
    }
    return false;
}

/* Moves the leading digits to `*end`, and returns their count. */
static size_t move_digits(struct cell *rest, char **end)
{
    size_t count = 0;
    for (; rest->length > 0 && isdigit((unsigned char)*rest->text); rest->length--, count++)
        *(*end)++ = *rest->text++;
    return count;
}

/* A number as a spreadsheet shows it: with a typographic minus, or marks between thousands. */
static bool read_dressed(struct cell rest, struct notation notation, struct scalar *value)
{
    char plain[MAX_DRESSED_LENGTH];
    char *end = plain;
    if (rest.length > sizeof plain)
        return false;
    if (accept(&rest, MINUS_SIGN) || accept(&rest, "-"))
        *end++ = '-';
    const char *first = end;
    size_t count = move_digits(&rest, &end);
    bool may_group = count > 0 && count <= GROUP_DIGITS && *first != '0';
    const char *other_mark = notation.decimal == '.' ? "," : ".";
    while (may_group && ((notation.has_groups && accept(&rest, other_mark)) ||
                         accept_any(&rest, group_marks, COUNT_OF(group_marks)))) {
        if (move_digits(&rest, &end) != GROUP_DIGITS)
            return false;
    }
    end = mempcpy(end, rest.text, rest.length);
    return cell_read_bare(plain, (size_t)(end - plain), notation.decimal, value);
}

enum cell_kind cell_read_other(struct cell cell, struct notation notation, struct scalar *value)
{
    *value = scalar_real(NAN);
    if (cell.length == 0)
        return CELL_EMPTY;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        struct cell rest = cell;
        if (accept(&rest, symbols[i].word) && rest.length == 0) {
            *value = scalar_real(symbols[i].value);
            return isnan(value->real) ? CELL_MISSING : CELL_SYMBOL;
        }
    }
    return read_dressed(cell, notation, value) ? CELL_NUMBER : CELL_WORD;
}

bool cell_is_number(struct cell cell, struct notation notation)
{
    struct scalar value;
    return cell_read_bare(cell.text, cell.length, notation.decimal, &value) ||
           read_dressed(cell, notation, &value);
}

enum cell_kind cell_classify(struct cell cell)
{
    struct scalar value;
    enum cell_kind kind = cell_read(cell, (struct notation){'.', true}, &value);
    return kind == CELL_WORD && cell_is_number(cell, (struct notation){',', true}) ? CELL_NUMBER
                                                                                   : kind;
}

bool starts_with_spreadsheet_error(const char *text, size_t length)
{
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",   "#NAME?",
                                         "#NUM!", "#NULL!",  "#SPILL!", "#ERROR!", "#CALC!"};
    return accept_any(&(struct cell){text, (uint32_t)length}, errors, COUNT_OF(errors));
}

bool cell_resembles_datum(struct cell cell)
{
    static const char *const prefixes[] = {
        "-", "+", "(", "<", ">", "~", "=", ".", " ", "$", "\xe2\x82\xac", "\xc2\xa3", MINUS_SIGN};
    static const char *const wide_digits[] = {
        "\xef\xbc\x90", "\xef\xbc\x91", "\xef\xbc\x92", "\xef\xbc\x93", "\xef\xbc\x94",
        "\xef\xbc\x95", "\xef\xbc\x96", "\xef\xbc\x97", "\xef\xbc\x98", "\xef\xbc\x99"};
    while (accept_any(&cell, prefixes, COUNT_OF(prefixes)))
        continue;
    return (cell.length > 0 && isdigit((unsigned char)*cell.text)) ||
           accept_any(&cell, wide_digits, COUNT_OF(wide_digits)) ||
           starts_with_spreadsheet_error(cell.text, cell.length);
}

struct cell_text cell_text(struct cell cell)
{
    struct cell_text result;
    snprintf(result.text, sizeof result.text, "%.*s", (int)cell.length, cell.text);
    return result;
}
