/*
 * One run of a program on a device, as a resumable list of stages:
 *
 *     create, compile if need be, reserve, then enqueue chunks until none is left.
 *
 * Each enqueued chunk, or burst of iterations, is a flight, which the caller lands, in order, once
 * it has arrived. Destroy an execution only when it has no flight in the air. It belongs to one
 * thread at a time.
 */
#pragma once

#include "gpu/base/permission.h"
#include "gpu/exec/cursor.h"
#include "gpu/exec/device.h"
#include "gpu/exec/times.h"

struct execution;

/* The program must outlive it. */
struct execution *execution_create(struct device *device, const struct program *program, int passes,
                                   struct error *error);
/* Takes NULL too. */
void execution_destroy(struct execution *execution);

bool execution_needs_compile(const struct execution *execution);
/* Slow. Compiles tasks side by side. Those that fail, or share a kernel, still need it afterwards.
 */
void execution_compile_together(struct execution *execution, struct permission permission);
/* Slow. Compiles one task, so that the caller can give up between them. */
bool execution_compile_next(struct execution *execution, struct error *error);

/* The device memory that it takes beyond the program's buffers. */
int64_t execution_scratch_bytes(const struct execution *execution);

/*
 * Takes all the memory that the run needs. Every input array must have its block, with whatever
 * writes to it already on the stream. It may be called again after a failure.
 */
bool execution_reserve(struct execution *execution, struct account *account, struct error *error);

/* Once it is reserved: where each value is. A runner fills in those that the daemon has lent it. */
char **execution_addresses(struct execution *execution);

/*
 * While it waits, for a runner, a library or a download, enqueue nothing. Poll it instead, once it
 * has no flight in the air, until that returns true. With the error set, polling recalls it; do so
 * before destroying it. `busy_ms` is set to how long the wait had the device.
 */
bool execution_is_waiting(const struct execution *execution);
bool execution_poll(struct execution *execution, double *busy_ms, struct error *error);
/* Whether that wait is for a library, which cannot be made to give up in mid-call. */
bool execution_waits_aside(const struct execution *execution);

/* Whether it has just one launch, which can run in a batch with other jobs'; and has staged that.
 */
bool execution_can_be_batched(const struct execution *execution);
bool execution_is_batched(const struct execution *execution);

/*
 * Whether the next flight takes a snapshot. Before it, give a list that has, at the index of each
 * output to be copied, an array with a block. With no list, nothing is copied.
 */
bool execution_is_at_snapshot(const struct execution *execution);
void execution_aim_snapshots(struct execution *execution, struct array *const *copies);

/* For a program that is one loop, before anything is enqueued: so many iterations ran elsewhere. */
void execution_resume_at(struct execution *execution, int64_t iteration);

/* After a failure there is no flight to land. */
bool execution_enqueue(struct execution *execution, struct stream *stream, struct flight *flight,
                       struct error *error);
bool execution_is_enqueued(const struct execution *execution);

/* Waits for the flight if it has not arrived. `busy_ms` is set to its cargo's time. */
bool execution_land(struct execution *execution, struct flight *flight, double *busy_ms,
                    struct error *error);

/* Whether its last flight has landed, even if with an alarm. */
bool execution_has_results(const struct execution *execution);

/*
 * Whether its last flight only copies a kernel's outputs into place. Then the job can be answered
 * while the GPU switches back from the runner's context, which takes longer than a small launch.
 */
bool execution_is_decided(const struct execution *execution);

/* The share of its chunks that have landed. */
double execution_progress(const struct execution *execution);
struct device *execution_device(const struct execution *execution);
const struct times *execution_times(const struct execution *execution);
const struct cursor *execution_cursor(const struct execution *execution);
/* The last task, which tells the launch shape; NULL if there is none. */
const struct prepared_task *execution_last_task(const struct execution *execution);

/* Of one of the program's outputs. The block is known once all is enqueued; a download is whole
 * once all has landed. Both are borrowed. */
struct block *execution_result(const struct execution *execution, int output);
const void *execution_download(const struct execution *execution, int output);
