#include "gpu/exec/cursor.h"

_Static_assert(PROGRAM_MAX_LOOPS <= 64, "each has a bit in `turns`");

static struct visits *visits_of(const struct cursor *cursor)
{
    return &cursor->visits[cursor->region->index];
}

static void go_to_start(struct cursor *cursor, const struct region *region)
{
    cursor->region = region;
    cursor->next_child = region->first_child;
    cursor->task = region->begin;
}

static void enter(struct cursor *cursor, const struct region *region)
{
    go_to_start(cursor, region);
    *visits_of(cursor) = (struct visits){visits_of(cursor)->runs};
    if (region->kind == REGION_BRANCH)
        cursor->state = CURSOR_AT_VERDICT;
}

static void leave(struct cursor *cursor)
{
    const struct region *region = cursor->region;
    if (region->parent && region->parent->kind == REGION_BRANCH)
        region = region->parent;
    if (region->parent) {
        cursor->region = region->parent;
        cursor->next_child = region->next_sibling;
        cursor->task = region->end;
    } else if (++cursor->pass < cursor->passes) {
        enter(cursor, region);
    } else {
        cursor->state = CURSOR_AT_END;
    }
}

static void go_round(struct cursor *cursor)
{
    cursor->turns ^= turn_of(cursor->region);
    go_to_start(cursor, cursor->region);
}

/* How many more of the loop's iterations make a multiple of the period, or its last. */
static int64_t iterations_to(const struct cursor *cursor, int64_t period)
{
    int64_t done = visits_of(cursor)->iterations;
    int64_t left = cursor->region->iterations - done;
    return period ? smaller(left, period - done % period) : left;
}

static void go_round_or_leave(struct cursor *cursor)
{
    const struct region *loop = cursor->region;
    const struct visits *visits = visits_of(cursor);
    if (visits->has_converged || visits->iterations == loop->iterations)
        leave(cursor);
    else if (loop->publish_every && visits->iterations % loop->publish_every == 0)
        cursor->state = CURSOR_AT_SNAPSHOT;
    else
        go_round(cursor);
}

static int64_t iterations_to_stop(const struct cursor *cursor)
{
    const struct region *test = region_test(cursor->region);
    return smaller(iterations_to(cursor, test ? test->check_every : 0),
                   iterations_to(cursor, cursor->region->publish_every));
}

static void end_iterations(struct cursor *cursor, int64_t count)
{
    const struct region *test = region_test(cursor->region);
    bool is_tested = test && count == iterations_to(cursor, test->check_every);
    visits_of(cursor)->iterations += count;
    visits_of(cursor)->runs += count;
    cursor->turns ^= count % 2 ? 0 : turn_of(cursor->region);
    if (is_tested)
        enter(cursor, test);
    else
        go_round_or_leave(cursor);
}

static void end_region(struct cursor *cursor)
{
    const struct region *region = cursor->region;
    if (region->kind == REGION_LOOP) {
        bool is_empty = region->begin == region_body_end(region);
        end_iterations(cursor, is_empty ? iterations_to_stop(cursor) : 1);
        return;
    }
    visits_of(cursor)->runs++;
    if (region->kind == REGION_TEST)
        cursor->state = CURSOR_AT_VERDICT;
    else
        leave(cursor);
}

/* Moves past the starts and ends of regions, some of which may have no task. */
static void settle(struct cursor *cursor)
{
    while (cursor->state == CURSOR_AT_TASK) {
        const struct region *child = cursor->next_child;
        if (child && child->kind != REGION_TEST && child->begin == cursor->task)
            enter(cursor, child);
        else if (cursor->task == region_body_end(cursor->region))
            end_region(cursor);
        else
            return;
    }
}

void cursor_start(struct cursor *cursor)
{
    enter(cursor, cursor->program->regions[0]);
    settle(cursor);
}

void cursor_pass_task(struct cursor *cursor)
{
    cursor->task++;
    settle(cursor);
}

void cursor_pass_verdict(struct cursor *cursor, bool condition)
{
    const struct region *region = cursor->region;
    cursor->state = CURSOR_AT_TASK;
    if (region->kind == REGION_BRANCH) {
        visits_of(cursor)->runs++;
        enter(cursor, condition ? region->first_child : region->last_child);
    } else {
        cursor->region = region->parent;
        visits_of(cursor)->has_converged = condition;
        go_round_or_leave(cursor);
    }
    settle(cursor);
}

void cursor_pass_snapshot(struct cursor *cursor)
{
    cursor->state = CURSOR_AT_TASK;
    go_round(cursor);
    settle(cursor);
}

int64_t cursor_free_iterations(const struct cursor *cursor)
{
    bool is_at_start = cursor->state == CURSOR_AT_TASK && region_is_plain_loop(cursor->region) &&
                       cursor->task == cursor->region->begin;
    return is_at_start ? iterations_to_stop(cursor) : 0;
}

int64_t cursor_free_rounds(const struct cursor *cursor)
{
    const struct region *test = region_test(cursor->region);
    int64_t round = cursor_free_iterations(cursor);
    return test && round > 0 && round == test->check_every
               ? iterations_to(cursor, cursor->region->publish_every) / round
               : 0;
}

void cursor_pass_iterations(struct cursor *cursor, int64_t count)
{
    end_iterations(cursor, count);
    settle(cursor);
}

void cursor_skip_iterations(struct cursor *cursor, int64_t count, bool has_converged)
{
    const struct region *test = count > 0 ? region_test(cursor->region) : NULL;
    while (count > 0 && cursor->state == CURSOR_AT_TASK) {
        int64_t stretch = smaller(count, iterations_to_stop(cursor));
        count -= stretch;
        end_iterations(cursor, stretch);
        if (cursor->region == test) {
            end_region(cursor);
            cursor_pass_verdict(cursor, count == 0 && has_converged);
        }
    }
    settle(cursor);
}

int64_t cursor_iteration(const struct cursor *cursor)
{
    int64_t iteration = 0;
    for (const struct region *region = cursor->region; region; region = region->parent)
        iteration =
            region->kind == REGION_LOOP ? cursor->visits[region->index].iterations : iteration;
    return iteration;
}
