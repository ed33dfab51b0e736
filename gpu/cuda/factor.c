/*
 * Plans and launches kernels/factor.cuh. cuSOLVER takes as long over a small matrix as this does
 * over thousands. A chunk is a range of a batch's members.
 */

#include "gpu/cuda/kernels/arguments.h"
#include "gpu/cuda/prepared.h"

static const char *const routines[LIBRARY_GEEV + 1] = {[LIBRARY_GETRF] = "getrf",
                                                       [LIBRARY_GETRS] = "getrs",
                                                       [LIBRARY_POTRF] = "potrf",
                                                       [LIBRARY_SYEVD] = "syevd"};

static int threads_of(const struct factorisation *member)
{
    return member->function == LIBRARY_GETRS ? member->n : 1;
}

static bool enqueue_factor(struct cuda *cuda, const struct cuda_task *prepared,
                           const struct chunk_context *context, struct error *error)
{
    struct factorisation first = library_member(prepared->base.task, context->values, 0);
    struct factor_arguments arguments = {
        .a = first.a,
        .more = {first.more[0], first.more[1]},
        .infos = first.info,
        .scratch = context->scratch,
        .begin = context->chunk.kept_begin * threads_of(&first),
        .end = context->chunk.kept_end * threads_of(&first),
        .side = first.m,
        .columns = threads_of(&first),
        .k = first.k,
    };
    return kernel_launch(prepared->kernel, 0,
                         divide_up(arguments.end - arguments.begin, FACTOR_THREADS), FACTOR_THREADS,
                         &arguments, context->stream, error);
}

bool cuda_plan_factor(struct cuda_task *prepared, const struct device_info *info)
{
    const struct task *task = prepared->base.task;
    struct factorisation member = library_member(task, NULL, 0);
    double flops =
        library_flops(task) * (member.function == LIBRARY_SYEVD ? JACOBI_FLOPS_FACTOR : 1);
    double thread_flops = flops / threads_of(&member);
    double chunk_flops = CHUNK_SECONDS * cuda_bytes_per_s(info) / FACTOR_BYTES_PER_FLOP;
    if (!routines[member.function] || flops > chunk_flops || thread_flops > MAX_FACTOR_FLOPS ||
        thread_flops > FACTOR_FLOPS_PER_CALL * (double)task->kept.elements)
        return false;
    prepared->enqueue = enqueue_factor;
    prepared->base.chunking = chunking_make(task->kept.elements, 1, chunk_flops / flops, 1, 1);
    if (member.function == LIBRARY_SYEVD)
        prepared->base.scratch_bytes = prepared->base.chunking.kept_per_chunk * member.m *
                                       member.m * dtype_size(task->writes->dtype);
    prepared->source.entries[0] = "factor";
    buffer_printf(&prepared->source.text,
                  "#define IS_COMPLEX %d\n#define ROUTINE %s\n"
                  "#include \"gpu/cuda/kernels/factor.cuh\"\n",
                  member.is_complex, routines[member.function]);
    return true;
}
