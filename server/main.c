#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "gpu/core/log.h"
#include "gpu/core/size.h"
#include "server/http/http.h"

#define EXIT_USAGE 2
#define TEND_INTERVAL_NS 500000000

/* Before any thread starts, so that they all inherit the mask and only main sees the signals. */
static sigset_t prepare_process(void)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return endings;
}

static void announce(const struct server *server, const struct listener *listener)
{
    const struct device *device = server->device;
    const struct device_info *info = &device->backend->info;
    if (error_is_set(&device->why_not_cuda))
        log_line("using the CPU backend, because %s", device->why_not_cuda.message);
    log_line("gpujobd %s on %s (%s), with up to %s for arrays", GPUJOBD_VERSION,
             info->identity.name, info->backend,
             size_text(allocator_usage(device->memory).limit_bytes).text);
    log_line("listening on %s", listener->url);
    log_line("try: curl %s/v1/jobs -d '{\"op\":\"add\",\"a\":[1,2,3],\"b\":[4,5,6]}'",
             listener->curl_target);
}

/* Returns when told to stop, or when the device is lost. */
static void serve(struct server *server, const sigset_t *endings, struct error *error)
{
    while (server_is_ready(server)) {
        if (sigtimedwait(endings, NULL, &(struct timespec){0, TEND_INTERVAL_NS}) > 0)
            return;
        server_tend(server);
    }
    error_set(error, ERROR_UNAVAILABLE,
              "the GPU's context has died, and only a restart can renew it");
}

static bool run(const struct config *config, struct error *error)
{
    sigset_t endings = prepare_process();
    struct listener listener;
    if (!listener_open(&listener, &config->listen, config->no_auth, error))
        return false;
    struct server *server = server_start(config, error);
    struct http *http = server ? http_start(server, &listener, error) : NULL;
    if (http) {
        announce(server, &listener);
        serve(server, &endings, error);
        server_shut_down(server);
        http_stop(http);
    }
    server_destroy(server);
    listener_close(&listener);
    return !error_is_set(error);
}

int main(int count, char **arguments)
{
    struct error error = {0};
    struct config config;
    if (!config_load(&config, arguments + (count > 0), &error)) {
        log_line("gpujobd: %s", error.message);
        return EXIT_USAGE;
    }
    if (config.wants_help) {
        config_print_help(stdout);
    } else if (config.wants_version) {
        puts("gpujobd " GPUJOBD_VERSION);
    } else if (!run(&config, &error)) {
        log_line("gpujobd: %s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
