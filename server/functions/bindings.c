#include "server/functions/bindings.h"

#include <stdlib.h>
#include <string.h>

#define MAX_BYTES (64 * MIB)
#define MAX_BYTES_OF_ONE (MAX_BYTES / 8)
#define MAX_ON_SHELF 256 /* since a call may look through them all */

TAILQ_HEAD(binding_list, binding);

struct shelf {
    char name[NAME_MAX_LENGTH + 1]; /* of the workspace */
    uint64_t id;                    /* of its account */
    struct binding_list kept;       /* newest first */
    int count;
    int64_t bytes;
    LIST_ENTRY(shelf) link;
};

struct bindings {
    pthread_mutex_t lock;
    LIST_HEAD(, shelf) shelves; /* only a sweep removes one */
    int64_t bytes;
};

struct bindings *bindings_create(struct error *error)
{
    struct bindings *all = allocate_zeroed(sizeof *all, error);
    if (all)
        pthread_mutex_init(&all->lock, NULL);
    return all;
}

/* ---- These hold the lock ---- */

static struct shelf *find_shelf(const struct bindings *all, const struct workspace *workspace)
{
    struct shelf *shelf = LIST_FIRST(&all->shelves);
    while (shelf && shelf->id != workspace->account.id)
        shelf = LIST_NEXT(shelf, link);
    return shelf;
}

static struct shelf *open_shelf(struct bindings *all, const struct workspace *workspace)
{
    struct shelf *shelf = find_shelf(all, workspace);
    if (shelf || !(shelf = calloc(1, sizeof *shelf)))
        return shelf;
    memcpy(shelf->name, workspace->name, sizeof shelf->name);
    shelf->id = workspace->account.id;
    TAILQ_INIT(&shelf->kept);
    LIST_INSERT_HEAD(&all->shelves, shelf, link);
    return shelf;
}

static struct shelf *fullest_shelf(const struct bindings *all)
{
    struct shelf *fullest = LIST_FIRST(&all->shelves);
    for (struct shelf *shelf = fullest; shelf; shelf = LIST_NEXT(shelf, link))
        fullest = shelf->bytes > fullest->bytes ? shelf : fullest;
    return fullest;
}

static void take_out(struct bindings *all, struct shelf *shelf, struct binding *binding)
{
    TAILQ_REMOVE(&shelf->kept, binding, link);
    shelf->count--;
    shelf->bytes -= binding->bytes;
    all->bytes -= binding->bytes;
}

/* ---- These take it ---- */

static void unlock_and_destroy(struct bindings *all, struct binding_list *doomed)
{
    pthread_mutex_unlock(&all->lock);
    for (struct binding *each = TAILQ_FIRST(doomed), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        plan_destroy(each->plan);
    }
}

void bindings_keep(struct bindings *all, const struct workspace *workspace, struct binding *binding)
{
    struct binding_list doomed = TAILQ_HEAD_INITIALIZER(doomed);
    pthread_mutex_lock(&all->lock);
    struct shelf *own = binding->bytes <= MAX_BYTES_OF_ONE ? open_shelf(all, workspace) : NULL;
    TAILQ_INSERT_HEAD(own ? &own->kept : &doomed, binding, link);
    if (own) {
        own->count++;
        own->bytes += binding->bytes;
        all->bytes += binding->bytes;
    }
    while (own && (own->count > MAX_ON_SHELF || all->bytes > MAX_BYTES)) {
        struct shelf *shelf = own->count > MAX_ON_SHELF ? own : fullest_shelf(all);
        struct binding *oldest = TAILQ_LAST(&shelf->kept, binding_list);
        take_out(all, shelf, oldest);
        TAILQ_INSERT_HEAD(&doomed, oldest, link);
    }
    unlock_and_destroy(all, &doomed);
}

struct binding *bindings_take(struct bindings *all, const struct workspace *workspace,
                              bool (*suits)(struct binding *kept, const struct binding *wanted),
                              const struct binding *wanted)
{
    pthread_mutex_lock(&all->lock);
    struct shelf *shelf = find_shelf(all, workspace);
    struct binding *binding = shelf ? TAILQ_FIRST(&shelf->kept) : NULL;
    while (binding && !suits(binding, wanted))
        binding = TAILQ_NEXT(binding, link);
    if (binding)
        take_out(all, shelf, binding);
    pthread_mutex_unlock(&all->lock);
    return binding;
}

/* Gives the next shelf. */
static struct shelf *sweep_shelf(struct bindings *all, struct shelf *shelf, bool is_abandoned)
{
    struct binding_list doomed = TAILQ_HEAD_INITIALIZER(doomed);
    pthread_mutex_lock(&all->lock);
    for (struct binding *each = TAILQ_FIRST(&shelf->kept), *next = NULL; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (is_abandoned || link_is_to_deleted(each->plan)) {
            take_out(all, shelf, each);
            TAILQ_INSERT_HEAD(&doomed, each, link);
        }
    }
    struct shelf *next = LIST_NEXT(shelf, link);
    if (is_abandoned) {
        LIST_REMOVE(shelf, link);
        free(shelf);
    }
    unlock_and_destroy(all, &doomed);
    return next;
}

void bindings_sweep(struct bindings *all, struct workspaces *registry)
{
    pthread_mutex_lock(&all->lock);
    struct shelf *shelf = LIST_FIRST(&all->shelves);
    pthread_mutex_unlock(&all->lock);
    while (shelf) {
        struct workspace *workspace = workspace_find(registry, shelf->name);
        bool is_there = workspace && workspace->account.id == shelf->id && !workspace->is_deleted;
        workspace_release(workspace);
        shelf = sweep_shelf(all, shelf, !is_there);
    }
}

void bindings_destroy(struct bindings *all)
{
    if (!all)
        return;
    for (struct shelf *shelf = LIST_FIRST(&all->shelves); shelf;)
        shelf = sweep_shelf(all, shelf, true);
    pthread_mutex_destroy(&all->lock);
    free(all);
}
