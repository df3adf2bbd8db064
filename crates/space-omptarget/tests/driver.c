// A stand-in for the CUDA driver, on which libomptarget can start but cannot run a kernel. It has
// one GPU for each compute capability in STAND_IN_GPUS, and prints a line for each context that is
// started. A negative capability marks a GPU that another process holds exclusively.

#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 8, FIRST_HANDLE = 100, INVALID_DEVICE = 101, UNAVAILABLE = 46, MAJOR = 75, MINOR = 76 };

static int count, capabilities[MOST_GPUS], is_active[MOST_GPUS];

int cuInit(unsigned flags) {
  char* rest = getenv("STAND_IN_GPUS");
  for (count = 0; *rest && count < MOST_GPUS; ++count) capabilities[count] = strtol(rest, &rest, 10);
  return 0;
}

int cuDeviceGetCount(int* answer) { return *answer = count, 0; }

int cuDeviceGet(int* device, int ordinal) {
  if (ordinal < 0 || ordinal >= count) return INVALID_DEVICE;
  return *device = FIRST_HANDLE + ordinal, 0;
}

int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "GPU %d", device - FIRST_HANDLE), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = 1 << 30, 0; }
int cuGetErrorString(int code, const char** text) { return *text = "the device is busy", 0; }
int cuCtxGetLimit(size_t* value, int limit) { return *value = 1024, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = abs(capabilities[device - FIRST_HANDLE]);
  return *value = attribute == MAJOR ? capability / 10 : attribute == MINOR ? capability % 10 : 32, 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return *flags = 0, *active = is_active[device - FIRST_HANDLE], 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  const int ordinal = device - FIRST_HANDLE;
  if (capabilities[ordinal] < 0) return UNAVAILABLE;
  if (!is_active[ordinal]++) printf("<context on GPU %d>\n", ordinal), fflush(stdout);
  return *context = &is_active[ordinal], 0;
}

int cuStreamCreate(void** stream, unsigned flags) { return *stream = &count, 0; }
int cuEventCreate(void** event, unsigned flags) { return *event = &count, 0; }

// libomptarget also requires these symbols to exist.
#define NOTHING(name) int cu##name(void) { return 0; }
NOTHING(CtxEnablePeerAccess) NOTHING(CtxGetDevice) NOTHING(CtxSetCurrent) NOTHING(CtxSetLimit)
NOTHING(DeviceCanAccessPeer) NOTHING(DevicePrimaryCtxRelease_v2) NOTHING(DevicePrimaryCtxSetFlags_v2)
NOTHING(DriverGetVersion) NOTHING(EventDestroy) NOTHING(EventRecord) NOTHING(EventSynchronize) NOTHING(FuncGetAttribute)
NOTHING(LaunchKernel) NOTHING(MemAlloc_v2) NOTHING(MemAllocAsync) NOTHING(MemAllocHost_v2) NOTHING(MemAllocManaged)
NOTHING(MemFree_v2) NOTHING(MemFreeAsync) NOTHING(MemFreeHost) NOTHING(MemcpyDtoDAsync_v2) NOTHING(MemcpyDtoH_v2)
NOTHING(MemcpyDtoHAsync_v2) NOTHING(MemcpyHtoD_v2) NOTHING(MemcpyHtoDAsync_v2) NOTHING(MemcpyPeerAsync)
NOTHING(ModuleGetFunction) NOTHING(ModuleGetGlobal_v2) NOTHING(ModuleLoadDataEx) NOTHING(ModuleUnload)
NOTHING(StreamDestroy_v2) NOTHING(StreamQuery) NOTHING(StreamSynchronize) NOTHING(StreamWaitEvent)
