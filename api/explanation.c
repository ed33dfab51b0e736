#include "api/explanation.h"

#include <math.h>
#include <stdlib.h>

#include "api/describe.h"
#include "api/formats/json/member.h"
#include "gpu/ir/cost.h"
#include "gpu/ir/print.h"
#include "gpu/ir/stencil.h"
#include "gpu/runner/trial.h"

struct explanation {
    struct buffer *text;
    const struct plan *plan;
    const struct program *program;
    const char **names; /* of each value, or NULL */
    int *steps;         /* room for a task's */
};

static void encode_accesses(const struct explanation *work, const char *key,
                            const struct access *accesses, int count)
{
    struct buffer *text = work->text;
    member_key(text, key);
    buffer_append_text(text, "[");
    for (const struct access *access = accesses; access < accesses + count; access++) {
        member_separate(text);
        if (access->value == VALUE_COUNTER) {
            buffer_append_text(text, "{\"counter\":true}");
            continue;
        }
        const struct value *value = &work->program->values[access->value];
        buffer_append_text(text, "{");
        member_text(text, "name", value->name ? value->name : work->names[access->value]);
        member_integer(text, "bytes", value->bytes);
        if (value->buffer != NO_BUFFER)
            member_integer(text, "buffer", value->buffer);
        buffer_append_text(text, "}");
    }
    buffer_append_text(text, "]");
}

static int compare_steps(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* In the job's order. */
static void encode_steps(const struct explanation *work, const struct task *task)
{
    size_t count = 0;
    for (const struct origin *origin = &task->origin; origin; origin = origin->next)
        work->steps[count++] = origin->step;
    qsort(work->steps, count, sizeof *work->steps, compare_steps);
    buffer_append_text(work->text, ",\"steps\":[");
    for (const int *step = work->steps; step < work->steps + count; step++) {
        if (step > work->steps && step[-1] == *step)
            continue;
        member_separate(work->text);
        buffer_printf(work->text, "\"%s\"",
                      *step < work->plan->step_count ? work->plan->steps[*step].place : "until");
    }
    buffer_append_text(work->text, "]");
}

static void encode_kernel(const struct explanation *work, const struct task *task)
{
    struct buffer *text = work->text;
    member_separate(text);
    buffer_append_text(text, "{");
    member_text(text, "kind", task_info(task)->name);
    if (task->kind == TASK_LAUNCH)
        member_text(text, "entry", task->trial->entry->name);
    if (work->plan->is_program)
        encode_steps(work, task);
    member_integer(text, "max_runs", (int64_t)fmin(region_most_runs(task->region), 0x1p62));
    if (task->stencil)
        member_integer(text, "stencil_kernels", task->stencil->stage_count);
    if (task->is_epilogue)
        buffer_append_text(text, ",\"is_epilogue\":true");
    encode_accesses(work, "reads", task->reads, task->read_count);
    encode_accesses(work, "writes", task->writes, task->write_count);
    member_integer(text, "bytes_moved",
                   (int64_t)fmin(cost_of_task(work->program, task).bytes, 0x1p62));
    if (task->body.length > 0) {
        buffer_append_text(text, ",\"formula\":\"");
        print_formulas(text, task);
        buffer_append_text(text, "\"");
    }
    buffer_append_text(text, "}");
}

static void find_names(const struct program *program, const char **names)
{
    for (const struct output *output = program->outputs;
         output < program->outputs + program->output_count; output++)
        names[output->value] = output->name ? output->name : names[output->value];
    for (int i = 0; i < program->region_count; i++) {
        const struct carry *carry = program->regions[i]->carries;
        for (int n = 0; n < program->regions[i]->carry_count; n++, carry++)
            names[carry->entry] = names[carry->entry] ? names[carry->entry] : names[carry->exit];
    }
}

bool explanation_encode(struct buffer *text, const struct plan *plan, const struct program *program,
                        int64_t scratch_bytes, struct error *error)
{
    struct arena arena = {0};
    size_t origins = (size_t)program->task_count;
    for (int i = 0; i < program->task_count; i++) {
        for (const struct origin *origin = program->tasks[i]->origin.next; origin;
             origin = origin->next)
            origins++;
    }
    struct explanation work = {
        text, plan, program,
        (const char **)arena_allocate(&arena, (size_t)program->value_count * sizeof(void *), error),
        arena_allocate(&arena, origins * sizeof(int), error)};
    if (!error_is_set(error)) {
        find_names(program, work.names);
        buffer_append_text(text, "{");
        member_integer(text, "peak_bytes", program_own_bytes(program) + scratch_bytes);
        if (!plan->is_program && !plan_lone_launch(plan)) {
            const struct output *result = &program->outputs[program->result];
            member_document(text, "result", describe_array(NULL, result->dtype, &result->shape));
        }
        buffer_append_text(text, ",\"kernels\":[");
        for (int i = 0; i < program->task_count; i++)
            encode_kernel(&work, program->tasks[i]);
        buffer_append_text(text, "]}");
    }
    arena_free(&arena);
    return !error_is_set(error);
}
