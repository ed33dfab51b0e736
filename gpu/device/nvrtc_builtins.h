/* NVRTC opens its library of builtins by name, and some releases look for it neither beside
 * themselves nor in the program's rpath. They do find one that the program has loaded.
 */
#pragma once

#include <stdbool.h>

/* Takes NVRTC's version. If the library is missing, NVRTC says so when it compiles. */
void nvrtc_builtins_load(int major, int minor);

/* One on disk, which the driver keeps. Only such versions take --no-cache. */
static inline bool nvrtc_has_cache(int major, int minor)
{
    return major > 12 || minor >= 9;
}
