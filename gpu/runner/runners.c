#include "gpu/runner/runners.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpu/base/clock.h"
#include "gpu/runner/child.h"

/* An estimate of a context's memory: one took 523 MiB on the 132 multiprocessors of an H200. */
#define CONTEXT_BYTES_PER_MULTIPROCESSOR (4 * MIB)
#define MAX_START_MS 60e3
/* Whoever waits for a place asks again much sooner than this. */
#define WANTED_MS 20
/* A start is slow, so a runner that is in use keeps its place for this long after its first. */
#define TENURE_MS 1e3
/* One that has been idle for longer is not between two launches of a job. */
#define PAUSE_MS 20
/* A kernel may be batched after a launch this short. Those of a batch that takes longer run alone.
 */
#define BRIEF_MS 1.0
#define MAX_BATCH_MS 1e3

static const int64_t staging_bytes[STAGING_AREAS] = {RUNNER_STAGING_BYTES, RUNNER_STAGING_BYTES,
                                                     BATCH_SEATS *RUNNER_SEAT_BYTES};

struct runner {
    struct runners *pool;
    struct launch_batch
        batch; /* its seats are taken and left under the pool's lock, as is the next */
    double idle_since_ms;
    _Atomic double tenure_end_ms;
    struct account *_Atomic account; /* NULL while the place is free */

    struct block *staging[STAGING_AREAS];
    int output; /* a file in memory, which outlives the process */
    struct child child;
    enum { RUNNER_OFF, RUNNER_IDLE, RUNNER_STARTING, RUNNER_LAUNCHING, RUNNER_DYING } state;
    double deadline_ms;
    double busy_since_ms;
    uint64_t modules[RUNNER_MODULE_SLOTS];
    int next_slot;
    bool was_unread;
    struct runner_reply reply;
};

struct runners {
    struct backend *backend;
    struct allocator *memory;
    struct runner_options options;
    atomic_int count;
    _Atomic int64_t started;
    _Atomic int64_t restarted;
    _Atomic double refused_ms; /* when a claim last found every place taken by others */
    pthread_mutex_t lock;
    struct runner places[];
};

struct runner_census runners_census(const struct runners *runners)
{
    return (struct runner_census){runners->count, runners->options.limit, runners->started,
                                  runners->restarted};
}

struct runner *runner_claim(struct runners *runners, const struct account *account,
                            struct seat *seat)
{
    struct runner *best = NULL;
    bool has_own = false;
    double now_ms = clock_now_ms();
    pthread_mutex_lock(&runners->lock);
    for (struct runner *runner = runners->places; runner < runners->places + runners->options.limit;
         runner++) {
        if (runner->account == account) {
            has_own = true;
            bool may_join = batch_admits(&runner->batch, seat) && !runner_should_yield(runner);
            best = !runner->batch.taken || may_join ? runner : NULL;
            break;
        }
        bool is_free =
            !runner->batch.taken && (!runner->account || now_ms > runner->tenure_end_ms ||
                                     now_ms - runner->idle_since_ms > PAUSE_MS);
        if (is_free && (!best || runner->idle_since_ms < best->idle_since_ms))
            best = runner;
    }
    if (best)
        batch_enter(&best->batch, seat);
    else if (!has_own)
        runners->refused_ms = now_ms;
    pthread_mutex_unlock(&runners->lock);
    return best;
}

bool runner_should_yield(const struct runner *runner)
{
    double now_ms = clock_now_ms();
    return now_ms - runner->pool->refused_ms < WANTED_MS && now_ms > runner->tenure_end_ms;
}

void runner_release(struct runner *runner, const struct seat *seat)
{
    if (!runner)
        return;
    pthread_mutex_lock(&runner->pool->lock);
    assert(runner->batch.taken & seat_bit(seat));
    runner->batch.taken &= ~seat_bit(seat);
    assert(runner->batch.taken || runner->state != RUNNER_LAUNCHING);
    runner->idle_since_ms = runner->account ? clock_now_ms() : 0;
    pthread_mutex_unlock(&runner->pool->lock);
}

void runner_abort(struct runner *runner, const struct error *reason)
{
    if (runner->state == RUNNER_DYING)
        return;
    runner->reply.error = *reason;
    child_kill(&runner->child);
    runner->state = RUNNER_DYING;
}

/* Until it is reaped, a kernel may still be writing to the memory that it had. */
static bool reap(struct runner *runner, bool may_block)
{
    bool was_there = runner->child.pid != 0;
    if (!child_reap(&runner->child, may_block))
        return false;
    runner->pool->count -= was_there;
    runner->state = RUNNER_OFF;
    return true;
}

static int64_t context_bytes(const struct runners *pool)
{
    return pool->backend->info.multiprocessors * CONTEXT_BYTES_PER_MULTIPROCESSOR;
}

/* Ends the process and frees the place. False if the process has not gone yet. */
static bool vacate(struct runner *runner, bool may_block)
{
    struct account *account = runner->account;
    if (!account)
        return true;
    runner_abort(runner, &(struct error){0});
    if (!reap(runner, may_block))
        return false;
    if (runner->output >= 0)
        close(runner->output);
    for (int area = 0; area < STAGING_AREAS; area++) {
        block_release(runner->staging[area]);
        runner->staging[area] = NULL;
    }
    runner->account = NULL;
    runner->batch.is_brief = false;
    allocator_refund(runner->pool->memory, context_bytes(runner->pool), account);
    return true;
}

static void end_idle(struct runners *runners, const struct account *account, double idle_ms)
{
    for (struct runner *runner = runners->places; runner < runners->places + runners->options.limit;
         runner++) {
        pthread_mutex_lock(&runners->lock);
        bool is_stale = runner->account && !runner->batch.taken &&
                        (!account || runner->account == account) &&
                        clock_now_ms() - runner->idle_since_ms >= idle_ms;
        struct seat seat = {0};
        if (is_stale)
            batch_enter(&runner->batch, &seat);
        pthread_mutex_unlock(&runners->lock);
        if (is_stale) {
            vacate(runner, true);
            runner_release(runner, &seat);
        }
    }
}

void runners_trim(struct runners *runners)
{
    end_idle(runners, NULL, runners->options.idle_ms);
}

void runners_end_idle(struct runners *runners, const struct account *account)
{
    end_idle(runners, account, 0);
}

int64_t runners_bytes_to_start(const struct runners *runners, const struct account *account)
{
    for (int i = 0; i < runners->options.limit; i++) {
        if (runners->places[i].account == account)
            return 0;
    }
    int64_t bytes = context_bytes(runners);
    for (int area = 0; area < STAGING_AREAS; area++)
        bytes += staging_bytes[area];
    return bytes;
}

struct runners *runners_create(struct backend *backend, struct allocator *memory,
                               const struct runner_options *options, struct error *error)
{
    struct runners *pool =
        allocate_zeroed(sizeof *pool + (size_t)options->limit * sizeof(struct runner), error);
    if (!pool)
        return NULL;
    pool->backend = backend;
    pool->memory = memory;
    pool->options = *options;
    pthread_mutex_init(&pool->lock, NULL);
    for (int i = 0; i < options->limit; i++)
        pool->places[i].pool = pool;
    return pool;
}

void runners_destroy(struct runners *runners)
{
    if (!runners)
        return;
    for (int i = 0; i < runners->options.limit; i++)
        vacate(&runners->places[i], true);
    pthread_mutex_destroy(&runners->lock);
    free(runners);
}

static bool occupy(struct runner *runner, struct account *account, struct error *error)
{
    struct allocator *memory = runner->pool->memory;
    if (!allocator_charge(memory, context_bytes(runner->pool), account, error))
        return error_prefix(error, "a runner for the kernel needs memory of its own: ");
    runner->account = account;
    runner->tenure_end_ms = INFINITY; /* until it has started */
    runner->output = memfd_create("kernel output", MFD_CLOEXEC);
    if (runner->output < 0 || fcntl(runner->output, F_SETFL, O_APPEND) != 0)
        error_set(error, ERROR_INTERNAL, "cannot make a file for a kernel's output: %s",
                  strerror(errno));
    for (int area = 0; area < STAGING_AREAS; area++)
        runner->staging[area] = allocator_acquire(memory, staging_bytes[area], account, error);
    if (error_is_set(error))
        vacate(runner, true);
    return runner->account;
}

static int write_file(const void *data, size_t bytes, struct error *error)
{
    int file = memfd_create("for a runner", MFD_CLOEXEC);
    if (file >= 0 && write(file, data, bytes) == (ssize_t)bytes)
        return file;
    error_set(error, ERROR_INTERNAL, "cannot pass a kernel to its runner: %s", strerror(errno));
    if (file >= 0)
        close(file);
    return -1;
}

static bool add_descriptor(struct descriptors *descriptors, int descriptor)
{
    if (descriptor >= 0)
        descriptors->items[descriptors->count++] = descriptor;
    return descriptor >= 0;
}

static bool is_among(uint64_t id, const struct runner_request *request)
{
    for (int i = 0; i < request->module_count; i++) {
        if (request->modules[i]->id == id)
            return true;
    }
    return false;
}

/* A module with variables is loaded afresh, so that no launch sees what another left in them. */
static bool choose_slot(struct runner *runner, const struct runner_request *request, int index,
                        struct runner_header *header)
{
    const struct module *module = request->modules[index];
    int slot = 0;
    while (slot < RUNNER_MODULE_SLOTS && runner->modules[slot] != module->id)
        slot++;
    bool is_loaded = slot < RUNNER_MODULE_SLOTS;
    while (slot == RUNNER_MODULE_SLOTS ||
           (!is_loaded && is_among(runner->modules[slot], request))) {
        slot = runner->next_slot;
        runner->next_slot = (slot + 1) % RUNNER_MODULE_SLOTS;
    }
    runner->modules[slot] = module->id;
    header->keeps_module = !module->has_state;
    header->modules[index].slot = slot;
    header->modules[index].cubin_bytes =
        is_loaded && header->keeps_module ? 0 : (int64_t)module->cubin_bytes;
    return header->modules[index].cubin_bytes > 0;
}

static size_t used_bytes(const struct runner_launch *launch)
{
    return launch->constant_count || launch->struct_bytes
               ? sizeof *launch
               : offsetof(struct runner_launch, arguments) +
                     (size_t)launch->argument_count * sizeof *launch->arguments;
}

/* False if the socket is full of a batch's earlier launches. */
static bool send_packet(struct runner *runner, const struct runner_request *request, int seat)
{
    struct error error = {0};
    const struct runner_launch *launch = request->launch;
    struct runner_header header = {request->order, request->area_count,
                                   .module_count = request->module_count, .seat = seat};
    struct descriptors descriptors = {0};
    bool ok = true;
    for (int i = 0; ok && i < request->area_count; i++) {
        const struct runner_area *area = &request->areas[i];
        header.areas[i].is_writable = area->is_writable;
        header.areas[i].bytes = block_bytes(area->block);
        ok = add_descriptor(&descriptors, block_export(area->block, &error));
    }
    for (int i = 0; ok && i < request->module_count; i++) {
        const struct module *module = request->modules[i];
        if (choose_slot(runner, request, i, &header))
            ok = add_descriptor(&descriptors,
                                write_file(module->cubin, module->cubin_bytes, &error));
    }
    if (ok && request->loop) {
        header.loop_bytes = (int64_t)request->loop->length;
        ok = add_descriptor(&descriptors,
                            write_file(request->loop->data, request->loop->length, &error));
    }

    struct iovec parts[] = {{&header, sizeof header},
                            {(void *)launch, launch ? used_bytes(launch) : 0}};
    runner->was_unread = ok && !packet_send(runner->child.socket, parts, 2, &descriptors);
    bool is_full = runner->was_unread && errno == EAGAIN && runner->batch.sent;
    if (runner->was_unread && !is_full)
        error_set(&error, ERROR_UNAVAILABLE, "the kernel's runner has gone: %s", strerror(errno));
    descriptors_close(&descriptors);
    if (error_is_set(&error))
        runner_abort(runner, &error);
    return !is_full;
}

static bool start(struct runner *runner, struct error *error)
{
    assert(runner->child.pid == 0);
    struct runners *pool = runner->pool;
    char index[16];
    snprintf(index, sizeof index, "%d", pool->backend->info.identity.index);
    allocator_trim(pool->memory, 0); /* its context is not ours to allocate */
    if (!child_start(&runner->child, (const char *const[]){RUNNER_PROGRAM, index, NULL},
                     SOCK_SEQPACKET, runner->output, error))
        return false;
    pool->count++;
    pool->started++;
    memset(runner->modules, 0, sizeof runner->modules);
    runner->state = RUNNER_STARTING;
    runner->deadline_ms = clock_now_ms() + MAX_START_MS;
    struct runner_area areas[STAGING_AREAS] = {{runner->staging[AREA_STAGED_INPUTS]},
                                               {runner->staging[AREA_STAGED_OUTPUTS], true},
                                               {runner->staging[AREA_SEATS]}};
    send_packet(runner, &(struct runner_request){ORDER_START, areas, STAGING_AREAS}, 0);
    return true;
}

static void explain_silence(const struct runner *runner, struct error *error)
{
    if (clock_now_ms() < runner->deadline_ms)
        return;
    if (runner->state == RUNNER_STARTING)
        error_set(error, ERROR_UNAVAILABLE, "a runner did not start within %.0f ms", MAX_START_MS);
    else
        error_set(error, ERROR_TIMED_OUT,
                  "the kernel ran past the daemon's --max-launch-ms of %.15g",
                  runner->pool->options.max_launch_ms);
}

static void listen_for_reply(struct runner *runner)
{
    struct runner_reply *reply = &runner->reply;
    struct error error = {0};
    ssize_t length = recv(runner->child.socket, reply, sizeof *reply, MSG_DONTWAIT);
    runner->was_unread = length < 0 && errno == ECONNRESET;
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        explain_silence(runner, &error);
    else if (length < (ssize_t)offsetof(struct runner_reply, passes_ms) ||
             reply->error.code >= ERROR_CODE_COUNT)
        error_set(&error, runner->state == RUNNER_STARTING ? ERROR_UNAVAILABLE : ERROR_KERNEL_FAULT,
                  "the kernel's runner died");
    else if (error_is_set(&reply->error))
        error = reply->error;
    else
        runner->state = RUNNER_IDLE;
    if (runner->state == RUNNER_IDLE && isinf(runner->tenure_end_ms))
        runner->tenure_end_ms = clock_now_ms() + TENURE_MS;
    error.message[sizeof error.message - 1] = error.field[sizeof error.field - 1] = '\0';
    if (error_is_set(&error))
        runner_abort(runner, &error);
}

static const struct runner_reply *collect_reply(struct runner *runner)
{
    if (runner->state == RUNNER_STARTING || runner->state == RUNNER_LAUNCHING)
        listen_for_reply(runner);
    if (runner->state == RUNNER_DYING)
        reap(runner, false);
    return runner->state == RUNNER_OFF || runner->state == RUNNER_IDLE ? &runner->reply : NULL;
}

static void set_launch_deadline(struct runner *runner)
{
    double limit_ms = runner->pool->options.max_launch_ms;
    bool is_shared = __builtin_popcount(runner->batch.sent) > 1;
    runner->deadline_ms =
        runner->busy_since_ms + (is_shared ? fmin(limit_ms, MAX_BATCH_MS) : limit_ms);
}

bool runner_owes_reply(const struct runner *runner, const struct seat *seat)
{
    return runner->batch.sent & seat_bit(seat);
}

const struct runner_reply *runner_finish(struct runner *runner, const struct seat *seat,
                                         double *busy_ms)
{
    struct launch_batch *batch = &runner->batch;
    bool may_listen = runner->state != RUNNER_LAUNCHING || !batch_ahead_of(batch, seat);
    const struct runner_reply *reply =
        runner_owes_reply(runner, seat) && may_listen ? collect_reply(runner) : NULL;
    if (!reply)
        return NULL;
    bool has_failed = error_is_set(&reply->error);
    batch->is_brief = !has_failed && reply->passes_ms[0] < BRIEF_MS;
    if (has_failed && batch->sent != seat_bit(seat)) {
        struct buffer nobodys = {0};
        runner_take_output(runner, &nobodys);
        buffer_free(&nobodys);
        batch->suspects |= batch->sent;
        batch->sent = 0;
        return NULL;
    }
    batch->sent &= ~seat_bit(seat);
    *busy_ms = clock_now_ms() - runner->busy_since_ms;
    runner->busy_since_ms += *busy_ms;
    runner->state = batch->sent ? RUNNER_LAUNCHING : runner->state;
    set_launch_deadline(runner);
    return reply;
}

enum progress runner_prepare(struct runner *runner, const struct seat *seat,
                             struct account *account, struct error *error)
{
    if (batch_ahead_of(&runner->batch, seat))
        return runner->state == RUNNER_LAUNCHING && batch_lets_follow(&runner->batch, seat)
                   ? PROGRESS_DONE
                   : PROGRESS_PENDING;
    assert(runner->state != RUNNER_LAUNCHING);
    bool was_theirs = runner->account == account;
    if (!was_theirs) {
        if (!vacate(runner, false))
            return PROGRESS_PENDING;
        if (!occupy(runner, account, error))
            return PROGRESS_FAILED;
    }
    if (runner->state == RUNNER_OFF) {
        if (!start(runner, error))
            return PROGRESS_FAILED;
        runner->pool->restarted += was_theirs;
    }

    const struct runner_reply *reply = collect_reply(runner);
    if (runner->state == RUNNER_IDLE)
        return PROGRESS_DONE;
    if (!reply || !error_is_set(&reply->error))
        return PROGRESS_PENDING;
    error_adopt(error, &reply->error);
    return PROGRESS_FAILED;
}

struct block *runner_staging(const struct runner *runner, int area)
{
    return runner->staging[area];
}

bool runner_scrub(const struct runner *runner, uint64_t lender, struct stream *stream,
                  struct error *error)
{
    bool ok = true;
    for (int area = 0; ok && area < STAGING_AREAS; area++)
        ok = block_scrub_for(runner->staging[area], lender, stream, error);
    return ok;
}

bool runner_send(struct runner *runner, const struct seat *seat,
                 const struct runner_request *request)
{
    assert(runner->state == (runner->batch.sent ? RUNNER_LAUNCHING : RUNNER_IDLE));
    assert(request->area_count <= RUNNER_MAX_AREAS - STAGING_AREAS);
    runner->state = RUNNER_LAUNCHING;
    runner->reply.is_illegal_address = false;
    runner->reply.overrun.bytes = 0;
    runner->reply.loop = (struct loop_progress){.failed_task = -1};
    if (!runner->batch.sent)
        runner->busy_since_ms = clock_now_ms();
    if (!send_packet(runner, request, seat_number(seat)))
        return false;
    runner->batch.sent |= seat_bit(seat);
    runner->batch.is_closed = true;
    set_launch_deadline(runner);
    if (request->order == ORDER_LOOP)
        runner->deadline_ms = runner->busy_since_ms + MAX_START_MS;
    else if (!request->launch)
        runner->deadline_ms += RUNNER_TURN_MS;
    return true;
}

bool runner_poison_input(struct backend *backend, const struct block *block, int64_t used_bytes,
                         struct stream *stream, struct error *error)
{
    struct mapping rest = {MEMORY_DEVICE, block_bytes(block) - used_bytes,
                           block->address + used_bytes};
    return rest.bytes == 0 ||
           backend->functions->fill(backend, stream, &rest, RUNNER_INPUT_POISON, error);
}

bool runner_missed_launch(const struct runner *runner)
{
    return runner->was_unread;
}

bool runner_take_output(struct runner *runner, struct buffer *text)
{
    struct stat status;
    if (fstat(runner->output, &status) != 0 || status.st_size == 0)
        return true;
    size_t length = (size_t)smaller(status.st_size, RUNNER_MAX_OUTPUT_BYTES);
    char *bytes = buffer_extend(text, length);
    if (bytes && pread(runner->output, bytes, length, 0) != (ssize_t)length)
        text->failed = true;
    return ftruncate(runner->output, 0) == 0 && status.st_size <= RUNNER_MAX_OUTPUT_BYTES;
}
