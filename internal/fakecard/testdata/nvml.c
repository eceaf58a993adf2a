// An old NVML with a card and a MIG instance. It has no utilisation function, and the instance has no power.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, CLOCK_SM = 1 };

static const char* uuids[] = {"GPU-00000000-0000-0000-0000-000000000000",
                              "MIG-00000000-0000-0000-0000-000000000001"};
typedef const char** Device;

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned* n) { return *n = 1, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, Device* d) { return *d = uuids + i, SUCCESS; }

int nvmlDeviceGetHandleByUUID(const char* uuid, Device* d) {
  for (*d = uuids; *d < uuids + 2; ++*d) {
    if (!strcmp(**d, uuid)) return SUCCESS;
  }
  return NOT_FOUND;
}

int nvmlSystemGetDriverVersion(char* text, unsigned n) { return snprintf(text, n, "580.1"), SUCCESS; }
int nvmlDeviceGetName(Device d, char* text, unsigned n) { return snprintf(text, n, "Fake card"), SUCCESS; }
int nvmlDeviceGetUUID(Device d, char* text, unsigned n) { return snprintf(text, n, "%s", *d), SUCCESS; }
int nvmlDeviceGetClockInfo(Device d, int kind, unsigned* mhz) {
  return *mhz = kind == CLOCK_SM ? 1980 : 2619, SUCCESS;
}
int nvmlDeviceGetPowerUsage(Device d, unsigned* mw) {
  return *mw = 312400, d == uuids ? SUCCESS : NOT_SUPPORTED;
}
int nvmlDeviceGetEnforcedPowerLimit(Device d, unsigned* mw) { return *mw = 700000, SUCCESS; }
int nvmlDeviceGetTotalEnergyConsumption(Device d, uint64_t* mj) { return *mj = 5000000000, SUCCESS; }

int nvmlDeviceGetMemoryInfo(Device d, uint64_t total_free_used[3]) {
  total_free_used[0] = 80ull << 30, total_free_used[1] = 79ull << 30, total_free_used[2] = 1ull << 30;
  return SUCCESS;
}
