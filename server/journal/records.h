/*
 * Jobs in the journal's file, kept as the JSON that clients are sent. One thread writes at a
 * time; any may read meanwhile.
 *
 * An unfinished job is written as it should read after a crash, as `interrupted`, and this run's
 * readers pass over it.
 */
#pragma once

#include "server/jobs/queue.h"

struct record {
    uint64_t number; /* 0 if there is none */
    char id[JOB_ID_SIZE];
    char workspace[NAME_MAX_LENGTH + 1];
    enum job_status status;
    unsigned http_status; /* that a submit is answered with */
    bool has_lost_outputs;
    struct buffer text;
};

struct records;

/* Unless `spare_path` is NULL, it takes over the jobs of a file there. */
struct records *records_open(const char *path, const char *spare_path, struct error *error);
/* Takes NULL too. */
void records_close(struct records *records);

/* The highest number that earlier runs left. */
uint64_t records_last_old_number(const struct records *records);

/* For the start. Each earlier job's key, oldest first. */
typedef void key_visitor(void *context, const struct key_use *use, const char *workspace,
                         double written_at);
bool records_visit_keys(struct records *records, key_visitor *visit, void *context,
                        struct error *error);
/*
 * Decides for good which of the jobs so far have lost their outputs. Until it has, they all have.
 * The judge says whether the folder has a name as it was at that time, or as it became later.
 */
typedef bool output_judge(void *context, const char *workspace, const char *name, double time);
bool records_judge_outputs(struct records *records, output_judge *judge, void *context,
                           struct error *error);

/* A transaction. A call that fails rolls it back, and ends it. */
bool records_begin(struct records *records, struct error *error);
bool records_put(struct records *records, const struct job *job, const struct job_report *report,
                 const struct device_info *device, struct error *error);
/* Forgets what is too old, and then the largest workspace's oldest; only so many at a time. */
bool records_prune(struct records *records, const struct retention *limits, bool *has_more,
                   struct error *error);
/* Changes nothing that matters, but gives the commit something to write. */
bool records_touch(struct records *records, struct error *error);
/* Returns false. */
bool records_roll_back(struct records *records);
bool records_commit(struct records *records, struct error *error);
/* Deletes some of its finished jobs and their keys, in a short transaction of its own. */
bool records_forget(struct records *records, const char *workspace, bool *has_more,
                    struct error *error);

/* Finding nothing is no failure. Free the text either way. */
bool records_find(struct records *records, uint64_t number, struct record *record,
                  struct error *error);
/* The newest that match, in brief. `found` has room for `limit`, and starts zeroed. */
bool records_list(struct records *records, const struct job_filter *filter, int limit,
                  struct record *found, struct error *error);
