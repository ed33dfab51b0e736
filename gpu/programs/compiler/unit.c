#include "gpu/programs/compiler/unit.h"

#include <nvrtc.h>

#include "gpu/device/nvrtc_builtins.h"

/* Earlier releases refuse the option. */
#define FIRST_VERSION_WITH_SYNTAX_ONLY 1208

static int nvrtc_version(void)
{
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    return 100 * major + minor;
}

/* No text of the user's may be among them, since some options write files. */
static struct text_list common_options(int compute_capability)
{
    struct text_list options = {0};
    /* The code is for this card alone, so it may use what no later one has, such as wgmma. */
    text_list_add(&options, scratch_printf("--gpu-architecture=sm_%d%s", compute_capability,
                                           compute_capability >= 90 ? "a" : ""));
    text_list_add(&options, "--std=c++17");
    text_list_add(&options, "--device-as-default-execution-space");
    text_list_add(&options, "--device-int128");
    text_list_add(&options, "--no-source-include");
    if (nvrtc_has_cache(nvrtc_version() / 100, nvrtc_version() % 100))
        text_list_add(&options, "--no-cache");
    return options;
}

static void collect(nvrtcProgram program, const struct text_list *expressions,
                    struct product *product)
{
    if (nvrtcGetCUBINSize(program, &product->cubin_bytes) == NVRTC_SUCCESS) {
        char *cubin = scratch_allocate(product->cubin_bytes, 1);
        nvrtcGetCUBIN(program, cubin);
        product->cubin = cubin;
    }
    product->symbols = scratch_allocate((size_t)expressions->count, sizeof *product->symbols);
    for (int i = 0; i < expressions->count; i++) {
        const char *symbol = "";
        nvrtcGetLoweredName(program, expressions->items[i], &symbol);
        product->symbols[i] = scratch_copy(symbol, strlen(symbol));
    }
}

static const char *take_ptx(nvrtcProgram program)
{
    size_t length = 0;
    nvrtcGetPTXSize(program, &length);
    char *ptx = scratch_allocate(length + 1, 1);
    if (length > 0)
        nvrtcGetPTX(program, ptx);
    return ptx;
}

static struct product run(const struct unit *unit, const struct text_list *expressions,
                          const struct text_list *options)
{
    const struct headers *headers = unit->headers;
    nvrtcProgram program = NULL;
    nvrtcResult status =
        nvrtcCreateProgram(&program, unit->text, UNIT_SOURCE_NAME, headers->names.count,
                           headers->texts.items, headers->names.items);
    for (int i = 0; status == NVRTC_SUCCESS && i < expressions->count; i++)
        status = nvrtcAddNameExpression(program, expressions->items[i]);
    if (status == NVRTC_SUCCESS)
        status = nvrtcCompileProgram(program, options->count, options->items);
    if (status == NVRTC_ERROR_OUT_OF_MEMORY)
        exit_out_of_memory();

    size_t length = 0;
    nvrtcGetProgramLogSize(program, &length);
    char *log = scratch_allocate(length + 1, 1);
    nvrtcGetProgramLog(program, log);
    struct product product = {.ok = status == NVRTC_SUCCESS, .log = log};
    if (product.ok) {
        collect(program, expressions, &product);
        product.ptx = take_ptx(program);
    } else if (!*log) {
        product.log = nvrtcGetErrorString(status);
    }
    nvrtcDestroyProgram(&program);
    return product;
}

bool unit_warm_up(int compute_capability, struct error *error)
{
    nvrtc_builtins_load(nvrtc_version() / 100, nvrtc_version() % 100);
    static const struct headers none;
    struct unit unit = {"", &none};
    struct text_list options = common_options(compute_capability);
    struct product product = run(&unit, &(struct text_list){0}, &options);
    return product.ok || fail(error, ERROR_INTERNAL, "NVRTC does not work: %s", product.log);
}

struct product unit_compile(const struct unit *unit, const struct text_list *expressions)
{
    struct text_list options = common_options(unit->compute_capability);
    text_list_add(&options, "--pre-include=" UNIT_PREAMBLE_NAME);
    /* The log then gives each kernel's registers and shared memory. */
    text_list_add(&options, "--ptxas-options=--verbose");
    struct product product = run(unit, expressions, &options);
    if (product.ok || !strstr(product.log, "ptxas info"))
        return product;
    /* That report has taken the place of the assembler's errors. */
    options.count--;
    product = run(unit, expressions, &options);
    product.ok = false;
    return product;
}

struct product unit_check(const struct unit *unit, const struct text_list *expressions)
{
    struct text_list options = common_options(unit->compute_capability);
    text_list_add(&options, "--pre-include=" UNIT_PREAMBLE_NAME);
    if (nvrtc_version() >= FIRST_VERSION_WITH_SYNTAX_ONLY)
        text_list_add(&options, "--fdevice-syntax-only");
    return run(unit, expressions, &options);
}
