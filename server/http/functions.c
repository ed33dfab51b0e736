/* /v1/functions, apart from calls. */

#include <string.h>

#include "api/kernel.h"
#include "api/step_request.h"
#include "gpu/base/clock.h"
#include "server/functions/example.h"
#include "server/http/body.h"
#include "server/http/calls.h"
#include "server/http/reply.h"
#include "server/http/routes.h"

/* Takes the plan. */
static bool run_example(struct request *request, const struct definition *definition,
                        struct plan *plan)
{
    struct error *error = &request->error;
    struct job *job = calls_run(request, plan);
    if (!job)
        return false;
    bool ok = error_is_set(&job->outcome.error) ? error_adopt(error, &job->outcome.error)
                                                : example_check(definition, &job->work, error);
    job_drop_work(job);
    job_release(job);
    return ok;
}

static bool blame_example(struct error *error)
{
    *error->field = '\0';
    error_prefix(error, "the example failed: ");
    return error_blame(error, "example");
}

/* Linking a call of the draft compiles it, even if there is no example to run. */
static bool check(struct request *request, struct function_version *draft, double *compile_ms)
{
    const json_t *example = definition_member(&draft->definition, "example");
    struct plan *plan =
        calls_create_plan(draft->name, 0, request_member(example, "args"), NULL, &request->error);
    request_drop_body(request);
    if (!plan || !calls_check_data(plan, "an example", ERROR_INVALID_REQUEST, &request->error)) {
        plan_destroy(plan);
        return blame_example(&request->error);
    }
    plan->label = "the example of a new version";
    bool ok = calls_link(request, &plan, draft);
    *compile_ms = plan->compile_ms;
    if (ok && example)
        return run_example(request, &draft->definition, plan) || blame_example(&request->error);
    plan_destroy(plan);
    return ok;
}

static bool add_to_table(struct request *request, struct function_version *version,
                         double compile_ms)
{
    if (!request_begin_change(request))
        return false;
    bool ok = storage_put_function(request->server->storage, request->workspace, version,
                                   &request->error);
    request_end_change(request);
    if (!ok)
        return false;
    json_t *description = directory_describe(&(struct found_function){request->workspace, version},
                                             request->workspace_name);
    document_set(&description, "timings",
                 json_pack("{so so}", "compile_ms", document_milliseconds(compile_ms), "total_ms",
                           document_milliseconds(clock_now_ms() - request->started_ms)));
    return reply_exactly(
        request, (struct reply){version->edition.number == 1 ? MHD_HTTP_CREATED : MHD_HTTP_OK},
        description);
}

bool functions_put(struct request *request)
{
    if (!function_check_name(request->subject, &request->error) || !request_workspace(request))
        return false;
    struct function_version *version = function_version_create(
        request->subject, request->body.data, request->body.length, &request->error);
    double compile_ms = 0;
    bool ok = version && check(request, version, &compile_ms) &&
              add_to_table(request, version, compile_ms);
    function_version_release(version);
    return ok;
}

/* As it was sent, but with the source that it took of each registered kernel. */
static json_t *describe_definition(const struct function_version *version)
{
    json_t *definition = json_copy(version->definition.document);
    json_t *kernels = json_object();
    const struct registered_kernel *kernel = NULL;
    for (size_t i = 0; (kernel = function_version_kernel(version, i)); i++) {
        json_t *options = kernel_encode_options(&kernel->source);
        if (!kernel->source.built_bytes)
            document_set(&options, "source", document_text(kernel->source.text));
        document_set(&kernels, kernel->name, options);
    }
    if (function_version_kernel(version, 0))
        document_set(&definition, "kernels", json_incref(kernels));
    json_decref(kernels);
    return definition;
}

bool functions_get(struct request *request)
{
    struct found_function found = {0};
    bool ok = calls_find_function(request, &found);
    json_t *description = ok ? directory_describe(&found, request->workspace_name) : NULL;
    if (ok && request->caller.role >= ROLE_USER &&
        strcmp(found.owner->name, request->workspace_name) == 0)
        document_set(&description, "definition", describe_definition(found.version));
    found_function_release(&found);
    return ok && reply_exactly(request, (struct reply){MHD_HTTP_OK}, description);
}

bool functions_list(struct request *request)
{
    json_t *list = json_array();
    directory_list(request->server->workspaces, request->workspace_name, &list);
    return reply_exactly(request, (struct reply){MHD_HTTP_OK},
                         json_pack("{so}", "functions", list));
}

bool functions_delete(struct request *request)
{
    int64_t number = 0;
    return function_check_name(request->subject, &request->error) &&
           calls_read_version(request, &number) && request_workspace(request) &&
           storage_delete_function(request->server->storage, request->workspace, request->subject,
                                   number, &request->error) &&
           reply_empty(request);
}
