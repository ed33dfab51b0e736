/* Finds the GPU that was asked for, and describes it. */
#pragma once

#include "gpu/core/device_info.h"
#include "gpu/core/error.h"

/* `device` is an index, or a UUID or the start of one. Creates no context. */
bool cuda_describe(const char *device, struct device_info *info, struct error *error);
