/* The driver for tests. Areas are shared memory, and a kernel is its twin from twins.c. */

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "gpu/base/clock.h"
#include "gpu/programs/runner/host/twins.h"

struct host {
    struct driver driver;
    bool is_loaded[RUNNER_MODULE_SLOTS];
    float elapsed_ms[BATCH];
};

static sigjmp_buf after_fault;

static struct host *host_of(struct driver *driver)
{
    return (struct host *)driver;
}

static bool start(struct driver *driver, int index)
{
    static struct mailbox mailbox;
    driver->mailbox = &mailbox;
    return true;
}

static bool map(struct driver *driver, int descriptor, bool is_writable, struct area *area)
{
    char *room =
        mmap(NULL, area->bytes + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED ||
        mmap(room + GUARD_BYTES, area->bytes, PROT_READ | (is_writable ? PROT_WRITE : 0),
             MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED)
        return fail(&driver->reply.error, ERROR_INTERNAL, "cannot map an array in a runner: %s",
                    strerror(errno));
    area->address = (uintptr_t)room + GUARD_BYTES;
    return true;
}

static bool unmap(struct driver *driver, struct area area)
{
    munmap((char *)area.address - GUARD_BYTES, area.bytes + 2 * GUARD_BYTES);
    return true;
}

static bool load(struct driver *driver, int module_slot, const void *cubin)
{
    host_of(driver)->is_loaded[module_slot] = true;
    return memcmp(cubin, "\177ELF", 4) == 0 ||
           fail(&driver->reply.error, ERROR_INTERNAL, "a runner's module is not a cubin");
}

static bool open_call(struct driver *driver, struct kernel_call *call)
{
    struct host *host = host_of(driver);
    if (!host->is_loaded[call->module_slot])
        return fail(&driver->reply.error, ERROR_INTERNAL, "a runner did not get its module");
    driver->reply.occupancy = 1;
    return twin_find(call->launch->symbol) ||
           fail(&driver->reply.error, ERROR_NEEDS_GPU, "%s is not one of the test kernels",
                call->launch->symbol);
}

static bool find_variable(struct driver *driver, int module_slot, const char *symbol,
                          uint64_t *address)
{
    *address = (uintptr_t)twin_find_variable(symbol);
    return *address || fail(&driver->reply.error, ERROR_NEEDS_GPU,
                            "%s is not one of the test variables", symbol);
}

static void close_call(struct driver *driver, const struct kernel_call *call, bool keeps_module)
{
    host_of(driver)->is_loaded[call->module_slot] = keeps_module;
}

static bool poison(struct driver *driver, const struct gaps *gaps)
{
    for (const struct gap *gap = gaps->items; gap < gaps->items + gaps->count; gap++) {
        for (uint64_t address = gap->begin; address < gap->end; address++)
            *(unsigned char *)address = POISON_AT(address);
    }
    return true;
}

static bool inspect(struct driver *driver, const struct gaps *gaps)
{
    for (const struct gap *gap = gaps->items; gap < gaps->items + gaps->count; gap++) {
        for (uint64_t address = gap->begin; address < gap->end; address++) {
            if (*(unsigned char *)address != POISON_AT(address))
                driver->mailbox->has_overrun = true;
        }
    }
    return true;
}

static bool zero(struct driver *driver, uint64_t address, size_t bytes)
{
    memset((void *)address, 0, bytes);
    return true;
}

static bool download(struct driver *driver, void *to, uint64_t from, size_t bytes)
{
    memcpy(to, (const void *)from, bytes);
    return true;
}

static bool copy(struct driver *driver, uint64_t to, uint64_t from, size_t bytes)
{
    return download(driver, (void *)to, from, bytes);
}

static void on_fault(int number)
{
    siglongjmp(after_fault, 1);
}

/* One thread after another, along x alone. False after an illegal address. */
static bool run_threads(twin_function *twin, struct kernel_call *call)
{
    if (sigsetjmp(after_fault, true))
        return false;
    const struct launch_shape *shape = &call->shape;
    void *parameters[LAUNCH_MAX_ARGUMENTS];
    kernel_call_pack(call, parameters);
    for (int64_t block = 0; block < shape->grid[0]; block++) {
        for (int64_t thread = 0; thread < shape->block[0]; thread++)
            twin(&(struct thread){parameters, block, thread, block * shape->block[0] + thread});
    }
    return true;
}

/* Only a kernel's faults are caught, so that one of the runner's own still kills it. */
static bool run(struct driver *driver, struct kernel_call *call, int mark)
{
    struct host *host = host_of(driver);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &before);
    double start_ms = clock_now_ms();
    driver->reply.is_illegal_address = !run_threads(twin_find(call->launch->symbol), call);
    if (mark != UNTIMED)
        host->elapsed_ms[mark] = (float)(clock_now_ms() - start_ms);
    sigaction(SIGSEGV, &before, NULL);
    return !driver->reply.is_illegal_address ||
           fail(&driver->reply.error, ERROR_KERNEL_FAULT,
                "the kernel faulted: an illegal memory access was encountered (SIGSEGV)");
}

static bool wait_for_work(struct driver *driver)
{
    return true;
}

static bool read_time(struct driver *driver, int mark, float *elapsed_ms)
{
    *elapsed_ms = host_of(driver)->elapsed_ms[mark];
    return true;
}

static const struct driver_functions functions = {
    .start = start,
    .map = map,
    .unmap = unmap,
    .load = load,
    .open = open_call,
    .find_variable = find_variable,
    .close = close_call,
    .poison = poison,
    .inspect = inspect,
    .zero = zero,
    .copy = copy,
    .run = run,
    .wait = wait_for_work,
    .read_time = read_time,
    .download = download,
};

struct driver *host_driver(void)
{
    static struct host host;
    host.driver.functions = &functions;
    return &host.driver;
}
