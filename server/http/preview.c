/* GET /v1/arrays/NAME/preview. */

#include <assert.h>
#include <stdlib.h>

#include "api/formats/json/list.h"
#include "gpu/base/macros.h"
#include "gpu/exec/transfer.h"
#include "gpu/ops/preview.h"
#include "server/http/conditional.h"
#include "server/http/derive.h"
#include "server/http/reply.h"
#include "server/http/routes.h"
#include "server/http/selection.h"

#define DEFAULT_SIZE 128
#define MAX_SIZE 4096

static struct expr *build(struct builder *builder, struct expr *source, const void *preview)
{
    return preview_build(builder, source, preview);
}

static bool fetch_totals(struct request *request, struct array *array,
                         const struct preview *preview, double *totals)
{
    if (preview_total_count(preview) == 0)
        return true;
    struct error *error = &request->error;
    struct array *result =
        derive(request, &(struct derivation){"preview", "preview", array, build, preview});
    struct transfer *transfer =
        result ? transfer_from_device(request->server->device, result, error) : NULL;
    bool ok = transfer && transfer_read(transfer, totals, (size_t)array_bytes(result), error);
    transfer_close(transfer);
    array_release(result);
    return ok;
}

static bool encode(struct request *request, struct array *array, const struct preview *preview,
                   struct buffer *text)
{
    static const char *const keys[] = {
        [PREVIEW_MEAN] = "mean", [PREVIEW_MIN] = "min", [PREVIEW_MAX] = "max"};
    static_assert(COUNT_OF(keys) == PREVIEW_FIGURE_COUNT, "each figure needs a key");
    int64_t total_count = preview_total_count(preview);
    size_t count = (size_t)(total_count + shape_elements(&preview->bins)) + 1;
    double *totals = allocate_zeroed(count * sizeof *totals, &request->error);
    if (!totals || !fetch_totals(request, array, preview, totals)) {
        free(totals);
        return false;
    }

    json_t *head = json_pack(
        "{ss ss so so}", "name", request->subject, "dtype", dtype_name(array->dtype), "shape",
        document_shape(&preview->view.shape), "bin_shape", document_shape(&preview->bin));
    buffer_append_text(text, "{");
    document_write_members(text, head);
    for (int figure = 0; figure < smaller(preview_figure_count(preview), COUNT_OF(keys));
         figure++) {
        preview_finish(preview, totals, (enum preview_figure)figure, totals + total_count);
        buffer_printf(text, ",\"%s\":", keys[figure]);
        json_list_append(text, DTYPE_FLOAT64, &preview->bins, totals + total_count);
    }
    buffer_append_text(text, "}");
    free(totals);
    return true;
}

static bool answer(struct request *request, const struct selection *selection, int64_t size)
{
    struct entity_tag tag = entity_tag(request->server, selection->array, "preview");
    if (!conditional_check_match(request, &tag))
        return false;
    if (conditional_is_unchanged(request, &tag))
        return reply_unchanged(request, tag.text, -1);
    struct preview preview = preview_plan(&selection->view, size);
    struct buffer text = {0};
    return encode(request, selection->array, &preview, &text) &&
           reply_text(request, (struct reply){MHD_HTTP_OK, .entity_tag = tag.text}, &text);
}

bool preview_get(struct request *request)
{
    int64_t size = DEFAULT_SIZE;
    struct selection selection;
    if (!request_integer(request, "size", 1, MAX_SIZE, &size) ||
        !selection_resolve(request, &selection))
        return false;
    bool ok = answer(request, &selection, size);
    array_release(selection.array);
    return ok;
}
