#include "api/step_report.h"

#include <inttypes.h>

#include "api/describe.h"
#include "api/formats/json/list.h"
#include "api/formats/json/member.h"

/* jansson can write neither a float32 in its shortest form nor every uint64. */
void step_encode_result(struct buffer *text, const struct step_outcome *step, bool is_brief)
{
    if (!step->has_result) {
        buffer_append(text, step->members.data, is_brief ? 0 : step->members.length);
        return;
    }
    member_open(text, "result");
    document_write_members(
        text, describe_array(*step->name ? step->name : NULL, step->dtype, &step->shape));
    if (step->has_seed)
        buffer_printf(text, ",\"seed\":%" PRIu64, step->seed);
    if (step->elements && (!is_brief || step->shape.rank == 0)) {
        member_key(text, "data");
        json_list_append(text, step->dtype, &step->shape, step->elements);
    }
    buffer_append_text(text, "}");
}

void step_encode_list(struct buffer *text, const struct step_outcome *steps, int count)
{
    buffer_append_text(text, ",\"steps\":[");
    for (const struct step_outcome *step = steps; step < steps + count; step++) {
        member_separate(text);
        buffer_append_text(text, "{");
        member_text(text, "step", step->place);
        member_text(text, "op", step->op);
        step_encode_result(text, step, false);
        if (step->has_until)
            member_document(text, "converged", json_boolean(step->has_converged));
        member_open(text, "timings");
        member_milliseconds(text, "kernel_ms", step->kernel_ms);
        member_integer(text, "runs", step->runs);
        buffer_append_text(text, step->is_fused ? ",\"fused\":true}}" : "}}");
    }
    buffer_append_text(text, "]");
}

void step_encode_output(struct buffer *text, int index, const struct program *program,
                        const struct execution *execution)
{
    const struct output *output = &program->outputs[index];
    buffer_append_text(text, "{");
    document_write_members(text, describe_array(output->name, output->dtype, &output->shape));
    if (output->is_downloaded) {
        member_key(text, "data");
        json_list_append(text, output->dtype, &output->shape, execution_download(execution, index));
    }
    buffer_append_text(text, "}");
}

void step_encode_results(struct buffer *text, const struct step *step,
                         const struct program *program, const struct execution *execution)
{
    buffer_append_text(text, ",\"results\":[");
    for (int i = 0; i < step->output_count; i++) {
        member_separate(text);
        step_encode_output(text, step->first_output + i, program, execution);
    }
    buffer_append_text(text, "]");
}
