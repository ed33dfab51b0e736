/*
 * Calls that have succeeded, kept with their plans and programs for a few seconds. The next call of
 * the same version with the same shapes takes one, and is neither decoded, linked nor bound. One
 * that is kept holds no array. Any thread may call.
 */
#pragma once

#include "server/functions/link.h"

struct bindings;

struct bindings *bindings_create(struct error *error);
/* Takes NULL too. No job may be left. */
void bindings_destroy(struct bindings *all);
void bindings_expire(struct bindings *all);

/*
 * Takes the plan of one call, which is not linked yet. Gives an earlier one, linked and with this
 * one's data; or else the same, marked to be kept. `holds_result` is what the caller will set in
 * its callee.
 */
struct plan *bindings_reuse(const struct linking *linking, struct plan *plan, bool holds_result);
