/* nvml.h is missing from some toolkits, so the few declarations that we need are here. */

#include "gpu/cuda/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define SUCCESS 0
#define DIE_SENSOR 0

struct utilization {
    unsigned gpu_percent;
    unsigned memory_percent;
};

struct memory {
    unsigned long long total_bytes;
    unsigned long long free_bytes;
    unsigned long long used_bytes;
};

struct nvml {
    void *library;
    void *device;
    int (*start)(void);
    int (*stop)(void);
    int (*driver_version)(char *text, unsigned capacity);
    int (*find_device)(const char *uuid, void **device);
    int (*utilization)(void *device, struct utilization *utilization);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*power)(void *device, unsigned *milliwatts);
    int (*memory)(void *device, struct memory *memory);
};

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol;
}

static bool start(struct nvml *nvml)
{
    void *library = nvml->library;
    return find(library, "nvmlInit_v2", (void *)&nvml->start) &&
           find(library, "nvmlShutdown", (void *)&nvml->stop) &&
           find(library, "nvmlSystemGetDriverVersion", (void *)&nvml->driver_version) &&
           find(library, "nvmlDeviceGetHandleByUUID", (void *)&nvml->find_device) &&
           find(library, "nvmlDeviceGetUtilizationRates", (void *)&nvml->utilization) &&
           find(library, "nvmlDeviceGetTemperature", (void *)&nvml->temperature) &&
           find(library, "nvmlDeviceGetPowerUsage", (void *)&nvml->power) &&
           find(library, "nvmlDeviceGetMemoryInfo", (void *)&nvml->memory) &&
           nvml->start() == SUCCESS;
}

struct nvml *nvml_open(struct device_info *info)
{
    struct nvml *nvml = calloc(1, sizeof *nvml);
    if (!nvml)
        return NULL;
    nvml->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!nvml->library || !start(nvml)) {
        free(nvml);
        return NULL;
    }
    nvml->driver_version(info->driver_version, sizeof info->driver_version);
    /* Its numbering need not be CUDA's. */
    if (nvml->find_device(info->identity.uuid, &nvml->device) == SUCCESS)
        return nvml;
    nvml_close(nvml);
    return NULL;
}

struct device_readings nvml_read(const struct nvml *nvml)
{
    struct device_readings readings = {NAN, NAN, NAN, NAN};
    if (!nvml)
        return readings;
    struct utilization utilization;
    struct memory memory;
    unsigned value = 0;
    if (nvml->utilization(nvml->device, &utilization) == SUCCESS)
        readings.utilization_percent = utilization.gpu_percent;
    if (nvml->temperature(nvml->device, DIE_SENSOR, &value) == SUCCESS)
        readings.temperature_c = value;
    if (nvml->power(nvml->device, &value) == SUCCESS)
        readings.power_w = value / 1e3;
    if (nvml->memory(nvml->device, &memory) == SUCCESS)
        readings.memory_used_bytes = (double)memory.used_bytes;
    return readings;
}

void nvml_close(struct nvml *nvml)
{
    if (nvml)
        nvml->stop();
    free(nvml);
}
