// The OpenCL calls that name a GPU, and the entry point of a LiteRT 2.4 dispatch library.
#include <cstddef>
#include <cstdint>
#include <cstdio>

extern "C" {

int clGetPlatformIDs(uint32_t /*capacity*/, void** /*platforms*/, uint32_t* /*count*/) { return 0; }

int clGetDeviceIDs(void* /*platform*/, uint64_t type, uint32_t /*capacity*/, void** /*devices*/,
                   uint32_t* /*count*/) {
  return type == 4 ? 0 : -1;  // CL_DEVICE_TYPE_GPU
}

int clGetDeviceInfo(void* /*device*/, uint32_t name, size_t size, void* value, size_t* /*used*/) {
  if (name != 0x102b) return -30;  // CL_DEVICE_NAME
  return std::snprintf(static_cast<char*>(value), size, "QUALCOMM Adreno(TM) 750") > 0 ? 0 : -30;
}

int LiteRtDispatchQueryInterface() { return 1; }
}
