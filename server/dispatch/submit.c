#include "server/dispatch/submit.h"

#include <string.h>

#include "api/explanation.h"
#include "gpu/base/clock.h"
#include "gpu/base/lock.h"
#include "server/dispatch/after.h"
#include "server/jobs/summary.h"
#include "server/storage/room.h"

/* A workspace's larger plans take turns, which limits the memory for binding. */
#define SMALL_PLAN_BYTES (64 * KIB)

struct resident_scope {
    struct scope scope;
    struct workspace *workspace;
};

/* For a caller that holds the workspace's `ordering`, so that no request changes a name. */
static struct expr *find_resident(struct scope *scope, struct builder *builder, const char *name)
{
    struct workspace *workspace = ((struct resident_scope *)scope)->workspace;
    lock_eagerly(&workspace->lock);
    struct array *array = catalog_read(&workspace->catalog, name, builder->error);
    if (array)
        array_retain(array);
    pthread_mutex_unlock(&workspace->lock);
    struct expr *input = array ? expr_array(builder, array, name) : NULL;
    array_release(array);
    return input;
}

static struct expr *find_stand_in(struct scope *scope, struct builder *builder, const char *name)
{
    struct workspace *workspace = ((struct resident_scope *)scope)->workspace;
    lock_eagerly(&workspace->lock);
    const struct array *resident = catalog_read(&workspace->catalog, name, builder->error);
    struct array *stand_in =
        resident ? program_create_stand_in(builder->program, resident, builder->error) : NULL;
    pthread_mutex_unlock(&workspace->lock);
    return stand_in ? expr_array(builder, stand_in, name) : NULL;
}

/* False if a name has gone, or now has another dtype or shape. */
static bool replace_stand_ins(struct program *program, struct catalog *catalog)
{
    for (struct value *value = program->values; value < program->values + program->value_count;
         value++) {
        if (!value_has_stand_in(value))
            continue;
        struct array *resident = catalog_read(catalog, value->name, &(struct error){0});
        if (!resident || !value_replace_stand_in(value, resident))
            return false;
    }
    return true;
}

static bool is_bound(const struct plan *plan)
{
    return plan->reuse && plan->reuse->program.regions;
}

static bool prepare(struct server *server, struct work *work, struct scope *residents,
                    struct error *error)
{
    struct program *program = &work->program;
    struct plan_reuse *reuse = work->plan->reuse;
    if (reuse)
        reuse->has_served = is_bound(work->plan);
    if (reuse && reuse->has_served) {
        *program = reuse->program;
        reuse->program = (struct program){0};
    } else if (!plan_bind(work->plan, residents, program, error)) {
        return false;
    }
    /* A snapshot is taken while the one before still has the names. */
    int64_t bytes = program_own_bytes(program) + 2 * program_snapshot_bytes(program);
    if (!allocator_could_hold(server->device->memory, bytes, error) ||
        !account_could_hold(&work->workspace->account, bytes, error))
        return false;
    /* A runner repeats a launch by itself. */
    int passes = plan_lone_launch(work->plan) ? 1 : (int)larger(work->plan->repeat, 1);
    work->execution = execution_create(server->device, program, passes, error);
    work->results =
        arena_allocate(&program->arena, (size_t)program->output_count * sizeof(void *), error);
    if (work->execution && work->plan->loop.publish_every) {
        work->copies =
            arena_allocate(&program->arena, (size_t)program->output_count * sizeof(void *), error);
        execution_aim_snapshots(work->execution, work->copies);
    }
    work->inputs =
        arena_allocate(&program->arena, (size_t)program->value_count * sizeof(void *), error);
    for (int i = 0; work->results && i < program->output_count; i++)
        work->results[i] =
            array_create(program->outputs[i].dtype, &program->outputs[i].shape, error);
    return !error_is_set(error);
}

/*
 * Returns with the workspace's `ordering` and `lock` held, even if it fails. Preparing takes far
 * longer than queueing, so it is first tried with neither, on stand-ins for the inputs.
 */
static bool prepare_and_lock(struct server *server, struct work *work, struct error *error)
{
    struct workspace *workspace = work->workspace;
    struct resident_scope residents = {{find_stand_in}, workspace};
    bool is_prepared = (is_bound(work->plan) || (work->plan->arena.bytes <= SMALL_PLAN_BYTES &&
                                                 plan_can_bind_again(work->plan))) &&
                       prepare(server, work, &residents.scope, &(struct error){0});
    lock_eagerly(&workspace->ordering);
    lock_eagerly(&workspace->lock);
    if (is_prepared && replace_stand_ins(&work->program, &workspace->catalog))
        return true;
    pthread_mutex_unlock(&workspace->lock);
    work_unbind(work);
    residents.scope.find = find_resident;
    bool ok = prepare(server, work, &residents.scope, error);
    lock_eagerly(&workspace->lock);
    return ok;
}

static bool add_outputs(const struct server *server, struct job *job, struct error *error)
{
    struct work *work = &job->work;
    struct buffer *names = &job->durability.outputs;
    for (int i = 0; i < work->program.output_count; i++) {
        const struct output *output = &work->program.outputs[i];
        if (!output->is_kept)
            continue;
        if (!catalog_add(&work->workspace->catalog, output->name, work->results[i], error))
            return false;
        if (job->temporaries_expire_at > 0 && catalog_is_temporary(output->name))
            catalog_set_expiry(&work->workspace->catalog, output->name, job->temporaries_expire_at);
        if (server->journal) {
            buffer_append_text(names, output->name);
            buffer_append_text(names, " ");
        }
    }
    return !names->failed || fail_host_memory(error);
}

static bool enqueue(struct server *server, struct job *job, struct error *error)
{
    struct work *work = &job->work;
    for (int i = 0; i < work->program.value_count; i++) {
        if (work->program.values[i].array)
            work->inputs[work->input_count++] = work->program.values[i].array;
    }
    work->may_start_early = execution_can_be_batched(work->execution) && !work->predecessor_count;
    job->literal_bytes = program_literal_bytes(&work->program);
    job->host_bytes = work_host_bytes(work);
    if (summary_write(job, error) && add_outputs(server, job, error) &&
        queue_add(server->queue, job, error))
        return true;
    job_settle_locked(job, ARRAY_FAILED);
    return false;
}

static bool admit(struct server *server, struct job *job, struct error *error)
{
    struct workspace *workspace = job->work.workspace;
    bool ok = prepare_and_lock(server, &job->work, error);
    bool needs_compile = ok && execution_needs_compile(job->work.execution);
    job->is_runnable = !needs_compile;
    ok = ok && enqueue(server, job, error);
    /* The worker cannot drop the work yet: it would first need this lock, to settle the result. */
    if (ok && needs_compile) {
        job_hold_work(job);
        pool_add(server->compilers, &job->pool_item, workspace, job_retain(job));
    }
    pthread_mutex_unlock(&workspace->lock);
    pthread_mutex_unlock(&workspace->ordering);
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

/* It answers even for a job that would not fit, since that is when people ask. */
bool submit_explain(struct server *server, struct workspace *workspace, struct plan *plan,
                    struct buffer *text, struct error *error)
{
    struct resident_scope residents = {{find_resident}, workspace}; /* for its columns' names */
    struct program program = {0};
    pthread_mutex_lock(&workspace->ordering);
    struct execution *execution = plan_bind(plan, &residents.scope, &program, error)
                                      ? execution_create(server->device, &program, 1, error)
                                      : NULL;
    bool ok = execution &&
              explanation_encode(text, plan, &program, execution_scratch_bytes(execution), error);
    execution_destroy(execution);
    program_free(&program);
    pthread_mutex_unlock(&workspace->ordering);
    plan_destroy(plan);
    return ok;
}

static bool compile_next(void *execution, struct error *error)
{
    return execution_compile_next(execution, error);
}

/* Only a lack of memory is worth a second try. */
static bool compile_in_room(struct server *server, struct job *job, struct error *error)
{
    struct error first = {0};
    struct need need = {job->work.workspace,
                        {job_is_wanted, job},
                        .take = compile_next,
                        .context = job->work.execution};
    if (compile_next(need.context, &first))
        return true;
    return first.code == ERROR_OUT_OF_MEMORY ? room_find(server->storage, &need, error)
                                             : error_adopt(error, &first);
}

void submit_compile(void *context, void *subject)
{
    struct server *server = context;
    struct job *job = subject;
    struct error error = {0};
    job->compile_started_ms = clock_now_ms();
    execution_compile_together(job->work.execution, (struct permission){job_is_wanted, job});
    job->compile_ms = clock_now_ms() - job->compile_started_ms;
    while (!job->is_stopped && execution_needs_compile(job->work.execution) &&
           compile_in_room(server, job, &error))
        job->compile_ms = clock_now_ms() - job->compile_started_ms;
    queue_hand_back(server->queue, job, &error);
}
