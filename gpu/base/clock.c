#include "gpu/base/clock.h"

#include <math.h>
#include <stdint.h>
#include <time.h>

double clock_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

double clock_calendar_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void clock_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline_ms)
{
    int64_t nanoseconds = (int64_t)fmin(deadline_ms * 1e6, 0x1p62);
    struct timespec deadline = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}
