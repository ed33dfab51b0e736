/* The parts of the daemon that a request may need together. */
#pragma once

#include "server/jobs/queue.h"
#include "server/storage/storage.h"

/* The pointers are set before any request, and what they point to is safe in any thread. */
struct server {
    const struct config *config;
    char instance_id[17];
    double started_ms;
    struct data_folder *folder; /* NULL if nothing is kept */
    struct device *device;
    struct workspaces *workspaces;
    struct bindings *bindings;
    struct multiparts *multiparts;
    struct queue *queue;
    struct journal *journal; /* NULL if nothing is kept */
    struct storage *storage;
    struct pool *compilers;
    struct worker *worker;
    struct samples *samples;
    struct activities *activities;
    struct metrics *metrics;
    atomic_bool is_draining;
    bool has_saved_all;

    pthread_mutex_t readings_lock; /* guards the next */
    struct device_readings readings;
};
