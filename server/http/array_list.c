/* GET /v1/arrays. It takes a few names at a time, so that no workspace is locked for long. */

#include <string.h>

#include "server/http/reply.h"
#include "server/http/routes.h"

#define NAMES_AT_ONCE 64
#define MAX_LIMIT 1000000000

/* Across workspaces, a place in the list reads WORKSPACE/NAME. */
struct listing {
    struct request *request;
    const char *prefix;
    int64_t room;
    bool has_more;
    char last[2 * NAME_MAX_LENGTH + 2];
    struct buffer text;
};

static bool has_ended(const struct listing *listing)
{
    return listing->has_more || error_is_set(&listing->request->error);
}

static void add(struct listing *listing, const struct workspace *workspace,
                const struct listed_array *listed)
{
    struct request *request = listing->request;
    listing->has_more = listing->room-- < 1;
    if (has_ended(listing) ||
        !reply_charge(request, (int64_t)listing->text.length + array_column_bytes(&listed->array)))
        return;
    json_t *description =
        describe_resident(listed->name, &listed->array, &listed->keeping, request->server->folder);
    if (!request->workspace_name)
        document_set(&description, "workspace", json_string(workspace->name));
    buffer_append_text(&listing->text, *listing->last ? "," : "");
    document_write(&listing->text, description);
    snprintf(listing->last, sizeof listing->last, "%.128s%s%.128s",
             request->workspace_name ? "" : workspace->name, request->workspace_name ? "" : "/",
             listed->name);
}

static void add_workspace(struct listing *listing, struct workspace *workspace, const char *after)
{
    char last[NAME_MAX_LENGTH + 1];
    for (int count = NAMES_AT_ONCE; count == NAMES_AT_ONCE && !has_ended(listing); after = last) {
        struct listed_array listed[NAMES_AT_ONCE];
        count = workspace_list(workspace, after, listing->prefix, listed, NAMES_AT_ONCE);
        for (int i = 0; i < count; i++) {
            if (!catalog_is_temporary(listed[i].name) || catalog_is_temporary(listing->prefix))
                add(listing, workspace, &listed[i]);
            array_release(listed[i].holder);
            memcpy(last, listed[i].name, sizeof last);
        }
    }
}

static void add_workspaces(struct listing *listing, const char *after)
{
    struct workspaces *registry = listing->request->server->workspaces;
    char first[NAME_MAX_LENGTH + 1];
    int length = (int)strcspn(after, "/");
    snprintf(first, sizeof first, "%.*s", length, after);
    const char *name = after + length + (after[length] == '/');
    for (struct workspace *workspace = workspaces_first_from(registry, first); workspace;
         workspace = workspaces_next(registry, workspace))
        add_workspace(listing, workspace, strcmp(workspace->name, first) == 0 ? name : "");
}

bool arrays_list(struct request *request)
{
    const char *after = request_parameter(request, "after");
    const char *prefix = request_parameter(request, "prefix");
    struct listing listing = {request, prefix ? prefix : "", INT64_MAX};
    if (!request_integer(request, "limit", 1, MAX_LIMIT, &listing.room) ||
        (request->workspace_name && !request_workspace(request)))
        return false;
    buffer_append_text(&listing.text, "{\"arrays\":[");
    if (request->workspace_name)
        add_workspace(&listing, request->workspace, after ? after : "");
    else
        add_workspaces(&listing, after ? after : "");
    if (error_is_set(&request->error)) {
        buffer_free(&listing.text);
        return false;
    }
    buffer_append_text(&listing.text, "],\"next\":");
    document_write(&listing.text, document_text(listing.has_more ? listing.last : NULL));
    buffer_append_text(&listing.text, "}");
    return reply_text(request, (struct reply){MHD_HTTP_OK}, &listing.text);
}
