#include "server/submit.h"

#include "gpu/core/clock.h"
#include "gpu/core/lock.h"
#include "server/after.h"

/* Larger plans take turns under the workspace's lock, which limits the memory that binding takes.
 */
#define SMALL_PLAN_BYTES (64 * KIB)

/* The version that a name had when it was looked up. */
struct glimpse {
    const char *name;
    struct array *array;
    const struct glimpse *earlier;
};

struct resident_scope {
    struct scope scope;
    struct workspace *workspace;
    const struct glimpse *glimpses;
};

/* For a caller that holds the workspace's lock. */
static struct expr *find_resident(struct scope *scope, struct builder *builder, const char *name)
{
    struct resident_scope *residents = (struct resident_scope *)scope;
    struct array *array = catalog_find(&residents->workspace->catalog, name, builder->error);
    return array ? expr_array(builder, array, name) : NULL;
}

/* For one that does not. */
static struct expr *glimpse_resident(struct scope *scope, struct builder *builder, const char *name)
{
    struct resident_scope *residents = (struct resident_scope *)scope;
    lock_eagerly(&residents->workspace->lock);
    struct array *array = catalog_find(&residents->workspace->catalog, name, builder->error);
    if (array)
        array_retain(array);
    pthread_mutex_unlock(&residents->workspace->lock);

    struct glimpse seen = {name, array, residents->glimpses};
    residents->glimpses = arena_copy(&builder->program->arena, &seen, sizeof seen, builder->error);
    struct expr *input = array && residents->glimpses ? expr_array(builder, array, name) : NULL;
    array_release(array);
    return input;
}

static bool glimpses_hold(const struct resident_scope *residents)
{
    for (const struct glimpse *seen = residents->glimpses; seen; seen = seen->earlier) {
        if (catalog_find(&residents->workspace->catalog, seen->name, &(struct error){0}) !=
            seen->array)
            return false;
    }
    return true;
}

static bool prepare(struct server *server, struct work *work, struct scope *residents,
                    struct error *error)
{
    struct program *program = &work->program;
    if (!plan_bind(work->plan, residents, program, error))
        return false;
    int64_t bytes = program_own_bytes(program);
    if (!allocator_could_hold(server->device->memory, bytes, error) ||
        !account_could_hold(&work->workspace->account, bytes, error))
        return false;
    /* A runner repeats a launch by itself. */
    int passes = plan_lone_launch(work->plan) ? 1 : (int)larger(work->plan->repeat, 1);
    work->execution = execution_create(server->device, program, passes, error);
    work->results =
        arena_allocate(&program->arena, (size_t)program->output_count * sizeof(void *), error);
    for (int i = 0; work->results && i < program->output_count; i++)
        work->results[i] =
            array_create(program->outputs[i].dtype, &program->outputs[i].shape, error);
    return !error_is_set(error);
}

/*
 * Returns with the workspace's lock held, even if it fails. Preparing takes far longer than
 * queueing, so it is first tried without the lock, and kept if no input has changed meanwhile.
 */
static bool prepare_and_lock(struct server *server, struct work *work, struct error *error)
{
    struct resident_scope residents = {{glimpse_resident}, work->workspace};
    bool is_prepared = work->plan->arena.bytes <= SMALL_PLAN_BYTES &&
                       plan_can_bind_again(work->plan) &&
                       prepare(server, work, &residents.scope, &(struct error){0});
    lock_eagerly(&work->workspace->lock);
    if (is_prepared && glimpses_hold(&residents))
        return true;
    work_unbind(work);
    residents.scope.find = find_resident;
    return prepare(server, work, &residents.scope, error);
}

static bool enqueue(struct server *server, struct job *job, struct error *error)
{
    struct work *work = &job->work;
    bool ok = true;
    for (int i = 0; ok && i < work->program.output_count; i++) {
        const struct output *output = &work->program.outputs[i];
        job->promise.has_outputs |= output->is_kept;
        ok = !output->is_kept ||
             catalog_add(&work->workspace->catalog, output->name, work->results[i], error);
    }
    if (ok && queue_add(server->queue, job, error))
        return true;
    job_settle_locked(job, ARRAY_FAILED);
    return false;
}

static struct array *first_stored(const struct program *program)
{
    for (int i = 0; i < program->value_count; i++) {
        if (program->values[i].array && program->values[i].array->state == ARRAY_STORED)
            return program->values[i].array;
    }
    return NULL;
}

static bool admit(struct server *server, struct job *job, struct error *error)
{
    struct workspace *workspace = job->work.workspace;
    bool ok = prepare_and_lock(server, &job->work, error);
    bool needs_compile = ok && execution_needs_compile(job->work.execution);
    bool needs_load = ok && first_stored(&job->work.program);
    job->is_launchable = !needs_compile && !needs_load;
    ok = ok && enqueue(server, job, error);
    /* The worker cannot drop the work yet: it would first need this lock, to settle the result. */
    if (ok && (needs_compile || needs_load)) {
        job_hold_work(job);
        pool_add(needs_load ? server->loaders : server->compilers, &job->pool_item, workspace,
                 job_retain(job));
    }
    pthread_mutex_unlock(&workspace->lock);
    return ok;
}

struct job *submit_job(struct server *server, struct job *job, struct error *error)
{
    if (after_resolve(server, job, error) && admit(server, job, error))
        return job;
    job_drop_work(job);
    job_release(job);
    return NULL;
}

static bool is_wanted(void *context, struct error *error)
{
    const struct job *job = context;
    return !job->is_stopped || error_adopt(error, &job->stop);
}

void submit_load(void *context, void *subject)
{
    struct server *server = context;
    struct job *job = subject;
    struct error error = {0};
    struct array *array = NULL;
    while (is_wanted(job, &error) && (array = first_stored(&job->work.program))) {
        if (!storage_load_array(array, (struct permission){is_wanted, job}, &error))
            queue_stop(server->queue, job, &error);
    }
    pool_add(server->compilers, &job->pool_item, job->work.workspace, job);
}

void submit_compile(void *context, void *subject)
{
    struct server *server = context;
    struct job *job = subject;
    struct execution *execution = job->work.execution;
    struct error error = {0};
    job->compile_started_ms = clock_now_ms();
    while (!job->is_stopped && execution_needs_compile(execution) &&
           execution_compile_next(execution, &error))
        job->compile_ms = clock_now_ms() - job->compile_started_ms;

    job_drop_work(job);
    if (error_is_set(&error))
        queue_stop(server->queue, job, &error);
    else
        queue_set_launchable(server->queue, job, true);
    job_release(job);
}
