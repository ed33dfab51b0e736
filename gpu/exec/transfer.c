#include "gpu/exec/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/core/clock.h"

#define CHUNK_BYTES (2 * MIB)
#define PLACE_WAIT_MS 5e3

/* Chunk n of the array goes through half n % 2 of the pinned memory. */
struct half {
    struct event *started;
    struct event *finished;
    bool is_copying;
};

struct transfer {
    struct device *device;
    struct transfer *next_idle;
    struct stream *stream;
    struct mapping pinned;
    struct half halves[2];

    struct array *array;
    int64_t bytes;
    int64_t position;
    double copy_ms;
};

/* Transfers are made as they are needed, and kept, because pinning memory is slow. */
struct transfer_pool {
    pthread_mutex_t lock;
    pthread_cond_t place_freed;
    struct transfer *idle;
    int busy_count;
};

struct transfer_pool *transfer_pool_create(struct error *error)
{
    struct transfer_pool *pool = allocate_zeroed(sizeof *pool, error);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    clock_condition_init(&pool->place_freed);
    return pool;
}

static void destroy(struct transfer *transfer)
{
    struct backend *backend = transfer->device->backend;
    for (int i = 0; i < 2; i++) {
        backend_event_destroy(backend, transfer->halves[i].started);
        backend_event_destroy(backend, transfer->halves[i].finished);
    }
    if (transfer->pinned.address)
        backend->functions->unmap(backend, &transfer->pinned);
    backend_stream_destroy(backend, transfer->stream);
    free(transfer);
}

static struct transfer *create(struct device *device, struct error *error)
{
    struct backend *backend = device->backend;
    struct transfer *transfer = allocate_zeroed(sizeof *transfer, error);
    if (!transfer)
        return NULL;
    transfer->device = device;
    transfer->stream = backend->functions->stream_create(backend, error);
    for (int i = 0; i < 2; i++) {
        transfer->halves[i].started = backend->functions->event_create(backend, error);
        transfer->halves[i].finished = backend->functions->event_create(backend, error);
    }
    transfer->pinned = (struct mapping){MEMORY_PINNED, 2 * CHUNK_BYTES};
    if (!error_is_set(error) && backend->functions->map(backend, &transfer->pinned, error))
        return transfer;
    destroy(transfer);
    return NULL;
}

void transfer_pool_destroy(struct transfer_pool *pool)
{
    if (!pool)
        return;
    while (pool->idle) {
        struct transfer *transfer = pool->idle;
        pool->idle = transfer->next_idle;
        destroy(transfer);
    }
    pthread_cond_destroy(&pool->place_freed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* `transfer` is NULL if the place was never used. */
static void leave_place(struct transfer_pool *pool, struct transfer *transfer)
{
    pthread_mutex_lock(&pool->lock);
    if (transfer) {
        transfer->next_idle = pool->idle;
        pool->idle = transfer;
    }
    pool->busy_count--;
    pthread_cond_signal(&pool->place_freed);
    pthread_mutex_unlock(&pool->lock);
}

static struct transfer *open_transfer(struct device *device, struct array *array,
                                      struct error *error)
{
    struct transfer_pool *pool = device->transfers;
    double deadline_ms = clock_now_ms() + PLACE_WAIT_MS;
    pthread_mutex_lock(&pool->lock);
    while (pool->busy_count == TRANSFER_LIMIT &&
           clock_wait_until(&pool->place_freed, &pool->lock, deadline_ms))
        continue;
    bool has_place = pool->busy_count < TRANSFER_LIMIT;
    struct transfer *transfer = has_place ? pool->idle : NULL;
    pool->busy_count += has_place;
    if (transfer)
        pool->idle = transfer->next_idle;
    pthread_mutex_unlock(&pool->lock);
    if (!has_place)
        return fail_null(error, ERROR_QUEUE_FULL, "%d transfers are already under way",
                         TRANSFER_LIMIT);

    if (!transfer)
        transfer = create(device, error);
    if (!transfer) {
        leave_place(pool, NULL);
        return NULL;
    }
    transfer->array = array_retain(array);
    transfer->bytes = array_bytes(array);
    transfer->position = 0;
    transfer->copy_ms = 0;
    return transfer;
}

void transfer_close(struct transfer *transfer)
{
    if (!transfer)
        return;
    struct backend *backend = transfer->device->backend;
    backend->functions->stream_wait(backend, transfer->stream, &(struct error){0});
    transfer->halves[0].is_copying = transfer->halves[1].is_copying = false;
    array_release(transfer->array);
    leave_place(transfer->device->transfers, transfer);
}

/* Where a byte of the array lies on its way through. */
static char *staged(const struct transfer *transfer, int64_t position)
{
    return transfer->pinned.address + position % (2 * CHUNK_BYTES);
}

/* Does nothing for a chunk beyond the end. */
static bool start_copy(struct transfer *transfer, int64_t chunk, bool is_upload,
                       struct error *error)
{
    struct backend *backend = transfer->device->backend;
    const struct backend_functions *functions = backend->functions;
    int64_t start = chunk * CHUNK_BYTES;
    int64_t bytes = smaller(CHUNK_BYTES, transfer->bytes - start);
    if (bytes <= 0)
        return true;
    char *host = staged(transfer, start);
    char *resident = transfer->array->block->address + start;
    struct half *half = &transfer->halves[chunk % 2];
    *(is_upload ? &transfer->device->uploaded_bytes : &transfer->device->downloaded_bytes) += bytes;
    half->is_copying = true;
    return functions->event_record(backend, half->started, transfer->stream, error) &&
           functions->copy(backend, transfer->stream, is_upload ? resident : host,
                           is_upload ? host : resident, bytes, error) &&
           functions->event_record(backend, half->finished, transfer->stream, error);
}

static bool finish_copy(struct transfer *transfer, int64_t chunk, struct error *error)
{
    struct backend *backend = transfer->device->backend;
    struct half *half = &transfer->halves[chunk % 2];
    if (!half->is_copying)
        return true;
    half->is_copying = false;
    if (!backend->functions->event_wait(backend, half->finished, error))
        return false;
    transfer->copy_ms +=
        backend->functions->event_elapsed_ms(backend, half->started, half->finished);
    return true;
}

/* How much of `length` lies in the current chunk; 0, with the error set, if it overruns. */
static size_t next_piece(const struct transfer *transfer, size_t length, struct error *error)
{
    if ((int64_t)length > transfer->bytes - transfer->position)
        return fail(error, ERROR_INTERNAL, "a transfer ran past the end of its array");
    return (size_t)smaller((int64_t)length, CHUNK_BYTES - transfer->position % CHUNK_BYTES);
}

static bool finish_if_complete(struct transfer *transfer, struct error *error)
{
    if (transfer->position < transfer->bytes)
        return true;
    if (!finish_copy(transfer, 0, error) || !finish_copy(transfer, 1, error))
        return false;
    transfer->array->state = ARRAY_READY;
    return true;
}

struct transfer *transfer_to_device(struct device *device, struct array *array,
                                    struct account *account, struct error *error)
{
    struct transfer *transfer = open_transfer(device, array, error);
    if (!transfer)
        return NULL;
    array->block = allocator_acquire(device->memory, transfer->bytes, account, error);
    if (array->block && block_scrub(array->block, transfer->stream, error) &&
        finish_if_complete(transfer, error))
        return transfer;
    transfer_close(transfer);
    return NULL;
}

bool transfer_write(struct transfer *transfer, const void *bytes, size_t length,
                    struct error *error)
{
    for (size_t done = 0; done < length;) {
        int64_t chunk = transfer->position / CHUNK_BYTES;
        size_t piece = next_piece(transfer, length - done, error);
        if (piece == 0 || !finish_copy(transfer, chunk, error))
            return false;
        memcpy(staged(transfer, transfer->position), (const char *)bytes + done, piece);
        transfer->position += (int64_t)piece;
        done += piece;
        bool is_full =
            transfer->position % CHUNK_BYTES == 0 || transfer->position == transfer->bytes;
        if (is_full && !start_copy(transfer, chunk, true, error))
            return false;
    }
    return finish_if_complete(transfer, error);
}

struct transfer *transfer_from_device(struct device *device, struct array *array,
                                      struct error *error)
{
    struct transfer *transfer = open_transfer(device, array, error);
    if (!transfer ||
        (start_copy(transfer, 0, false, error) && start_copy(transfer, 1, false, error)))
        return transfer;
    transfer_close(transfer);
    return NULL;
}

bool transfer_read(struct transfer *transfer, void *bytes, size_t length, struct error *error)
{
    for (size_t done = 0; done < length;) {
        int64_t chunk = transfer->position / CHUNK_BYTES;
        size_t piece = next_piece(transfer, length - done, error);
        if (piece == 0 || !finish_copy(transfer, chunk, error))
            return false;
        memcpy((char *)bytes + done, staged(transfer, transfer->position), piece);
        transfer->position += (int64_t)piece;
        done += piece;
        if (transfer->position % CHUNK_BYTES == 0 && !start_copy(transfer, chunk + 2, false, error))
            return false;
    }
    return true;
}

double transfer_copy_ms(const struct transfer *transfer)
{
    return transfer->copy_ms;
}
