/*
 * A user's launch, as the daemon sees it: one trial, or one for each row of a sweep.
 *
 * The thread that accepts the job fills in what to run. Then the worker alone fills in what
 * happened. All of it lives in the plan's arena, apart from the modules and the printed text.
 */
#pragma once

#include "gpu/base/buffer.h"
#include "gpu/runner/module.h"
#include "gpu/runner/protocol.h"

/* A copy between one of the program's values and a place that the runner sees. */
struct staged_copy {
    int value;
    struct place place;
    int64_t rows;
    int64_t row_bytes;
    int64_t pitch_bytes; /* at the place */
    bool is_output;
};

/* In a sweep, trials write to `value`, and the first that succeeds is copied to `kept`. */
struct kept_output {
    int value;
    int kept;
    int64_t bytes;
};

/* The memory of a launch, which its trials share. */
struct layout {
    int area_count; /* the staging areas included, though they have no value */
    struct {
        int value;
        bool is_writable;
        int64_t used_bytes; /* by an array that lies there; 0 if it takes copies */
    } areas[RUNNER_MAX_AREAS];
    int staged_copy_count;
    struct staged_copy staged_copies[RUNNER_MAX_AREAS];
    int kept_output_count;
    struct kept_output kept_outputs[LAUNCH_MAX_ARGUMENTS];
    int time_value; /* if the best is picked: a float64 that each trial sets to its `median_ms` */
    /* What messages call the arguments after the kernel's parameters. */
    const char *labels[LAUNCH_MAX_ARGUMENTS];
    bool has_inputs;
    bool has_pitches;
};

struct trial {
    struct trials *all;
    const struct define *defines; /* the row's own */
    int define_count;
    struct module *module;
    const struct user_entry *entry;
    struct runner_launch *launch;
    struct error error; /* from compiling it, checking it, or running it */

    bool can_be_batched;    /* see batch.h */
    bool needs_only_echoes; /* nothing on the device reads its outputs */

    bool has_succeeded;
    double occupancy;
    double *passes_ms; /* with as much room again, to sort them in */
    double median_ms;  /* infinity if it failed */
    struct buffer printed;
    bool is_printed_cut;
    char *echo; /* room for the reply's, if the launch asks for any */
};

struct trials {
    bool is_sweep;
    bool picks_best; /* it is a sweep with `expect`, whose outputs are the best row's */
    int count;
    struct trial *items;
    struct layout layout;
    int compared_count; /* outputs that each trial's figures cover; see ops/launch/compare.h */

    const struct trial *published; /* the first to succeed, until the best is known */
    int unfinished;                /* trials that have a task, and have never run */
};

/* Whether it needs nothing that only a launch on its own has: variables, text, pitches or textures.
 */
bool trial_is_plain(const struct trial *trial);

/* Where a batched launch's output will be on the host, given its value; or NULL. */
const void *trial_echo_of(const struct trial *trial, int value);

struct runner;

/* A loop's iterations add up. */
void trial_take_output(struct trial *trial, struct runner *runner);
/* If the reply tells of an overrun, it was of that argument. */
void trial_fail(struct trial *trial, const struct runner_reply *reply, int argument);

/* Such as "args[1] (const float* b)". */
struct label {
    char text[168];
};
struct label trial_label(const struct user_entry *entry, int index);
