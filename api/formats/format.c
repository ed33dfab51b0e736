#include "api/formats/format.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/formats/codec.h"

#define BLANKS " \t"

/* How closely a media range names a format. */
enum match { MATCH_NONE, MATCH_ANY_TYPE, MATCH_ANY_SUBTYPE, MATCH_EXACT };

struct preference {
    enum match match;
    double quality;
    const char *range; /* its place in the header */
};

bool format_parse(const char *name, enum format *format, struct error *error)
{
    for (enum format candidate = FORMAT_JSON; candidate < FORMAT_COUNT; candidate++) {
        if (strcmp(name, codecs[candidate].name) == 0) {
            *format = candidate;
            return true;
        }
    }
    return fail(error, ERROR_INVALID_REQUEST, "unknown format \"%.40s\"; use json, npy, csv or raw",
                name);
}

const char *format_name(enum format format)
{
    return codecs[format].name;
}

const char *format_media_type(enum format format)
{
    return codecs[format].media_type;
}

static bool names_type(const char *range, size_t length, const char *type)
{
    return strlen(type) == length && strncasecmp(range, type, length) == 0;
}

static enum match range_match(const char *range, const struct codec *codec)
{
    size_t length = strcspn(range, ",;" BLANKS);
    if (names_type(range, length, codec->media_type) ||
        (codec->media_type_alias && names_type(range, length, codec->media_type_alias)))
        return MATCH_EXACT;
    if (length < 3 || strncmp(range + length - 2, "/*", 2) != 0)
        return MATCH_NONE;
    if (strncasecmp(range, codec->media_type, length - 1) == 0)
        return MATCH_ANY_SUBTYPE;
    return range[0] == '*' ? MATCH_ANY_TYPE : MATCH_NONE;
}

static double range_quality(const char *range)
{
    for (const char *next = strpbrk(range, ",;"); next && *next == ';';
         next = strpbrk(next, ",;")) {
        next += 1 + strspn(next + 1, BLANKS);
        if (strncasecmp(next, "q=", 2) == 0)
            return strtod(next + 2, NULL);
    }
    return 1;
}

/* The range that names the format most closely decides its quality. */
static struct preference preference_for(const char *accept, const struct codec *codec)
{
    struct preference preference = {MATCH_NONE, 0, accept};
    for (const char *range = accept; *range; range += strcspn(range, ",")) {
        range += strspn(range, "," BLANKS);
        enum match match = range_match(range, codec);
        if (match > preference.match)
            preference = (struct preference){match, range_quality(range), range};
    }
    return preference;
}

static bool is_preferred(struct preference a, struct preference b)
{
    if (a.quality != b.quality)
        return a.quality > b.quality;
    return a.match != b.match ? a.match > b.match : a.range < b.range;
}

enum format format_from_accept(const char *accept)
{
    enum format best = FORMAT_JSON;
    if (!accept)
        return best;
    struct preference best_preference = preference_for(accept, &codecs[best]);
    for (enum format format = best + 1; format < FORMAT_COUNT; format++) {
        struct preference preference = preference_for(accept, &codecs[format]);
        if (preference.quality > 0 && is_preferred(preference, best_preference)) {
            best = format;
            best_preference = preference;
        }
    }
    return best;
}
