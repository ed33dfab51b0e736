/* Errors on the wire. */
#pragma once

#include "api/document.h"

unsigned error_http_status(enum error_code code);

/* {"code", "message", "field"}, the last only if one is at fault. */
json_t *error_encode(const struct error *error);
