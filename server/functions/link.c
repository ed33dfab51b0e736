#include "server/functions/link.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/argument.h"
#include "api/errors.h"
#include "api/formats/json/exact.h"
#include "api/job_request.h"
#include "api/kernel.h"
#include "gpu/base/size.h"
#include "gpu/ops/launch/launch.h"
#include "server/functions/directory.h"

#define MAX_LINKED_BYTES (96 * MIB)
/* In place of an account's id. */
#define SEVERAL UINT64_MAX

/* A callee, with the references that keep it valid. It lives in the job's plan. */
struct link {
    struct callee callee;
    struct plan_holding holding;
    struct found_function found;
    char name[FUNCTION_PATH_SIZE];
    size_t call_count; /* of its own steps, so far */
};

struct linker {
    const struct linking *linking;
    struct plan *root;
    struct error *error;
    int step_count;  /* of all the callees */
    uint64_t author; /* of the kernels that the job launches: an account's id, or 0 for none */
};

static void include(uint64_t *party, const struct workspace *workspace)
{
    *party = *party == 0 || *party == workspace->account.id ? workspace->account.id : SEVERAL;
}

static void release_uses(struct callee *callee)
{
    for (int i = 0; callee->used && i < callee->interface->uses.count; i++)
        array_release(callee->used[i]);
    callee->used = NULL;
}

static void release(struct plan_holding *holding)
{
    struct link *link = CONTAINER_OF(holding, struct link, holding);
    plan_destroy(link->callee.plan);
    release_uses(&link->callee);
    found_function_release(&link->found);
}

static bool is_draft(const struct linker *linker, const struct link *link)
{
    return link->found.version == linker->linking->draft;
}

/* From the definition's `kernels`, or else as it is now registered. Gives a reference. */
static struct registered_kernel *take_kernel(const struct found_function *draft, const char *name,
                                             struct error *error)
{
    json_t *given =
        json_object_get(definition_member(&draft->version->definition, "kernels"), name);
    if (!given)
        return workspace_get_kernel(draft->owner, name, error);
    struct buffer body = {0};
    if (json_is_string(given))
        buffer_append_text(&body, json_string_value(given));
    else
        document_write_exactly(&body, given);
    struct registered_kernel *kernel =
        name_check_kernel(name, error) ? registered_kernel_create(name, error) : NULL;
    if (kernel && !(body.failed ? fail_host_memory(error)
                                : kernel_decode(body.data, body.length, &kernel->arena,
                                                &kernel->source, error))) {
        error_prefix(error, "in kernels.%s: ", name);
        registered_kernel_release(kernel);
        kernel = NULL;
    }
    buffer_free(&body);
    return kernel;
}

static const struct registered_kernel *find_kernel(const struct linker *linker,
                                                   const struct link *link, const char *name)
{
    struct function_version *version = link->found.version;
    struct registered_kernel *kernel = NULL;
    for (size_t i = 0; (kernel = function_version_kernel(version, i)); i++) {
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    }
    if (!is_draft(linker, link))
        return fail_null(linker->error, ERROR_INTERNAL, "the version lacks its kernel");
    kernel = take_kernel(&link->found, name, linker->error);
    return kernel && function_version_add_kernel(version, kernel, linker->error) ? kernel : NULL;
}

static bool compile_launch(const struct linker *linker, const struct link *link, struct step *step)
{
    const struct linking *linking = linker->linking;
    const char *name = launch_kernel_name(step);
    const struct registered_kernel *kernel = name ? find_kernel(linker, link, name) : NULL;
    if (name && !kernel)
        return error_blame(linker->error, "kernel");
    linker->root->device = linking->server->device;
    if (launch_compile(link->callee.plan, step, linking->server->device,
                       kernel ? &kernel->source : NULL, linking->permission, linker->error))
        return true;
    const struct module *module = step->trials ? step->trials->items->module : NULL;
    if (linker->error->code == ERROR_COMPILE && module && is_draft(linker, link))
        *linking->diagnostics = kernel_encode_diagnostics(module);
    return false;
}

/* A pending version would be another line's to produce, so the call reads the last good one. */
static struct array *take_array(struct workspace *owner, const char *name, struct error *error)
{
    pthread_mutex_lock(&owner->lock);
    bool is_readable = catalog_read(&owner->catalog, name, error);
    struct array *array = is_readable ? catalog_last_good(&owner->catalog, name) : NULL;
    array = array && array->state != ARRAY_OUTDATED ? array_retain(array) : NULL;
    pthread_mutex_unlock(&owner->lock);
    return array ? array : fail_null(error, ERROR_CONFLICT, "\"%s\" is not ready yet", name);
}

static bool take_uses(const struct linker *linker, struct link *link)
{
    const struct list *uses = &link->callee.interface->uses;
    struct workspace *owner = link->found.owner;
    if (!link->callee.is_concealed || uses->count == 0)
        return true;
    include(&linker->root->lender, owner);
    struct array **used = link->callee.used = (struct array **)arena_allocate(
        &linker->root->arena, (size_t)uses->count * sizeof(void *), linker->error);
    for (int i = 0; used && i < uses->count; i++) {
        used[i] = take_array(owner, ((const char *const *)uses->items)[i], linker->error);
        if (!used[i])
            return false;
    }
    return used &&
           storage_mark_outdated(linker->linking->server->storage, owner->name, linker->error);
}

/* A function's own calls go to the versions that they found when it was published. */
static bool find_function(const struct linker *linker, struct link *parent, const struct step *step,
                          struct found_function *found)
{
    const struct linking *linking = linker->linking;
    const struct argument *number = &step->arguments[CALL_VERSION];
    if (!parent && linking->draft) {
        linking->draft->references++;
        *found = (struct found_function){workspace_retain(linking->workspace), linking->draft};
        return true;
    }
    if (number->is_given && number->count == 0)
        return fail_blaming(linker->error, "version", ERROR_INVALID_REQUEST,
                            "versions are numbered from 1");
    struct buffer *fixed = parent ? &parent->found.version->callees : NULL;
    const struct edition *edition = fixed && parent->call_count < fixed->length / sizeof *edition
                                        ? (const struct edition *)fixed->data + parent->call_count
                                        : NULL;
    const struct workspace *asker = parent ? parent->found.owner : linking->workspace;
    if (!directory_find(linking->server->workspaces, asker->name,
                        step->arguments[CALL_FUNCTION].text,
                        edition ? edition->number : number->count, found, linker->error))
        return error_blame(linker->error, "function");
    if (!parent)
        return true;
    parent->call_count++;
    if (!is_draft(linker, parent))
        return (edition && edition->published_us == found->version->edition.published_us) ||
               fail_blaming(linker->error, "function", ERROR_NOT_FOUND,
                            "the version of %s that it was published with has been deleted",
                            found->version->name);
    buffer_append(fixed, &found->version->edition, sizeof *edition);
    return !fixed->failed || fail_host_memory(linker->error);
}

static bool check_chain(const struct callee *callee, struct error *error)
{
    int depth = 1;
    for (const struct callee *outer = callee->parent; outer; outer = outer->parent, depth++) {
        if (strcmp(outer->name, callee->name) == 0)
            return fail_blaming(error, "function", ERROR_INVALID_REQUEST,
                                "%s may not call itself, in any version", callee->name);
    }
    return depth <= LINK_MAX_DEPTH ||
           fail_blaming(error, "function", ERROR_TOO_LARGE, "calls can nest at most %d deep",
                        LINK_MAX_DEPTH);
}

static bool link_steps(struct linker *linker, struct link *parent, struct plan *plan);

static bool load(struct linker *linker, struct link *link)
{
    struct plan *root = linker->root;
    struct plan *plan = link->callee.plan =
        job_decode_function(link->found.version->definition.program, linker->error);
    if (!plan)
        return false;
    linker->step_count += plan->step_count;
    if (linker->step_count > PLAN_MAX_STEPS ||
        root->arena.bytes + plan->arena.bytes > MAX_LINKED_BYTES)
        return fail(linker->error, ERROR_TOO_LARGE,
                    "the functions that a job calls can have at most %d steps and %s in all",
                    PLAN_MAX_STEPS, size_text(MAX_LINKED_BYTES).text);
    if (!link_steps(linker, link, plan) || !take_uses(linker, link))
        return false;
    root->compile_ms += plan->compile_ms;
    arena_adopt(&root->arena, &plan->arena); /* so that the queue counts it */
    return true;
}

static bool link_call(struct linker *linker, struct link *parent, struct step *step)
{
    const struct linking *linking = linker->linking;
    struct plan *root = linker->root;
    struct link *link = arena_allocate(&root->arena, sizeof *link, linker->error);
    if (!link)
        return false;
    plan_hold(root, &link->holding, release);
    if (!find_function(linker, parent, step, &link->found))
        return false;
    const struct function_version *version = link->found.version;
    snprintf(link->name, sizeof link->name, "%s/%s", link->found.owner->name, version->name);
    struct callee *callee = &link->callee;
    *callee = (struct callee){link->name, &version->definition.interface,
                              .is_concealed =
                                  link->found.owner != linking->workspace || !linking->is_author};
    if (parent) {
        callee->parent = &parent->callee;
        callee->next = parent->callee.first_child;
        parent->callee.first_child = callee;
    }
    if (callee->is_concealed && !root->concealed)
        root->concealed = callee->name;
    step->arguments[CALL_CALLEE].list.items = callee;
    if (!check_chain(callee, linker->error))
        return false;
    if (load(linker, link))
        return true;
    return !is_draft(linker, link) && !error_is_impersonal(linker->error->code) &&
           call_blame_callee(callee, linker->error);
}

/* The job's own launches are not for it to compile. */
static bool link_steps(struct linker *linker, struct link *parent, struct plan *plan)
{
    for (int i = 0; i < plan->step_count; i++) {
        struct step *step = &plan->steps[i];
        if (step->op == &op_launch)
            include(&linker->author, parent ? parent->found.owner : linker->linking->workspace);
        if ((step->op == &op_call && !link_call(linker, parent, step)) ||
            (step->op == &op_launch && parent && !compile_launch(linker, parent, step)))
            return plan_blame(step->place, linker->error);
        /* A loop with no bound needs a deadline, in whichever function it is. */
        const struct plan *called = step_callee(step) ? step_callee(step)->plan : NULL;
        if (!called || !called->has_unbounded_loop)
            continue;
        plan->has_unbounded_loop = true;
        plan->timeout_ms = isinf(plan->timeout_ms) ? called->timeout_ms : plan->timeout_ms;
    }
    return true;
}

bool plan_has_calls(const struct plan *plan)
{
    int i = 0;
    while (i < plan->step_count && plan->steps[i].op != &op_call)
        i++;
    return i < plan->step_count;
}

static struct link *link_of(const struct callee *callee)
{
    return CONTAINER_OF(callee, struct link, callee);
}

/* Gives lists their parameters' dtypes ahead of binding, so that the program reads them in the
 * plan. */
static void type_lists(struct plan *plan, const struct callee *callee)
{
    for (const struct variable *each = plan->steps->arguments[CALL_ARGS].variables; each;
         each = each->next) {
        struct operand *operand = (struct operand *)&each->operand;
        const struct formal *formal =
            interface_find(callee->interface, callee->name, each->name, &(struct error){0});
        if (formal && !formal_type_list(formal, operand, &plan->arena, &(struct error){0}))
            plan->reuse = NULL; /* binding will say what is wrong */
    }
}

bool link_calls(const struct linking *linking, struct plan *plan, struct error *error)
{
    if (plan->verifies)
        return fail_blaming(error, "verify", ERROR_INVALID_REQUEST,
                            "a job that calls a function cannot be verified");
    struct linker linker = {linking, plan, error};
    if (!link_steps(&linker, NULL, plan))
        return false;
    /* A job's steps share its memory, and a kernel can read whatever is mapped. */
    if (plan->lender && linker.author && (linker.author != plan->lender || plan->lender == SEVERAL))
        return fail(error, ERROR_FORBIDDEN,
                    "this job calls a function that uses its owner's arrays, so it may launch "
                    "nobody else's kernels; make those a job of their own");
    if (plan->is_program)
        return true;
    const struct link *link = link_of(step_callee(plan->steps));
    type_lists(plan, &link->callee);
    plan->function = link->name;
    plan->function_version = link->found.version->edition.number;
    if (isinf(plan->timeout_ms))
        plan->timeout_ms = link->callee.plan->timeout_ms;
    return true;
}

const struct function_version *link_version(const struct plan *plan)
{
    return link_of(step_callee(plan->steps))->found.version;
}

static bool is_deleted(const struct callee *callee)
{
    bool is = link_of(callee)->found.version->is_deleted;
    for (const struct callee *child = callee->first_child; child; child = child->next)
        is |= is_deleted(child);
    return is;
}

bool link_is_to_deleted(const struct plan *plan)
{
    return is_deleted(step_callee(plan->steps));
}

int64_t link_let_go(struct plan *plan)
{
    int64_t code_bytes = 0;
    plan->compile_ms = 0;
    for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->trials) { /* just one, since a function cannot sweep */
            buffer_free(&step->trials->items->printed);
            code_bytes += (int64_t)step->trials->items->module->cubin_bytes;
        } else if (step_callee(step)) {
            struct link *link = link_of(step_callee(step));
            release_uses(&link->callee);
            workspace_release(link->found.owner);
            link->found.owner = NULL;
            code_bytes += link_let_go(link->callee.plan);
        }
    }
    return code_bytes;
}

static bool relink(const struct linker *linker, struct link *link, struct workspace *owner)
{
    link->found.owner = workspace_retain(owner);
    const struct plan *plan = link->callee.plan;
    bool ok = take_uses(linker, link);
    for (struct step *step = plan->steps; ok && step < plan->steps + plan->step_count; step++) {
        struct argument *seed = step_seed(step);
        ok = !seed || seed->is_given || argument_draw_seed(seed, linker->error);
    }
    for (const struct callee *child = link->callee.first_child; ok && child; child = child->next) {
        const struct function_version *version = link_of(child)->found.version;
        struct found_function found = {0};
        ok = directory_find(linker->linking->server->workspaces, owner->name, child->name,
                            version->edition.number, &found, linker->error) &&
             found.version == version && relink(linker, link_of(child), found.owner);
        found_function_release(&found);
    }
    return ok;
}

bool link_again(const struct linking *linking, struct plan *plan, struct workspace *owner)
{
    struct linker linker = {linking, plan, &(struct error){0}};
    return relink(&linker, link_of(step_callee(plan->steps)), owner);
}
