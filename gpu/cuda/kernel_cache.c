#include "gpu/cuda/kernel_cache.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "gpu/base/log.h"
#include "gpu/base/pool.h"
#include "gpu/cuda/disk_cache.h"

#define MAX_IDLE_KERNELS 1024
#define WRITES_BETWEEN_PRUNES 128
#define MAX_LATE_LOADS 4 /* each has a thread */

struct kernel {
    struct kernel_source source;
    struct kernel_cache *cache;
    atomic_int references; /* changed under the cache's lock, as are the next two */
    bool is_late;
    TAILQ_ENTRY(kernel) link;
    struct pool_item pool_item;

    pthread_mutex_t loading;
    atomic_bool is_loaded;
    CUmodule module;
    CUfunction entries[KERNEL_MAX_ENTRIES];
};

struct kernel_cache {
    struct cuda *cuda;
    const char *folder; /* NULL if there is none */
    atomic_uint writes;
    atomic_bool has_warned;
    struct pool *loaders;

    pthread_mutex_t lock;
    void *by_source;
    TAILQ_HEAD(, kernel) idle; /* those with no references, oldest first */
    int idle_count;
    int late_count;
};

static int compare_sources(const void *a, const void *b)
{
    return strcmp(((const struct kernel *)a)->source.text.data,
                  ((const struct kernel *)b)->source.text.data);
}

/* A job that needs the kernel will try again, and report any failure. */
static void load_late(void *context, void *subject)
{
    struct kernel_cache *cache = context;
    struct kernel *kernel = subject;
    cuda_enter(&cache->cuda->backend);
    kernel_load(kernel, &(struct error){0});
    pthread_mutex_lock(&cache->lock);
    cache->late_count--;
    pthread_mutex_unlock(&cache->lock);
    kernel_release(kernel);
}

struct kernel_cache *kernel_cache_create(struct cuda *cuda, const char *folder, struct error *error)
{
    struct kernel_cache *cache = allocate_zeroed(sizeof *cache, error);
    if (!cache)
        return NULL;
    cache->cuda = cuda;
    cache->folder = folder && *folder ? folder : NULL;
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->idle);
    cache->loaders = pool_create("late-compiler", MAX_LATE_LOADS, load_late, cache, error);
    if (cache->loaders)
        return cache;
    kernel_cache_destroy(cache);
    return NULL;
}

static void unload(struct kernel *kernel)
{
    if (kernel->module)
        kernel->cache->cuda->driver.cuModuleUnload(kernel->module);
    kernel->module = NULL;
}

static void destroy(struct kernel *kernel)
{
    unload(kernel);
    pthread_mutex_destroy(&kernel->loading);
    buffer_free(&kernel->source.text);
    free(kernel);
}

/* Unloading may wait for the GPU, so only threads that can afford to wait do this. */
static void evict_beyond(struct kernel_cache *cache, int keep)
{
    for (;;) {
        pthread_mutex_lock(&cache->lock);
        struct kernel *oldest = cache->idle_count > keep ? TAILQ_FIRST(&cache->idle) : NULL;
        if (oldest) {
            TAILQ_REMOVE(&cache->idle, oldest, link);
            cache->idle_count--;
            tdelete(oldest, &cache->by_source, compare_sources);
        }
        pthread_mutex_unlock(&cache->lock);
        if (!oldest)
            return;
        destroy(oldest);
    }
}

void kernel_cache_destroy(struct kernel_cache *cache)
{
    if (!cache)
        return;
    pool_destroy(cache->loaders);
    evict_beyond(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

struct kernel *kernel_acquire(struct kernel_cache *cache, struct kernel_source *source,
                              struct error *error)
{
    struct kernel *fresh = allocate_zeroed(sizeof *fresh, error);
    if (!fresh)
        return NULL;
    fresh->source = *source;
    source->text = (struct buffer){0};
    fresh->cache = cache;
    pthread_mutex_init(&fresh->loading, NULL);

    pthread_mutex_lock(&cache->lock);
    struct kernel **found = (struct kernel **)tsearch(fresh, &cache->by_source, compare_sources);
    struct kernel *kernel = found ? *found : NULL;
    if (kernel && kernel->references++ == 0 && kernel != fresh) {
        TAILQ_REMOVE(&cache->idle, kernel, link);
        cache->idle_count--;
    }
    pthread_mutex_unlock(&cache->lock);

    if (kernel != fresh)
        destroy(fresh);
    if (!kernel)
        error_set_host_memory(error);
    return kernel;
}

void kernel_release(struct kernel *kernel)
{
    struct kernel_cache *cache = kernel->cache;
    pthread_mutex_lock(&cache->lock);
    bool is_idle = --kernel->references == 0;
    bool is_kept = is_idle && kernel->is_loaded;
    if (is_kept) {
        TAILQ_INSERT_TAIL(&cache->idle, kernel, link);
        cache->idle_count++;
    } else if (is_idle) {
        tdelete(kernel, &cache->by_source, compare_sources);
    }
    pthread_mutex_unlock(&cache->lock);
    if (is_idle && !is_kept)
        destroy(kernel);
}

bool kernel_is_loaded(const struct kernel *kernel)
{
    return kernel->is_loaded;
}

bool kernel_is_shared(const struct kernel *kernel)
{
    return kernel->references > 1;
}

static void save(struct kernel_cache *cache, const struct buffer *key, const struct buffer *cubin)
{
    if (cache->writes++ % WRITES_BETWEEN_PRUNES == 0)
        disk_cache_prune(cache->folder, DISK_CACHE_MAX_FILES - WRITES_BETWEEN_PRUNES);
    if (!disk_cache_write(cache->folder, key, cubin) && !atomic_exchange(&cache->has_warned, true))
        log_line("cannot keep compiled kernels in %s: %s", cache->folder, strerror(errno));
}

static bool obtain_cubin(const struct kernel *kernel, struct buffer *cubin, struct error *error)
{
    struct kernel_cache *cache = kernel->cache;
    int compute_capability = cache->cuda->backend.info.compute_capability;
    struct buffer key = {0};
    compiler_identify(compute_capability, &key);
    buffer_append_text(&key, kernel->source.text.data);
    bool uses_disk = cache->folder && !key.failed;

    bool ok = uses_disk && disk_cache_read(cache->folder, &key, cubin);
    if (!ok) {
        ok = compiler_compile(&kernel->source, compute_capability, cubin, error);
        if (ok && uses_disk)
            save(cache, &key, cubin);
    }
    buffer_free(&key);
    return ok;
}

/* Finding each entry also loads it, which CUDA would otherwise leave to the first launch. */
static bool load_module(struct kernel *kernel, const struct buffer *cubin, struct error *error)
{
    struct cuda *cuda = kernel->cache->cuda;
    CUresult status = cuda->driver.cuModuleLoadData(&kernel->module, cubin->data);
    for (int i = 0; status == CUDA_SUCCESS && i < KERNEL_MAX_ENTRIES && kernel->source.entries[i];
         i++)
        status = cuda->driver.cuModuleGetFunction(&kernel->entries[i], kernel->module,
                                                  kernel->source.entries[i]);
    if (status != CUDA_SUCCESS)
        unload(kernel);
    return cuda_check_driver(cuda, status, "load a kernel", error);
}

bool kernel_load(struct kernel *kernel, struct error *error)
{
    evict_beyond(kernel->cache, MAX_IDLE_KERNELS);
    pthread_mutex_lock(&kernel->loading);
    if (!kernel->is_loaded) {
        struct buffer cubin = {0};
        kernel->is_loaded =
            obtain_cubin(kernel, &cubin, error) && load_module(kernel, &cubin, error);
        buffer_free(&cubin);
    }
    bool ok = kernel->is_loaded;
    pthread_mutex_unlock(&kernel->loading);
    return ok;
}

bool kernel_load_later(struct kernel *kernel)
{
    struct kernel_cache *cache = kernel->cache;
    pthread_mutex_lock(&cache->lock);
    bool is_first = !kernel->is_late;
    bool starts = is_first && cache->late_count < MAX_LATE_LOADS;
    kernel->is_late |= starts;
    kernel->references += starts;
    cache->late_count += starts;
    pthread_mutex_unlock(&cache->lock);
    if (starts)
        pool_add(cache->loaders, &kernel->pool_item, cache, kernel);
    return is_first;
}

bool kernel_launch(const struct kernel *kernel, int entry, int64_t grid, int64_t block,
                   void *arguments, struct stream *stream, struct error *error)
{
    struct cuda *cuda = kernel->cache->cuda;
    CUresult status =
        cuda->driver.cuLaunchKernel(kernel->entries[entry], (unsigned)grid, 1, 1, (unsigned)block,
                                    1, 1, 0, (CUstream)stream, &arguments, NULL);
    return cuda_check_driver(cuda, status, "launch a kernel", error);
}
