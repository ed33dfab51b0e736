#include "api/job_request.h"

#include <string.h>

#include "api/fields.h"
#include "api/job_outline.h"
#include "api/program_request.h"
#include "api/step_request.h"
#include "gpu/ops/launch/launch.h"

#define MAX_VERIFY_THREADS 1024

static bool decode_label(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    if (json_string_length(value) > JOB_MAX_LABEL_BYTES)
        return fail(error, ERROR_INVALID_REQUEST, "label is longer than %d bytes",
                    JOB_MAX_LABEL_BYTES);
    return field_keep_text(value, name, &plan->arena, &plan->label, error);
}

static bool decode_after(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    bool is_list = json_is_array(value);
    size_t count = is_list ? json_array_size(value) : 1;
    if (count > PLAN_MAX_AFTER)
        return fail(error, ERROR_INVALID_REQUEST, "%s names %zu jobs, and the limit is %d", name,
                    count, PLAN_MAX_AFTER);
    plan->after = arena_allocate(&plan->arena, (count + 1) * sizeof *plan->after, error);
    for (size_t i = 0; plan->after && i < count; i++) {
        if (!field_keep_text(is_list ? json_array_get(value, i) : value, "a job's id", &plan->arena,
                             &plan->after[plan->after_count++], error))
            return false;
    }
    return plan->after;
}

static bool decode_timeout(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    plan->timeout_ms = json_number_value(value);
    return plan->timeout_ms > 0 || field_fail(value, name, "a number above 0", error);
}

static bool decode_repeat(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    int64_t repeat = 0;
    bool ok = field_integer(value, name, 1, PLAN_MAX_REPEAT, &repeat, error);
    plan->repeat = (int)repeat;
    return ok;
}

static bool decode_verify(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    static const char *const keys[] = {"threads", "rtol", "atol", NULL};
    plan->verifies = !json_is_false(value);
    for (int i = 0; plan->verifies && plan->is_program && i < plan->step_count; i++) {
        if (plan->steps[i].op == &op_launch)
            return fail(
                error, ERROR_INVALID_REQUEST,
                "%s is a user's kernel, which cannot run on the CPU; give it \"expect\" instead",
                plan->steps[i].place);
        if (plan->steps[i].op == &op_if && i + 1 + plan->steps[i].inner_count == plan->step_count)
            return fail(
                error, ERROR_INVALID_REQUEST,
                "%s checks the last step's result, and %s may skip that; add a step after it", name,
                plan->steps[i].place);
    }
    if (!json_is_object(value))
        return json_is_boolean(value) || field_fail(value, name, "true, false or an object", error);

    int64_t threads = 0;
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach (value, key, item) {
        double *tolerance = strcmp(key, "rtol") == 0 ? &plan->verify.rtol : &plan->verify.atol;
        bool ok = field_check_key(key, name, keys, error) &&
                  (strcmp(key, "threads") == 0
                       ? field_integer(item, key, 1, MAX_VERIFY_THREADS, &threads, error)
                       : field_amount(item, key, tolerance, error));
        if (!ok)
            return false;
    }
    plan->verify.threads = (int)threads;
    return true;
}

static bool decode_optimize(json_t *value, const char *name, struct plan *plan, struct error *error)
{
    return field_boolean(value, name, &plan->optimizes, error);
}

static bool decode_publish_every(json_t *value, const char *name, struct plan *plan,
                                 struct error *error)
{
    if (!plan->loop.iterations && !plan->loop.until)
        return fail(error, ERROR_INVALID_REQUEST,
                    "%s needs a program with \"iterations\" or \"until\" of its own", name);
    if (plan->repeat)
        return fail(error, ERROR_INVALID_REQUEST,
                    "%s cannot go with repeat, whose passes each start again", name);
    return field_integer(value, name, 1, PLAN_MAX_ITERATIONS, &plan->loop.publish_every, error);
}

/* Decoded in this order. */
static const struct {
    const char *name;
    bool (*decode)(json_t *value, const char *name, struct plan *plan, struct error *error);
} options[] = {
    {"label", decode_label},
    {"after", decode_after},
    {"timeout_ms", decode_timeout},
    {"repeat", decode_repeat},
    {"verify", decode_verify},
    {"optimize", decode_optimize},
    {"publish_every", decode_publish_every},
};

_Static_assert(COUNT_OF(options) + LOOP_KEY_COUNT <= STEP_MAX_OTHER_KEYS, "there must be room");

/* Only a loop with no bound could run for ever. */
static void set_default_deadline(struct plan *plan)
{
    for (int i = 0; i <= plan->step_count; i++) {
        const struct loop *loop = i < plan->step_count ? &plan->steps[i].loop : &plan->loop;
        plan->has_unbounded_loop |= loop->until && !loop->iterations;
    }
    if (plan->has_unbounded_loop)
        plan->timeout_ms = PLAN_DEFAULT_TIMEOUT_MS;
}

static bool decode_options(json_t *job, struct plan *plan, struct error *error)
{
    set_default_deadline(plan);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        json_t *value = request_member(job, options[i].name);
        if (value && !options[i].decode(value, options[i].name, plan, error))
            return error_blame(error, options[i].name);
    }
    return true;
}

/* A job that is one op is told of the options that it can take, but may be refused a loop's. */
static bool decode_steps(json_t *job, struct plan *plan, struct error *error)
{
    const char *others[STEP_MAX_OTHER_KEYS + 1] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].decode != decode_publish_every || plan->is_program ||
            json_object_get(job, options[i].name))
            others[count++] = options[i].name;
    }
    for (int i = 0; i < LOOP_KEY_COUNT; i++) {
        if (plan->is_program || json_object_get(job, loop_keys[i]))
            others[count++] = loop_keys[i];
    }
    return (plan->is_program ? program_decode(job, others, plan, error)
                             : step_decode(job, others, &plan->arena, plan->steps, error)) &&
           loop_decode(job, &plan->arena, &plan->loop, error);
}

static struct plan *decode(json_t *job, bool is_function, struct error *error)
{
    size_t steps = 0;
    bool ok = json_is_object(job) ? program_count_steps(job, &steps, error)
                                  : field_fail(job, "a job", "a JSON object", error);
    struct plan *plan = ok ? plan_create(steps ? (int)steps : 1, error) : NULL;
    if (plan) {
        plan->is_program = steps > 0;
        plan->loop.takes_formula = is_function;
        for (size_t i = 0; i < steps; i++)
            plan->steps[i].takes_formulas = plan->steps[i].loop.takes_formula = is_function;
    }
    if (plan && !(decode_steps(job, plan, error) && decode_options(job, plan, error) &&
                  (is_function || job_outline(job, plan, error)))) {
        plan_destroy(plan);
        plan = NULL;
    }
    return plan;
}

struct plan *job_decode_document(json_t *job, struct error *error)
{
    return decode(job, false, error);
}

struct plan *job_decode_function(json_t *program, struct error *error)
{
    return decode(program, true, error);
}

struct plan *job_decode(const char *body, size_t length, struct error *error)
{
    json_t *job = document_parse(body, length, error);
    struct plan *plan = job ? job_decode_document(job, error) : NULL;
    json_decref(job);
    return plan;
}
