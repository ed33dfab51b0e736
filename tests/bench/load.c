/*
 * Sends one job again and again to a server on a loopback port, and prints, as JSON, how quickly it
 * was answered. Each client keeps its connection, and sends again once it has its reply.
 */

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "gpu/base/buffer.h"
#include "gpu/base/clock.h"
#include "gpu/base/error.h"
#include "gpu/base/macros.h"
#include "gpu/base/median.h"

#define MAX_THREADS 4
#define MAX_CLIENTS 256
#define MAX_DURATION_MS 60000
#define MAX_REPLY_BYTES 4096
#define PATIENCE_MS 15000
/* Of the duration, before it: the server starts its threads and fills its caches. */
#define WARM_UP_SHARE 0.2

struct load {
    struct sockaddr_in server;
    struct buffer request;
    double start_ms; /* replies count from the start until the end */
    double end_ms;
};

struct client {
    int socket;
    double sent_ms;
    size_t received;
    char reply[MAX_REPLY_BYTES];
};

/* A thread, and the clients that it plays. */
struct group {
    const struct load *load;
    pthread_t thread;
    int poller;
    int count;
    struct client clients[MAX_CLIENTS / MAX_THREADS];
    struct buffer times_ms;
    struct error error;
};

static bool fail_call(struct error *error, const char *action)
{
    return fail(error, ERROR_UNAVAILABLE, "cannot %s: %s", action, strerror(errno));
}

static bool send_request(struct group *group, struct client *client)
{
    const struct buffer *request = &group->load->request;
    client->received = 0;
    client->sent_ms = clock_now_ms();
    return send(client->socket, request->data, request->length, MSG_NOSIGNAL) ==
               (ssize_t)request->length ||
           fail_call(&group->error, "send");
}

static bool start_client(struct group *group, struct client *client)
{
    const struct sockaddr_in *server = &group->load->server;
    struct epoll_event interest = {EPOLLIN, {.ptr = client}};
    client->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (client->socket < 0 ||
        setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        connect(client->socket, (const struct sockaddr *)server, sizeof *server) != 0 ||
        epoll_ctl(group->poller, EPOLL_CTL_ADD, client->socket, &interest) != 0)
        return fail_call(&group->error, "connect");
    return send_request(group, client);
}

static bool has_whole_reply(const struct client *client)
{
    static const char header[] = "\r\nContent-Length:";
    const char *blank_line = strstr(client->reply, "\r\n\r\n");
    const char *length = strcasestr(client->reply, header);
    return blank_line && length &&
           strlen(blank_line + strlen("\r\n\r\n")) >= strtoul(length + strlen(header), NULL, 10);
}

static bool receive(struct group *group, struct client *client)
{
    static const char success[] = "HTTP/1.1 200 ";
    ssize_t count = recv(client->socket, client->reply + client->received,
                         sizeof client->reply - 1 - client->received, 0);
    if (count < 0)
        return fail_call(&group->error, "receive");
    if (count == 0)
        return fail(&group->error, ERROR_UNAVAILABLE, "a reply broke off: %s", client->reply);
    client->received += (size_t)count;
    client->reply[client->received] = '\0';
    if (!has_whole_reply(client))
        return true;
    if (strncmp(client->reply, success, strlen(success)) != 0)
        return fail(&group->error, ERROR_UNAVAILABLE, "a job gave %s", client->reply);

    double now_ms = clock_now_ms();
    if (now_ms >= group->load->end_ms) {
        group->count--;
        return true;
    }
    if (now_ms >= group->load->start_ms)
        buffer_append(&group->times_ms, &(double){now_ms - client->sent_ms}, sizeof(double));
    return send_request(group, client);
}

static void *run_group(void *argument)
{
    struct group *group = argument;
    group->poller = epoll_create1(0);
    bool ok = true;
    for (int i = 0; ok && i < group->count; i++)
        ok = start_client(group, &group->clients[i]);
    while (ok && group->count > 0) {
        struct epoll_event ready[COUNT_OF(group->clients)];
        int count = epoll_wait(group->poller, ready, COUNT_OF(ready), PATIENCE_MS);
        ok = count > 0 || fail(&group->error, ERROR_TIMED_OUT, "no reply came");
        for (int i = 0; ok && i < count; i++)
            ok = receive(group, ready[i].data.ptr);
    }
    return NULL;
}

/* Appends each counted reply's time. The sockets are left for the process's end to close. */
static bool run_clients(const struct load *load, int clients, struct buffer *times_ms,
                        struct error *error)
{
    static struct group groups[MAX_THREADS];
    int threads = (int)smaller(clients, MAX_THREADS);
    for (int i = 0; i < threads; i++) {
        groups[i].load = load;
        groups[i].count = clients / threads + (i < clients % threads);
        if (pthread_create(&groups[i].thread, NULL, run_group, &groups[i]) != 0)
            return fail(error, ERROR_INTERNAL, "cannot start a thread");
    }
    for (struct group *group = groups; group < groups + threads; group++) {
        pthread_join(group->thread, NULL);
        error_adopt(error, &group->error);
        buffer_append(times_ms, group->times_ms.data, group->times_ms.length);
        if (group->times_ms.failed || times_ms->failed)
            error_set_host_memory(error);
    }
    return !error_is_set(error) &&
           (times_ms->length > 0 || fail(error, ERROR_TIMED_OUT, "no reply came in time"));
}

static void report(double *times_ms, int count, int duration_ms)
{
    double median_ms = median(times_ms, count);
    printf("{\"jobs_per_s\": %.0f, \"median_ms\": %.5f, \"p99_ms\": %.5f}\n",
           count * 1e3 / duration_ms, median_ms, times_ms[count - 1 - count / 100]);
}

/* 0 unless it is a whole number from 1 to `most`. */
static int read_count(const char *text, int most)
{
    char *end = NULL;
    long count = strtol(text, &end, 10);
    return !*end && count >= 1 && count <= most ? (int)count : 0;
}

int main(int count, char **arguments)
{
    int port = count == 6 ? read_count(arguments[1], USHRT_MAX) : 0;
    int clients = port ? read_count(arguments[2], MAX_CLIENTS) : 0;
    int duration_ms = clients ? read_count(arguments[3], MAX_DURATION_MS) : 0;
    if (!duration_ms) {
        fprintf(stderr,
                "Usage: load PORT CLIENTS MILLISECONDS PATH BODY\nAt most %d clients and %d ms.\n",
                MAX_CLIENTS, MAX_DURATION_MS);
        return 2;
    }

    static struct load load;
    load.server = (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    buffer_printf(&load.request,
                  "POST %s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n"
                  "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                  arguments[4], port, strlen(arguments[5]), arguments[5]);
    load.start_ms = clock_now_ms() + WARM_UP_SHARE * duration_ms;
    load.end_ms = load.start_ms + duration_ms;

    static struct buffer times_ms;
    struct error error = {0};
    if (!run_clients(&load, clients, &times_ms, &error)) {
        fprintf(stderr, "load: %s\n", error.message);
        return 1;
    }
    report((double *)times_ms.data, (int)(times_ms.length / sizeof(double)), duration_ms);
    return 0;
}
