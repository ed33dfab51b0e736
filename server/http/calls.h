/* Calls of functions, for the routes that make jobs of them. */
#pragma once

#include "server/functions/directory.h"
#include "server/http/request.h"

/* The query's `version`. It leaves the number as it is if there is none. */
bool calls_read_version(struct request *request, int64_t *number);
/* The version that the request's path and query name. Release it either way. */
bool calls_find_function(struct request *request, struct found_function *found);

/* A job of one call. It borrows `args`. That may be NULL, and so may `out`: names and commas. */
struct plan *calls_create_plan(const char *function, int64_t number, json_t *args, const char *out,
                               struct error *error);
/* Fails with that code if one of the call's arguments is an array's name. */
bool calls_check_data(const struct plan *plan, const char *sender, enum error_code code,
                      struct error *error);

/* link_calls or reuse_call, if the plan has calls, for the request's sender. `draft` may be NULL.
 */
bool calls_link(struct request *request, struct plan **plan, struct function_version *draft);

/*
 * Takes a linked plan, and waits until its job has ended, well or not. It cancels the job if the
 * client hangs up. The caller gets a reference to the job, and a hold on its work.
 */
struct job *calls_run(struct request *request, struct plan *plan);
