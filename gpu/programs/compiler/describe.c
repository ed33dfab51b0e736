/*
 * The cubin says what exists, and a C++ symbol spells out its parameters. Whatever that leaves open
 * (extern "C", a template's dependent types, enums, a variable's type) is put to the compiler as a
 * question.
 */
#include "gpu/programs/compiler/describe.h"

#include "gpu/programs/compiler/cubin.h"
#include "gpu/programs/compiler/drop_host_code.h"
#include "gpu/programs/compiler/log.h"
#include "gpu/programs/compiler/ptx.h"
#include "gpu/programs/compiler/questions.h"
#include "gpu/programs/compiler/structs.h"
#include "gpu/programs/compiler/templates.h"
#include "gpu/programs/compiler/types.h"
#include "gpu/runner/compiler/protocol.h"

/* Beyond so many, __device__ variables work but cannot be tied to arrays. */
#define MAX_SUBJECTS_WITH_VARIABLES 256

/* A kernel or a variable. */
struct subject {
    const struct symbol *symbol;
    const char *name;
    const char *question; /* source text for its type; NULL once there is no more to learn */
    const char *declared; /* its type */
    const char *plain;    /* the same, with each enum replaced by its underlying type */
};

struct subjects {
    struct subject *items;
    int count;
};

/* ---- Questions ---- */

/* One question that does not compile fails all that are asked with it, so they are then halved. */
static void ask(const struct unit *unit, struct subject *subjects, int count)
{
    struct text_list types = {0};
    for (int i = 0; i < count; i++) {
        if (subjects[i].question) {
            text_list_add(&types, subjects[i].question);
            text_list_add(&types, question_of_plain(subjects[i].question));
        }
    }
    const char **answers = types.count ? questions_ask(unit, &types) : NULL;
    for (int i = 0; answers && i < count; i++) {
        if (subjects[i].question) {
            subjects[i].declared = *answers++;
            subjects[i].plain = *answers++;
            subjects[i].question = NULL;
        }
    }
    if (!answers && types.count > 2) {
        ask(unit, subjects, count / 2);
        ask(unit, subjects + count / 2, count - count / 2);
    }
}

/* A macro can hide which namespace a C name is in, so those that remain are sought in all. */
static void ask_in_every_namespace(struct unit unit, const struct outline *outline,
                                   struct subjects subjects)
{
    ask(&unit, subjects.items, subjects.count);
    const char *text = unit.text;
    for (int i = 0; i < outline->namespaces.count; i++) {
        unit.text = scratch_printf("%s\nusing namespace %s;\n", text, outline->namespaces.items[i]);
        for (int j = 0; j < subjects.count; j++) {
            if (!subjects.items[j].declared)
                ask(&unit, &subjects.items[j], 1);
        }
    }
}

/* ---- What the cubin holds ---- */

static bool is_self_explanatory(const char *signature)
{
    struct text_list types = signature_parameters(signature);
    for (int i = 0; i < types.count; i++) {
        if (!type_parse(types.items[i], &(struct user_parameter){0}))
            return false;
    }
    return true;
}

static struct subject kernel_subject(const struct symbol *symbol, const struct outline *outline)
{
    struct subject kernel = {symbol};
    const char *signature = demangle(symbol->name);
    if (signature == symbol->name) {
        const char *scope = outline_scope_of(outline, symbol->name);
        kernel.name = scratch_printf("%s%s", scope ? scope : "", symbol->name);
        kernel.question = scratch_printf("decltype(%s)", kernel.name);
        return kernel;
    }
    const char *list = signature_parameter_list(signature);
    bool is_template = starts_with(signature, "void ");
    const char *name = is_template ? signature + strlen("void ") : signature;
    kernel.name = scratch_copy(name, (size_t)(list - name));
    kernel.declared = kernel.plain = list;
    if (!is_self_explanatory(list))
        kernel.question = is_template ? scratch_printf("decltype(%s)", kernel.name)
                                      : scratch_printf("void%s", list);
    return kernel;
}

/* Literals, lookup tables and tag objects, which no kernel changes. */
static bool is_compilers_own(const char *name)
{
    static const char *const starts[] = {"$",
                                         "__unnamed_",
                                         "__cudart_",
                                         "__cccl_",
                                         "__nv_",
                                         "__const",
                                         "cub::",
                                         "cuda::",
                                         "thrust::",
                                         "std::",
                                         "cooperative_groups::",
                                         "gpujobd::",
                                         "__cr_",
                                         "precalc_xorwow_",
                                         "mrg32k3a"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts_with(name, starts[i]))
            return true;
    }
    return false;
}

static int count_of_kind(struct subjects subjects, enum symbol_kind kind)
{
    int count = 0;
    for (int i = 0; i < subjects.count; i++)
        count += subjects.items[i].symbol->kind == kind;
    return count;
}

static struct subjects list_subjects(const struct symbol *symbols, const struct outline *outline,
                                     bool *has_state)
{
    size_t most = 0;
    while (symbols[most].name)
        most++;
    struct subjects subjects = {scratch_allocate(most, sizeof *subjects.items)};
    for (const struct symbol *symbol = symbols; symbol->name; symbol++) {
        const char *name = demangle(symbol->name);
        if (symbol->kind == SYMBOL_KERNEL) {
            /* CUB brings an empty kernel of its own. */
            if (!starts_with(name, "void cub::") && !is_same(name, PTX_WRAPPER))
                subjects.items[subjects.count++] = kernel_subject(symbol, outline);
        } else if (is_compilers_own(name)) {
            continue;
        } else if (symbol->kind == SYMBOL_CONSTANT) {
            *has_state = true;
            subjects.items[subjects.count++] =
                (struct subject){symbol, name, .question = scratch_printf("decltype(%s)", name)};
        } else if (!outline_is_read_only(outline, name)) {
            *has_state = true;
            /* One that is static in a function has no name outside it. */
            if (!strchr(name, '(') && subjects.count < MAX_SUBJECTS_WITH_VARIABLES)
                subjects.items[subjects.count++] = (struct subject){
                    symbol, name, .question = scratch_printf("decltype(%s)", name)};
        }
    }
    return subjects;
}

/* A grid's barrier shows as %envreg, in the kernel or in a function that was not inlined. */
static bool syncs_grid(const char *ptx, const char *symbol)
{
    for (const char *use = strstr(ptx, "%envreg"); use; use = strstr(use + 1, "%envreg")) {
        const char *owner = use;
        while (owner > ptx && strncmp(owner, ".entry ", 7) != 0 && strncmp(owner, ".func ", 6) != 0)
            owner--;
        size_t length = strlen(symbol);
        if (strncmp(owner, ".entry ", 7) != 0 ||
            (strncmp(owner + 7, symbol, length) == 0 && owner[7 + length] == '('))
            return true;
    }
    return false;
}

/* ---- The module ---- */

static bool describe_entry(const struct subject *kernel, const struct outline *outline,
                           const struct product *product, struct user_entry *entry,
                           struct error *error)
{
    if (!kernel->declared)
        return fail(error, ERROR_COMPILE,
                    "the parameters of %s cannot be told, because its name also means something "
                    "else: rename it, or drop its extern \"C\"",
                    kernel->name);
    struct text_list declared = signature_parameters(kernel->declared);
    struct text_list plain = signature_parameters(kernel->plain);
    if (declared.count > REPLY_MAX_PARAMETERS)
        return fail(error, ERROR_COMPILE, "%s has more than %d parameters", kernel->name,
                    REPLY_MAX_PARAMETERS);
    const struct declared_parameter *written =
        outline_parameters(outline, kernel->name, declared.count);
    struct user_parameter *parameters =
        scratch_allocate((size_t)declared.count, sizeof *parameters);
    for (int i = 0; i < declared.count; i++) {
        struct user_parameter underlying = {0};
        if (!type_parse(declared.items[i], &parameters[i]) && i < plain.count &&
            type_parse(plain.items[i], &underlying))
            parameters[i].type = underlying.type;
        parameters[i].name = written[i].name;
        if (written[i].is_surface && !parameters[i].is_pointer)
            parameters[i].use = USE_SURFACE;
    }
    *entry = (struct user_entry){kernel->name, kernel->symbol->name, parameters, declared.count};
    cubin_describe_entry(product->cubin, entry);
    log_read_resources(product->log, entry);
    entry->syncs_grid = syncs_grid(product->ptx, entry->symbol);
    return true;
}

static struct user_constant describe_constant(const struct subject *subject)
{
    struct user_parameter parsed = {0};
    if (!subject->plain || !type_parse(subject->plain, &parsed) || parsed.is_pointer)
        parsed.type = (struct user_type){.count = 1};
    return (struct user_constant){subject->name, subject->symbol->name, subject->symbol->bytes,
                                  parsed.type, subject->symbol->kind == SYMBOL_GLOBAL};
}

/* Overloads get their parameters as part of their names: "add(float*, int)". */
static void tell_overloads_apart(struct user_entry *entries, int count)
{
    const char **names = scratch_allocate((size_t)count, sizeof *names);
    for (int i = 0; i < count; i++)
        names[i] = entries[i].name;
    for (int i = 0; i < count; i++) {
        int namesakes = 0;
        for (int j = 0; j < count; j++)
            namesakes += is_same(names[i], names[j]);
        if (namesakes == 1)
            continue;
        struct buffer name = {0};
        buffer_printf(&name, "%s(", names[i]);
        for (int j = 0; j < entries[i].parameter_count; j++)
            buffer_printf(&name, "%s%s", j ? ", " : "", entries[i].parameters[j].spelling);
        buffer_append_text(&name, ")");
        entries[i].name = scratch_take(&name);
    }
}

/* An instance goes by each name under which it was asked for, rather than by its symbol's. */
static void name_instances(struct module *module, struct user_entry *entries,
                           const struct text_list *instances, const char *const *symbols)
{
    int found_count = module->entry_count;
    for (int i = 0; i < found_count; i++) {
        struct user_entry *entry = &entries[i];
        bool is_renamed = false;
        for (int j = 0; j < instances->count; j++) {
            if (!is_same(symbols[j], entry->symbol) ||
                (is_renamed && module_find_entry(module, instances->items[j])))
                continue;
            struct user_entry *named = is_renamed ? &entries[module->entry_count++] : entry;
            *named = *entry;
            named->name = instances->items[j];
            is_renamed = true;
        }
    }
}

static bool check_counts(struct subjects subjects, int instance_count, struct error *error)
{
    return (count_of_kind(subjects, SYMBOL_KERNEL) + instance_count <= REPLY_MAX_ENTRIES &&
            subjects.count - count_of_kind(subjects, SYMBOL_KERNEL) <= REPLY_MAX_CONSTANTS) ||
           fail(error, ERROR_COMPILE, "a source may have at most %d kernels and %d variables",
                REPLY_MAX_ENTRIES, REPLY_MAX_CONSTANTS);
}

static void describe_subjects(struct subjects subjects, const struct outline *outline,
                              const struct product *product, struct user_entry *entries,
                              struct module *module)
{
    struct user_constant *constants = scratch_allocate((size_t)subjects.count, sizeof *constants);
    for (const struct subject *each = subjects.items; each < subjects.items + subjects.count;
         each++) {
        if (each->symbol->kind != SYMBOL_KERNEL)
            constants[module->constant_count++] = describe_constant(each);
        else if (describe_entry(each, outline, product, &entries[module->entry_count],
                                &module->error))
            module->entry_count++;
    }
    tell_overloads_apart(entries, module->entry_count);
    module->entries = entries;
    module->constants = constants;
}

/* A cubin lists its kernels in no useful order. */
static void sort_as_in_source(struct user_entry *entries, int count, const struct outline *outline)
{
    int placed = 0;
    for (const struct declaration *each = outline->declarations; each; each = each->next) {
        for (int i = placed; each->body && i < count; i++) {
            if (!declaration_has_name(each, entries[i].name))
                continue;
            struct user_entry entry = entries[i];
            memmove(&entries[placed + 1], &entries[placed], (size_t)(i - placed) * sizeof entry);
            entries[placed++] = entry;
        }
    }
}

void describe_unit(const struct unit *unit, struct host_code *host_code,
                   const struct user_source *source, struct module *module)
{
    const struct outline *outline = host_code->outline;
    struct text_list instances = {0};
    for (int i = 0; i < source->entry_count; i++) {
        if (strchr(source->entries[i], '<') && !ends_with(source->entries[i], ")"))
            text_list_add(&instances, source->entries[i]);
    }
    struct product product = compile_without_host_code(unit, host_code, &instances);
    log_read_diagnostics(&product, unit->headers, module);
    if (!product.ok)
        return;
    module->cubin = product.cubin;
    module->cubin_bytes = product.cubin_bytes;

    struct subjects subjects =
        list_subjects(cubin_symbols(product.cubin), outline, &module->has_state);
    if (!check_counts(subjects, instances.count, &module->error))
        return;
    ask_in_every_namespace(*unit, outline, subjects);

    struct user_entry *entries = scratch_allocate(REPLY_MAX_ENTRIES, sizeof *entries);
    describe_subjects(subjects, outline, &product, entries, module);
    structs_describe(unit, outline, entries, module->entry_count);
    name_instances(module, entries, &instances, product.symbols);
    sort_as_in_source(entries, module->entry_count, outline);
    templates_list(host_code, module);
    for (int i = 0; i < source->entry_count; i++) {
        const char *wanted = source->entries[i];
        if (!module_find_entry(module, wanted) &&
            !module_hint_at_template(module, wanted, ERROR_COMPILE, &module->error))
            error_set(&module->error, ERROR_COMPILE, "the entry %s is not a kernel of this source",
                      wanted);
    }
    if (module->entry_count + module->template_count == 0)
        error_set(&module->error, ERROR_COMPILE,
                  "the source has no kernel: mark a function __global__");
}

void describe_built(const struct product *product, struct module *module)
{
    static const struct outline none;
    module->cubin = product->cubin;
    module->cubin_bytes = product->cubin_bytes;
    struct subjects subjects =
        list_subjects(cubin_symbols(product->cubin), &none, &module->has_state);
    if (!check_counts(subjects, 0, &module->error))
        return;
    for (struct subject *each = subjects.items; each < subjects.items + subjects.count; each++) {
        if (each->symbol->kind == SYMBOL_KERNEL && !each->declared)
            each->declared = each->plain = "()";
    }
    describe_subjects(subjects, &none, product,
                      scratch_allocate(REPLY_MAX_ENTRIES, sizeof(struct user_entry)), module);
    if (module->entry_count == 0)
        error_set(&module->error, ERROR_COMPILE, "the code has no kernel");
}
