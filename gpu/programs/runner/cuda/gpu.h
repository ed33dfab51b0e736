/* The CUDA driver, as a runner uses it. */
#pragma once

#include <cuda.h>

#include "gpu/programs/runner/driver.h"

/* clang-format off */
#define FOR_EACH_DRIVER_FUNCTION(X) \
    X(cuInit) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuStreamCreate) X(cuStreamSynchronize) \
    X(cuEventCreate) X(cuEventRecord) X(cuEventElapsedTime) \
    X(cuMemImportFromShareableHandle) X(cuMemRelease) X(cuMemAddressReserve) X(cuMemAddressFree) \
    X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) X(cuMemsetD8Async) X(cuMemcpyAsync) \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
    X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(cuTexObjectCreate) X(cuTexObjectDestroy) X(cuLaunchKernel) X(cuLaunchCooperativeKernel) \
    X(cuCtxGetLimit) X(cuCtxSetLimit) X(cuMemcpyDtoH) X(cuMemHostAlloc) \
    X(cuArray3DCreate) X(cuArrayDestroy) X(cuMemcpy3DAsync)
/* clang-format on */

struct gpu {
    struct driver driver;
#define DECLARE_POINTER(name) __typeof__(name) *name;
    FOR_EACH_DRIVER_FUNCTION(DECLARE_POINTER)
#undef DECLARE_POINTER
    CUdevice device;
    int multiprocessors;
    int threads_per_multiprocessor;
    size_t stack_bytes; /* for each thread, as the context began */
    CUstream stream;
    CUevent marks[BATCH][2];
    CUmodule modules[RUNNER_MODULE_SLOTS];
};

static inline struct gpu *gpu_of(struct driver *driver)
{
    return (struct gpu *)driver;
}

/* Sets the reply's error. `code` is for a status that is neither a fault nor a lack of memory. */
bool gpu_check(struct gpu *gpu, CUresult status, enum error_code code, const char *action);

/* kernel.c */
bool gpu_open_call(struct driver *driver, struct kernel_call *call);
void gpu_close_call(struct driver *driver, const struct kernel_call *call, bool keeps_module);
bool gpu_run(struct driver *driver, struct kernel_call *call, int mark);
bool gpu_find_variable(struct driver *driver, int module_slot, const char *symbol,
                       uint64_t *address);

/* texture.c */
bool gpu_create_texture(struct gpu *gpu, const struct runner_argument *argument,
                        union kernel_value *value);
void gpu_destroy_texture(struct gpu *gpu, const union kernel_value *value);
