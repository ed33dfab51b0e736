#include "gpu/programs/compiler/built.h"

#include "gpu/programs/compiler/confine.h"
#include "gpu/programs/compiler/cubin.h"
#include "gpu/programs/compiler/describe.h"
#include "gpu/programs/compiler/fatbin.h"
#include "gpu/programs/compiler/ptx.h"
#include "gpu/programs/compiler/source.h"
#include "gpu/programs/compiler/types.h"
#include "gpu/runner/compiler/protocol.h"

#define SIGNATURE_CHARACTERS IDENTIFIER_CHARACTERS " *,;()[]"
/* The kernel of a signature that names none. */
#define UNNAMED "gpujobd_unnamed"

/* A signature is compiled as empty kernels, so it may spell types in any way that source may. */
static bool compile_signature(const char *signature, int compute_capability, struct module *stubs)
{
    if (signature[strspn(signature, SIGNATURE_CHARACTERS)])
        return fail(&stubs->error, ERROR_COMPILE,
                    "it must be a list of C types, such as: const float*, float*, int");
    struct buffer text = {0};
    if (strstr(signature, "half") || strstr(signature, "bfloat"))
        buffer_append_text(&text, "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n");
    for (const char *at = signature; *at; at += strspn(at, "; ")) {
        const char *part = scratch_copy(at, strcspn(at, ";"));
        bool is_named = part[strspn(part, IDENTIFIER_CHARACTERS " ")] == '(' && !strstr(part, "(*");
        buffer_printf(&text, "extern \"C\" __global__ void %s {}\n",
                      is_named ? part : scratch_printf(UNNAMED "(%s)", part));
        at += strlen(part);
    }
    source_compile(&(struct user_source){scratch_take(&text)}, compute_capability, stubs);
    return !error_is_set(&stubs->error);
}

/* 0 if its type does not tell. */
static int64_t size_of(const struct user_parameter *parameter)
{
    if (parameter->is_pointer)
        return sizeof(void *);
    return parameter->type.has_dtype ? parameter->type.count * dtype_size(parameter->type.dtype)
                                     : 0;
}

static struct user_parameter untyped(int bytes)
{
    struct user_parameter parameter = {NULL,
                                       scratch_printf("%d byte%s", bytes, bytes == 1 ? "" : "s"),
                                       .type = {.count = 1}, .use = USE_UNKNOWN};
    if (bytes == sizeof(void *))
        parameter.is_pointer = true;
    else if (bytes == 1 || bytes == 2 || bytes == 4)
        parameter.type = (struct user_type){true,
                                            bytes == 1   ? DTYPE_INT8
                                            : bytes == 2 ? DTYPE_INT16
                                                         : DTYPE_INT32,
                                            .count = 1};
    else
        parameter.use = USE_PLAIN;
    return parameter;
}

/* `typed` has the first parameters, or all. The cubin decides their number and sizes. */
static bool fit_parameters(struct user_entry *entry, const struct user_entry *typed,
                           const struct product *product, struct error *error)
{
    int sizes[REPLY_MAX_PARAMETERS] = {0};
    int count = cubin_parameter_sizes(product->cubin, entry->symbol, sizes, REPLY_MAX_PARAMETERS);
    if (count > REPLY_MAX_PARAMETERS)
        return fail(error, ERROR_COMPILE, "%s has more than %d parameters", entry->name,
                    REPLY_MAX_PARAMETERS);
    if (typed->parameter_count > count)
        return fail(error, ERROR_COMPILE, "%s has %d parameters, and its signature has %d",
                    entry->name, count, typed->parameter_count);
    struct user_parameter *parameters = scratch_allocate((size_t)count, sizeof *parameters);
    struct text_list ptx_types = ptx_parameter_types(product->ptx, entry->symbol);
    for (int i = 0; i < count; i++) {
        struct user_parameter *each = &parameters[i];
        if (i < typed->parameter_count && size_of(&typed->parameters[i]))
            *each = typed->parameters[i];
        else if (i < ptx_types.count && ptx_types.items[i])
            type_parse(ptx_types.items[i], each);
        else
            *each = untyped(sizes[i]);
        if (size_of(each) && size_of(each) != sizes[i])
            return fail(error, ERROR_COMPILE, "parameter %d of %s has %d bytes, so it cannot be %s",
                        i, entry->name, sizes[i], each->spelling);
    }
    entry->parameters = parameters;
    entry->parameter_count = count;
    return true;
}

static void fit_entries(const struct module *stubs, const struct product *product,
                        struct module *module)
{
    const struct user_entry *unnamed = module_find_entry(stubs, UNNAMED);
    if (unnamed && module->entry_count > 1)
        error_set(&module->error, ERROR_COMPILE,
                  "there are several kernels, so the signature must name each, as in: %s(float*, "
                  "int); ...",
                  module->entries[0].name);
    for (int i = 0; i < stubs->entry_count; i++) {
        if (&stubs->entries[i] != unnamed && !module_find_entry(module, stubs->entries[i].name))
            error_set(&module->error, ERROR_COMPILE,
                      "the signature names %s, which is not a kernel here", stubs->entries[i].name);
    }
    struct user_entry *entries = scratch_allocate((size_t)module->entry_count, sizeof *entries);
    for (int i = 0; i < module->entry_count && !error_is_set(&module->error); i++) {
        entries[i] = module->entries[i];
        const struct user_entry *stub =
            unnamed ? unnamed : module_find_entry(stubs, entries[i].name);
        fit_parameters(&entries[i], stub ? stub : &module->entries[i], product, &module->error);
    }
    module->entries = entries;
}

static bool make_cubin(struct code code, int compute_capability, struct product *product,
                       struct error *error)
{
    if (starts_with(code.bytes, FATBIN_MAGIC) && !fatbin_choose(&code, compute_capability, error))
        return false;
    if (!starts_with(code.bytes, CUBIN_MAGIC))
        return ptx_assemble(code.bytes, compute_capability, product, error);
    if (!cubin_check(code.bytes, code.length, error))
        return false;
    int target = cubin_capability(code.bytes);
    *product = (struct product){true, "", "", code.bytes, code.length};
    return cubin_runs_on(target, compute_capability) ||
           fail(error, ERROR_COMPILE,
                "the cubin is for sm_%d, and this card is sm_%d: build it for that, or send PTX",
                target, compute_capability);
}

void built_load(const struct user_source *source, int compute_capability, struct module *module)
{
    struct error *error = &module->error;
    struct module stubs = {0};
    struct product product;
    fatbin_load_libraries();
    if (source->entry_count > 0 || source->define_count > 0 || source->file_count > 0) {
        error_set(error, ERROR_COMPILE,
                  "code that is already built takes no defines, files or instances of templates");
    } else if (!*source->signature) {
        if (unit_warm_up(compute_capability, error))
            confine_system_calls(error);
    } else if (!compile_signature(source->signature, compute_capability, &stubs)) {
        error_adopt(error, &stubs.error);
        error_prefix(error, "in the signature: ");
    }
    if (error_is_set(error) || !make_cubin((struct code){source->text, source->built_bytes},
                                           compute_capability, &product, error))
        return;
    describe_built(&product, module);
    if (!error_is_set(error))
        fit_entries(&stubs, &product, module);
}
