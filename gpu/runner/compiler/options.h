/* The compiler's name, what it compiles for, and its limits. */
#pragma once

#include <stdint.h>

#define COMPILER_PROGRAM "gpujobd-compiler"

struct build_options {
    int compute_capability;
    int max_processes; /* more compiles wait, and their permissions' owners take turns */
    double max_compile_ms;
    int64_t max_memory_bytes;
    int64_t cache_bytes;
};
