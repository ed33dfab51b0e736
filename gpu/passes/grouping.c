/*
 * Decides which tasks become groups. A task takes in later ones that go over the same elements, so
 * that what they share is read or computed once. A result that only the group reads is not stored.
 */

#include "gpu/passes/combine.h"
#include "gpu/passes/passes.h"

/* How many other tasks a later one may move up past. */
#define MAX_PASSED 8
/* Below this many elements, a launch takes longer than its work. */
#define FEW_ELEMENTS 65536
/* Or so many, for a reduction to one number, whose blocks must then merge their states. */
#define FEW_TERMS_OF_A_SCALAR (1 << 22)
/* Inputs are slow to find in runs shorter than this. */
#define SHORT_RUN 48
/* A GPU keeps each reducer's state in registers, and merges them through shared memory. */
#define MAX_STATE_BYTES 64
/* A map that costs more is bound by arithmetic, and has more threads in a kernel of its own. */
#define MAX_STORED_COST 250

enum members { REDUCES, MAPS, MAPS_AND_REDUCES };

struct group {
    const struct task *task; /* as it is so far */
    const struct task *passed[MAX_PASSED];
    int passed_count;
};

/* Whether both stream through one value, of which they would then read each element once. */
static bool share_input(const struct program *program, const struct task *first,
                        const struct task *second)
{
    for (const struct access *read = second->reads; read < second->reads + second->read_count;
         read++) {
        if (read->value != VALUE_COUNTER && task_reads(first, first->read_count, read->value) &&
            (double)program->values[read->value].bytes >= task_terms(second))
            return true;
    }
    return false;
}

/* Whether a space that suits both would break up the runs of the first's inputs. */
static bool shortens_runs(const struct shape *space, const struct shape *other)
{
    return space->rank > 1 && other->rank > 1 &&
           other->extents[other->rank - 1] < smaller(space->extents[space->rank - 1], SHORT_RUN);
}

static bool is_worth_it(const struct program *program, const struct group *group,
                        const struct task *task)
{
    const struct task *first = group->task;
    if (task->kept.elements != first->kept.elements ||
        task->reduced.elements != first->reduced.elements)
        return false;
    if (task->kind == TASK_REDUCE &&
        (task_runs_along_kept(task) != task_runs_along_kept(first) ||
         task_state_bytes(first) + task_state_bytes(task) > MAX_STATE_BYTES))
        return false;
    if (task_terms(task) > FEW_ELEMENTS &&
        (shortens_runs(&first->space, &task->space) || shortens_runs(&task->space, &first->space)))
        return false;
    for (int i = 0; i < group->passed_count; i++) {
        if (reads_results(task, group->passed[i]))
            return false;
    }
    /* A result that is made sooner holds its memory for longer. */
    if (group->passed_count > 0 && task_mapped_axes(task) &&
        program->values[task->writes->value].bytes > TRIVIAL_BYTES)
        return false;
    /* What only later tasks need may yet turn out to need no memory. */
    const struct usage *latest =
        &program->values[first->writes[first->write_count - 1].value].usage;
    bool may_gain = task->kind == TASK_MAP && !latest->is_held && !latest->is_fixed;
    bool is_brief = task_terms(task) <= (task->kept.elements == 1 && !task_mapped_axes(task)
                                             ? FEW_TERMS_OF_A_SCALAR
                                             : FEW_ELEMENTS);
    return may_gain || is_brief || reads_results(task, first) || share_input(program, first, task);
}

/* Leaves out the results that the new member was the last to need. */
static void drop_unread(struct program *program, struct draft *draft, const struct task *member)
{
    struct task *group = &draft->task;
    int kept = 0;
    for (int i = 0; i < group->write_count; i++) {
        struct usage *usage = &program->values[group->writes[i].value].usage;
        bool is_read = task_reads(member, member->read_count, group->writes[i].value);
        usage->readers -= is_read;
        if (is_read && usage->readers == 0 && !usage->is_held && !usage->is_fixed)
            continue;
        if (group->folds)
            draft->folds[kept] = draft->folds[i];
        group->writes[kept++] = group->writes[i];
    }
    group->write_count = kept;
}

/* The task in the form in which it can join such a group, which may be in `room`; or NULL. */
static const struct task *as_member(const struct program *program, const struct task *task,
                                    enum members members, struct task *room)
{
    bool is_map = task->kind == TASK_MAP;
    if ((members != MAPS_AND_REDUCES && is_map != (members == MAPS)) || !can_combine(program, task))
        return NULL;
    if (members != MAPS_AND_REDUCES)
        return task;
    if (!is_map)
        return task->kept.elements == 1 ? task : NULL;
    *room = map_as_reduce(task);
    return task->kept.elements > 1 && formula_cost(&task->body) <= MAX_STORED_COST ? room : NULL;
}

static bool gather(struct program *program, int position, enum members members,
                   struct draft *drafts, struct error *error)
{
    struct task rooms[2];
    const struct task *first = as_member(program, program->tasks[position], members, &rooms[0]);
    struct group group = {first};
    for (int i = position + 1; first && i < program->task_count && !error_is_set(error); i++) {
        struct task *task = program->tasks[i];
        struct draft *draft = &drafts[group.task == &drafts->task];
        if (!task)
            continue;
        if (task->stretch != first->stretch)
            break;
        bool adds_nothing = members == MAPS_AND_REDUCES && task->kind == TASK_MAP &&
                            task_state_bytes(group.task) == 0;
        const struct task *next =
            adds_nothing ? NULL : as_member(program, task, members, &rooms[1]);
        if (next && is_worth_it(program, &group, next) &&
            combine(draft, group.task, next, &program->arena, error)) {
            merge_readers(program, group.task, task);
            drop_unread(program, draft, task);
            task_inherit(&draft->task, task);
            program->tasks[i] = NULL;
            group.task = &draft->task;
        } else if (group.passed_count < MAX_PASSED) {
            group.passed[group.passed_count++] = task;
        } else {
            break;
        }
    }
    return !error_is_set(error) &&
           (group.task == first ||
            draft_keep(program->tasks[position], group.task, &program->arena, error));
}

static bool gather_all(struct program *program, enum members members, struct error *error)
{
    struct draft drafts[2];
    for (int i = 0; i < program->task_count; i++) {
        if (program->tasks[i] && !gather(program, i, members, drafts, error))
            return false;
    }
    return true;
}

bool pass_group_reductions(struct program *program, struct arena *scratch, struct error *error)
{
    return gather_all(program, REDUCES, error);
}

bool pass_group_maps(struct program *program, struct arena *scratch, struct error *error)
{
    return gather_all(program, MAPS, error);
}

bool pass_group_both(struct program *program, struct arena *scratch, struct error *error)
{
    return gather_all(program, MAPS_AND_REDUCES, error);
}
