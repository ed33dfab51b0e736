/* Monotonic time, in milliseconds, and waiting by it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

double clock_now_ms(void);

/* The exception: seconds since 1970, for times that people read or that outlast the process. */
double clock_calendar_s(void);

/* Makes a condition variable that clock_wait_until can use. */
void clock_condition_init(pthread_cond_t *condition);

/* pthread_cond_timedwait; false once the deadline, which may be infinite, has passed. */
bool clock_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline_ms);
