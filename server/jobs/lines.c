#include "server/jobs/lines.h"

#include "server/jobs/job.h"

/* About what a turn costs the worker, even if it gives the device nothing to do. */
#define TURN_NS 10000
/* A user's kernel is charged all at once, for up to a minute that others shared with it. */
#define MAX_DEBT_NS 1000000000

static struct job *first_after_glances(const struct line *line)
{
    struct job *job = TAILQ_FIRST(&line->jobs);
    while (job && job->is_glance)
        job = TAILQ_NEXT(job, place_link);
    return job;
}

void lines_add(struct lines *lines, struct job *job)
{
    struct line *line = &job->work.workspace->line;
    if (TAILQ_EMPTY(&line->jobs))
        TAILQ_INSERT_TAIL(&lines->occupied, line, link);
    struct job *behind = job->is_glance ? first_after_glances(line) : NULL;
    if (behind)
        TAILQ_INSERT_BEFORE(behind, job, place_link);
    else
        TAILQ_INSERT_TAIL(&line->jobs, job, place_link);
    line->queued++;
}

void lines_remove(struct lines *lines, struct job *job)
{
    struct line *line = &job->work.workspace->line;
    TAILQ_REMOVE(&line->jobs, job, place_link);
    if (TAILQ_EMPTY(&line->jobs))
        TAILQ_REMOVE(&lines->occupied, line, link);
    line->queued -= job->report.status == JOB_QUEUED;
}

const struct job *lines_holding_up(const struct job *job)
{
    if (job->place != PLACE_LINE || job->is_glance)
        return NULL;
    const struct job *first = first_after_glances(&job->work.workspace->line);
    return first == job ? NULL : first;
}

/* No line falls behind the clock, so one that was idle, or compiling, has banked nothing. */
static void charge(struct workspace *workspace, int64_t clock_ns)
{
    struct line *line = &workspace->line;
    int64_t busy_ns = workspace->busy_ns;
    line->served_ns =
        clamp(line->served_ns + busy_ns - line->charged_ns, clock_ns, clock_ns + MAX_DEBT_NS);
    line->charged_ns = busy_ns;
}

/* Those ahead of it may yet write what it reads, unless that is all there. */
static bool can_start_early(const struct work *work)
{
    bool can = work->may_start_early;
    for (int i = 0; can && i < work->input_count; i++)
        can = work->inputs[i]->state == ARRAY_READY;
    return can;
}

/* NULL if the line must wait. */
static struct job *next_in(const struct line *line)
{
    struct job *job = TAILQ_FIRST(&line->jobs);
    while (job && job->work.is_batched)
        job = TAILQ_NEXT(job, place_link);
    if (!job || !job->is_runnable || job->durability.is_held)
        return NULL;
    job->work.is_early = job != TAILQ_FIRST(&line->jobs);
    return !job->work.is_early || can_start_early(&job->work) ? job : NULL;
}

struct job *lines_take_turn(struct lines *lines)
{
    struct line *chosen = NULL;
    struct job *next = NULL;
    struct line *line = NULL;
    TAILQ_FOREACH (line, &lines->occupied, link) {
        charge(TAILQ_FIRST(&line->jobs)->work.workspace, lines->clock_ns);
        struct job *job = !chosen || line->served_ns < chosen->served_ns ? next_in(line) : NULL;
        chosen = job ? line : chosen;
        next = job ? job : next;
    }
    if (!chosen)
        return NULL;
    lines->clock_ns = chosen->served_ns;
    chosen->served_ns += TURN_NS;
    return next;
}
