/*
 * NVRTC has the assembler in it, but takes only C++. So the PTX goes into an asm statement that
 * closes the function around it first, and so lands at the top level. That spares the daemon's host
 * nvJitLink, which is as large as NVRTC.
 */
#include "gpu/programs/compiler/ptx.h"

#include <stdlib.h>

#include "gpu/programs/compiler/log.h"

#define START_MARK "// gpujobd: start"

/* NVRTC writes its own .version and .target, so a newer toolkit's header does no harm. */
static bool take_header(char *ptx, int compute_capability, struct error *error)
{
    long target = 0;
    bool is_for_one_card = false;
    for (const struct token *token = tokens_scan(ptx, "").items;
         is_same(token->text, ".") && is_among(token[1].text, "version target address_size");) {
        const struct token *end = token + 2;
        while (*end->text && !is_same(end->text, "."))
            end++;
        if (is_same(token[1].text, "target") && starts_with(token[2].text, "sm_")) {
            target = strtol(token[2].text + strlen("sm_"), NULL, 10);
            is_for_one_card = ends_with(token[2].text, "a");
        }
        if (is_same(token[1].text, "address_size") && !is_same(token[2].text, "64"))
            return fail(error, ERROR_COMPILE, "the PTX must have an .address_size of 64");
        tokens_blank(token, end);
        token = end;
    }
    if (target == 0)
        return fail(error, ERROR_COMPILE, "the PTX is damaged: it has no .target");
    return (is_for_one_card ? target == compute_capability : target <= compute_capability) ||
           fail(error, ERROR_COMPILE,
                "the PTX is for sm_%ld%s, and this card is sm_%d: build it for that", target,
                is_for_one_card ? "a" : "", compute_capability);
}

static struct product assemble(const char *ptx, int compute_capability)
{
    struct buffer text = {0};
    buffer_append_text(&text, "extern \"C\" __global__ void " PTX_WRAPPER
                              "() { asm volatile(\"ret; }\\n" START_MARK "\\n");
    for (const unsigned char *at = (const void *)ptx; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            buffer_printf(&text, "\\%03o", *at > '~' ? '_' : *at);
        else
            buffer_append(&text, at, 1);
    }
    buffer_append_text(&text, "\\n.func " PTX_WRAPPER "_end() {\"); }\n");
    struct headers *headers = scratch_allocate(1, sizeof *headers);
    headers_add(headers, UNIT_PREAMBLE_NAME, "\n", 0);
    return unit_compile(&(struct unit){scratch_take(&text), headers, compute_capability},
                        &(struct text_list){0});
}

static long count_lines(const char *text, const char *end)
{
    long count = 0;
    for (; text < end; text++)
        count += *text == '\n';
    return count;
}

static bool fail_to_assemble(const char *ptx, const char *log, int compute_capability,
                             struct error *error)
{
    const struct record *record = log_records(log);
    while (record && !record->is_error)
        record = record->next;
    const char *place = record ? strstr(record->text, ", line ") : NULL;
    const char *empty = place ? assemble("", compute_capability).ptx : NULL;
    const char *start = empty ? strstr(empty, START_MARK) : NULL;
    if (!start)
        return fail(error, ERROR_COMPILE, "the PTX does not assemble: %s",
                    record ? record->message : log);
    long line = strtol(place + strlen(", line "), NULL, 10) - count_lines(empty, start) - 1;
    if (line > count_lines(ptx, ptx + strlen(ptx)))
        return fail(error, ERROR_COMPILE, "the PTX is damaged: it is cut short");
    return fail(error, ERROR_COMPILE, "line %ld of the PTX: %s", line, record->message);
}

bool ptx_assemble(const char *ptx, int compute_capability, struct product *product,
                  struct error *error)
{
    char *text = text_normalize(ptx);
    if (!take_header(text, compute_capability, error))
        return false;
    *product = assemble(text, compute_capability);
    product->ptx = text;
    return product->ok || fail_to_assemble(text, product->log, compute_capability, error);
}

struct text_list ptx_parameter_types(const char *ptx, const char *symbol)
{
    struct text_list types = {0};
    const char *list = strstr(ptx, scratch_printf(".entry %s(", symbol));
    if (!list)
        return types;
    const struct token *token = tokens_scan(scratch_copy(list, strcspn(list, ")")), "").items;
    for (; *token->text; token++) {
        if (!is_same(token->text, "param") || !is_same(token[-1].text, "."))
            continue;
        const char *type = token[2].text;
        text_list_add(&types, is_same(type, "f32")        ? "float"
                              : is_same(type, "f64")      ? "double"
                              : is_among(type, "u32 s32") ? "int"
                                                          : NULL);
    }
    return types;
}
