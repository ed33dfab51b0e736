#include "server/server.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/base/clock.h"
#include "gpu/base/entropy.h"
#include "server/dispatch/submit.h"
#include "server/dispatch/worker.h"
#include "server/functions/bindings.h"
#include "server/journal/journal.h"
#include "server/monitoring/samples.h"
#include "server/uploads/multipart.h"

static const struct error shutting_down = {ERROR_UNAVAILABLE, "the daemon is shutting down"};
static const struct error context_lost = {ERROR_UNAVAILABLE, "the GPU's context has died"};

static bool start(struct server *server, struct error *error)
{
    uint64_t instance = 0;
    if (!entropy_draw(&instance, "an instance id", error))
        return false;
    snprintf(server->instance_id, sizeof server->instance_id, "%016" PRIx64, instance);

    if (*server->config->data_dir) {
        server->folder = data_folder_open(server->config->data_dir, error);
        if (!server->folder)
            return false;
    }
    server->device = device_open(&server->config->device, error);
    if (!server->device)
        return false;
    int compilers = server->config->device.builds.max_processes;
    server->workspaces = workspaces_create(&server->config->workspaces, error);
    server->bindings = bindings_create(error);
    server->samples = samples_create(error);
    server->activities = activities_create(error);
    server->metrics = metrics_create(error);
    struct queue_limits limits = {server->config->queue_limit, server->config->queue_memory_bytes};
    server->queue = queue_create(limits, &server->config->history, server->instance_id, error);
    server->compilers = pool_create("compiler", compilers, submit_compile, server, error);
    if (!error_is_set(error))
        server->storage = storage_open(server->folder, &server->config->storage, server->device,
                                       server->workspaces, error);
    server->multiparts = multiparts_create(server->device, server->storage, error);
    if (server->folder && !error_is_set(error))
        server->journal =
            journal_open(server->folder->path.text, &server->config->history, server->queue,
                         server->storage, &server->device->backend->info, error);
    if (error_is_set(error))
        return false;
    server->worker = worker_start(server->device, server->queue, server->storage,
                                  server->activities, server->metrics, error);
    return server->worker;
}

struct server *server_start(const struct config *config, struct error *error)
{
    struct server *server = allocate_zeroed(sizeof *server, error);
    if (!server)
        return NULL;
    server->config = config;
    server->started_ms = clock_now_ms();
    pthread_mutex_init(&server->readings_lock, NULL);
    if (!start(server, error)) {
        server_destroy(server);
        return NULL;
    }
    server_tend(server);
    return server;
}

void server_drain(struct server *server)
{
    queue_refuse_more(server->queue, &shutting_down);
    server->is_draining = true;
}

void server_shut_down(struct server *server)
{
    if (!server->worker)
        return;
    queue_close(server->queue, server->device->backend->lost ? &context_lost : &shutting_down);
    worker_stop(server->worker);
    server->worker = NULL;
}

bool server_save_all(struct server *server, struct error *error)
{
    journal_note_stop(server->journal);
    server->has_saved_all = storage_save_all(server->storage, error);
    return server->has_saved_all;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    server_shut_down(server);
    pool_destroy(server->compilers);
    storage_stop(server->storage);
    journal_close(server->journal, server->has_saved_all);
    queue_destroy(server->queue);
    bindings_destroy(server->bindings);
    if (server->device)
        device_dismiss_runners(server->device);
    multiparts_destroy(server->multiparts);
    workspaces_destroy(server->workspaces);
    storage_close(server->storage);
    device_close(server->device);
    data_folder_close(server->folder);
    metrics_destroy(server->metrics);
    activities_destroy(server->activities);
    samples_destroy(server->samples);
    pthread_mutex_destroy(&server->readings_lock);
    free(server);
}

void server_tend(struct server *server)
{
    multiparts_expire(server->multiparts, server->config->upload_idle_ms);
    queue_expire_history(server->queue);
    bindings_sweep(server->bindings, server->workspaces);
    storage_tend(server->storage);
    runners_trim(server->device->runners);
    if (queue_is_idle(server->queue))
        device_trim(server->device);
    struct backend *backend = server->device->backend;
    struct device_readings readings = backend->functions->read_sensors(backend);
    pthread_mutex_lock(&server->readings_lock);
    server->readings = readings;
    pthread_mutex_unlock(&server->readings_lock);
    samples_offer(server->samples, &readings, server->queue);
}

struct device_readings server_readings(struct server *server)
{
    pthread_mutex_lock(&server->readings_lock);
    struct device_readings readings = server->readings;
    pthread_mutex_unlock(&server->readings_lock);
    return readings;
}

bool server_is_ready(const struct server *server)
{
    return !queue_is_closed(server->queue) && !server->device->backend->lost;
}

bool server_is_accepting(const struct server *server, struct error *error)
{
    return (server_is_ready(server) && !server->is_draining) ||
           fail(error, ERROR_UNAVAILABLE, "the daemon is stopping");
}
