/* What a client is told of each step of a job. */
#pragma once

#include "api/formats/json/document.h"
#include "gpu/array/name.h"
#include "gpu/exec/execution.h"
#include "gpu/plan/plan.h"

struct step_outcome {
    char place[STEP_PLACE_BYTES];
    const char *op;
    double kernel_ms;
    int64_t runs;
    bool is_fused; /* it shares a kernel with other steps */
    bool has_until;
    bool has_converged; /* the last time that it ran */

    /* In place of a result: what launch_encode or step_encode_results wrote. */
    struct buffer members;

    bool has_result;
    char name[NAME_MAX_LENGTH + 1]; /* empty if it has none */
    enum dtype dtype;
    struct shape shape;
    void *elements; /* NULL if they stay on the device */
    bool has_seed;
    uint64_t seed;
};

/* These append members to an object, each after a comma. A brief result has only 0-d data. */
void step_encode_result(struct buffer *text, const struct step_outcome *step, bool is_brief);
void step_encode_list(struct buffer *text, const struct step_outcome *steps, int count);
/* Of a step that gives a list. The job has succeeded. */
void step_encode_results(struct buffer *text, const struct step *step,
                         const struct program *program, const struct execution *execution);

/* One of the program's outputs as an object, with its data if the host has that. */
void step_encode_output(struct buffer *text, int index, const struct program *program,
                        const struct execution *execution);
