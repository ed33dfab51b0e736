#include "api/launch_report.h"

#include <math.h>

#include "api/errors.h"
#include "api/formats/json/member.h"
#include "api/job_report.h"
#include "api/kernel.h"
#include "gpu/ops/launch/launch.h"

static json_t *encode_extent(struct runner_launch *launch, int index)
{
    bool follows_block =
        index < 3 && launch->threads[0] && launch->extents[index + 3].kind == PASS_COMPUTED;
    return follows_block || launch->extents[index].kind == PASS_COMPUTED
               ? json_null()
               : json_integer(*launch_extent(&launch->shape, index));
}

static json_t *encode_dimensions(struct runner_launch *launch, int first)
{
    return json_pack("[ooo]", encode_extent(launch, first), encode_extent(launch, first + 1),
                     encode_extent(launch, first + 2));
}

static json_t *encode_shape(const struct trial *trial)
{
    return json_pack(
        "{so so so so si so}", "entry", document_text(trial->entry->name), "grid",
        encode_dimensions(trial->launch, 0), "block", encode_dimensions(trial->launch, 3),
        "shared_bytes", encode_extent(trial->launch, 6), "registers", trial->entry->registers,
        "occupancy",
        launch_has_known_blocks(trial->launch) ? json_real(round(trial->occupancy * 1e6) / 1e6)
                                               : json_null());
}

static json_t *encode_failed_row(const struct trial *trial)
{
    json_t *error = error_encode(&trial->error);
    if (trial->error.code == ERROR_COMPILE)
        document_set(&error, "diagnostics", kernel_encode_diagnostics(trial->module));
    enum job_status status = trial->error.code == ERROR_TIMED_OUT ? JOB_TIMED_OUT : JOB_FAILED;
    return json_pack("{ss so}", "status", job_status_name(status), "error", error);
}

/* `figures` is NULL if nothing was compared. */
static void add_sweep(json_t **members, struct trials *trials, const double *figures)
{
    json_t *rows = json_array();
    for (int i = 0; i < trials->count; i++) {
        struct trial *trial = &trials->items[i];
        json_t *row = NULL;
        if (trial->has_succeeded) {
            struct verdict verdict = figures ? launch_verdict(trial, figures) : (struct verdict){0};
            row = json_pack("{ss so so so}", "status", job_status_name(JOB_SUCCEEDED), "kernel_ms",
                            document_milliseconds(trial->median_ms), "launch", encode_shape(trial),
                            "verify", figures ? job_encode_verdict(&verdict) : json_null());
        } else {
            row = encode_failed_row(trial);
        }
        document_set(&row, "defines", kernel_encode_defines(trial->defines, trial->define_count));
        document_append(&rows, row);
    }
    document_set(members, "sweep", rows);
    const struct trial *best = launch_best_row(trials, figures);
    document_set(members, "best", best ? json_integer(best - trials->items) : json_null());
}

static void encode_outputs(struct buffer *text, const struct step *step,
                           const struct program *program, const struct execution *execution)
{
    buffer_append_text(text, ",\"outputs\":{");
    int first = step->first_output;
    for (int i = first; i < first + step->output_count && program->outputs[i].name; i++) {
        member_key(text, program->outputs[i].name);
        step_encode_output(text, i, program, execution);
    }
    buffer_append_text(text, "}");
}

static json_t *encode_printed(struct buffer *printed)
{
    for (size_t i = 0; i < printed->length; i++)
        printed->data[i] = printed->data[i] ? printed->data[i] : '?';
    return printed->failed ? NULL : document_text(printed->data ? printed->data : "");
}

/* The published trial, or else the first that printed something before it failed. */
static struct trial *find_speaker(const struct trials *trials)
{
    struct trial *trial = trials->items;
    while (trial < trials->items + trials->count - 1 &&
           (trials->published ? trial != trials->published : trial->printed.length == 0))
        trial++;
    return trial;
}

void launch_encode(struct buffer *text, const struct step *step, const struct program *program,
                   const struct execution *execution, bool has_succeeded)
{
    struct trials *trials = step->trials;
    const double *figures =
        trials->compared_count && execution_has_results(execution)
            ? execution_download(execution, step->first_output + step->output_count - 1)
            : NULL;
    if (has_succeeded && trials->picks_best)
        trials->published = launch_best_row(trials, figures);
    struct trial *speaker = find_speaker(trials);
    json_t *members = json_pack("{so}", "stdout", encode_printed(&speaker->printed));
    if (speaker->is_printed_cut)
        document_set(&members, "stdout_truncated", json_true());
    if (has_succeeded) {
        encode_outputs(text, step, program, execution);
        document_set(&members, "launch", encode_shape(trials->published));
        if (figures) {
            struct verdict verdict = launch_verdict(trials->published, figures);
            document_set(&members, "verify", job_encode_verdict(&verdict));
        }
    }
    if (trials->is_sweep &&
        (has_succeeded || figures || (trials->unfinished == 0 && !trials->published)))
        add_sweep(&members, trials, figures);
    buffer_append_text(text, ",");
    document_write_members(text, members);
}
