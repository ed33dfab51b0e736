/* The memory of one run of a program, and the copies into and out of it. */
#pragma once

#include "gpu/exec/device.h"
#include "gpu/ir/program.h"

struct reservation {
    struct device *device;
    const struct program *program;
    struct block **buffers;
    struct block **blocks; /* of each value; NULL if nothing touches it */
    char **addresses;
    const int64_t *download_offsets; /* of each output, and then of a condition */

    struct account *account;
    struct block *scratch; /* the tasks run one after another, and share it */
    /* Where a runner sees the small values of a loop: those that it only reads, and the others. */
    int64_t lent_bytes[2];
    struct block *lent[2];
    struct block *staged_literals;
    struct block *staged_results;
    uint64_t turns;
};

/* Takes no memory yet, but its lists, from the arena. */
bool reservation_init(struct reservation *memory, struct device *device,
                      const struct program *program, struct arena *arena, struct error *error);

/* Takes all or nothing. */
bool reservation_acquire(struct reservation *memory, int64_t scratch_bytes, struct account *account,
                         struct error *error);
void reservation_release(struct reservation *memory);

/* Before anything else goes on the stream. */
bool reservation_scrub(const struct reservation *memory, struct stream *stream,
                       struct error *error);
bool reservation_upload(const struct reservation *memory, struct stream *stream,
                        struct error *error);

/* Gives each carry's values the memory that they have after a cursor's turns. */
void reservation_turn_to(struct reservation *memory, uint64_t turns);

/* All of a context but its chunk. */
struct chunk_context reservation_context(const struct reservation *memory, struct stream *stream);

/* Into those of the arrays, one for each output, that are not NULL. */
bool reservation_copy_outputs(const struct reservation *memory, struct array *const *copies,
                              struct stream *stream, struct error *error);

/* Given a loop that is under way, only the alarms that can have gone off so far. */
bool reservation_download_outputs(const struct reservation *memory, const struct region *loop,
                                  struct stream *stream, struct error *error);
bool reservation_download_condition(const struct reservation *memory, const struct region *test,
                                    struct stream *stream, struct error *error);

/* Once those have arrived. The first is NULL if nothing at all is downloaded. */
const void *reservation_output(const struct reservation *memory, int output);
bool reservation_check_alarms(const struct reservation *memory, const struct region *loop,
                              struct error *error);
bool reservation_condition(const struct reservation *memory);

/* In the place of a condition, for a loop that tests its own. */
struct loop_tally *reservation_tally(const struct reservation *memory);
