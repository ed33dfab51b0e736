#include "gpu/passes/passes.h"

#include "gpu/ir/check.h"
#include "gpu/ir/cost.h"

static const struct {
    const char *name;
    pass *run;
    bool is_optional;
} passes[] = {
    {"the removal of dead code", pass_dead_code, true},
    {"the sharing of common values", pass_common_values, true},
    {"fusion", pass_fusion, true},
    {"the fusion of rows", pass_rows, true},
    {"the grouping of reductions", pass_group_reductions, true},
    {"the fusion into groups", pass_fusion, true},
    {"the grouping of maps", pass_group_maps, true},
    {"the grouping of maps with reductions", pass_group_both, true},
    {"the planning of memory", pass_memory},
    {"the marking of repeats", pass_repeats, true},
    {"the search for stencils", pass_stencils, true},
};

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
        if (passes[i].is_optional && (is_trivial || !optimizes))
            continue;
        struct arena scratch = {0};
        bool ok = passes[i].run(program, &scratch, error);
        arena_free(&scratch);
        if (ok && passes[i].is_optional)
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
