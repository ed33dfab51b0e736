#include "gpu/device/nvrtc_builtins.h"

#include <dlfcn.h>
#include <stdio.h>

void nvrtc_builtins_load(int major, int minor)
{
    char file[64];
    snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", major, minor);
    dlopen(file, RTLD_LAZY);
}
