/*
 * A runner: the process in which one workspace's own kernels run. It has a CUDA context of its
 * own, and sees only the arrays of the launch or the loop in hand. Its one argument is the device's
 * index, or -1 for the host, where it runs only the test kernels.
 */

#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gpu/base/clock.h"
#include "gpu/programs/runner/imports.h"
#include "gpu/programs/runner/launch.h"
#include "gpu/programs/runner/loop.h"
#include "gpu/runner/child.h"

/* Waking takes as long as a small launch, and launches tend to come in runs. */
#define SPIN_MS 1.0

static bool reply(struct driver *driver, int passes)
{
    size_t bytes = offsetof(struct runner_reply, passes_ms) + (size_t)passes * sizeof(float);
    return send(CHILD_SOCKET, &driver->reply, bytes, MSG_NOSIGNAL) > 0 &&
           !error_is_set(&driver->reply.error);
}

static bool has_packet(void)
{
    return poll(&(struct pollfd){CHILD_SOCKET, POLLIN}, 1, 0) != 0;
}

/* Takes the next packet, and imports what comes with it. False once the daemon has gone. */
static bool receive(struct driver *driver, struct runner_header *header,
                    struct runner_launch *launch, char **loop)
{
    double until_ms = clock_now_ms() + SPIN_MS;
    while (!has_packet() && clock_now_ms() < until_ms)
        continue;
    struct iovec parts[] = {{header, sizeof *header}, {launch, sizeof *launch}};
    struct descriptors descriptors;
    if (packet_receive(CHILD_SOCKET, parts, 2, &descriptors) <= 0)
        return false;
    if (!error_is_set(&driver->reply.error))
        imports_take(driver, header, &descriptors, loop);
    descriptors_close(&descriptors);
    return true;
}

/* Whatever comes before this launch's reply is another of its batch. */
static bool serve_batch(struct driver *driver, struct runner_header *header,
                        struct runner_launch *launch)
{
    int count = 0;
    while (launch_queue(driver, header, launch, count++) && count < BATCH && has_packet()) {
        if (!receive(driver, header, launch, NULL))
            return false;
    }
    launch_await(driver, header, launch);
    bool ok = true;
    for (int mark = 0; ok && mark < count; mark++)
        ok = reply(driver, launch_collect(driver, mark));
    return ok;
}

static void serve(struct driver *driver, int index)
{
    static struct runner_header header;
    static struct runner_launch launch;
    char *loop = NULL;
    driver->functions->start(driver, index);
    while (receive(driver, &header, &launch, &loop)) {
        enum runner_order order = error_is_set(&driver->reply.error) ? ORDER_START : header.order;
        if (order == ORDER_BATCHED_LAUNCH) {
            if (!serve_batch(driver, &header, &launch))
                return;
            continue;
        }
        int passes = 0;
        if (order == ORDER_LAUNCH && launch_run(driver, &header, &launch))
            passes = launch.passes;
        else if (order == ORDER_LOOP)
            loop_open(driver, &header, loop, index);
        else if (order == ORDER_GO_ON || order == ORDER_YIELD)
            passes = loop_take_turn(driver, order == ORDER_YIELD);
        if (!reply(driver, passes))
            return;
        /* No kernel runs meanwhile, so the daemon need not wait for this. */
        bool ends_loop = order >= ORDER_GO_ON && driver->reply.loop.is_over;
        if (ends_loop)
            loop_close();
        if ((ends_loop || order == ORDER_LAUNCH) && !imports_drop_arrays(driver))
            return;
    }
}

static struct driver *choose_driver(int index)
{
#ifdef HAS_CUDA_DRIVER
    if (index >= 0)
        return cuda_driver();
#endif
    return host_driver();
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fputs(RUNNER_PROGRAM " is started by gpujobd\n", stderr);
        return EXIT_FAILURE;
    }
    child_attach();
    int index = (int)strtol(arguments[1], NULL, 10);
    struct driver *driver = choose_driver(index);
    serve(driver, index);
    /* The driver's own clean-up could wait for a kernel that never ends. */
    _exit(error_is_set(&driver->reply.error) ? EXIT_FAILURE : EXIT_SUCCESS);
}
