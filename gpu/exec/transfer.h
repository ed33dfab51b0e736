/*
 * Streams an array between the host and the device, in order, through two pinned buffers: one
 * crosses the bus while the caller fills or drains the other. Each transfer has a stream of its
 * own, so it overlaps with jobs. A transfer belongs to one thread at a time.
 */
#pragma once

#include "gpu/core/array.h"
#include "gpu/exec/device.h"

/* One more waits a few seconds for a place, then fails with ERROR_QUEUE_FULL. */
#define TRANSFER_LIMIT 64

struct transfer;

struct transfer_pool *transfer_pool_create(struct error *error);
/* Takes NULL too. */
void transfer_pool_destroy(struct transfer_pool *pool);

/* Gives a new, pending array its memory. The last byte written makes the array ready. */
struct transfer *transfer_to_device(struct device *device, struct array *array,
                                    struct account *account, struct error *error);
bool transfer_write(struct transfer *transfer, const void *bytes, size_t length,
                    struct error *error);

/* The array must be ready. */
struct transfer *transfer_from_device(struct device *device, struct array *array,
                                      struct error *error);
bool transfer_read(struct transfer *transfer, void *bytes, size_t length, struct error *error);

/* The time that the finished copies spent on the bus. */
double transfer_copy_ms(const struct transfer *transfer);

/* Takes NULL too, and an unfinished transfer. */
void transfer_close(struct transfer *transfer);
