/* An array that streams to the device as a request's body is decoded. It has no name. */
#pragma once

#include "api/formats/format.h"
#include "gpu/exec/transfer.h"
#include "server/http/request.h"

/* Starts as {0}. Its owner releases the array. */
struct intake {
    struct request *request;
    struct array *array; /* NULL until the decoder knows its shape */
    bool is_transposed;  /* the body is in Fortran order, so the array holds its transpose */
    struct transfer *transfer;
};

/* For a decoder. The request's workspace must be open. */
struct array_sink intake_sink(struct intake *intake, struct request *request);
/* Ends the transfer, if there is one. */
void intake_close(struct intake *intake);
