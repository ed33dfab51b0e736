/* The daemon's settings: each is a flag, or else a GPUJOBD_* variable, or else a default. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "gpu/core/log.h"
#include "gpu/exec/device.h"
#include "server/access/credentials.h"
#include "server/address.h"
#include "server/promise.h"

struct config {
    struct address listen;
    struct access_options access;
    int max_connections;
    double client_timeout_ms;
    int64_t body_memory_bytes;
    enum log_level log_level;
    int queue_limit;
    int64_t queue_memory_bytes;
    int64_t workspace_quota_bytes;
    double drain_s;
    struct retention history;
    double upload_idle_ms;
    const char *data_dir; /* empty for none */
    bool save_on_exit;
    struct device_options device;
    bool wants_help;
    bool wants_version;
    char default_cache_dir[PATH_MAX];
};

/* The arguments follow the program's name. Borrows from them and from the environment. */
bool config_load(struct config *config, char **arguments, struct error *error);

void config_print_help(FILE *file);
