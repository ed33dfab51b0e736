#include "gpu/programs/runner/cuda/gpu.h"

#include <stdlib.h>

#include "gpu/cuda/cuda.h"
#include "gpu/programs/runner/cuda/poison.h"

#define TEXT_OF(name) #name

static bool find(struct gpu *gpu, const char *name, void *function)
{
    return cuda_driver_find(name, function) ||
           fail(&gpu->driver.reply.error, ERROR_UNAVAILABLE, "the NVIDIA driver lacks %s", name);
}

static bool find_driver(struct gpu *gpu)
{
/* cuda.h turns each name into that of its current version before TEXT_OF sees it. */
#define FIND(name) find(gpu, TEXT_OF(name), &gpu->name) &&
    return FOR_EACH_DRIVER_FUNCTION(FIND) true;
}

bool gpu_check(struct gpu *gpu, CUresult status, enum error_code code, const char *action)
{
    if (status == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    const char *meaning = NULL;
    if (gpu->cuGetErrorName(status, &name) != CUDA_SUCCESS ||
        gpu->cuGetErrorString(status, &meaning) != CUDA_SUCCESS)
        name = meaning = "unknown";
    gpu->driver.reply.is_illegal_address = status == CUDA_ERROR_ILLEGAL_ADDRESS;
    if (cuda_status_is_fatal((int)status))
        return fail(&gpu->driver.reply.error, ERROR_KERNEL_FAULT, "the kernel faulted: %s (%s)",
                    meaning, name);
    return fail(&gpu->driver.reply.error,
                status == CUDA_ERROR_OUT_OF_MEMORY ? ERROR_OUT_OF_MEMORY : code,
                "CUDA could not %s: %s (%s)", action, meaning, name);
}

static bool check_start(struct gpu *gpu, CUresult status)
{
    return gpu_check(gpu, status, ERROR_UNAVAILABLE, "start a runner");
}

static bool start(struct driver *driver, int index)
{
    struct gpu *gpu = gpu_of(driver);
    CUcontext context = NULL;
    /* One stream needs only one queue, and the others take a third of the time to start. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", true);
    bool ok =
        find_driver(gpu) && check_start(gpu, gpu->cuInit(0)) &&
        check_start(gpu, gpu->cuDeviceGet(&gpu->device, index)) &&
        check_start(gpu, gpu->cuDeviceGetAttribute(
                             &gpu->threads_per_multiprocessor,
                             CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, gpu->device)) &&
        check_start(gpu, gpu->cuDeviceGetAttribute(&gpu->multiprocessors,
                                                   CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                                   gpu->device)) &&
        check_start(gpu, gpu->cuDevicePrimaryCtxRetain(&context, gpu->device)) &&
        check_start(gpu, gpu->cuCtxSetCurrent(context)) &&
        check_start(gpu, gpu->cuCtxGetLimit(&gpu->stack_bytes, CU_LIMIT_STACK_SIZE)) &&
        check_start(gpu, gpu->cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING));
    driver->stream = gpu->stream;
    ok = ok &&
         check_start(gpu, gpu->cuMemHostAlloc((void **)&driver->mailbox, sizeof *driver->mailbox,
                                              CU_MEMHOSTALLOC_DEVICEMAP));
    if (ok)
        driver->mailbox->has_overrun = false;
    for (int i = 0; ok && i < 2 * BATCH; i++)
        ok = check_start(gpu, gpu->cuEventCreate(&gpu->marks[i / 2][i % 2], CU_EVENT_DEFAULT));
    return ok;
}

static bool check_map(struct gpu *gpu, CUresult status)
{
    return gpu_check(gpu, status, ERROR_INTERNAL, "map an array in a runner");
}

static bool map(struct driver *driver, int descriptor, bool is_writable, struct area *area)
{
    struct gpu *gpu = gpu_of(driver);
    size_t bytes = area->bytes;
    CUmemAccessDesc access = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->device},
                              is_writable ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                          : CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr room = 0;
    if (!check_map(gpu,
                   gpu->cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)descriptor,
                                                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)) ||
        !check_map(gpu, gpu->cuMemAddressReserve(&room, bytes + 2 * GUARD_BYTES, 0, 0, 0)))
        return false;
    CUdeviceptr address = room + GUARD_BYTES;
    area->address = address;
    /* The mapping keeps the memory for as long as it lasts. */
    return check_map(gpu, gpu->cuMemMap(address, bytes, 0, handle, 0)) &&
           check_map(gpu, gpu->cuMemRelease(handle)) &&
           check_map(gpu, gpu->cuMemSetAccess(address, bytes, &access, 1));
}

static bool unmap(struct driver *driver, struct area area)
{
    struct gpu *gpu = gpu_of(driver);
    return check_map(gpu, gpu->cuMemUnmap(area.address, area.bytes)) &&
           check_map(gpu, gpu->cuMemAddressFree(area.address - GUARD_BYTES,
                                                area.bytes + 2 * GUARD_BYTES));
}

static bool load(struct driver *driver, int module_slot, const void *cubin)
{
    struct gpu *gpu = gpu_of(driver);
    CUmodule *module = &gpu->modules[module_slot];
    if (*module)
        gpu->cuModuleUnload(*module);
    return gpu_check(gpu, gpu->cuModuleLoadData(module, cubin), ERROR_INVALID_LAUNCH,
                     "load the kernel");
}

static bool poison(struct driver *driver, const struct gaps *gaps)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, poison_visit(gaps, NULL, gpu->stream), ERROR_INTERNAL,
                     "guard the outputs");
}

static bool inspect(struct driver *driver, const struct gaps *gaps)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, poison_visit(gaps, &driver->mailbox->has_overrun, gpu->stream),
                     ERROR_INTERNAL, "check the outputs");
}

static bool zero(struct driver *driver, uint64_t address, size_t bytes)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, gpu->cuMemsetD8Async(address, 0, bytes, gpu->stream),
                     ERROR_INVALID_LAUNCH, "reset an output");
}

static bool copy(struct driver *driver, uint64_t to, uint64_t from, size_t bytes)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, gpu->cuMemcpyAsync(to, from, bytes, gpu->stream), ERROR_INVALID_LAUNCH,
                     "copy an array");
}

static bool wait_for_work(struct driver *driver)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, gpu->cuStreamSynchronize(gpu->stream), ERROR_KERNEL_FAULT,
                     "finish the kernel");
}

static bool read_time(struct driver *driver, int mark, float *elapsed_ms)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu,
                     gpu->cuEventElapsedTime(elapsed_ms, gpu->marks[mark][0], gpu->marks[mark][1]),
                     ERROR_INVALID_LAUNCH, "time the kernel");
}

static bool download(struct driver *driver, void *to, uint64_t from, size_t bytes)
{
    struct gpu *gpu = gpu_of(driver);
    return gpu_check(gpu, gpu->cuMemcpyDtoH(to, from, bytes), ERROR_INVALID_LAUNCH,
                     "read the outputs");
}

static const struct driver_functions functions = {
    .start = start,
    .map = map,
    .unmap = unmap,
    .load = load,
    .open = gpu_open_call,
    .find_variable = gpu_find_variable,
    .close = gpu_close_call,
    .poison = poison,
    .inspect = inspect,
    .zero = zero,
    .copy = copy,
    .run = gpu_run,
    .wait = wait_for_work,
    .read_time = read_time,
    .download = download,
};

struct driver *cuda_driver(void)
{
    static struct gpu gpu;
    gpu.driver.functions = &functions;
    return &gpu.driver;
}
