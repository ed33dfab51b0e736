#include "gpu/exec/delegation.h"

#include <assert.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/exec/loan.h"

/* A runner takes its scratch from the driver, outside every quota. */
#define MAX_SCRATCH_BYTES (64 * MIB)
/* An inner loop is lent out each time it starts, which takes as long as a few lone launches. */
#define MIN_INNER_LAUNCHES 8

struct delegation {
    struct cursor *cursor;
    struct times *times;
    const struct region *loop;
    struct loan loan;
    struct loop_description description;
    const struct module *modules[RUNNER_MODULE_SLOTS];
    int module_count;

    struct runner *runner;
    struct seat seat;
    enum { PHASE_OFF, PHASE_LENT, PHASE_LOADING, PHASE_PAUSED, PHASE_RUNNING, PHASE_OVER } phase;
    bool has_news; /* a wait is over, and enqueue comes next */
    bool has_retried;
    double sent_ms;
};

static bool add_launch(struct delegation *delegation, const struct trial *trial)
{
    const struct module *module = trial->module;
    struct runner_launch *launch = trial->launch;
    if (!trial_is_plain(trial))
        return false;
    launch->module = 0;
    while (launch->module < delegation->module_count &&
           delegation->modules[launch->module]->id != module->id)
        launch->module++;
    if (launch->module == RUNNER_MODULE_SLOTS)
        return false;
    delegation->module_count += launch->module == delegation->module_count;
    delegation->modules[launch->module] = module;
    return true;
}

static bool suits(struct delegation *delegation, struct prepared_task **tasks)
{
    const struct region *loop = delegation->loop;
    bool ok = 2 * (loop->end - loop->begin) <= LAUNCH_MAX_PASSES;
    for (int i = loop->begin; ok && i < loop->end; i++) {
        const struct task *task = tasks[i]->task;
        ok = task->kind == TASK_LAUNCH
                 ? add_launch(delegation, task->trial)
                 : task->kind != TASK_LIBRARY && tasks[i]->scratch_bytes <= MAX_SCRATCH_BYTES;
    }
    return ok && loan_plan(&delegation->loan, loop);
}

static bool is_worth_it(const struct program *program, const struct region *loop)
{
    double launches = 0;
    for (int i = loop->begin; i < loop->end; i++)
        launches += program->tasks[i]->kind == TASK_LAUNCH ? (double)loop->iterations : 0;
    return launches >= (region_loop(loop->parent) ? MIN_INNER_LAUNCHES : 1);
}

/* An alarm that the loop can raise is read and written there. */
static void describe(struct delegation *delegation, const struct program *program,
                     const char *cache_dir)
{
    struct loop_description *description = &delegation->description;
    const struct region *test = region_test(delegation->loop);
    description->loop = *delegation->loop;
    description->test = test ? *test : (struct region){.begin = delegation->loop->end};
    description->tasks = program->tasks + delegation->loop->begin;
    description->value_count = program->value_count;
    description->cache_dir = cache_dir;
    description->cache_dir_bytes = cache_dir ? strlen(cache_dir) + 1 : 0;
    for (const struct output *output = program->outputs;
         output < program->outputs + program->output_count; output++) {
        if (output->alarm && delegation->loan.item_of[output->value])
            description->alarms[description->alarm_count++] = *output;
    }
}

struct delegation *delegation_create(const struct region *loop, struct reservation *memory,
                                     struct cursor *cursor, struct times *times,
                                     struct prepared_task **tasks, struct arena *arena,
                                     struct error *error)
{
    const struct program *program = memory->program;
    if (memory->device->prepare_launch || !is_worth_it(program, loop))
        return NULL;
    struct delegation *delegation = arena_allocate(arena, sizeof *delegation, error);
    if (!delegation)
        return NULL;
    size_t values = (size_t)program->value_count;
    delegation->cursor = cursor;
    delegation->times = times;
    delegation->loop = loop;
    delegation->loan.memory = memory;
    delegation->loan.item_of = arena_allocate(arena, values * sizeof(int), error);
    delegation->description.places = arena_allocate(arena, values * sizeof(struct place), error);
    delegation->description.alarms =
        arena_allocate(arena, (size_t)program->output_count * sizeof(struct output), error);
    if (error_is_set(error) || !suits(delegation, tasks))
        return NULL;
    describe(delegation, program, memory->device->cache_dir);
    return delegation;
}

/* A runner that is left between turns runs nothing, but still has the memory mapped. */
void delegation_destroy(struct delegation *delegation)
{
    if (!delegation)
        return;
    if (delegation->runner && delegation->phase == PHASE_PAUSED)
        runner_abort(delegation->runner, &(struct error){0});
    runner_release(delegation->runner, &delegation->seat);
}

static int64_t iterations_done(const struct delegation *delegation)
{
    return delegation->cursor->visits[delegation->loop->index].iterations;
}

/* The runner hands the loop back for each snapshot. */
bool delegation_is_next(const struct delegation *delegation)
{
    if (!delegation || delegation->phase != PHASE_OFF)
        return delegation;
    const struct cursor *cursor = delegation->cursor;
    int64_t period = delegation->loop->publish_every;
    return cursor->region == delegation->loop && cursor_free_iterations(cursor) > 0 &&
           (period ? iterations_done(delegation) % period : iterations_done(delegation)) == 0;
}

bool delegation_is_waiting(const struct delegation *delegation)
{
    return !delegation->has_news;
}

static enum progress prepare_runner(struct delegation *delegation, struct error *error)
{
    const struct reservation *memory = delegation->loan.memory;
    if (!delegation->runner)
        delegation->runner =
            runner_claim(memory->device->runners, memory->account, &delegation->seat);
    return delegation->runner
               ? runner_prepare(delegation->runner, &delegation->seat, memory->account, error)
               : PROGRESS_PENDING;
}

static void send_loop(struct delegation *delegation, struct error *error)
{
    struct buffer text = {0};
    delegation->description.first_iteration = iterations_done(delegation);
    delegation->description.outer_iteration =
        region_loop(delegation->loop->parent) ? cursor_iteration(delegation->cursor) : -1;
    loop_write(&text, &delegation->description);
    if (text.failed) {
        error_set_host_memory(error);
    } else {
        runner_send(delegation->runner, &delegation->seat,
                    &(struct runner_request){ORDER_LOOP, delegation->loan.areas,
                                             delegation->loan.area_count, delegation->modules,
                                             delegation->module_count, .loop = &text});
        delegation->phase = PHASE_LOADING;
    }
    buffer_free(&text);
}

static void send_turn(struct delegation *delegation)
{
    bool must_yield = runner_should_yield(delegation->runner);
    runner_send(delegation->runner, &delegation->seat,
                &(struct runner_request){must_yield ? ORDER_YIELD : ORDER_GO_ON});
    delegation->phase = PHASE_RUNNING;
    delegation->sent_ms = clock_now_ms();
}

static struct trial *trial_at(const struct delegation *delegation, int position)
{
    const struct task *task = delegation->cursor->program->tasks[position];
    return task->kind == TASK_LAUNCH ? task->trial : NULL;
}

/* The launch's output that the reply's overrun can be of, or -1. */
static int overrun_argument(const struct delegation *delegation, const struct trial *trial,
                            const struct runner_reply *reply)
{
    for (int i = 0; reply->overrun.bytes != 0 && i < trial->launch->argument_count; i++) {
        const struct runner_argument *argument = &trial->launch->arguments[i];
        if ((argument->kind == PASS_OUT || argument->kind == PASS_INOUT) &&
            loan_guards(&delegation->loan, delegation->loop, reply->overrun.argument,
                        argument->program_value))
            return i;
    }
    return -1;
}

/* After the first iteration, launches run with nothing between them to tell which one failed. */
static void blame(struct delegation *delegation, const struct runner_reply *reply,
                  struct error *error)
{
    const struct region *loop = delegation->loop;
    struct trial *first = NULL;
    int suspects = 0;
    for (int demands_overrun = 1; !first && demands_overrun >= -1; demands_overrun--) {
        for (int i = loop->begin; i < loop->end; i++) {
            struct trial *trial = trial_at(delegation, i);
            bool is_named =
                reply->loop.failed_task < 0 || reply->loop.failed_task == i - loop->begin;
            if (trial && (is_named || demands_overrun < 0) &&
                (demands_overrun < 1 || overrun_argument(delegation, trial, reply) >= 0) &&
                suspects++ == 0)
                first = trial;
        }
    }
    assert(first);
    trial_fail(first, reply, overrun_argument(delegation, first, reply));
    if (suspects > 1 && first->error.code == ERROR_KERNEL_FAULT)
        error_prefix(&first->error, "in this launch or a later one of the loop, ");
    trial_take_output(first, delegation->runner);
    error_adopt(error, &first->error);
}

static void record_turn(struct delegation *delegation, const struct runner_reply *reply)
{
    const struct region *loop = delegation->loop;
    int count = loop->end - loop->begin;
    double start_ms = delegation->sent_ms;
    for (int i = 0; i < count; i++) {
        times_add_task(delegation->times, delegation->cursor->pass, loop->begin + i, start_ms,
                       reply->passes_ms[i]);
        start_ms += reply->passes_ms[i];
        struct trial *trial = trial_at(delegation, loop->begin + i);
        if (!trial)
            continue;
        trial->has_succeeded = true;
        trial->occupancy = reply->passes_ms[count + i];
        trial->all->published = trial;
        trial->all->unfinished = 0;
    }
}

/* False while the runner has yet to answer. */
static bool await_reply(struct delegation *delegation, double *busy_ms, int64_t *iterations,
                        struct error *error)
{
    if (error_is_set(error))
        runner_abort(delegation->runner, error);
    const struct runner_reply *reply =
        runner_finish(delegation->runner, &delegation->seat, busy_ms);
    if (!reply)
        return false;
    bool has_failed = error_is_set(&reply->error);
    if (delegation->phase == PHASE_LOADING && runner_missed_launch(delegation->runner) &&
        !delegation->has_retried) {
        delegation->has_retried = true;
        delegation->phase = PHASE_LENT;
        return false;
    }
    if (delegation->phase == PHASE_LOADING && !has_failed) {
        send_turn(delegation);
        return false;
    }
    if (!has_failed)
        record_turn(delegation, reply);
    else if (reply->loop.has_alarm)
        error_adopt(error, &reply->error);
    else
        blame(delegation, reply, error);
    int64_t done = iterations_done(delegation);
    *iterations = clamp(reply->loop.iterations, done, delegation->loop->iterations) - done;
    cursor_skip_iterations(delegation->cursor, *iterations,
                           !has_failed && reply->loop.has_converged);
    delegation->phase = has_failed || reply->loop.is_over ? PHASE_OVER : PHASE_PAUSED;
    return true;
}

bool delegation_poll(struct delegation *delegation, double *busy_ms, int64_t *iterations,
                     struct error *error)
{
    bool has_sent = delegation->phase == PHASE_LOADING || delegation->phase == PHASE_RUNNING;
    if (!has_sent && error_is_set(error))
        return true;
    if (delegation->phase == PHASE_OFF || delegation->phase == PHASE_LENT) {
        enum progress progress = prepare_runner(delegation, error);
        if (progress == PROGRESS_DONE && delegation->phase == PHASE_LENT)
            send_loop(delegation, error);
        if (delegation->phase != PHASE_LOADING)
            return delegation->has_news = progress != PROGRESS_PENDING;
    } else if (delegation->phase == PHASE_PAUSED) {
        send_turn(delegation);
    }
    return delegation->has_news = await_reply(delegation, busy_ms, iterations, error);
}

bool delegation_enqueue(struct delegation *delegation, struct stream *stream, struct error *error)
{
    delegation->has_news = false;
    if (delegation->phase == PHASE_OFF) {
        delegation->phase = PHASE_LENT;
        return runner_scrub(delegation->runner, delegation->loan.memory->program->lender, stream,
                            error) &&
               loan_begin(&delegation->loan, &delegation->description, stream, error);
    }
    if (delegation->phase != PHASE_OVER)
        return true;
    runner_release(delegation->runner, &delegation->seat);
    delegation->runner = NULL;
    delegation->phase = PHASE_OFF;
    delegation->has_retried = false;
    return loan_end(&delegation->loan, stream, error);
}
