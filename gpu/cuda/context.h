/* The CUDA backend's state, and its way to the driver. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "gpu/device/backend.h"

/* Found at run time, so that the program starts on a host with no driver. */
/* clang-format off */
#define FOR_EACH_DRIVER_FUNCTION(X) \
    X(cuGetErrorName) X(cuGetErrorString) \
    X(cuMemCreate) X(cuMemRelease) X(cuMemAddressReserve) X(cuMemAddressFree) \
    X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) X(cuMemExportToShareableHandle) X(cuDeviceGetAttribute) \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)
/* clang-format on */

#define DECLARE_POINTER(name) __typeof__(name) *name;
#define TEXT_OF(name) #name
#define LIBRARY_FILE(stem, version) stem ".so." TEXT_OF(version)

struct driver {
    FOR_EACH_DRIVER_FUNCTION(DECLARE_POINTER)
};

#define CUDA_TICKETS (1 << 19)

struct cuda {
    struct backend backend;
    struct driver driver;
    bool can_export; /* the device has the virtual memory calls, and file descriptors for them */
    struct kernel_cache *kernels;
    struct blas *blas;
    struct fft *fft;
    struct solver *solver;
    /* Counters on the device, which every kernel finds and leaves at zero. One stream uses them. */
    uint32_t *tickets;
    struct loop_tally *tally; /* of the loop that is running there, after the tickets */
    atomic_bool has_sorted;
    struct nvml *nvml; /* NULL if it is not to be had */
};

bool cuda_find_driver(struct cuda *cuda, struct error *error);

/* In a library that is large and seldom needed, and so is loaded at its first use. */
bool cuda_need_function(const char *file, const char *name, void *function, struct error *error);

/* Makes the device this thread's. Every function that reaches CUDA starts with it. */
struct cuda *cuda_enter(struct backend *backend);

/* These turn a status into an error that names the action, and notice when the context dies. */
bool cuda_check(struct cuda *cuda, cudaError_t status, const char *action, struct error *error);
bool cuda_check_driver(struct cuda *cuda, CUresult status, const char *action, struct error *error);
