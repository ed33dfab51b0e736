/* Turns jobs into programs, against made-up arrays that have no memory. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "api/job_request.h"

#define JSON(...) #__VA_ARGS__

struct named_array {
    const char *name;
    enum dtype dtype;
    struct shape shape;
};

struct bound_job {
    struct scope scope;
    const struct named_array *arrays; /* ends with one that has no name */
    struct plan *plan;
    struct program program;
    struct error error;
};

static inline struct expr *find_made_up(struct scope *scope, struct builder *builder,
                                        const char *name)
{
    const struct named_array *named = ((struct bound_job *)scope)->arrays;
    while (named->name && strcmp(named->name, name) != 0)
        named++;
    cr_assert_not_null(named->name, "the test has no array %s", name);
    struct array *array = array_create(named->dtype, &named->shape, builder->error);
    struct expr *input = expr_array(builder, array, name);
    array_release(array);
    return input;
}

static inline bool bind_job(struct bound_job *job, const char *body,
                            const struct named_array *arrays)
{
    *job = (struct bound_job){{find_made_up}, arrays};
    job->plan = job_decode(body, strlen(body), &job->error);
    return job->plan && plan_bind(job->plan, &job->scope, &job->program, &job->error);
}

static inline void free_job(struct bound_job *job)
{
    program_free(&job->program);
    plan_destroy(job->plan);
}
