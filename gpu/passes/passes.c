#include "gpu/passes/passes.h"

#include "gpu/ir/check.h"
#include "gpu/ir/cost.h"

enum pass_kind {
    ALWAYS,
    OPTIONAL,
    JOINS_TASKS, /* and changes nothing unless it removes one */
    MARKS_LOOPS,
};

static const struct {
    const char *name;
    pass *run;
    enum pass_kind kind;
} passes[] = {
    {"the removal of dead code", pass_dead_code, OPTIONAL},
    {"the sharing of common values", pass_common_values, JOINS_TASKS},
    {"fusion", pass_fusion, JOINS_TASKS},
    {"the fusion of rows", pass_rows, JOINS_TASKS},
    {"the grouping of reductions", pass_group_reductions, JOINS_TASKS},
    {"the fusion into groups", pass_fusion, JOINS_TASKS},
    {"the grouping of maps", pass_group_maps, JOINS_TASKS},
    {"the grouping of maps with reductions", pass_group_both, JOINS_TASKS},
    {"the attaching of epilogues", pass_epilogues, MARKS_LOOPS},
    {"the planning of memory", pass_memory, ALWAYS},
    {"the marking of repeats", pass_repeats, MARKS_LOOPS},
    {"the search for stencils", pass_stencils, MARKS_LOOPS},
};

static bool has_removed_task(const struct program *program)
{
    int i = 0;
    while (i < program->task_count && program->tasks[i])
        i++;
    return i < program->task_count;
}

void merge_readers(struct program *program, const struct task *first, const struct task *second)
{
    for (int i = 0; i < second->read_count; i++) {
        int value = second->reads[i].value;
        if (value != VALUE_COUNTER && !task_reads(second, i, value) &&
            task_reads(first, first->read_count, value))
            program->values[value].usage.readers--;
    }
}

bool passes_run(struct program *program, bool optimizes, struct error *error)
{
    /* Most jobs have one task, and take only microseconds. */
    bool is_trivial =
        program->task_count <= 1 && program->output_count <= 1 && !program->loop_count;
    if (!is_trivial && !program_check(program, "binding", error))
        return false;
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        if ((passes[i].kind != ALWAYS && (is_trivial || !optimizes)) ||
            (passes[i].kind == MARKS_LOOPS && !program->loop_count))
            continue;
        struct arena scratch = {0};
        bool ok = passes[i].run(program, &scratch, error);
        arena_free(&scratch);
        if (ok && passes[i].kind == JOINS_TASKS && !has_removed_task(program))
            continue;
        if (ok && passes[i].kind != ALWAYS)
            program_survey(program);
        if (!ok || !program_check(program, passes[i].name, error))
            return false;
    }
    for (int i = 0; i < program->task_count; i++) {
        struct cost cost = cost_of_task(program, program->tasks[i]);
        cost_add(&program->tasks[i]->region->cost, &cost, 1);
    }
    return true;
}
