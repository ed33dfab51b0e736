#include "server/submit.h"

#include "gpu/core/clock.h"

struct resident_scope {
    struct scope scope;
    const struct catalog *catalog;
};

static struct expr *find_resident(struct scope *scope, struct builder *builder, const char *name)
{
    struct array *array =
        catalog_find(((struct resident_scope *)scope)->catalog, name, builder->error);
    return array ? expr_array(builder, array, name) : NULL;
}

static bool prepare(struct server *server, struct work *work, struct error *error)
{
    struct program *program = &work->program;
    struct resident_scope residents = {{find_resident}, &work->workspace->catalog};
    if (!plan_bind(work->plan, &residents.scope, program, error) ||
        !allocator_could_hold(server->device->memory, program_own_bytes(program), error))
        return false;
    int passes = (int)larger(work->plan->repeat, 1);
    work->execution =
        execution_create(server->device, program, passes, job_returns_elements(work), error);
    work->result = array_create(program->dtype, &program->shape, error);
    return work->execution && work->result;
}

static bool enqueue(struct server *server, struct job *job, struct error *error)
{
    struct catalog *catalog = &job->work.workspace->catalog;
    const char *out = job->work.plan->out;
    if (out && !catalog_add(catalog, out, job->work.result, error))
        return false;
    if (queue_add(server->queue, job, error))
        return true;
    if (out)
        catalog_settle(catalog, out, job->work.result);
    return false;
}

struct job *submit(struct server *server, struct workspace *workspace, struct plan *plan,
                   struct error *error)
{
    struct job *job = job_create(workspace, plan, error);
    if (!job)
        return NULL;

    pthread_mutex_lock(&workspace->lock);
    bool ok = prepare(server, &job->work, error);
    bool needs_compile = ok && execution_needs_compile(job->work.execution);
    job->is_compiled = !needs_compile;
    ok = ok && enqueue(server, job, error);
    /* The worker cannot drop the work yet: it would first need this lock, to settle the result. */
    if (ok && needs_compile) {
        job_hold_work(job);
        pool_add(server->compilers, &job->pool_item, job_retain(job));
    }
    pthread_mutex_unlock(&workspace->lock);

    if (ok)
        return job;
    job_drop_work(job);
    job_release(job);
    return NULL;
}

void submit_compile(void *context, void *subject)
{
    struct server *server = context;
    struct job *job = subject;
    struct execution *execution = job->work.execution;
    struct error error = {0};
    double started_ms = clock_now_ms();
    while (!job->is_stopped && execution_needs_compile(execution) &&
           execution_compile_next(execution, &error))
        job->compile_ms = clock_now_ms() - started_ms;

    job_drop_work(job);
    if (error_is_set(&error))
        queue_stop(server->queue, job, &error);
    else
        queue_mark_compiled(server->queue, job);
    job_release(job);
}
