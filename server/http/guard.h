/* Who is calling, and whether they may. A refusal sets the request's error. */
#pragma once

#include "server/http/request.h"

/* Keeps out web pages from elsewhere, and notes an origin that --cors-origin admits. */
bool guard_check_page(struct request *request);

/* Whether an admitted page's browser is asking what it may send. That carries no token. */
bool guard_is_preflight(const struct request *request, const char *method);

/* Once the route is known: sets the caller, and the workspace that it acts in. */
bool guard_admit(struct request *request);

/* On a route open to anyone: the workspace in which the sender could call functions, or NULL. */
const char *guard_calling_workspace(struct request *request);
