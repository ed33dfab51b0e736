/* The host's half of a .cu file, which NVRTC cannot compile. */
#pragma once

#include "gpu/runner/compiler/program/outline.h"

/* The first `main` function or <<< launch, or NULL. */
const struct token *host_code_find_program(struct tokens code, const struct outline *outline);

/*
 * Overwrites with spaces the unannotated declarations that device code does not name, directly or
 * through others. `outside` is the rest of what may name one: the defines and the entries.
 */
void host_code_blank(char *text, struct tokens all, const struct outline *outline,
                     struct tokens outside);
