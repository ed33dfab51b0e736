#include "gpu/cuda/solver.h"

#include <cusolverDn.h>
#include <pthread.h>
#include <stdlib.h>

#define FILE_NAME LIBRARY_FILE("libcusolver", CUSOLVER_VER_MAJOR)

/* A member takes at least its launches, which last about as long as this many flops. */
#define MEMBER_FLOPS 1e9
#define CHUNK_MEMBERS 100
#define CHUNK_FLOPS (CHUNK_MEMBERS * MEMBER_FLOPS)

/* From about 2^24 rows, the size of orgqr's workspace wraps around silently. gesvd calls it too. */
#define MAX_SIDE 16000000

/* clang-format off */
#define WITH_SIZE(X, name) X(name) X(name##_bufferSize)
#define FOR_EACH_SOLVER_FUNCTION(X) \
    X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnSetStream) \
    X(cusolverDnCreateParams) X(cusolverDnDestroyParams) X(cusolverDnDgetrs) X(cusolverDnZgetrs) \
    WITH_SIZE(X, cusolverDnDgetrf) WITH_SIZE(X, cusolverDnZgetrf) \
    WITH_SIZE(X, cusolverDnDpotrf) WITH_SIZE(X, cusolverDnZpotrf) \
    WITH_SIZE(X, cusolverDnDgeqrf) WITH_SIZE(X, cusolverDnZgeqrf) \
    WITH_SIZE(X, cusolverDnDorgqr) WITH_SIZE(X, cusolverDnZungqr) \
    WITH_SIZE(X, cusolverDnDsyevd) WITH_SIZE(X, cusolverDnZheevd) \
    WITH_SIZE(X, cusolverDnDgesvd) WITH_SIZE(X, cusolverDnZgesvd)
/* clang-format on */

/* It came with CUDA 12.6.2. */
#define HAS_GEEV (CUSOLVER_VERSION >= 11701)

/* One thread's, while it calls. */
struct caller {
    struct solver *solver;
    cusolverDnHandle_t handle;
    cusolverDnParams_t parameters;
    cudaStream_t stream;
    struct caller *next;
};

struct solver {
    pthread_mutex_t lock;
    bool is_loaded;
    FOR_EACH_SOLVER_FUNCTION(DECLARE_POINTER)
#if HAS_GEEV
    WITH_SIZE(DECLARE_POINTER, cusolverDnXgeev)
#endif
    struct caller *idle;
};

static bool check(cusolverStatus_t status, const char *action, struct error *error)
{
    return status == CUSOLVER_STATUS_SUCCESS ||
           fail(error,
                status == CUSOLVER_STATUS_ALLOC_FAILED ? ERROR_OUT_OF_MEMORY : ERROR_INTERNAL,
                "cuSOLVER could not %s (status %d)", action, (int)status);
}

struct solver *solver_create(struct error *error)
{
    struct solver *solver = allocate_zeroed(sizeof *solver, error);
    if (solver)
        pthread_mutex_init(&solver->lock, NULL);
    return solver;
}

static void caller_destroy(struct caller *caller)
{
    if (caller->parameters)
        caller->solver->cusolverDnDestroyParams(caller->parameters);
    if (caller->handle)
        caller->solver->cusolverDnDestroy(caller->handle);
    free(caller);
}

void solver_destroy(struct solver *solver)
{
    if (!solver)
        return;
    for (struct caller *caller; (caller = solver->idle); caller_destroy(caller))
        solver->idle = caller->next;
    pthread_mutex_destroy(&solver->lock);
    free(solver);
}

#define FIND(name) cuda_need_function(FILE_NAME, #name, (void *)&solver->name, error) &&

static bool load(struct solver *solver, enum library_function function, struct error *error)
{
    if (!solver->is_loaded)
        solver->is_loaded = FOR_EACH_SOLVER_FUNCTION(FIND) true;
    if (!solver->is_loaded || function != LIBRARY_GEEV)
        return solver->is_loaded;
#if HAS_GEEV
    return solver->cusolverDnXgeev_bufferSize || (WITH_SIZE(FIND, cusolverDnXgeev) true);
#else
    return fail(error, ERROR_UNAVAILABLE,
                "eig needs a daemon that was built with CUDA 12.6.2 or later");
#endif
}

static struct caller *caller_take(struct solver *solver, enum library_function function,
                                  struct error *error)
{
    pthread_mutex_lock(&solver->lock);
    bool is_loaded = load(solver, function, error);
    struct caller *caller = is_loaded ? solver->idle : NULL;
    if (caller)
        solver->idle = caller->next;
    pthread_mutex_unlock(&solver->lock);
    if (caller || !is_loaded || !(caller = allocate_zeroed(sizeof *caller, error)))
        return caller;
    caller->solver = solver;
    if (check(solver->cusolverDnCreate(&caller->handle), "start", error) &&
        check(solver->cusolverDnCreateParams(&caller->parameters), "start", error))
        return caller;
    caller_destroy(caller);
    return NULL;
}

static void caller_give_back(struct caller *caller)
{
    struct solver *solver = caller->solver;
    pthread_mutex_lock(&solver->lock);
    caller->next = solver->idle;
    solver->idle = caller;
    pthread_mutex_unlock(&solver->lock);
}

#define EITHER(real, complex, ...)                                                        \
    (call->is_complex ? caller->solver->cusolverDnZ##complex(caller->handle, __VA_ARGS__) \
                      : caller->solver->cusolverDnD##real(caller->handle, __VA_ARGS__))

#define LOWER CUBLAS_FILL_MODE_LOWER

static cusolverEigMode_t eigen_mode(const struct factorisation *call)
{
    return call->k ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

/* With no `work`, it only measures. It needs some of the host's memory too. */
static cusolverStatus_t find_eigenvalues(const struct caller *caller,
                                         const struct factorisation *call, void *work,
                                         size_t *bytes)
{
#if HAS_GEEV
    cudaDataType type = call->is_complex ? CUDA_C_64F : CUDA_R_64F;
    size_t host_bytes = 0;
#define PROBLEM                                                                                \
    caller->handle, caller->parameters, CUSOLVER_EIG_MODE_NOVECTOR, eigen_mode(call), call->n, \
        type, call->a, call->n, CUDA_C_64F, call->more[0], type, NULL, call->n, type,          \
        call->more[1], call->n, type
    cusolverStatus_t status =
        caller->solver->cusolverDnXgeev_bufferSize(PROBLEM, bytes, &host_bytes);
    if (!work || status != CUSOLVER_STATUS_SUCCESS)
        return status;
    void *host = malloc(host_bytes + 1);
    status =
        host ? caller->solver->cusolverDnXgeev(PROBLEM, work, *bytes, host, host_bytes, call->info)
             : CUSOLVER_STATUS_ALLOC_FAILED;
    cudaStreamSynchronize(caller->stream);
    free(host);
    return status;
#else
    return CUSOLVER_STATUS_NOT_SUPPORTED;
#endif
}

/* The elements of `work` that the others need. */
static cusolverStatus_t measure(const struct caller *caller, const struct factorisation *call,
                                int *count)
{
    int m = call->m;
    int n = call->n;
    switch (call->function) {
    case LIBRARY_GETRF:
        return EITHER(getrf_bufferSize, getrf_bufferSize, m, n, NULL, m, count);
    case LIBRARY_POTRF:
        return EITHER(potrf_bufferSize, potrf_bufferSize, LOWER, n, NULL, n, count);
    case LIBRARY_GEQRF:
        return EITHER(geqrf_bufferSize, geqrf_bufferSize, m, n, NULL, m, count);
    case LIBRARY_ORGQR:
        return EITHER(orgqr_bufferSize, ungqr_bufferSize, m, n, call->k, NULL, m, NULL, count);
    case LIBRARY_SYEVD:
        return EITHER(syevd_bufferSize, heevd_bufferSize, eigen_mode(call), LOWER, n, NULL, n, NULL,
                      count);
    case LIBRARY_GESVD:
        return EITHER(gesvd_bufferSize, gesvd_bufferSize, m, n, count);
    default:
        return CUSOLVER_STATUS_SUCCESS;
    }
}

static cusolverStatus_t run(const struct caller *caller, const struct factorisation *call,
                            void *work, int count)
{
    int m = call->m;
    int n = call->n;
    void *const *more = call->more;
    signed char vectors = call->k == 0 ? 'N' : call->k == n ? 'S' : 'A';
    switch (call->function) {
    case LIBRARY_GETRF:
        return EITHER(getrf, getrf, m, n, call->a, m, work, more[0], call->info);
    case LIBRARY_GETRS:
        return EITHER(getrs, getrs, call->k ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, more[0], m, more[1],
                      call->a, m, call->info);
    case LIBRARY_POTRF:
        return EITHER(potrf, potrf, LOWER, n, call->a, n, work, count, call->info);
    case LIBRARY_GEQRF:
        return EITHER(geqrf, geqrf, m, n, call->a, m, more[0], work, count, call->info);
    case LIBRARY_ORGQR:
        return EITHER(orgqr, ungqr, m, n, call->k, call->a, m, more[0], work, count, call->info);
    case LIBRARY_SYEVD:
        return EITHER(syevd, heevd, eigen_mode(call), LOWER, n, call->a, n, more[0], work, count,
                      call->info);
    case LIBRARY_GESVD:
        return EITHER(gesvd, gesvd, vectors, vectors, m, n, call->a, m, more[0], more[1], m,
                      more[2], n, work, count, NULL, call->info);
    default:
        return find_eigenvalues(caller, call, work, &(size_t){0});
    }
}

static bool is_measured(const struct cuda *cuda, struct cuda_task *prepared)
{
    return false;
}

static bool measure_scratch(struct cuda *cuda, struct cuda_task *prepared, struct error *error)
{
    const struct task *task = prepared->base.task;
    struct factorisation call = library_member(task, NULL, 0);
    if (call.function != LIBRARY_GETRS && larger(call.m, call.n) > MAX_SIDE)
        return fail(error, ERROR_TOO_LARGE,
                    "on a GPU, a matrix to factorise can have at most %d rows or columns",
                    MAX_SIDE);
    struct caller *caller = caller_take(cuda->solver, call.function, error);
    if (!caller)
        return false;
    size_t bytes = 0;
    int count = 0;
    cusolverStatus_t status = call.function == LIBRARY_GEEV
                                  ? find_eigenvalues(caller, &call, NULL, &bytes)
                                  : measure(caller, &call, &count);
    caller_give_back(caller);
    prepared->base.scratch_bytes =
        (int64_t)bytes + larger(count, 1) * dtype_size(task->writes->dtype);
    return check(status, "size its workspace", error) &&
           (count >= 0 || fail(error, ERROR_TOO_LARGE, "the matrix is too large for cuSOLVER"));
}

/* Of each member of a chunk of getrs. */
static bool read_first_pivots(struct cuda *cuda, const struct task *task,
                              const struct chunk_context *context, int *pivots, struct error *error)
{
    struct factorisation first = library_member(task, context->values, context->chunk.kept_begin);
    size_t count = (size_t)(context->chunk.kept_end - context->chunk.kept_begin);
    cudaStream_t stream = (cudaStream_t)context->stream;
    return cuda_check(cuda,
                      cudaMemcpy2DAsync(pivots, sizeof *pivots, first.more[1],
                                        (size_t)first.m * sizeof *pivots, sizeof *pivots, count,
                                        cudaMemcpyDeviceToHost, stream),
                      "read pivots", error) &&
           cuda_check(cuda, cudaStreamSynchronize(stream), "read pivots", error);
}

static bool enqueue(struct cuda *cuda, const struct cuda_task *prepared,
                    const struct chunk_context *context, struct error *error)
{
    const struct task *task = prepared->base.task;
    struct caller *caller = caller_take(cuda->solver, task->called, error);
    if (!caller)
        return false;
    int count =
        (int)smaller(prepared->base.scratch_bytes / dtype_size(task->writes->dtype), INT32_MAX);
    caller->stream = (cudaStream_t)context->stream;
    bool ok =
        check(cuda->solver->cusolverDnSetStream(caller->handle, caller->stream), "start", error);
    bool may_skip = task->called == LIBRARY_GETRS;
    int pivots[CHUNK_MEMBERS] = {0};
    ok = ok && (!may_skip || read_first_pivots(cuda, task, context, pivots, error));
    for (int64_t member = context->chunk.kept_begin; ok && member < context->chunk.kept_end;
         member++) {
        struct factorisation call = library_member(task, context->values, member);
        if (!may_skip || pivots[member - context->chunk.kept_begin] != 0)
            ok = check(run(caller, &call, context->scratch, count), "factorise", error);
    }
    /* The handle has memory of its own, and must not be left with a stream that is gone. */
    ok &= cuda_check(cuda, cudaStreamSynchronize(caller->stream), "factorise", error);
    cuda->solver->cusolverDnSetStream(caller->handle, NULL);
    caller_give_back(caller);
    return ok;
}

/* Even a small call may wait for the device, or load some of the library. */
void solver_plan_task(struct cuda_task *prepared)
{
    static const struct library cusolver = {is_measured, measure_scratch};
    const struct task *task = prepared->base.task;
    prepared->library = &cusolver;
    prepared->enqueue = enqueue;
    prepared->base.runs_aside = true;
    prepared->base.chunking = chunking_make(
        task->kept.elements, 1, CHUNK_FLOPS / (MEMBER_FLOPS + library_flops(task)), 1, 1);
}
