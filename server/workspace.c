#include "server/workspace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/quota.h"
#include "gpu/core/clock.h"

struct workspaces {
    pthread_mutex_t lock;
    int64_t default_quota_bytes;
    uint64_t last_account;
    int count;
    struct workspace *sorted[WORKSPACE_LIMIT];
};

struct workspaces *workspaces_create(int64_t default_quota_bytes, struct error *error)
{
    struct workspaces *registry = allocate_zeroed(sizeof *registry, error);
    if (!registry)
        return NULL;
    pthread_mutex_init(&registry->lock, NULL);
    registry->default_quota_bytes = default_quota_bytes;
    return registry;
}

static void destroy(struct workspace *workspace)
{
    catalog_clear(&workspace->catalog);
    shelf_clear(&workspace->kernels);
    pthread_cond_destroy(&workspace->settled);
    pthread_mutex_destroy(&workspace->lock);
    free(workspace);
}

void workspaces_destroy(struct workspaces *registry)
{
    if (!registry)
        return;
    for (int i = 0; i < registry->count; i++)
        destroy(registry->sorted[i]);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

/* Where the name is, or would go. */
static int position_of(const struct workspaces *registry, const char *name)
{
    int low = 0;
    for (int high = registry->count; low < high;) {
        int middle = (low + high) / 2;
        if (strcmp(registry->sorted[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct workspace *find(const struct workspaces *registry, const char *name)
{
    int position = position_of(registry, name);
    bool found = position < registry->count && strcmp(registry->sorted[position]->name, name) == 0;
    return found ? workspace_retain(registry->sorted[position]) : NULL;
}

/* New references come only under the registry's lock, so an unheld workspace cannot change. */
static bool is_unused(const struct workspace *workspace)
{
    /* An idle runner keeps its account. */
    return workspace->references == 0 && !workspace->catalog.entries && !workspace->kernels.first &&
           workspace->account.bytes == 0 && !workspace->has_own_quota;
}

/* With no name, all of them. */
static void forget_unused(struct workspaces *registry, const char *name)
{
    int kept = 0;
    for (int i = 0; i < registry->count; i++) {
        struct workspace *workspace = registry->sorted[i];
        if ((!name || strcmp(name, workspace->name) == 0) && is_unused(workspace))
            destroy(workspace);
        else
            registry->sorted[kept++] = workspace;
    }
    registry->count = kept;
}

static struct workspace *create(struct workspaces *registry, const char *name, struct error *error)
{
    if (registry->count == WORKSPACE_LIMIT)
        forget_unused(registry, NULL);
    if (registry->count == WORKSPACE_LIMIT)
        return fail_null(error, ERROR_TOO_LARGE, "%d workspaces are in use, which is the limit",
                         WORKSPACE_LIMIT);
    struct workspace *workspace = allocate_zeroed(sizeof *workspace, error);
    if (!workspace)
        return NULL;
    snprintf(workspace->name, sizeof workspace->name, "%s", name);
    workspace->account.id = ++registry->last_account;
    workspace->default_quota_bytes = registry->default_quota_bytes;
    workspace_set_quota(workspace, QUOTA_DEFAULT);
    TAILQ_INIT(&workspace->line.jobs);
    pthread_mutex_init(&workspace->lock, NULL);
    clock_condition_init(&workspace->settled);

    int position = position_of(registry, name);
    for (int i = registry->count++; i > position; i--)
        registry->sorted[i] = registry->sorted[i - 1];
    registry->sorted[position] = workspace;
    return workspace_retain(workspace);
}

struct workspace *workspace_open(struct workspaces *registry, const char *name, struct error *error)
{
    pthread_mutex_lock(&registry->lock);
    struct workspace *workspace = find(registry, name);
    if (!workspace)
        workspace = create(registry, name, error);
    pthread_mutex_unlock(&registry->lock);
    return workspace;
}

struct workspace *workspace_retain(struct workspace *workspace)
{
    workspace->references++;
    return workspace;
}

void workspace_release(struct workspace *workspace)
{
    if (workspace)
        workspace->references--;
}

void workspaces_forget(struct workspaces *registry, const char *name)
{
    pthread_mutex_lock(&registry->lock);
    forget_unused(registry, name);
    pthread_mutex_unlock(&registry->lock);
}

/*
 * Binding a large program holds a workspace's lock for long, and every request needs the
 * registry's, so that is let go meanwhile. Returns where the workspace is afterwards.
 */
static int visit_busy(struct workspaces *registry, struct workspace *workspace,
                      workspace_visitor *visit, void *context)
{
    workspace_retain(workspace);
    pthread_mutex_unlock(&registry->lock);
    pthread_mutex_lock(&workspace->lock);
    visit(context, workspace);
    pthread_mutex_unlock(&workspace->lock);
    pthread_mutex_lock(&registry->lock);
    workspace_release(workspace);
    return position_of(registry, workspace->name);
}

void workspaces_visit(struct workspaces *registry, workspace_visitor *visit, void *context)
{
    pthread_mutex_lock(&registry->lock);
    for (int i = 0; i < registry->count; i++) {
        struct workspace *workspace = registry->sorted[i];
        if (pthread_mutex_trylock(&workspace->lock) != 0) {
            i = visit_busy(registry, workspace, visit, context);
            continue;
        }
        visit(context, workspace);
        pthread_mutex_unlock(&workspace->lock);
    }
    pthread_mutex_unlock(&registry->lock);
}

void workspaces_glance(struct workspaces *registry, workspace_visitor *visit, void *context)
{
    pthread_mutex_lock(&registry->lock);
    for (int i = 0; i < registry->count; i++)
        visit(context, registry->sorted[i]);
    pthread_mutex_unlock(&registry->lock);
}

struct workspace_report workspace_report(const struct workspace *workspace)
{
    return (struct workspace_report){
        .name = workspace->name,
        .bytes = workspace->account.bytes,
        .quota_bytes = account_quota(&workspace->account),
        .array_count = workspace->catalog.ready_count,
        .array_bytes = workspace->catalog.ready_bytes,
        .gpu_seconds = (double)workspace->busy_ns * 1e-9,
        .queued = workspace->line.queued,
    };
}

void workspace_set_quota(struct workspace *workspace, int64_t quota_bytes)
{
    bool is_own = quota_bytes != QUOTA_DEFAULT;
    account_set_quota(&workspace->account, is_own ? quota_bytes : workspace->default_quota_bytes);
    workspace->has_own_quota = is_own;
}

bool workspace_put(struct workspace *workspace, const char *name, struct array *array,
                   double expires_at, struct error *error)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = catalog_add(&workspace->catalog, name, array, error) &&
              catalog_set_expiry(&workspace->catalog, name, expires_at);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

bool workspace_has(struct workspace *workspace, const char *name)
{
    pthread_mutex_lock(&workspace->lock);
    bool found = catalog_has(&workspace->catalog, name);
    pthread_mutex_unlock(&workspace->lock);
    return found;
}

struct keeping workspace_keeping(struct workspace *workspace, const char *name)
{
    pthread_mutex_lock(&workspace->lock);
    const struct keeping *keeping = catalog_keeping(&workspace->catalog, name);
    struct keeping copy = keeping ? *keeping : (struct keeping){0};
    pthread_mutex_unlock(&workspace->lock);
    return copy;
}

bool workspace_set_expiry(struct workspace *workspace, const char *name, double expires_at,
                          struct error *error)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = catalog_find(&workspace->catalog, name, error) &&
              catalog_set_expiry(&workspace->catalog, name, expires_at);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

json_t *workspace_describe(struct workspace *workspace, const char *name, bool can_save,
                           struct error *error)
{
    pthread_mutex_lock(&workspace->lock);
    const struct array *array = catalog_find(&workspace->catalog, name, error);
    json_t *description =
        array ? describe_resident(name, array, catalog_keeping(&workspace->catalog, name), can_save)
              : NULL;
    pthread_mutex_unlock(&workspace->lock);
    return description;
}

bool workspace_delete(struct workspace *workspace, const char *name, struct error *error)
{
    pthread_mutex_lock(&workspace->lock);
    bool ok = catalog_delete(&workspace->catalog, name, error);
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

struct shelved_kernel *workspace_get_kernel(struct workspace *workspace, const char *name,
                                            struct error *error)
{
    pthread_mutex_lock(&workspace->lock);
    struct shelved_kernel *kernel = shelf_get(&workspace->kernels, name, error);
    pthread_mutex_unlock(&workspace->lock);
    return kernel;
}

bool workspace_await(struct workspace *workspace, const struct array *array, double deadline_ms)
{
    pthread_mutex_lock(&workspace->lock);
    while (!array_is_settled(array) &&
           clock_wait_until(&workspace->settled, &workspace->lock, deadline_ms))
        continue;
    pthread_mutex_unlock(&workspace->lock);
    return array_is_settled(array);
}
