/*
 * The runner processes. Each serves one workspace, and keeps its staging memory mapped.
 *
 * A runner belongs to the batch that has claimed it; the pool's lock guards only the claims.
 * Nothing that the worker calls here blocks: it asks again until the answer is no longer
 * PROGRESS_PENDING. Only the worker starts processes, since they die with the thread that started
 * them.
 */
#pragma once

#include "gpu/base/buffer.h"
#include "gpu/device/allocator.h"
#include "gpu/runner/batch.h"
#include "gpu/runner/module.h"
#include "gpu/runner/protocol.h"

#define RUNNER_STAGING_BYTES MEMORY_GRANULE
#define RUNNER_MAX_OUTPUT_BYTES (64 * KIB)
/* As a float of any width it is NaN, and as an integer -1. */
#define RUNNER_INPUT_POISON 0xff

enum progress { PROGRESS_PENDING, PROGRESS_DONE, PROGRESS_FAILED };

struct runner_options {
    int limit;
    double max_launch_ms;
    double idle_ms;
};

struct runner_census {
    int count;
    int limit;
    int64_t started;
    int64_t restarted; /* of those, in place of one that died or was killed */
};

struct runner;
struct runners;

struct runners *runners_create(struct backend *backend, struct allocator *memory,
                               const struct runner_options *options, struct error *error);
/* Takes NULL too. None may be claimed, and the accounts of all must still exist. */
void runners_destroy(struct runners *runners);

/* Ends those that have been idle too long. It waits for their processes. */
void runners_trim(struct runners *runners);
/* The same, however briefly it has been idle: the account's, or with NULL, all. */
void runners_end_idle(struct runners *runners, const struct account *account);
/* The device memory that a runner for the account would take; 0 if it has one. */
int64_t runners_bytes_to_start(const struct runners *runners, const struct account *account);
struct runner_census runners_census(const struct runners *runners);

/* The account's own runner, else a free place, else the longest idle. NULL if it must wait. */
struct runner *runner_claim(struct runners *runners, const struct account *account,
                            struct seat *seat);
/* Whether some workspace is waiting for a place, and this one has had its time. */
bool runner_should_yield(const struct runner *runner);
/* Takes NULL too. The seat's launch may not be under way. */
void runner_release(struct runner *runner, const struct seat *seat);

/* Makes the runner the account's, starts its process if it has none, and waits for the seat's turn.
 */
enum progress runner_prepare(struct runner *runner, const struct seat *seat,
                             struct account *account, struct error *error);
struct block *runner_staging(const struct runner *runner, int area);
/* Clears the staging areas if they held another lender's arrays. */
bool runner_scrub(const struct runner *runner, uint64_t lender, struct stream *stream,
                  struct error *error);

/* An array that a launch maps, beyond the staging areas. */
struct runner_area {
    struct block *block;
    bool is_writable;
};

struct runner_request {
    enum runner_order order;
    const struct runner_area *areas;
    int area_count;
    const struct module *const *modules; /* all different */
    int module_count;
    const struct runner_launch *launch;
    const struct buffer *loop; /* from loop_write */
};

/* Fills the rest of a block that holds inputs, so that a kernel which reads too far gets NaN. */
bool runner_poison_input(struct backend *backend, const struct block *block, int64_t used_bytes,
                         struct stream *stream, struct error *error);

/* False if it must wait for those ahead of it. After a failure here, too, wait for runner_finish.
 */
bool runner_send(struct runner *runner, const struct seat *seat,
                 const struct runner_request *request);
/* Kills the process, so that the launch fails. */
void runner_abort(struct runner *runner, const struct error *reason);

/*
 * Once the launch is over, its reply, and how long it had the runner. After a failure, that is when
 * the process is gone.
 */
const struct runner_reply *runner_finish(struct runner *runner, const struct seat *seat,
                                         double *busy_ms);
/* False once it has had its reply, or must be sent again because its batch failed. */
bool runner_owes_reply(const struct runner *runner, const struct seat *seat);

/* Whether it failed because the process had gone before reading it: something killed it while idle.
 */
bool runner_missed_launch(const struct runner *runner);

/* Moves what the launch printed into `text`. False if it was cut. */
bool runner_take_output(struct runner *runner, struct buffer *text);
