/* NVRTC opens its library of builtins by name, and some releases look for it neither beside
 * themselves nor in the program's rpath. They do find one that the program has loaded.
 */
#pragma once

/* Takes NVRTC's version. If the library is missing, NVRTC says so when it compiles. */
void nvrtc_builtins_load(int major, int minor);
