#include "gpu/cuda/compiler.h"

#include <inttypes.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#include "gpu/base/hash.h"
#include "gpu/base/macros.h"
#include "gpu/device/nvrtc_builtins.h"

#define MAX_HEADERS 32
#define MAX_ARCHITECTURES 128

bool compiler_supports(int compute_capability, struct error *error)
{
    int count = 0;
    int architectures[MAX_ARCHITECTURES];
    if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        nvrtcGetSupportedArchs(architectures) != NVRTC_SUCCESS)
        count = 0;
    for (int i = 0; i < count; i++) {
        if (architectures[i] == compute_capability)
            return true;
    }
    return fail(error, ERROR_UNAVAILABLE,
                "this CUDA Toolkit cannot compile for compute capability %d.%d",
                compute_capability / 10, compute_capability % 10);
}

static bool fail_with_log(nvrtcProgram program, nvrtcResult status, struct error *error)
{
    size_t length = 0;
    struct buffer log = {0};
    if (nvrtcGetProgramLogSize(program, &length) == NVRTC_SUCCESS && buffer_extend(&log, length))
        nvrtcGetProgramLog(program, log.data);
    error_set(error, ERROR_INTERNAL, "a generated kernel did not compile (%s): %s",
              nvrtcGetErrorString(status), log.data ? log.data : "");
    buffer_free(&log);
    return false;
}

static bool compile(nvrtcProgram program, const struct kernel_source *source,
                    int compute_capability, struct buffer *cubin, struct error *error)
{
    char architecture[32];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d", compute_capability);
    const char *options[] = {
        architecture,
        "--std=c++17",
        "--disable-warnings",
        "--minimal",
        source->may_contract ? "--fmad=true" : "--fmad=false",
        source->fast_math ? "--use_fast_math" : "--ftz=false",
        "--no-cache", /* we keep our own */
    };
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    int count = (int)COUNT_OF(options) - !nvrtc_has_cache(major, minor);
    size_t length = 0;
    nvrtcResult status = nvrtcCompileProgram(program, count, options);
    if (status == NVRTC_SUCCESS)
        status = nvrtcGetCUBINSize(program, &length);
    if (status != NVRTC_SUCCESS)
        return fail_with_log(program, status, error);
    char *bytes = buffer_extend(cubin, length);
    if (!bytes)
        return fail_host_memory(error);
    status = nvrtcGetCUBIN(program, bytes);
    return status == NVRTC_SUCCESS || fail_with_log(program, status, error);
}

bool compiler_compile(const struct kernel_source *source, int compute_capability,
                      struct buffer *cubin, struct error *error)
{
    const char *names[MAX_HEADERS];
    const char *texts[MAX_HEADERS];
    int count = 0;
    for (; count < MAX_HEADERS && embedded_kernel_files[count].name; count++) {
        names[count] = embedded_kernel_files[count].name;
        texts[count] = embedded_kernel_files[count].text;
    }
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    nvrtc_builtins_load(major, minor);

    nvrtcProgram program = NULL;
    nvrtcResult status =
        nvrtcCreateProgram(&program, source->text.data, "generated.cu", count, texts, names);
    if (status != NVRTC_SUCCESS)
        return fail(error, ERROR_INTERNAL, "NVRTC could not start: %s",
                    nvrtcGetErrorString(status));
    bool ok = compile(program, source, compute_capability, cubin, error);
    nvrtcDestroyProgram(&program);
    return ok;
}

void compiler_identify(int compute_capability, struct buffer *identity)
{
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    uint64_t headers = HASH_START;
    for (const struct embedded_file *file = embedded_kernel_files; file->name; file++)
        headers = hash_add(headers, file->text, strlen(file->text));
    buffer_printf(identity, "NVRTC %d.%d, sm_%d, headers %016" PRIx64 "\n", major, minor,
                  compute_capability, headers);
}
