/*
 * A call that has succeeded is kept with its plan and its program, but holds no array and no
 * workspace. A later call of the same version with the same shapes puts its own data, names and
 * numbers in that plan, and the function is neither decoded, linked nor bound. Any thread may call.
 */
#pragma once

#include "server/functions/link.h"

/*
 * For a plan with calls, which is not linked yet. If it is true, an earlier one has replaced it,
 * linked and with its arguments and options. Otherwise it may have been marked to be kept.
 * `holds_result` is what the caller will set in its callee.
 */
bool reuse_call(const struct linking *linking, struct plan **plan, bool holds_result);
