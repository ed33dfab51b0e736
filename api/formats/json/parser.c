#include "api/formats/json/parser.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/json/scan.h"
#include "gpu/base/buffer.h"
#include "gpu/base/macros.h"
#include "gpu/base/utf8.h"

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 0x3ff

/* A word is a run of anything but blanks, quotes and punctuation: a number, or a literal. */
enum scan { SCAN_BETWEEN, SCAN_WORD, SCAN_STRING, SCAN_ESCAPE };

enum expect {
    EXPECT_VALUE,
    EXPECT_FIRST_ITEM,
    EXPECT_NEXT_ITEM,
    EXPECT_KEY,
    EXPECT_FIRST_KEY,
    EXPECT_COLON,
    EXPECT_NEXT_KEY,
    EXPECT_END,
    EXPECT_COUNT
};

static const char *const expected_text[] = {
    [EXPECT_VALUE] = "a value",
    [EXPECT_FIRST_ITEM] = "a value or ']'",
    [EXPECT_NEXT_ITEM] = "',' or ']'",
    [EXPECT_KEY] = "a key in double quotes",
    [EXPECT_FIRST_KEY] = "a key in double quotes or '}'",
    [EXPECT_COLON] = "':'",
    [EXPECT_NEXT_KEY] = "',' or '}'",
    [EXPECT_END] = "the end of the body",
};
static_assert(COUNT_OF(expected_text) == EXPECT_COUNT, "each expectation needs a text");

struct json_parser {
    json_listener *listener;
    json_skimmer *skimmer;
    void *context;
    size_t most_string_bytes;

    struct json_place place; /* of the next byte */
    enum scan scan;
    struct json_place token_place;
    struct buffer token;

    enum expect expect;
    int depth;
    enum expect after_value[JSON_MAX_NESTING + 1]; /* by depth */
};

bool json_blame_place(struct json_place place, struct error *error)
{
    return error_prefix(error, "line %" PRId64 ", column %" PRId64 ": ", place.line, place.column);
}

bool json_parse_non_finite(const char *text, struct scalar *scalar)
{
    if (strcmp(text, "NaN") == 0)
        *scalar = scalar_real(NAN);
    else if (strcmp(text + (*text == '-'), "Infinity") == 0)
        *scalar = scalar_real(*text == '-' ? -INFINITY : INFINITY);
    else
        return false;
    return true;
}

static bool refuse(const struct json_parser *parser, enum error_code code, const char *reason,
                   struct error *error)
{
    error_set(error, code, "%s", reason);
    return json_blame_place(parser->token_place, error);
}

static bool refuse_token(const struct json_parser *parser, struct error *error)
{
    char quote = parser->scan == SCAN_STRING ? '"' : '\'';
    error_set(error, ERROR_INVALID_JSON, "expected %s, but found %c%.40s%c",
              expected_text[parser->expect], quote, parser->token.data, quote);
    /* Python prints a dict this way, and Windows' cmd passes a Unix shell's quotes along. */
    if (parser->scan != SCAN_STRING && *parser->token.data == '\'')
        error_append(error, "; JSON's strings take double quotes, as in {\"op\":\"add\"}");
    return json_blame_place(parser->token_place, error);
}

/* The grammar */

static bool emit(struct json_parser *parser, struct json_event event, struct error *error)
{
    event.depth = parser->depth;
    event.place = parser->token_place;
    event.text = parser->token.data;
    return parser->listener(parser->context, &event, error);
}

static bool expects_value(const struct json_parser *parser)
{
    return parser->expect == EXPECT_VALUE || parser->expect == EXPECT_FIRST_ITEM;
}

static bool take_value(struct json_parser *parser, struct json_event event, struct error *error)
{
    if (!expects_value(parser))
        return refuse_token(parser, error);
    parser->expect = parser->after_value[parser->depth];
    return emit(parser, event, error);
}

static bool take_open(struct json_parser *parser, enum json_event_kind kind, struct error *error)
{
    if (parser->depth == JSON_MAX_NESTING)
        return refuse(parser, ERROR_INVALID_REQUEST, "lists and objects are nested too deep",
                      error);
    if (!take_value(parser, (struct json_event){.kind = kind}, error))
        return false;
    bool list = kind == EVENT_LIST_OPEN;
    parser->expect = list ? EXPECT_FIRST_ITEM : EXPECT_FIRST_KEY;
    parser->after_value[++parser->depth] = list ? EXPECT_NEXT_ITEM : EXPECT_NEXT_KEY;
    return true;
}

static bool take_close(struct json_parser *parser, enum json_event_kind kind, struct error *error)
{
    parser->expect = parser->after_value[--parser->depth];
    return emit(parser, (struct json_event){.kind = kind}, error);
}

static bool take_punctuation(struct json_parser *parser, char mark, struct error *error)
{
    enum expect expect = parser->expect;
    if (mark == '[' || mark == '{')
        return take_open(parser, mark == '[' ? EVENT_LIST_OPEN : EVENT_OBJECT_OPEN, error);
    if (mark == ']' && (expect == EXPECT_FIRST_ITEM || expect == EXPECT_NEXT_ITEM))
        return take_close(parser, EVENT_LIST_CLOSE, error);
    if (mark == '}' && (expect == EXPECT_FIRST_KEY || expect == EXPECT_NEXT_KEY))
        return take_close(parser, EVENT_OBJECT_CLOSE, error);

    if ((mark == ',' && expect == EXPECT_NEXT_ITEM) || (mark == ':' && expect == EXPECT_COLON))
        parser->expect = EXPECT_VALUE;
    else if (mark == ',' && expect == EXPECT_NEXT_KEY)
        parser->expect = EXPECT_KEY;
    else
        return refuse_token(parser, error);
    return true;
}

/* Words and strings */

static bool parse_word(const char *word, size_t length, struct json_event *event)
{
    event->kind = EVENT_SCALAR;
    if (json_scan_number(word, length, &event->scalar) == length)
        return true;
    if (strcmp(word, "true") == 0 || strcmp(word, "false") == 0)
        event->scalar = scalar_bool(*word == 't');
    else if (strcmp(word, "null") == 0)
        event->kind = EVENT_NULL;
    else
        return json_parse_non_finite(word, &event->scalar);
    return true;
}

static bool take_word(struct json_parser *parser, struct error *error)
{
    struct json_event event = {0};
    parser->scan = SCAN_BETWEEN;
    return parse_word(parser->token.data, parser->token.length, &event)
               ? take_value(parser, event, error)
               : refuse_token(parser, error);
}

/* `*next` is just past a backslash, and moves past the escape. */
static int32_t read_escape(const char **next)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = strchr(letters, **next);
    if (*(*next)++ != 'u')
        return letter ? meanings[letter - letters] : NOT_A_CHARACTER;

    char digits[5] = "";
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)**next))
            return NOT_A_CHARACTER;
        digits[i] = *(*next)++;
    }
    return (int32_t)strtol(digits, NULL, 16);
}

/* The same, for a character that may take two escapes. */
static int32_t read_escaped_character(const char **next)
{
    int32_t high = read_escape(next);
    if ((high & ~SURROGATE_BITS) != HIGH_SURROGATE || **next != '\\')
        return high;
    ++*next;
    int32_t low = read_escape(next);
    if ((low & ~SURROGATE_BITS) != LOW_SURROGATE)
        return low == NOT_A_CHARACTER ? low : high;
    return 0x10000 + ((high & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
}

/* In place, since no character is longer than its escape. */
static bool unescape(struct json_parser *parser, struct error *error)
{
    char *text = parser->token.data;
    for (const char *next = text, *end = text + parser->token.length; next < end;) {
        int32_t character = utf8_next(&next, end);
        if (character == NOT_A_CHARACTER)
            return refuse(parser, ERROR_INVALID_JSON, "the string is not UTF-8", error);
        character = character == '\\' ? read_escaped_character(&next) : character;
        if (character == NOT_A_CHARACTER)
            return refuse(parser, ERROR_INVALID_JSON, "the string has an invalid escape", error);
        if (character == 0 || utf8_is_surrogate(character))
            return refuse(parser, ERROR_INVALID_REQUEST,
                          "a string may not hold \\u0000, or half of a surrogate pair", error);
        text = utf8_put(text, character);
    }
    *text = '\0';
    return true;
}

static bool take_string(struct json_parser *parser, struct error *error)
{
    if (!unescape(parser, error))
        return false;
    if (parser->expect != EXPECT_KEY && parser->expect != EXPECT_FIRST_KEY)
        return take_value(parser, (struct json_event){.kind = EVENT_STRING}, error);
    parser->expect = EXPECT_COLON;
    return emit(parser, (struct json_event){.kind = EVENT_KEY}, error);
}

/* Bytes */

static void start_token(struct json_parser *parser, enum scan scan)
{
    parser->scan = scan;
    parser->token_place = parser->place;
    parser->token.length = 0;
    *parser->token.data = '\0';
}

static bool extend_token(struct json_parser *parser, char byte, struct error *error)
{
    if ((unsigned char)byte < ' ') {
        error_set(error, ERROR_INVALID_JSON, "unexpected %s%s",
                  byte == '\n' || byte == '\r' ? "line break" : "control character",
                  parser->scan == SCAN_WORD ? "" : " in a string");
        return json_blame_place(parser->place, error);
    }
    if (parser->token.length ==
        (parser->scan == SCAN_WORD ? NUMBER_MAX_LENGTH : parser->most_string_bytes))
        return refuse(parser, ERROR_INVALID_REQUEST, "the number or string is too long", error);
    char *added = buffer_extend(&parser->token, 1);
    if (!added)
        return fail_host_memory(error);
    *added = byte;
    return true;
}

static bool scan_string_byte(struct json_parser *parser, char byte, struct error *error)
{
    if (parser->scan == SCAN_STRING && byte == '"') {
        bool taken = take_string(parser, error);
        parser->scan = SCAN_BETWEEN;
        return taken;
    }
    parser->scan = parser->scan == SCAN_STRING && byte == '\\' ? SCAN_ESCAPE : SCAN_STRING;
    return extend_token(parser, byte, error);
}

static bool scan_word_byte(struct json_parser *parser, char byte, struct error *error)
{
    if (parser->scan == SCAN_BETWEEN)
        start_token(parser, SCAN_WORD);
    return extend_token(parser, byte, error);
}

static bool end_word(struct json_parser *parser, struct error *error)
{
    return parser->scan != SCAN_WORD || take_word(parser, error);
}

static bool scan_byte(struct json_parser *parser, char byte, struct error *error)
{
    if (parser->scan == SCAN_STRING || parser->scan == SCAN_ESCAPE)
        return scan_string_byte(parser, byte, error);

    switch (byte) {
    case ' ':
    case '\t':
    case '\r':
    case '\n':
        return end_word(parser, error);
    case '"':
        if (!end_word(parser, error))
            return false;
        start_token(parser, SCAN_STRING);
        return true;
    case '[':
    case ']':
    case '{':
    case '}':
    case ',':
    case ':':
        if (!end_word(parser, error))
            return false;
        start_token(parser, SCAN_BETWEEN);
        return extend_token(parser, byte, error) && take_punctuation(parser, byte, error);
    default:
        return scan_word_byte(parser, byte, error);
    }
}

/* Inside a list, passes blanks, commas and the items that the skimmer takes. */
static const char *skim(struct json_parser *parser, const char *next, const char *end)
{
    for (size_t length = 0; next < end; next += length) {
        length = 1;
        if (*next == ',' && parser->expect == EXPECT_NEXT_ITEM) {
            parser->expect = EXPECT_VALUE;
        } else if (!json_is_blank(*next)) {
            if (!expects_value(parser))
                break;
            length = parser->skimmer(parser->context, next, (size_t)(end - next));
            if (length == 0)
                break;
            parser->expect = EXPECT_NEXT_ITEM;
        }
    }
    return next;
}

static void pass_text(struct json_place *place, const char *next, const char *end)
{
    for (const char *feed; next < end && (feed = memchr(next, '\n', (size_t)(end - next)));
         next = feed + 1)
        *place = (struct json_place){place->line + 1, 1};
    place->column += end - next;
}

static bool may_skim(const struct json_parser *parser)
{
    return parser->skimmer && parser->scan == SCAN_BETWEEN &&
           parser->after_value[parser->depth] == EXPECT_NEXT_ITEM;
}

struct json_parser *json_parser_create(json_listener *listener, json_skimmer *skimmer,
                                       void *context, size_t most_string_bytes, struct error *error)
{
    struct json_parser *parser = allocate_zeroed(sizeof *parser, error);
    if (!parser)
        return NULL;
    *parser = (struct json_parser){.listener = listener,
                                   .skimmer = skimmer,
                                   .context = context,
                                   .most_string_bytes = most_string_bytes,
                                   .place = {1, 1},
                                   .after_value = {EXPECT_END}};
    if (buffer_extend(&parser->token, 0))
        return parser;
    free(parser);
    error_set_host_memory(error);
    return NULL;
}

bool json_parser_feed(struct json_parser *parser, const char *bytes, size_t length,
                      struct error *error)
{
    for (const char *next = bytes, *end = bytes + length; next < end; next++) {
        if (may_skim(parser)) {
            const char *start = next;
            next = skim(parser, next, end);
            pass_text(&parser->place, start, next);
        }
        if (next == end)
            break;
        if (!scan_byte(parser, *next, error))
            return false;
        parser->place.column += !utf8_is_continuation(*next);
        if (*next == '\n')
            parser->place = (struct json_place){parser->place.line + 1, 1};
    }
    return true;
}

bool json_parser_finish(struct json_parser *parser, struct error *error)
{
    if (!end_word(parser, error))
        return false;
    if (parser->scan != SCAN_BETWEEN)
        return refuse(parser, ERROR_INVALID_JSON, "the string has no closing quote", error);
    if (parser->expect == EXPECT_END)
        return true;
    error_set(error, ERROR_INVALID_JSON, "expected %s, but the body ends",
              expected_text[parser->expect]);
    return json_blame_place(parser->place, error);
}

void json_parser_destroy(struct json_parser *parser)
{
    if (parser)
        buffer_free(&parser->token);
    free(parser);
}
