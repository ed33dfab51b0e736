/*
 * A call that has succeeded is kept with its plan and its program, but holds no array and no
 * workspace. A later call of the same version with the same shapes puts its own data, names and
 * numbers in that plan, and the function is neither decoded, linked nor bound. Any thread may call.
 */
#pragma once

#include "server/functions/link.h"

/*
 * Takes the plan of one call, which is not linked yet. Gives an earlier one, linked and with this
 * one's arguments; or else the same, marked to be kept. `holds_result` is what the caller will set
 * in its callee.
 */
struct plan *reuse_call(const struct linking *linking, struct plan *plan, bool holds_result);
