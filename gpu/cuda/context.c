#include "gpu/cuda/context.h"

/* The oldest version that we build for. None of our functions has changed since. */
#define DRIVER_API_VERSION 12000

static bool find_function(const char *name, void *pointer, struct error *error)
{
    enum cudaDriverEntryPointQueryResult result = cudaDriverEntryPointSymbolNotFound;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, pointer, DRIVER_API_VERSION, cudaEnableDefault, &result);
#else
    cudaGetDriverEntryPoint(name, pointer, cudaEnableDefault, &result);
#endif
    return result == cudaDriverEntryPointSuccess ||
           fail(error, ERROR_UNAVAILABLE, "the NVIDIA driver lacks %s", name);
}

bool cuda_find_driver(struct cuda *cuda, struct error *error)
{
#define FIND(name) find_function(#name, (void *)&cuda->driver.name, error) &&
    return FOR_EACH_DRIVER_FUNCTION(FIND) true;
}

struct cuda *cuda_enter(struct backend *backend)
{
    static _Thread_local int entered = -1;
    int index = backend->info.identity.index;
    if (entered != index && cudaSetDevice(index) == cudaSuccess)
        entered = index;
    return (struct cuda *)backend;
}

/* The runtime and the driver number their errors alike. */
static bool kills_context(int status)
{
    return status == cudaErrorIllegalAddress || status == cudaErrorLaunchTimeout ||
           status == cudaErrorAssert || status == cudaErrorECCUncorrectable ||
           status == cudaErrorContextIsDestroyed ||
           (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure);
}

static bool report(struct cuda *cuda, int status, const char *action, const char *name,
                   const char *meaning, struct error *error)
{
    if (status == cudaErrorMemoryAllocation)
        return fail(error, ERROR_OUT_OF_MEMORY, "the GPU has too little free memory to %s", action);
    if (kills_context(status))
        cuda->backend.lost = true;
    return fail(error, kills_context(status) ? ERROR_UNAVAILABLE : ERROR_INTERNAL,
                "CUDA could not %s: %s (%s)", action, meaning, name);
}

bool cuda_check(struct cuda *cuda, cudaError_t status, const char *action, struct error *error)
{
    if (status == cudaSuccess)
        return true;
    cudaGetLastError(); /* or cuBLAS would take it for its own */
    return report(cuda, (int)status, action, cudaGetErrorName(status), cudaGetErrorString(status),
                  error);
}

bool cuda_check_driver(struct cuda *cuda, CUresult status, const char *action, struct error *error)
{
    if (status == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    const char *meaning = NULL;
    cuda->driver.cuGetErrorName(status, &name);
    cuda->driver.cuGetErrorString(status, &meaning);
    return report(cuda, (int)status, action, name ? name : "unnamed",
                  meaning ? meaning : "unknown error", error);
}
