#include "server/functions/reuse.h"

#include <math.h>
#include <string.h>

#include "server/functions/bindings.h"
#include "server/functions/directory.h"

/* It lives in its plan. */
struct reusable {
    struct binding binding;
    struct plan_reuse reuse;
    struct plan_holding holding;
    struct bindings *all;
    const struct workspace *workspace;      /* whose job has the plan */
    const struct function_version *version; /* while a kept call is sought */
    struct buffer key;           /* what binding depends on, and the tape does not check */
    struct arena_mark plan_mark; /* what a job allocates after these is freed as it ends */
    struct arena_mark program_mark;
};

static struct variable *arguments_of(const struct plan *plan)
{
    return (struct variable *)plan->steps->arguments[CALL_ARGS].variables;
}

#define FOR_EACH_ARGUMENT(each, plan) \
    for (struct variable *each = arguments_of(plan); each; each = (struct variable *)each->next)

static const char **outs_of(const struct plan *plan)
{
    return (const char **)plan->steps->arguments[CALL_OUT].list.items;
}

static int count_outs(const struct plan *plan)
{
    return plan->steps->arguments[CALL_OUT].list.count;
}

/* ---- Keeping a call ---- */

/* Binding turns a column's name into its position. */
static bool reads_columns(const struct program *program)
{
    bool reads = false;
    for (int i = 0; i < program->value_count; i++)
        reads |= program->values[i].array && program->values[i].array->columns;
    return reads;
}

static void offer(struct plan_reuse *reuse)
{
    struct reusable *own = CONTAINER_OF(reuse, struct reusable, reuse);
    struct plan *plan = own->binding.plan;
    struct program *program = &reuse->program;
    if (!own->plan_mark.slab)
        own->plan_mark = arena_mark(&plan->arena);
    if (!reuse->has_served)
        own->program_mark = arena_mark(&program->arena);
    int64_t code_bytes = link_let_go(plan);
    arena_rewind(&plan->arena, own->plan_mark);
    arena_rewind(&program->arena, own->program_mark);
    if (reads_columns(program) || !program_take_stand_ins(program)) {
        plan_destroy(plan);
        return;
    }
    FOR_EACH_ARGUMENT (each, plan) {
        if (each->operand.kind == OPERAND_ARRAY) {
            array_release(each->operand.array);
            each->operand.array = NULL;
        }
    }
    own->binding.bytes = (int64_t)(plan->arena.bytes + program->arena.bytes) + code_bytes;
    bindings_keep(own->all, own->workspace, &own->binding);
}

/* The program points to the plan's names, and a later call may write a longer one there. */
static bool widen(const char **name, struct plan *plan)
{
    char *room = arena_allocate(&plan->arena, NAME_MAX_LENGTH + 1, &(struct error){0});
    if (room)
        *name = memcpy(room, *name, strlen(*name));
    return room;
}

static bool widen_names(struct plan *plan)
{
    bool ok = true;
    for (int i = 0; i < count_outs(plan); i++)
        ok = ok && widen(&outs_of(plan)[i], plan);
    FOR_EACH_ARGUMENT (each, plan)
        ok = ok && (each->operand.kind != OPERAND_NAME || widen(&each->operand.name, plan));
    return ok;
}

/* ---- Finding one that suits ---- */

static void add_to_key(struct buffer *key, int64_t number)
{
    buffer_append(key, &number, sizeof number);
}

static void add_form(struct buffer *key, enum dtype dtype, const struct shape *shape)
{
    add_to_key(key, dtype);
    add_to_key(key, shape->rank);
    buffer_append(key, shape->extents, (size_t)shape->rank * sizeof *shape->extents);
}

/* Arguments that name the same array are one value of the program. */
static bool add_resident(struct buffer *key, const struct plan *plan, struct workspace *workspace,
                         const char *name)
{
    FOR_EACH_ARGUMENT (each, plan) {
        if (each->operand.kind == OPERAND_NAME && strcmp(each->operand.name, name) == 0) {
            buffer_append(key, each->name, strlen(each->name) + 1);
            break;
        }
    }
    pthread_mutex_lock(&workspace->lock);
    const struct array *array = catalog_read(&workspace->catalog, name, &(struct error){0});
    if (array)
        add_form(key, array->dtype, &array->shape);
    pthread_mutex_unlock(&workspace->lock);
    return array;
}

/* It gives a number its parameter's type, so that 2 and 2.5 are alike to the tape. */
static bool add_argument(struct reusable *own, struct workspace *workspace,
                         const struct formal *formal, struct operand *operand)
{
    struct buffer *key = &own->key;
    buffer_append(key, formal->name, strlen(formal->name) + 1);
    add_to_key(key, operand->kind);
    if (operand->kind == OPERAND_NAME)
        return add_resident(key, own->binding.plan, workspace, operand->name);
    if (operand->kind == OPERAND_NUMBER)
        return formal->type == FORMAL_ARRAY ||
               formal_check_number(formal, &operand->number, &(struct error){0});
    if (operand->kind == OPERAND_ARRAY) {
        add_form(key, operand->array->dtype, &operand->array->shape);
    } else {
        add_form(key, operand->literal.dtype, &operand->literal.shape);
        add_to_key(key, operand->literal.has_dtype);
    }
    return true;
}

/* False for a call that is wrong. Binding will say how. */
static bool write_key(struct reusable *own, const struct linking *linking, bool holds_result)
{
    const struct function_version *version = own->version;
    const struct plan *plan = own->binding.plan;
    struct buffer *key = &own->key;
    struct error ignored = {0};
    const struct argument *number = &plan->steps->arguments[CALL_VERSION];
    if (plan->verifies || (number->is_given && number->count == 0))
        return false;
    add_to_key(key, 4 * plan->optimizes + 2 * linking->is_author + holds_result);
    add_to_key(key, count_outs(plan));
    for (int i = 0; i < count_outs(plan); i++) {
        int first = 0;
        while (strcmp(outs_of(plan)[first], outs_of(plan)[i]) != 0)
            first++;
        add_to_key(key, first);
        if (i == INTERFACE_MAX_RETURNS || !name_check(outs_of(plan)[i], &ignored))
            return false;
    }
    FOR_EACH_ARGUMENT (each, plan) {
        const struct formal *formal =
            interface_find(&version->definition.interface, version->name, each->name, &ignored);
        if (!formal || !add_argument(own, linking->workspace, formal, &each->operand))
            return false;
    }
    return !key->failed;
}

/* Then an argument of that name is one value with it. */
static bool is_used(const struct callee *callee, const char *name)
{
    const struct list *uses = &callee->interface->uses;
    bool is = false;
    for (int i = 0; !callee->is_concealed && i < uses->count; i++)
        is |= strcmp(((const char *const *)uses->items)[i], name) == 0;
    for (const struct callee *child = callee->first_child; child; child = child->next)
        is |= is_used(child, name);
    return is;
}

/* It tries the wanted numbers in the kept plan. */
static bool suits(struct binding *kept, const struct binding *wanted)
{
    const struct reusable *own = CONTAINER_OF(kept, struct reusable, binding);
    const struct reusable *other = CONTAINER_OF(wanted, struct reusable, binding);
    if (link_version(kept->plan) != other->version || own->key.length != other->key.length ||
        memcmp(own->key.data, other->key.data, own->key.length) != 0)
        return false;
    const struct variable *given = arguments_of(wanted->plan);
    FOR_EACH_ARGUMENT (each, kept->plan) {
        struct operand *operand = &each->operand;
        if (operand->kind == OPERAND_NUMBER)
            operand->number = given->operand.number;
        if (operand->kind == OPERAND_NAME && strcmp(operand->name, given->operand.name) != 0 &&
            is_used(step_callee(kept->plan->steps), operand->name))
            return false;
        given = given->next;
    }
    return tape_replay(&own->reuse.tape);
}

/* ---- Giving it the new call's data ---- */

static void rename_to(const char *name, const char *other)
{
    memcpy((char *)name, other, strlen(other) + 1);
}

/* The program reads a literal where the plan has it. False if a number does not fit its dtype. */
static bool copy_elements(struct operand *own, const struct operand *given, struct arena *scratch)
{
    enum dtype dtype = own->literal.dtype;
    const void *elements = dtype == given->literal.dtype
                               ? given->literal.elements
                               : operand_convert(given, dtype, scratch, &(struct error){0});
    if (elements)
        memcpy((void *)own->literal.elements, elements,
               (size_t)shape_bytes(&own->literal.shape, dtype));
    return elements;
}

static const char *copy_text(struct plan *kept, const char *text, struct error *error)
{
    return text ? arena_copy(&kept->arena, text, strlen(text), error) : NULL;
}

static bool copy_options(struct plan *kept, const struct plan *plan)
{
    struct error error = {0};
    kept->outline = copy_text(kept, plan->outline, &error);
    kept->label = copy_text(kept, plan->label, &error);
    kept->after_count = plan->after_count;
    kept->after = (const char **)arena_allocate(&kept->arena,
                                                (size_t)plan->after_count * sizeof(void *), &error);
    for (int i = 0; kept->after && i < plan->after_count; i++)
        kept->after[i] = copy_text(kept, plan->after[i], &error);
    kept->repeat = plan->repeat;
    kept->timeout_ms =
        isinf(plan->timeout_ms) ? step_callee(kept->steps)->plan->timeout_ms : plan->timeout_ms;
    return !error_is_set(&error);
}

static bool copy_data(struct plan *kept, struct plan *plan)
{
    for (int i = 0; i < count_outs(plan); i++)
        rename_to(outs_of(kept)[i], outs_of(plan)[i]);
    const struct variable *given = arguments_of(plan);
    FOR_EACH_ARGUMENT (each, kept) {
        struct operand *own = &each->operand;
        if (own->kind == OPERAND_NAME)
            rename_to(own->name, given->operand.name);
        if (own->kind == OPERAND_ARRAY)
            own->array = array_retain(given->operand.array);
        if (own->kind == OPERAND_LITERAL && !copy_elements(own, &given->operand, &plan->arena))
            return false;
        given = given->next;
    }
    return true;
}

/* To the values whose name is that very string, in turn. False if one has another dtype or shape.
 */
static bool give_arrays(struct program *program, const char *name, struct array *const *arrays)
{
    for (struct value *value = program->values; value < program->values + program->value_count;
         value++) {
        if (value->array && value->name == name && !value_replace_stand_in(value, *arrays++))
            return false;
    }
    return true;
}

static bool give_uses(struct program *program, const struct callee *callee)
{
    bool ok = !callee->used || give_arrays(program, callee->name, callee->used);
    for (const struct callee *child = callee->first_child; child; child = child->next)
        ok = ok && give_uses(program, child);
    return ok;
}

/* A file's value has its parameter's name. Residents are for submit_job to find. */
static bool give_files(struct program *program, const struct plan *plan)
{
    const struct callee *callee = step_callee(plan->steps);
    FOR_EACH_ARGUMENT (each, plan) {
        if (each->operand.kind != OPERAND_ARRAY)
            continue;
        const struct formal *formal =
            interface_find(callee->interface, callee->name, each->name, &(struct error){0});
        if (!give_arrays(program, formal->name, &each->operand.array))
            return false;
    }
    return true;
}

static bool renew(struct plan *kept, struct plan *plan, const struct linking *linking,
                  struct workspace *owner)
{
    struct plan_reuse *reuse = kept->reuse;
    /* Linking draws new seeds, so the tape is replayed once more. */
    if (!copy_options(kept, plan) || !copy_data(kept, plan) || !link_again(linking, kept, owner) ||
        !tape_replay(&reuse->tape))
        return false;
    if (!give_uses(&reuse->program, step_callee(kept->steps)) || !give_files(&reuse->program, kept))
        program_free(&reuse->program);
    return true;
}

static void release(struct plan_holding *holding)
{
    struct reusable *own = CONTAINER_OF(holding, struct reusable, holding);
    program_free(&own->reuse.program);
    buffer_free(&own->key);
}

bool reuse_call(const struct linking *linking, struct plan **given, bool holds_result)
{
    struct plan *plan = *given;
    if (plan->is_program)
        return false;
    struct bindings *all = linking->server->bindings;
    const struct argument *arguments = plan->steps->arguments;
    struct reusable *own = arena_allocate(&plan->arena, sizeof *own, &(struct error){0});
    if (!own)
        return false;
    *own = (struct reusable){{plan}, {.offer = offer}, .all = all, .workspace = linking->workspace};
    plan_hold(plan, &own->holding, release);

    struct found_function found = {0};
    directory_find(linking->server->workspaces, linking->workspace->name,
                   arguments[CALL_FUNCTION].text, arguments[CALL_VERSION].count, &found,
                   &(struct error){0});
    own->version = found.version;
    bool has_key = found.version && write_key(own, linking, holds_result);
    struct binding *kept =
        has_key ? bindings_take(all, linking->workspace, suits, &own->binding) : NULL;
    bool serves = kept && renew(kept->plan, plan, linking, found.owner);
    found_function_release(&found);
    plan_destroy(serves ? plan : kept ? kept->plan : NULL);
    if (!serves && has_key && widen_names(plan))
        plan->reuse = &own->reuse;
    if (serves)
        *given = kept->plan;
    return serves;
}
