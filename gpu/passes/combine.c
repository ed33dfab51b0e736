#include "gpu/passes/combine.h"

#include <stdlib.h>

#include "gpu/passes/passes.h"

/* A GPU turns such a map's tiles over in shared memory, which has room for one result. */
static bool transposes(const struct task *task)
{
    for (const struct access *read = task->reads; read < task->reads + task->input_count; read++) {
        int last = task->space.rank - 1;
        for (int axis = 0; read->value != VALUE_COUNTER && axis < last; axis++) {
            if (llabs(read->strides[axis]) == 1 && read->strides[last] != 0)
                return true;
        }
    }
    return false;
}

bool can_combine(const struct program *program, const struct task *task)
{
    if ((task->kind != TASK_MAP && task->kind != TASK_REDUCE) || task_is_by_rows(task) ||
        task->is_placed || task_is_opaque(task) || !task_is_plain(task) || task_terms(task) == 0)
        return false;
    const struct value *value = &program->values[task->writes->value];
    return value->usage.writers == 1 &&
           value->bytes == task->kept.elements * dtype_size(task->writes->dtype) &&
           (task->kind == TASK_REDUCE || (task->body.length > 1 && !transposes(task)));
}

/* A space each of whose axes is part of one of each task's. */
struct refinement {
    struct shape shape;
    struct {
        int axis;
        int64_t step;
    } origins[2][SHAPE_MAX_RANK];
};

static bool refine(struct refinement *out, const struct task *const *tasks)
{
    int axes[2] = {-1, -1};
    int64_t left[2] = {1, 1}; /* of each one's axis */
    for (int *rank = &out->shape.rank;; ++*rank) {
        for (int n = 0; n < 2; n++) {
            while (left[n] == 1 && axes[n] + 1 < tasks[n]->space.rank)
                left[n] = tasks[n]->space.extents[++axes[n]];
        }
        if (left[0] == 1)
            return true;
        int64_t extent = smaller(left[0], left[1]);
        if (*rank == SHAPE_MAX_RANK || larger(left[0], left[1]) % extent)
            return false;
        out->shape.extents[*rank] = extent;
        for (int n = 0; n < 2; n++) {
            left[n] /= extent;
            out->origins[n][*rank].axis = axes[n];
            out->origins[n][*rank].step = left[n];
        }
    }
}

struct combination {
    struct draft *draft;
    const struct task *tasks[2];
    struct refinement space;
    int results[TASK_MAX_WRITES]; /* the instruction of each write */
};

static int emit_read(struct combination *work, int n, const struct access *read)
{
    const struct task *first = work->tasks[0];
    const struct task *task = work->tasks[n];
    for (int i = 0; n == 1 && i < first->write_count; i++) {
        if (read->value == first->writes[i].value)
            return (task->kind == TASK_MAP || task_stores(first, i)) && read->offset == 0 &&
                           read->dtype == first->writes[i].dtype &&
                           task_is_linear(task, read,
                                          task->kind == TASK_MAP ? &task->kept : &task->reduced,
                                          1) &&
                           !task_looks_up(task, read->value)
                       ? work->results[i]
                       : -1;
    }
    struct access access = {read->value, read->dtype, read->offset};
    for (int axis = 0; axis < work->space.shape.rank; axis++)
        access.strides[axis] =
            read->strides[work->space.origins[n][axis].axis] * work->space.origins[n][axis].step;
    return draft_emit_input(work->draft, &access);
}

static bool emit_body(struct combination *work, int n)
{
    const struct task *task = work->tasks[n];
    int renumbered[DRAFT_MAX_LENGTH];
    for (int i = 0; i < task->body.length; i++) {
        struct instruction instruction = task->body.code[i];
        if (instruction.function == FUNCTION_CONSTANT)
            instruction.operands[0] += n * work->tasks[0]->constant_count;
        renumbered[i] = instruction.function == FUNCTION_INPUT
                            ? emit_read(work, n, &task->reads[instruction.operands[0]])
                            : draft_emit(work->draft, instruction, renumbered);
        if (renumbered[i] < 0)
            return false;
    }
    for (int i = 0; i < task->write_count; i++)
        work->results[n * work->tasks[0]->write_count + i] = renumbered[task_result(task, i)];
    return true;
}

static struct fold fold_of(const struct task *task, int write)
{
    return task->folds ? task->folds[write] : (struct fold){task->reducer, task->finish};
}

static bool add_folds(struct draft *draft, const struct task *first, const struct task *second,
                      struct arena *arena, struct error *error)
{
    draft->task.folds = draft->folds;
    draft->folds[0] = fold_of(first, 0);
    for (int n = 0; n < second->write_count; n++) {
        struct fold *fold = &draft->folds[first->write_count + n];
        *fold = fold_of(second, n);
        int length = fold->finish.length;
        struct instruction *code =
            length ? arena_copy(arena, fold->finish.code, (size_t)length * sizeof *code, error)
                   : NULL;
        for (int i = 0; code && i < length; i++)
            code[i].operands[0] +=
                code[i].function == FUNCTION_CONSTANT ? first->constant_count : 0;
        fold->finish.code = code;
    }
    return !error_is_set(error);
}

bool combine(struct draft *draft, const struct task *first, const struct task *second,
             struct arena *arena, struct error *error)
{
    struct combination work = {draft, {first, second}};
    if (first->write_count + second->write_count > TASK_MAX_WRITES ||
        larger(first->body.length, second->body.length) > DRAFT_MAX_LENGTH ||
        !refine(&work.space, work.tasks) || !draft_start(draft, first, second) ||
        !emit_body(&work, 0) || !emit_body(&work, 1))
        return false;
    struct task *task = &draft->task;
    for (int i = 0; i < second->write_count; i++)
        task->writes[task->write_count++] = second->writes[i];
    for (int i = 0; i < task->write_count; i++)
        task->writes[i].result = task->body.length - 1 - work.results[i];
    task->space = work.space.shape;
    task->kept.last = 0;
    for (int64_t outputs = 1; outputs < task->kept.elements;)
        outputs *= task->space.extents[task->kept.last++];
    task->reduced.first = task->kept.last;
    task->reduced.last = task->space.rank;
    return task->kind == TASK_MAP || add_folds(draft, first, second, arena, error);
}

struct task map_as_reduce(const struct task *map)
{
    static const struct fold stores[TASK_MAX_WRITES] = {{REDUCER_NONE}};
    _Static_assert(REDUCER_NONE == 0, "the other folds are like the first");
    struct task reduce = *map;
    reduce.kind = TASK_REDUCE;
    reduce.kept = (struct axis_group){0, 0, 1};
    reduce.reduced = map->kept;
    reduce.folds = stores;
    return reduce;
}
