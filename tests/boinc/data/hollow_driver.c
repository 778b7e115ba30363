// Enough of NVIDIA's driver for a BOINC client to see one card, and too little to compute on.
#include <stddef.h>
#include <stdio.h>

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Hollow"); return 0; }
int cuDeviceComputeCapability(int *major, int *minor, int device) { *major = 8; *minor = 6; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = (size_t)8 << 30; return 0; }
int cuMemAlloc(void *address, size_t bytes) { return 0; }
int cuMemFree(void *address) { return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { CLOCK_KHZ = 13, MULTIPROCESSORS = 16, MAJOR = 75 };
    *value = attribute == CLOCK_KHZ ? 1500000 : attribute == MULTIPROCESSORS ? 28 : attribute == MAJOR ? 8 : 1;
    return 0;
}
