#include "server/functions/bindings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/base/clock.h"
#include "gpu/runner/trial.h"
#include "server/functions/directory.h"

#define MAX_KEPT 256
#define MAX_KEPT_BYTES (64 * MIB)
#define MAX_IDLE_MS 10e3
/* Each use leaves a little in its arenas. */
#define MAX_USES 256

/* It lives in its plan. */
struct binding {
    struct plan_reuse reuse;
    struct plan_holding holding;
    struct bindings *all;
    struct plan *plan;
    struct buffer key; /* all that binding depends on, but the version and the residents' shapes */
    int uses;
    int64_t bytes;
    double idle_since_ms;
    TAILQ_ENTRY(binding) link;
};

struct bindings {
    pthread_mutex_t lock;
    TAILQ_HEAD(binding_list, binding) kept; /* newest first */
    int count;
    int64_t bytes;
};

struct bindings *bindings_create(struct error *error)
{
    struct bindings *all = allocate_zeroed(sizeof *all, error);
    if (!all)
        return NULL;
    pthread_mutex_init(&all->lock, NULL);
    TAILQ_INIT(&all->kept);
    return all;
}

/* Holds the lock. Takes NULL too. */
static struct plan *take_out(struct bindings *all, struct binding *binding)
{
    if (!binding)
        return NULL;
    TAILQ_REMOVE(&all->kept, binding, link);
    all->count--;
    all->bytes -= binding->bytes;
    return binding->plan;
}

static void trim(struct bindings *all, double idle_ms)
{
    struct plan *plan = NULL;
    do {
        plan_destroy(plan);
        pthread_mutex_lock(&all->lock);
        struct binding *oldest = TAILQ_LAST(&all->kept, binding_list);
        bool goes = oldest && (all->count > MAX_KEPT || all->bytes > MAX_KEPT_BYTES ||
                               clock_now_ms() - oldest->idle_since_ms >= idle_ms);
        plan = take_out(all, goes ? oldest : NULL);
        pthread_mutex_unlock(&all->lock);
    } while (plan);
}

void bindings_expire(struct bindings *all)
{
    trim(all, MAX_IDLE_MS);
}

void bindings_destroy(struct bindings *all)
{
    if (!all)
        return;
    trim(all, 0);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

static struct variable *arguments_of(const struct plan *plan)
{
    return (struct variable *)plan->steps->arguments[CALL_ARGS].variables;
}

/* A seed is drawn for each call, a callee may be deleted, and trials keep their errors and text. */
static bool is_repeatable_step(const struct step *step)
{
    const struct trials *trials = step->trials;
    return !step_seed(step) && !step_callee(step) &&
           !(trials && (trials->is_sweep || trials->items->printed.length));
}

static bool is_repeatable(const struct plan *plan, const struct program *program)
{
    const struct plan *called = step_callee(plan->steps)->plan;
    bool is = true;
    for (const struct step *step = called->steps; step < called->steps + called->step_count; step++)
        is &= is_repeatable_step(step);
    for (int i = 0; i < program->value_count; i++)
        is &= !program->values[i].array || !program->values[i].array->columns;
    return is;
}

static void offer(struct plan_reuse *reuse)
{
    struct binding *binding = CONTAINER_OF(reuse, struct binding, reuse);
    struct bindings *all = binding->all;
    struct plan *plan = binding->plan;
    binding->bytes = (int64_t)(plan->arena.bytes + reuse->program.arena.bytes);
    if (++binding->uses > MAX_USES || binding->bytes > MAX_KEPT_BYTES / 8 ||
        !is_repeatable(plan, &reuse->program) || !program_take_stand_ins(&reuse->program)) {
        plan_destroy(plan);
        return;
    }
    link_let_go(plan);
    for (struct variable *each = arguments_of(plan); each; each = (struct variable *)each->next) {
        if (each->operand.kind == OPERAND_ARRAY) {
            array_release(each->operand.array);
            each->operand.array = NULL;
        }
    }
    binding->idle_since_ms = clock_now_ms();
    pthread_mutex_lock(&all->lock);
    TAILQ_INSERT_HEAD(&all->kept, binding, link);
    all->count++;
    all->bytes += binding->bytes;
    pthread_mutex_unlock(&all->lock);
    bindings_expire(all);
}

static void write_key(struct buffer *key, const struct linking *linking, const struct plan *plan,
                      bool holds_result)
{
    const struct list *out = &plan->steps->arguments[CALL_OUT].list;
    buffer_printf(key, "%" PRIu64 " %d %d", linking->workspace->account.id, linking->is_author,
                  holds_result);
    for (int i = 0; i < out->count; i++)
        buffer_printf(key, " %s", ((const char *const *)out->items)[i]);
    for (const struct variable *each = arguments_of(plan); each; each = each->next) {
        const struct operand *it = &each->operand;
        buffer_append(key, "", 1);
        buffer_printf(key, "%s%c%d ", each->name, '\0', it->kind);
        if (it->kind == OPERAND_NAME) {
            buffer_append_text(key, it->name);
        } else if (it->kind == OPERAND_NUMBER) {
            buffer_printf(key, "%d", it->number.kind);
            buffer_append(key, &it->number.integer, sizeof it->number.integer);
        } else {
            bool is_file = it->kind == OPERAND_ARRAY;
            const struct shape *shape = is_file ? &it->array->shape : &it->literal.shape;
            buffer_printf(key, "%d %d %d", is_file ? it->array->dtype : it->literal.dtype,
                          !is_file && it->literal.has_dtype, shape->rank);
            buffer_append(key, shape->extents, (size_t)shape->rank * sizeof *shape->extents);
        }
    }
}

static struct plan *take(struct bindings *all, const struct buffer *key,
                         const struct function_version *version)
{
    pthread_mutex_lock(&all->lock);
    struct binding *binding = TAILQ_FIRST(&all->kept);
    while (binding &&
           !(link_version(binding->plan) == version && binding->key.length == key->length &&
             memcmp(binding->key.data, key->data, key->length) == 0))
        binding = TAILQ_NEXT(binding, link);
    struct plan *plan = take_out(all, binding);
    pthread_mutex_unlock(&all->lock);
    return plan;
}

/* The program reads a literal where the plan has it. False if a number does not fit its dtype. */
static bool copy_data(struct plan *kept, struct plan *plan)
{
    const char *outline = plan->outline;
    kept->outline =
        outline ? arena_copy(&kept->arena, outline, strlen(outline), &(struct error){0}) : NULL;
    const struct variable *given = arguments_of(plan);
    for (struct variable *each = arguments_of(kept); each;
         each = (struct variable *)each->next, given = given->next) {
        struct operand *own = &each->operand;
        if (own->kind == OPERAND_ARRAY)
            own->array = array_retain(given->operand.array);
        if (own->kind != OPERAND_LITERAL)
            continue;
        const void *elements = own->literal.dtype == given->operand.literal.dtype
                                   ? given->operand.literal.elements
                                   : operand_convert(&given->operand, own->literal.dtype,
                                                     &plan->arena, &(struct error){0});
        if (!elements)
            return false;
        memcpy((void *)own->literal.elements, elements,
               (size_t)shape_bytes(&own->literal.shape, own->literal.dtype));
    }
    return true;
}

/* A file's value has its parameter's own name. NULL for a resident, which submit_job will find. */
static struct array *file_for(const struct plan *plan, const struct value *value)
{
    const struct callee *callee = step_callee(plan->steps);
    for (const struct variable *each = arguments_of(plan); each; each = each->next) {
        if (each->operand.kind == OPERAND_ARRAY &&
            interface_find(callee->interface, callee->name, each->name, &(struct error){0})->name ==
                value->name)
            return each->operand.array;
    }
    return NULL;
}

/* False if one that the function uses now has another dtype or shape. */
static bool give_arrays(const struct plan *plan, struct program *program)
{
    const struct callee *callee = step_callee(plan->steps);
    struct array *const *used = callee->used;
    for (struct value *value = program->values; value < program->values + program->value_count;
         value++) {
        struct array *array = !value->array                 ? NULL
                              : value->name == callee->name ? *used++
                                                            : file_for(plan, value);
        if (array && !value_replace_stand_in(value, array))
            return false;
    }
    return true;
}

static void release(struct plan_holding *holding)
{
    struct binding *binding = CONTAINER_OF(holding, struct binding, holding);
    program_free(&binding->reuse.program);
    buffer_free(&binding->key);
}

struct plan *bindings_reuse(const struct linking *linking, struct plan *plan, bool holds_result)
{
    struct bindings *all = linking->server->bindings;
    const struct argument *arguments = plan->steps->arguments;
    struct binding *binding = arena_allocate(&plan->arena, sizeof *binding, &(struct error){0});
    if (!binding)
        return plan;
    *binding = (struct binding){{.offer = offer}, .all = all, .plan = plan};
    plan_hold(plan, &binding->holding, release);
    write_key(&binding->key, linking, plan, holds_result);
    plan->reuse = binding->key.failed ? NULL : &binding->reuse;

    struct found_function found = {0};
    bool is_found =
        plan->reuse && directory_find(linking->server->workspaces, linking->workspace->name,
                                      arguments[CALL_FUNCTION].text, arguments[CALL_VERSION].count,
                                      &found, &(struct error){0});
    struct plan *kept = is_found ? take(all, &binding->key, found.version) : NULL;
    bool serves = kept && copy_data(kept, plan) && link_again(linking, kept, found.owner);
    found_function_release(&found);
    plan_destroy(serves ? plan : kept);
    if (serves && !give_arrays(kept, &kept->reuse->program))
        program_free(&kept->reuse->program);
    return serves ? kept : plan;
}
