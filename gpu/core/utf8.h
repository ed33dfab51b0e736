/* UTF-8, strictly: no overlong forms, no surrogates, and nothing beyond U+10FFFF. */
#pragma once

#include <stdint.h>

#define NOT_A_CHARACTER (-1)

/* Decodes one character, and advances. A stray byte is NOT_A_CHARACTER, and is passed alone. */
static inline int32_t utf8_next(const char **text, const char *end)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)*(*text)++;
    if (lead < 0x80)
        return lead;
    int count = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
    if (lead < 0xc0 || lead > 0xf4 || end - *text < count)
        return NOT_A_CHARACTER;
    int32_t character = lead & (0x3f >> count);
    for (int i = 0; i < count; i++) {
        if (((*text)[i] & 0xc0) != 0x80)
            return NOT_A_CHARACTER;
        character = character << 6 | ((*text)[i] & 0x3f);
    }
    if (character < least[count] || character > 0x10ffff || (character & ~0x7ff) == 0xd800)
        return NOT_A_CHARACTER;
    *text += count;
    return character;
}
