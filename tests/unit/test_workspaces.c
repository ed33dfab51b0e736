#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "api/quota.h"
#include "server/workspace/workspace.h"

static struct workspaces *registry;

static void open_registry(void)
{
    registry = workspaces_create(&(struct workspace_options){QUOTA_NONE, MIB}, &(struct error){0});
}

static void close_registry(void)
{
    workspaces_destroy(registry);
}

TestSuite(workspaces, .init = open_registry, .fini = close_registry, .timeout = 60);

static struct workspace *open_named(const char *name)
{
    return workspace_open(registry, name, &(struct error){0});
}

static bool initials_are(const char *expected)
{
    char initials[8] = "";
    FOR_EACH_WORKSPACE (workspace, registry)
        *strchr(initials, 0) = *workspace->name;
    return strcmp(initials, expected) == 0;
}

Test(workspaces, a_walk_waits_for_none_and_survives_newcomers)
{
    struct workspace *busy = open_named("busy");
    pthread_mutex_lock(&busy->lock);
    struct workspace *walker = workspaces_first_from(registry, "");
    workspace_release(open_named("ahead"));
    workspace_release(open_named("last"));
    cr_expect(initials_are("abl"));
    pthread_mutex_unlock(&busy->lock);

    walker = workspaces_next(registry, walker);
    cr_expect_str_eq(walker->name, "last");
    cr_expect_null(workspaces_next(registry, walker));
    cr_expect_eq(busy->references, 1);
    workspace_release(busy);
}

Test(workspaces, a_deleted_one_is_closed_to_earlier_requests_and_unlisted_until_it_is_opened)
{
    struct error error = {0};
    struct workspace *held = open_named("held");
    unsigned generation = held->generation;
    workspace_begin_deletion(held);
    cr_expect_not(workspace_begin_change(held, generation, &error));
    cr_expect(error.code == ERROR_CONFLICT && initials_are(""));
    workspace_release(open_named("held"));
    cr_expect(initials_are("h"));
    workspace_release(held);
}

static void *let_arrive(void *array)
{
    usleep(20000);
    struct workspace *workspace = open_named("lab");
    pthread_mutex_lock(&workspace->lock);
    ((struct array *)array)->is_arriving = false;
    pthread_cond_broadcast(&workspace->settled);
    pthread_mutex_unlock(&workspace->lock);
    workspace_release(workspace);
    return NULL;
}

Test(workspaces, a_wait_with_no_deadline_lasts_until_the_array_has_arrived)
{
    struct workspace *workspace = open_named("lab");
    struct array array = {.state = ARRAY_READY, .is_arriving = true};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, let_arrive, &array), 0);
    cr_expect(workspace_await(workspace, &array, INFINITY));
    pthread_join(thread, NULL);
    workspace_release(workspace);
}
