#include "server/http/intake.h"

#include "server/storage/room.h"

static bool begin_array(void *context, enum dtype dtype, const struct shape *shape,
                        bool column_major, struct error *error)
{
    struct intake *intake = context;
    struct request *request = intake->request;
    struct shape stored = column_major ? shape_reversed(shape) : *shape;
    intake->is_transposed = column_major;
    intake->array = array_create(dtype, &stored, error);
    if (intake->array && room_allocate(request->server->storage, request->workspace, intake->array,
                                       request_permission(request), error))
        intake->transfer = transfer_to_device(request->server->device, intake->array, error);
    return intake->transfer;
}

static bool write_array(void *context, const void *bytes, size_t length, struct error *error)
{
    const struct intake *intake = context;
    return transfer_write(intake->transfer, bytes, length, error);
}

struct array_sink intake_sink(struct intake *intake, struct request *request)
{
    intake->request = request;
    return (struct array_sink){begin_array, write_array, intake};
}

void intake_close(struct intake *intake)
{
    transfer_close(intake->transfer);
    intake->transfer = NULL;
}
