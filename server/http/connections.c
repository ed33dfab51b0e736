#include "server/http/connections.h"

#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "gpu/base/clock.h"
#include "server/access/peer.h"

/* Values of `since_ms` later than any time, so that no search for the oldest finds them. */
#define WORKING 1e300
#define CLOSED 2e300
#define REAP_INTERVAL_MS 1e3

struct connection {
    int socket;
    _Atomic double since_ms; /* when the client's clock started */
    atomic_bool is_protected;
    LIST_ENTRY(connection) link;

    /* Its own thread's. */
    double waited_ms; /* what the clock read when it was stopped */
    int64_t moved_bytes;
    bool was_probed;
    bool has_user;
    uid_t user;
};

struct connections {
    double timeout_ms;
    pthread_mutex_t lock; /* a request never takes it, except for the census */
    LIST_HEAD(, connection) all;
    struct connection_census census;
    pthread_t reaper;
    pthread_cond_t closing;
    bool is_closing;
};

/* False if its thread has moved its clock since that was read. */
static bool close_if_unchanged(struct connections *connections, struct connection *connection,
                               double since_ms)
{
    if (!atomic_compare_exchange_strong(&connection->since_ms, &since_ms, CLOSED))
        return false;
    shutdown(connection->socket, SHUT_RDWR);
    connections->census.open--;
    return true;
}

static void reap(struct connections *connections)
{
    double too_old_ms = clock_now_ms() - connections->timeout_ms;
    struct connection *connection = NULL;
    LIST_FOREACH (connection, &connections->all, link) {
        double since_ms = connection->since_ms;
        if (since_ms < too_old_ms)
            connections->census.timed_out += close_if_unchanged(connections, connection, since_ms);
    }
}

static void *run_reaper(void *argument)
{
    struct connections *connections = argument;
    double interval_ms = fmin(REAP_INTERVAL_MS, connections->timeout_ms / 4);
    pthread_mutex_lock(&connections->lock);
    while (!connections->is_closing) {
        reap(connections);
        clock_wait_until(&connections->closing, &connections->lock, clock_now_ms() + interval_ms);
    }
    pthread_mutex_unlock(&connections->lock);
    return NULL;
}

static void destroy(struct connections *connections)
{
    pthread_cond_destroy(&connections->closing);
    pthread_mutex_destroy(&connections->lock);
    free(connections);
}

struct connections *connections_create(int limit, double timeout_ms, struct error *error)
{
    struct connections *connections = allocate_zeroed(sizeof *connections, error);
    if (!connections)
        return NULL;
    connections->timeout_ms = timeout_ms;
    connections->census.limit = limit;
    pthread_mutex_init(&connections->lock, NULL);
    clock_condition_init(&connections->closing);
    if (pthread_create(&connections->reaper, NULL, run_reaper, connections) != 0) {
        destroy(connections);
        return fail_null(error, ERROR_INTERNAL, "cannot start the reaper's thread");
    }
    pthread_setname_np(connections->reaper, "reaper");
    return connections;
}

void connections_destroy(struct connections *connections)
{
    if (!connections)
        return;
    pthread_mutex_lock(&connections->lock);
    connections->is_closing = true;
    pthread_cond_signal(&connections->closing);
    pthread_mutex_unlock(&connections->lock);
    pthread_join(connections->reaper, NULL);
    destroy(connections);
}

static struct connection *find_oldest(struct connections *connections, double *oldest_ms)
{
    struct connection *oldest = NULL;
    struct connection *connection = NULL;
    *oldest_ms = WORKING;
    LIST_FOREACH (connection, &connections->all, link) {
        double since_ms = connection->since_ms;
        if (since_ms < *oldest_ms && !connection->is_protected) {
            oldest = connection;
            *oldest_ms = since_ms;
        }
    }
    return oldest;
}

static void make_room(struct connections *connections)
{
    while (connections->census.open >= connections->census.limit) {
        double since_ms = 0;
        struct connection *oldest = find_oldest(connections, &since_ms);
        if (!oldest)
            return;
        connections->census.evicted += close_if_unchanged(connections, oldest, since_ms);
    }
}

struct connection *connections_add(struct connections *connections, int socket)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->socket = socket;
    connection->since_ms = clock_now_ms();
    pthread_mutex_lock(&connections->lock);
    make_room(connections);
    LIST_INSERT_HEAD(&connections->all, connection, link);
    connections->census.open++;
    pthread_mutex_unlock(&connections->lock);
    return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
    if (!connection)
        return;
    pthread_mutex_lock(&connections->lock);
    LIST_REMOVE(connection, link);
    connections->census.open -= connection->since_ms != CLOSED;
    pthread_mutex_unlock(&connections->lock);
    free(connection);
}

struct connection_census connections_census(struct connections *connections)
{
    pthread_mutex_lock(&connections->lock);
    struct connection_census census = connections->census;
    pthread_mutex_unlock(&connections->lock);
    return census;
}

bool connection_user(struct connection *connection, uid_t *user, struct error *error)
{
    if (!connection->has_user)
        connection->has_user = peer_find_user(connection->socket, &connection->user, error);
    *user = connection->user;
    return connection->has_user;
}

bool connection_begin_work(struct connection *connection)
{
    double since_ms = connection->since_ms;
    if (since_ms == CLOSED ||
        !atomic_compare_exchange_strong(&connection->since_ms, &since_ms, WORKING))
        return false;
    connection->waited_ms = clock_now_ms() - since_ms;
    return true;
}

void connection_end_work(struct connection *connection)
{
    connection->since_ms = clock_now_ms() - connection->waited_ms;
}

void connection_restart_clock(struct connection *connection)
{
    connection->waited_ms = 0;
    connection->moved_bytes = 0;
    double since_ms = connection->since_ms;
    if (since_ms < WORKING)
        atomic_compare_exchange_strong(&connection->since_ms, &since_ms, clock_now_ms());
}

void connection_count_bytes(struct connection *connection, int64_t bytes)
{
    connection->moved_bytes += bytes;
    if (connection->moved_bytes >= CONNECTION_STRIDE_BYTES)
        connection_restart_clock(connection);
}

void connection_protect(struct connection *connection, bool is_protected)
{
    connection->is_protected = is_protected;
}

/*
 * Over TCP, a client that has only finished sending looks like one that has gone, until it is sent
 * something: then one that has gone resets the connection. What is sent is an interim reply, which
 * HTTP/1.1 obliges every client to skip.
 */
static bool probe(struct connection *connection)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    connection->was_probed = true;
    if (send(connection->socket, interim, strlen(interim), MSG_DONTWAIT | MSG_NOSIGNAL) ==
        (ssize_t)strlen(interim))
        return true;
    shutdown(connection->socket, SHUT_RDWR); /* no reply may follow a part of it */
    return false;
}

bool connection_has_hung_up(struct connection *connection, bool may_probe)
{
    struct pollfd state = {connection->socket, POLLRDHUP};
    if (poll(&state, 1, 0) <= 0)
        return false;
    if (state.revents != POLLRDHUP || !may_probe)
        return true;
    return !connection->was_probed && !probe(connection);
}
