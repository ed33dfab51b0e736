/*
 * A job's steps as a few lines for people, such as "y = a * x + 1". They are made from the request
 * alone, so they tell its sender nothing that it did not write.
 */
#pragma once

#include "api/formats/json/document.h"
#include "gpu/plan/plan.h"

#define JOB_OUTLINE_MAX_BYTES 1000

/* Sets the outline of the plan that `job` was decoded to. A long one is cut short with "...". */
bool job_outline(json_t *job, struct plan *plan, struct error *error);
