/* A job or a transfer that has ended, and where its time went. One unchanging allocation. */
#pragma once

#include "server/jobs/job.h"

/* A longer expression is cut, and ends with a hash of the whole. */
#define SPAN_MAX_EXPRESSION 240

enum span_kind {
    SPAN_COMPILE,
    SPAN_COPY,
    SPAN_KERNEL,
    SPAN_OP, /* the sum of a step's kernels; it has no start or end */
};

struct span {
    enum span_kind kind;
    bool is_repeated;       /* it took turns with its neighbours, in a loop or in passes */
    const char *words[3];   /* its name: the first alone, or all */
    const char *expression; /* NULL if it has none */
    struct period period;
    int64_t runs;
    int64_t bytes; /* of a copy */
};

struct activity {
    atomic_int references; /* these two are the business of activities.c */
    struct fair_item item;
    size_t size;

    const char *name; /* a job's op, "upload" or "download" */
    const char *workspace;
    const char *label;   /* NULL if it has none */
    const char *subject; /* a job's id, or the array's name */
    bool is_job;
    enum job_status status;

    /* On clock.h's clock. A job that never started has waited until its end. */
    double created_ms;
    double started_ms;
    double ended_ms;
    double ended_at; /* in seconds since 1970 */

    int span_count;
    struct span spans[]; /* in the order that they began, apart from the ops */
};

/* An upload or a download that has just moved its last byte. */
struct transfer_report {
    const char *name; /* "upload" or "download" */
    const char *workspace;
    const char *array;
    double started_ms;
    double copy_ms;
    int64_t bytes;
};

/* NULL if memory ran out. The job has its outcome, and still has its work. */
struct activity *activity_of_job(const struct job *job);
struct activity *activity_of_transfer(const struct transfer_report *transfer);

/* Such as "eval map float32: a*b". Spans with one name compare as 0. */
json_t *span_name(const struct span *span, bool shows_expression);
int span_compare_names(const struct span *a, const struct span *b, bool shows_expression);
