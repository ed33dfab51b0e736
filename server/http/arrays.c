/* /v1/arrays: all but the data. */

#include "api/describe.h"
#include "server/http/reply.h"
#include "server/http/routes.h"

bool arrays_describe(struct request *request)
{
    struct array *array = request_names_array(request)
                              ? workspace_get(request->workspace, request->subject, &request->error)
                              : NULL;
    if (!array)
        return false;
    json_t *description = describe_resident(request->subject, array);
    array_release(array);
    return reply_json(request, (struct reply){MHD_HTTP_OK}, description);
}

bool arrays_delete(struct request *request)
{
    return request_names_array(request) &&
           workspace_delete(request->workspace, request->subject, &request->error) &&
           reply_empty(request);
}

struct listing {
    json_t *arrays;
    const char *workspace; /* shown only in a list of several */
};

static void list_array(void *context, const char *name, const struct array *array)
{
    struct listing *listing = context;
    json_t *description = describe_resident(name, array);
    if (listing->workspace)
        document_set(&description, "workspace", json_string(listing->workspace));
    document_append(&listing->arrays, description);
}

static void list_workspace(void *context, struct workspace *workspace)
{
    struct listing *listing = context;
    listing->workspace = workspace->name;
    catalog_visit(&workspace->catalog, list_array, listing);
}

bool arrays_list(struct request *request)
{
    if (request->workspace_name && !request_workspace(request))
        return false;
    struct listing listing = {json_array()};
    if (request->workspace) {
        pthread_mutex_lock(&request->workspace->lock);
        catalog_visit(&request->workspace->catalog, list_array, &listing);
        pthread_mutex_unlock(&request->workspace->lock);
    } else {
        workspaces_visit(request->server->workspaces, list_workspace, &listing);
    }
    return reply_json(request, (struct reply){MHD_HTTP_OK},
                      json_pack("{so}", "arrays", listing.arrays));
}
