/* The CUDA backend's table. Its streams are CUDA's own, under another name. */

#include "gpu/cuda/cuda.h"

#include <stdlib.h>

#include "gpu/cuda/blas.h"
#include "gpu/cuda/fft.h"
#include "gpu/cuda/graph.h"
#include "gpu/cuda/memory.h"
#include "gpu/cuda/nvml.h"
#include "gpu/cuda/nvtx.h"
#include "gpu/cuda/prepared.h"
#include "gpu/cuda/properties.h"
#include "gpu/cuda/solver.h"

struct event {
    cudaEvent_t handle;
    bool is_reached; /* once the driver has said so, it is not asked again */
};

static void destroy(struct backend *backend)
{
    struct cuda *cuda = cuda_enter(backend);
    kernel_cache_destroy(cuda->kernels);
    blas_destroy(cuda->blas);
    fft_destroy(cuda->fft);
    solver_destroy(cuda->solver);
    cudaFree(cuda->tickets);
    nvml_close(cuda->nvml);
    free(cuda);
}

static struct device_readings read_sensors(struct backend *backend)
{
    return nvml_read(((struct cuda *)backend)->nvml);
}

static struct stream *stream_create(struct backend *backend, struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    cudaStream_t stream = NULL;
    cudaError_t status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return cuda_check(cuda, status, "create a stream", error) ? (struct stream *)stream : NULL;
}

static void stream_destroy(struct backend *backend, struct stream *stream)
{
    cuda_enter(backend);
    cudaStreamDestroy((cudaStream_t)stream);
}

static bool stream_wait(struct backend *backend, struct stream *stream, struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    return cuda_check(cuda, cudaStreamSynchronize((cudaStream_t)stream), "finish its work", error);
}

static struct event *event_create(struct backend *backend, struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    struct event *event = allocate_zeroed(sizeof *event, error);
    if (event && cuda_check(cuda, cudaEventCreate(&event->handle), "create an event", error))
        return event;
    free(event);
    return NULL;
}

static void event_destroy(struct backend *backend, struct event *event)
{
    cuda_enter(backend);
    cudaEventDestroy(event->handle);
    free(event);
}

static bool event_record(struct backend *backend, struct event *event, struct stream *stream,
                         struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    event->is_reached = false;
    return cuda_check(cuda, cudaEventRecord(event->handle, (cudaStream_t)stream), "record an event",
                      error);
}

static bool event_is_reached(struct backend *backend, struct event *event)
{
    cuda_enter(backend);
    cudaError_t status = event->is_reached ? cudaSuccess : cudaEventQuery(event->handle);
    event->is_reached = status == cudaSuccess;
    return status != cudaErrorNotReady;
}

static bool event_wait(struct backend *backend, struct event *event, struct error *error)
{
    struct cuda *cuda = cuda_enter(backend);
    return event->is_reached ||
           cuda_check(cuda, cudaEventSynchronize(event->handle), "finish its work", error);
}

static double event_elapsed_ms(struct backend *backend, struct event *from, struct event *to)
{
    cuda_enter(backend);
    float elapsed_ms = 0;
    cudaEventElapsedTime(&elapsed_ms, from->handle, to->handle);
    return elapsed_ms;
}

void cuda_plan_library(struct cuda_task *prepared, const struct device_info *info)
{
    if (library_is_transform(prepared->base.task->called))
        fft_plan_task(prepared);
    else if (!cuda_plan_factor(prepared, info))
        solver_plan_task(prepared);
}

void cuda_plan(struct cuda_task *prepared, const struct device_info *info)
{
#define PLANNER(ID, name, ...) [TASK_##ID] = cuda_plan_##name,
    static void (*const planners[TASK_KIND_COUNT])(
        struct cuda_task *, const struct device_info *) = {FOR_EACH_BACKEND_TASK(PLANNER)};
    planners[prepared->base.task->kind](prepared, info);
    if (prepared->base.task->stencil)
        cuda_plan_strips(prepared, info);
}

static void prepared_destroy(struct prepared_task *base)
{
    struct cuda_task *prepared = (struct cuda_task *)base;
    if (prepared->kernel)
        kernel_release(prepared->kernel);
    if (prepared->leap_kernel)
        kernel_release(prepared->leap_kernel);
    fft_release(prepared->fft_plan);
    buffer_free(&prepared->leap_source.text);
    buffer_free(&prepared->source.text);
    free(prepared);
}

static bool prepared_compile(struct prepared_task *base, struct error *error)
{
    struct cuda *cuda = cuda_enter(base->backend);
    struct cuda_task *prepared = (struct cuda_task *)base;
    return (!prepared->kernel || kernel_load(prepared->kernel, error)) &&
           (!base->leap || kernel_load(prepared->leap_kernel, error)) &&
           (!prepared->library || prepared->library->warm(cuda, prepared, error));
}

static bool prepared_enqueue(struct prepared_task *base, const struct chunk_context *context,
                             struct error *error)
{
    const struct cuda_task *prepared = (struct cuda_task *)base;
    return prepared->enqueue(cuda_enter(base->backend), prepared, context, error);
}

static bool prepared_leap(struct prepared_task *base, const struct chunk_context *context,
                          struct error *error)
{
    cuda_enter(base->backend);
    return cuda_leap((struct cuda_task *)base, context, error);
}

static const struct prepared_functions prepared_functions = {.compile = prepared_compile,
                                                             .enqueue = prepared_enqueue,
                                                             .leap = prepared_leap,
                                                             .destroy = prepared_destroy};

static struct kernel *acquire(struct cuda *cuda, struct kernel_source *source, struct error *error)
{
    if (!source->text.failed)
        return kernel_acquire(cuda->kernels, source, error);
    error_set_host_memory(error);
    return NULL;
}

/* A leap is slow to compile, so the first short loop that could use it goes without. */
static bool prepare_leap(struct cuda *cuda, struct cuda_task *prepared, struct error *error)
{
    prepared->leap_kernel = acquire(cuda, &prepared->leap_source, error);
    if (!prepared->leap_kernel || kernel_is_loaded(prepared->leap_kernel))
        return prepared->leap_kernel;
    if (kernel_load_later(prepared->leap_kernel) &&
        prepared->strips.saved_seconds < LEAP_COMPILE_SECONDS)
        prepared->base.leap_scratch_bytes = prepared->base.leap = 0;
    else
        prepared->base.needs_compile = true;
    return true;
}

static struct prepared_task *prepare(struct backend *backend, const struct task *task,
                                     struct error *error)
{
    struct cuda *cuda = (struct cuda *)backend;
    struct cuda_task *prepared = allocate_zeroed(sizeof *prepared, error);
    if (!prepared)
        return NULL;
    prepared->base = (struct prepared_task){&prepared_functions, backend, task};
    cuda_plan(prepared, &backend->info);
    prepared->base.needs_compile = prepared->library && !prepared->library->is_warm(cuda, prepared);
    if (!prepared->source.entries[0])
        return &prepared->base;
    prepared->kernel = acquire(cuda, &prepared->source, error);
    if (!prepared->kernel || (prepared->base.leap && !prepare_leap(cuda, prepared, error))) {
        prepared_destroy(&prepared->base);
        return NULL;
    }
    prepared->base.shares_compile =
        !prepared->base.needs_compile && kernel_is_shared(prepared->kernel);
    prepared->base.needs_compile |= !kernel_is_loaded(prepared->kernel);
    return &prepared->base;
}

static const struct backend_functions functions = {
    .destroy = destroy,
    .read_sensors = read_sensors,
    .map = cuda_map,
    .unmap = cuda_unmap,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_is_reached = event_is_reached,
    .event_wait = event_wait,
    .event_elapsed_ms = event_elapsed_ms,
    .prepare = prepare,
    .record_begin = cuda_record_begin,
    .record_end = cuda_record_end,
    .replay = cuda_replay,
    .record_loop = cuda_record_loop,
    .replay_loop = cuda_replay_loop,
    .recording_destroy = cuda_recording_destroy,
    .range_begin = nvtx_range_begin,
    .range_end = nvtx_range_end,
    .share = cuda_share,
    .copy_rows = cuda_copy_rows,
};

static bool has_feature(const struct cuda *cuda, CUdevice_attribute feature)
{
    int value = 0;
    return cuda->driver.cuDeviceGetAttribute(&value, feature, cuda->backend.info.identity.index) ==
               CUDA_SUCCESS &&
           value;
}

static bool create_tickets(struct cuda *cuda, struct error *error)
{
    const char *action = "start on the GPU";
    size_t bytes = CUDA_TICKETS * sizeof *cuda->tickets + sizeof *cuda->tally;
    if (!cuda_check(cuda, cudaMalloc((void **)&cuda->tickets, bytes), action, error))
        return false;
    cuda->tally = (struct loop_tally *)(cuda->tickets + CUDA_TICKETS);
    return cuda_check(cuda, cudaMemset(cuda->tickets, 0, bytes), action, error) &&
           cuda_check(cuda, cudaDeviceSynchronize(), action, error);
}

static bool start(struct cuda *cuda, const struct cuda_options *options, struct error *error)
{
    struct device_info *info = &cuda->backend.info;
    if (!compiler_supports(info->compute_capability, error) ||
        !cuda_check(cuda, cudaSetDevice(info->identity.index), "start on the GPU", error) ||
        !cuda_find_driver(cuda, error) || !create_tickets(cuda, error))
        return false;
    cuda->can_export =
        has_feature(cuda, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) &&
        has_feature(cuda, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
    cuda->nvml = nvml_open(info);
    cuda->kernels = kernel_cache_create(cuda, options->cache_dir, error);
    cuda->blas = blas_create(cuda, error);
    cuda->fft = fft_create(error);
    cuda->solver = solver_create(error);
    return cuda->kernels && cuda->blas && cuda->fft && cuda->solver;
}

struct backend *cuda_backend_create(const struct cuda_options *options, struct error *error)
{
    /* It would make cuBLAS round float32 inputs to 11 bits. */
    unsetenv("NVIDIA_TF32_OVERRIDE");

    struct cuda *cuda = allocate_zeroed(sizeof *cuda, error);
    if (!cuda)
        return NULL;
    cuda->backend.functions = &functions;
    if (!cuda_describe(options->device, &cuda->backend.info, error)) {
        free(cuda);
        return NULL;
    }
    if (start(cuda, options, error))
        return &cuda->backend;
    destroy(&cuda->backend);
    return NULL;
}
