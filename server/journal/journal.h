/*
 * Keeps jobs across a restart: those whose clients were told to come back for the result, and those
 * that a retry must not run again.
 *
 * One thread writes, in rounds. Each takes every job that someone waits for, so clients share the
 * wait for the disk, and only a few of the others, so that no backlog makes it long. The worker
 * only notes that a job has changed. The journal's lock comes after the queue's, and is never held
 * while writing.
 */
#pragma once

#include "server/journal/records.h"
#include "server/storage/storage.h"

struct journal;

/* Call it once the storage is open, before any job or save. It borrows all that it is given. */
struct journal *journal_open(const char *folder, const struct retention *limits,
                             struct queue *queue, struct storage *storage,
                             const struct device_info *device, struct error *error);
/*
 * Takes NULL too. Once no request can come: what the journal then cannot commit goes to a spare
 * file, which the next start takes in.
 */
void journal_note_stop(struct journal *journal);
/* Takes NULL too. Writes what is left; every job must have finished. */
void journal_close(struct journal *journal, bool are_all_arrays_saved);

/*
 * Returns once the disk has the job, and its ending if it had finished by the time of the call. A
 * later ending follows by itself. Fails with ERROR_STORAGE_FULL.
 */
bool journal_keep(struct journal *journal, struct job *job, struct error *error);

/* Before a job that will add to it: waits while the workspace's backlog is large. */
bool journal_await_room(struct journal *journal, const char *workspace, struct error *error);

/* Deletes its finished jobs from the disk. Fails with ERROR_STORAGE_FULL. */
bool journal_forget(struct journal *journal, const char *workspace, struct error *error);

/* A reference to a job that is still to be written, or NULL. */
struct job *journal_find_unwritten(struct journal *journal, uint64_t number);

/* Set while it cannot commit. */
struct error journal_failure(struct journal *journal);

/* For reading. */
struct records *journal_records(const struct journal *journal);
