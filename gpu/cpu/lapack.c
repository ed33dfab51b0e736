/* OpenBLAS's LAPACK. Scratch: the integers and the reals that some routines need, then `work`. */

#include <lapack.h>

#include "gpu/base/macros.h"
#include "gpu/cpu/library.h"

#define EITHER(real, complex_name, ...) \
    (call->is_complex ? LAPACK_z##complex_name(__VA_ARGS__) : LAPACK_d##real(__VA_ARGS__))

struct room {
    int *integers;
    int integer_count;
    double *reals;
    int real_count;
    void *work;
    int work_count; /* -1 asks for the count, which comes back in `work` */
};

static void find_singular_values(const struct factorisation *call, const struct room *room)
{
    const char *job = call->k == 0 ? "N" : call->k == call->n ? "S" : "A";
    void *const *out = call->more;
    if (call->is_complex)
        LAPACK_zgesdd(job, &call->m, &call->n, call->a, &call->m, out[0], out[1], &call->m, out[2],
                      &call->n, room->work, &room->work_count, room->reals, room->integers,
                      call->info);
    else
        LAPACK_dgesdd(job, &call->m, &call->n, call->a, &call->m, out[0], out[1], &call->m, out[2],
                      &call->n, room->work, &room->work_count, room->integers, call->info);
}

static void find_symmetric_eigenvalues(const struct factorisation *call, const struct room *room)
{
    const char *job = call->k ? "V" : "N";
    if (call->is_complex)
        LAPACK_zheevd(job, "L", &call->n, call->a, &call->n, call->more[0], room->work,
                      &room->work_count, room->reals, &room->real_count, room->integers,
                      &room->integer_count, call->info);
    else
        LAPACK_dsyevd(job, "L", &call->n, call->a, &call->n, call->more[0], room->work,
                      &room->work_count, room->integers, &room->integer_count, call->info);
}

static void find_eigenvalues(const struct factorisation *call, const struct room *room)
{
    const char *job = call->k ? "V" : "N";
    const int *n = &call->n;
    if (call->is_complex) {
        LAPACK_zgeev("N", job, n, call->a, n, call->more[0], NULL, n, call->more[1], n, room->work,
                     &room->work_count, room->reals, call->info);
        return;
    }
    int found = room->work_count > 0 ? *n : 0; /* A query finds none. */
    LAPACK_dgeev("N", job, n, call->a, n, room->reals, room->reals + found, NULL, n, call->more[1],
                 n, room->work, &room->work_count, call->info);
    double *pairs = call->more[0];
    for (int i = 0; i < found; i++) {
        pairs[2 * i] = room->reals[i];
        pairs[2 * i + 1] = room->reals[found + i];
    }
}

static void run(const struct factorisation *call, const struct room *room)
{
    const int *m = &call->m;
    const int *n = &call->n;
    void *const *more = call->more;
    switch (call->function) {
    case LIBRARY_GETRF:
        EITHER(getrf, getrf, m, n, call->a, m, more[0], call->info);
        break;
    case LIBRARY_GETRS:
        if (*(const int *)more[1] != 0)
            EITHER(getrs, getrs, call->k ? "T" : "N", m, n, more[0], m, more[1], call->a, m,
                   call->info);
        break;
    case LIBRARY_POTRF:
        EITHER(potrf, potrf, "L", n, call->a, n, call->info);
        break;
    case LIBRARY_GEQRF:
        EITHER(geqrf, geqrf, m, n, call->a, m, more[0], room->work, &room->work_count, call->info);
        break;
    case LIBRARY_ORGQR:
        EITHER(orgqr, ungqr, m, n, &call->k, call->a, m, more[0], room->work, &room->work_count,
               call->info);
        break;
    case LIBRARY_SYEVD:
        find_symmetric_eigenvalues(call, room);
        break;
    case LIBRARY_GESVD:
        find_singular_values(call, room);
        break;
    default:
        find_eigenvalues(call, room);
    }
}

/* The counts alone, by the formulas of LAPACK's manual. */
static struct room measure(const struct task *task)
{
    struct factorisation call = library_member(task, NULL, 0);
    if (call.function < LIBRARY_GEQRF)
        return (struct room){0};
    double answer[2] = {0};
    double real = 0;
    int integer = 0;
    call.info = &(int){0};
    run(&call, &(struct room){&integer, -1, &real, -1, answer, -1});
    int side = (int)smaller(call.m, call.n);
    bool has_square = call.is_complex && call.k > 0 && call.function >= LIBRARY_SYEVD &&
                      call.function != LIBRARY_GEEV;
    return (struct room){.integer_count = 8 * side,
                         .real_count = 8 * side + (has_square ? side * (2 * call.m + 3 * side) : 0),
                         .work_count = (int)answer[0]};
}

int64_t lapack_scratch_bytes(const struct task *task)
{
    struct room room = measure(task);
    return room.integer_count * (int64_t)sizeof(int) + room.real_count * (int64_t)sizeof(double) +
           room.work_count * (int64_t)dtype_size(task->writes->dtype);
}

void lapack_run(const struct task *task, char *const *values, int64_t member, char *scratch)
{
    struct factorisation call = library_member(task, values, member);
    struct room room = measure(task);
    room.integers = (void *)scratch;
    room.reals = (void *)(room.integers + room.integer_count);
    room.work = room.reals + room.real_count;
    run(&call, &room);
}
