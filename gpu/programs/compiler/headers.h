/* All that a source can include. It is gathered before confinement, and given to NVRTC as text. */
#pragma once

#include "gpu/programs/compiler/scratch.h"
#include "gpu/programs/compiler/tokens.h"

#define HEADERS_MAX 4096
#define HEADERS_PRELUDE_NAME "gpujobd/prelude.cuh"

struct headers {
    struct text_list names;
    struct text_list texts;
    int lines[HEADERS_MAX]; /* the user's line that first led to each; 0 if none did */
    const char *toolkit;    /* its include folder; NULL if none was found */
};

/* Starts with the prelude. */
struct headers *headers_create(void);

void headers_add(struct headers *headers, const char *name, const char *text, int line);

/* Adds those that the directives among the tokens name, and all that they include in turn. */
void headers_gather(struct headers *headers, struct tokens tokens, bool is_source);

/* The name between the <> or "" that open here, or NULL. */
const char *header_name_at(const char *opening);

/* Whether `name` is none of these: one of `headers`, the toolkit's, or a path on the host. */
bool headers_may_lack(const struct headers *headers, const char *name);

/* Whether it belongs to a system or a library that has nothing for device code. */
bool header_is_for_host(const char *name);
