#include "api/formats/csv/names.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>

#include "api/formats/transcoder.h"
#include "gpu/core/utf8.h"

#define GUARD '\''
#define FORMULA_STARTS "=+-@"

static bool needs_guard(struct cell name)
{
    unsigned char first = name.length > 0 ? (unsigned char)*name.text : 'a';
    return strchr(FORMULA_STARTS "'", first) || isspace(first) || cell_resembles_datum(name) ||
           (name.length > 0 && cell_classify(name) != CELL_WORD);
}

static bool is_utf8(struct cell cell)
{
    for (const char *end = cell.text + cell.length; cell.text < end;) {
        if (utf8_next(&cell.text, end) == NOT_A_CHARACTER)
            return false;
    }
    return true;
}

const char *name_from_cell(struct cell cell, struct arena *arena, struct error *error)
{
    if (cell.length > 1 && *cell.text == GUARD) {
        struct cell rest = {cell.text + 1, cell.length - 1};
        cell = needs_guard(rest) ? rest : cell;
    }
    if (is_utf8(cell))
        return arena_copy(arena, cell.text, cell.length, error);

    /* Five bytes mean nothing in Windows-1252, and Latin-1 takes them all. */
    struct buffer text = {0};
    bool ok = transcode("WINDOWS-1252", cell.text, cell.length, &text, &(struct error){0});
    text.length = ok ? text.length : 0;
    ok = ok || transcode("ISO-8859-1", cell.text, cell.length, &text, error);
    const char *name = ok ? arena_copy(arena, text.data, text.length, error) : NULL;
    buffer_free(&text);
    return name;
}

void name_append_cell(struct buffer *text, const char *name)
{
    struct buffer guarded = {0};
    buffer_append(&guarded, &(char){GUARD},
                  needs_guard((struct cell){name, (uint32_t)strlen(name)}));
    /* A spreadsheet that splits at other marks than commas would start a cell after these. */
    bool may_start_cell = false;
    for (const char *next = name; *next; next++) {
        if (may_start_cell && strchr(FORMULA_STARTS, *next))
            buffer_append(&guarded, &(char){GUARD}, 1);
        buffer_append(&guarded, next, 1);
        may_start_cell = strchr(";\t\r\n", *next) || (may_start_cell && strchr(" \"", *next));
    }

    size_t length = guarded.failed ? 0 : csv_write(NULL, 0, guarded.data, guarded.length);
    char *cell = buffer_extend(text, length);
    if (cell && !guarded.failed)
        csv_write(cell, length, guarded.data, guarded.length);
    text->failed |= guarded.failed;
    buffer_free(&guarded);
}
