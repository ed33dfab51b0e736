/*
 * A view of consecutive elements is read where it lies. Any other is gathered on the device, a
 * piece at a time, so that reversing a huge array takes little memory.
 */

#include <stdlib.h>

#include "gpu/exec/transfer.h"
#include "server/http/derive.h"
#include "server/http/selection.h"
#include "server/monitoring/activities.h"
#include "server/storage/room.h"

#define MAX_PIECE_BYTES (256 * MIB)
#define PIECES_IN_MEMORY_LIMIT 16

struct selection_reader {
    struct request *request;
    struct selection selection;
    int64_t start;
    int64_t position;
    int64_t end;
    struct transfer *transfer; /* of the current piece */
    int64_t piece_end;
    double copy_ms; /* of the pieces before */
};

/* A run of a view's elements that is a view itself. */
struct piece {
    struct view view;
    int64_t first;
};

/* A piece of up to `most` elements that holds element `first`, and the fewest past `end`. */
static struct piece cut_piece(const struct view *view, int64_t first, int64_t end, int64_t most)
{
    if (view_is_contiguous(view))
        return (struct piece){*view, 0};

    /* It is some rows along one axis, a row being all of the axes after that one. */
    const int64_t *extents = view->shape.extents;
    int axis = view->shape.rank - 1;
    int64_t row_length = 1;
    for (; axis > 0 && row_length * extents[axis] <= most; axis--)
        row_length *= extents[axis];
    int64_t row = first / row_length;
    int64_t rows = smaller(most / row_length, divide_up(end, row_length) - row);

    struct piece piece = {*view, row * row_length};
    for (int64_t outer = axis, rest = row; outer >= 0; rest /= extents[outer--]) {
        piece.view.offset += rest % extents[outer] * view->strides[outer];
        piece.view.shape.extents[outer] = 1;
    }
    piece.view.shape.extents[axis] = smaller(rows, extents[axis] - row % extents[axis]);
    return piece;
}

static struct expr *build_gather(struct builder *builder, struct expr *source, const void *view)
{
    return expr_input(builder, source->input.value, source->dtype, view);
}

static bool open_piece(struct selection_reader *reader)
{
    struct request *request = reader->request;
    struct device *device = request->server->device;
    struct array *array = reader->selection.array;
    int64_t size = dtype_size(array->dtype);
    int64_t most_bytes = smaller(MAX_PIECE_BYTES, allocator_usage(device->memory).limit_bytes /
                                                      PIECES_IN_MEMORY_LIMIT);
    struct piece piece = cut_piece(&reader->selection.view, reader->position / size,
                                   divide_up(reader->end, size), most_bytes / size);
    reader->piece_end =
        smaller(reader->end, (piece.first + shape_elements(&piece.view.shape)) * size);

    bool is_in_place = view_is_contiguous(&piece.view);
    struct derivation gather = {"slice", "download of a slice", array, build_gather, &piece.view};
    struct array *holder = is_in_place ? array_retain(array) : derive(request, &gather);
    struct need need = {request->workspace, request_permission(request), &holder, 1};
    if (!holder || !room_find(request->server->storage, &need, &request->error)) {
        array_release(holder);
        return false;
    }
    int64_t shift = ((is_in_place ? piece.view.offset : 0) - piece.first) * size;
    reader->transfer = transfer_open(device, holder, reader->position + shift,
                                     reader->piece_end + shift, &request->error);
    arrays_unpin(&holder, 1);
    array_release(holder);
    return reader->transfer;
}

struct selection_reader *selection_reader_open(struct request *request,
                                               const struct selection *selection, int64_t start,
                                               int64_t end)
{
    struct selection_reader *reader = allocate_zeroed(sizeof *reader, &request->error);
    if (!reader)
        return NULL;
    *reader = (struct selection_reader){request, .start = start, .position = start, .end = end};
    if (start == end)
        return reader;
    reader->selection = (struct selection){array_retain(selection->array), selection->view};
    /* Now, while a failure can still have its status. */
    if (open_piece(reader))
        return reader;
    selection_reader_close(reader);
    return NULL;
}

/* Before the last bytes are sent, so that a delete that follows frees the memory. */
static void finish(struct selection_reader *reader)
{
    const struct request *request = reader->request;
    array_release(reader->selection.array);
    reader->selection.array = NULL;
    struct transfer_report report = {"download",       request->workspace_name,
                                     request->subject, request->started_ms,
                                     reader->copy_ms,  reader->end - reader->start};
    activities_add(request->server->activities, activity_of_transfer(&report));
}

bool selection_read(struct selection_reader *reader, void *bytes, size_t length)
{
    struct error *error = &reader->request->error;
    if ((int64_t)length > reader->end - reader->position)
        return fail(error, ERROR_INTERNAL, "a download ran past its end");
    for (size_t done = 0; done < length;) {
        if (!reader->transfer && !open_piece(reader))
            return false;
        int64_t count = smaller((int64_t)(length - done), reader->piece_end - reader->position);
        if (!transfer_read(reader->transfer, (char *)bytes + done, (size_t)count, error))
            return false;
        done += (size_t)count;
        reader->position += count;
        if (reader->position == reader->piece_end) {
            reader->copy_ms += transfer_copy_ms(reader->transfer);
            transfer_close(reader->transfer);
            reader->transfer = NULL;
        }
    }
    if (length > 0 && reader->position == reader->end)
        finish(reader);
    return true;
}

void selection_reader_close(struct selection_reader *reader)
{
    if (!reader)
        return;
    transfer_close(reader->transfer);
    array_release(reader->selection.array);
    free(reader);
}
