/* Stands in for libnvidia-ml.so.1. The variables that test_gpus.py sets say what it answers.
 *
 * NVML_START is the code that starting gives. NVML_GPUS has a word for each GPU: an error's code, or a UUID.
 * A UUID that ends in "mig" is in MIG mode, with instances at the indexes 0 and 2. One that ends in "soc" has no memory.
 * One with "reset" asks for a recovery action, one with "worn" has failed to remap a row, and one with "old" knows neither.
 * One with "firmware" keeps 479.5 MiB for itself; one with "old" cannot say.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, FUNCTION_NOT_FOUND = 13, CRASH = -1, HANG = -2, INSTANCE = 100 };

static char *gpus[8];
static unsigned count;

/* A handle is 1 + the GPU's index, plus INSTANCE * (1 + the instance's index). */
static const char *gpu(intptr_t handle) { return gpus[handle % INSTANCE - 1]; }
static int is(intptr_t handle, const char *kind) { return strstr(gpu(handle), kind) != NULL; }

int nvmlInitWithFlags(unsigned flags) {
    int code = atoi(getenv("NVML_START"));
    if (code == CRASH) _exit(70);
    if (code == HANG) pause();
    puts("WARNING: the library prints to standard output");
    fflush(stdout);
    for (char *word = strtok(strdup(getenv("NVML_GPUS")), " "); word; word = strtok(NULL, " ")) gpus[count++] = word;
    return code;
}

const char *nvmlErrorString(int code) { return "some error"; }

int nvmlDeviceGetCount_v2(unsigned *result) { return *result = count, 0; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *handle) { return *handle = index + 1, atoi(gpus[index]); }

int nvmlDeviceGetUUID(intptr_t handle, char *text, unsigned size) {
    if (handle > INSTANCE) snprintf(text, size, "MIG-%d", (int)handle);
    else snprintf(text, size, "%s", gpu(handle));
    return 0;
}

int nvmlDeviceGetName(intptr_t handle, char *text, unsigned size) {
    return snprintf(text, size, handle > INSTANCE ? "NVIDIA A30 MIG 2g.12gb" : "NVIDIA A30"), 0;
}

int nvmlDeviceGetMemoryInfo(intptr_t handle, unsigned long long *memory) {
    memory[0] = 24ULL << 30;
    return is(handle, "soc") ? NOT_SUPPORTED : is(handle, "unprivileged-mig") ? NO_PERMISSION : 0;
}

struct memory { unsigned version; unsigned long long total, reserved, free, used; };

int nvmlDeviceGetMemoryInfo_v2(intptr_t handle, struct memory *memory) {
    memory->total = 24ULL << 30;
    memory->reserved = is(handle, "firmware") ? 959ULL << 19 : 0;
    return is(handle, "old") ? FUNCTION_NOT_FOUND : 0;
}

int nvmlDeviceGetMigMode(intptr_t handle, unsigned *current, unsigned *pending) {
    return *current = *pending = 1, is(handle, "mig") ? 0 : NOT_SUPPORTED;
}

struct field { unsigned id, scope; long long time, latency; int type, code; unsigned long long value; };

int nvmlDeviceGetFieldValues(intptr_t handle, int size, struct field *fields) {
    for (struct field *field = fields; field < fields + size; field++) {
        field->code = is(handle, "old") ? NOT_SUPPORTED : 0;
        field->value = field->code || (field->id == 230 && is(handle, "reset")) || (field->id == 145 && is(handle, "worn"));
    }
    return is(handle, "soc") ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetMaxMigDeviceCount(intptr_t handle, unsigned *result) { return *result = 4, 0; }

int nvmlDeviceGetMigDeviceHandleByIndex(intptr_t handle, unsigned index, intptr_t *instance) {
    return *instance = handle + INSTANCE * (index + 1), index % 2 ? NOT_FOUND : 0;
}
