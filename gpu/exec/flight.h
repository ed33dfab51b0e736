/* What goes on a stream at one time, and the events around it. It can be used again once landed. */
#pragma once

#include "gpu/device/backend.h"

enum flight_mark { MARK_UPLOAD, MARK_WORK, MARK_WORK_DONE, MARK_DOWNLOAD_DONE, MARK_COUNT };

struct flight {
    struct backend *backend;
    struct event *marks[MARK_COUNT];

    double enqueued_ms;
    bool has_upload;
    bool has_download;
    bool has_alarms; /* those that can have gone off, so that a doomed loop ends early */
    bool is_last;
    /* It is short enough that many may be in the air at once. */
    bool is_brief;
    int pass;
    enum { CARGO_NONE, CARGO_CHUNK, CARGO_BURST, CARGO_SNAPSHOT } cargo;
    int task;                    /* of a chunk */
    const struct region *region; /* of its cargo */
    int64_t iterations;          /* of that, which it finishes */
    bool has_tests;              /* of a burst, which may so end sooner */
};

/* Call flight_free even if it fails. */
bool flight_init(struct flight *flight, struct backend *backend, struct error *error);
void flight_free(struct flight *flight);

bool flight_mark(struct flight *flight, enum flight_mark mark, struct stream *stream,
                 struct error *error);

/* Never blocks. */
bool flight_has_arrived(const struct flight *flight);
bool flight_await(const struct flight *flight, struct error *error);
/* From one mark to the next, once it has arrived. */
double flight_span_ms(const struct flight *flight, enum flight_mark from);
