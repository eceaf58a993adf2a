// The card, its errors, and the checks on a launch.
#include <fstream>
#include <map>
#include <utility>

#include "emulator.h"

namespace emulator {
namespace {

thread_local cudaError_t last_error;
std::string reason;
std::ofstream trace_file;
std::map<const void*, size_t> allowed_shared;  // by kernel

std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

cudaError_t exists(int ordinal) {
  return ordinal == 0 ? cudaSuccess : refuse(cudaErrorInvalidDevice, "invalid device ordinal");
}

bool within(dim3 size, dim3 limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

}  // namespace

bool reversed;
std::recursive_mutex mutex;
cudaError_t sticky;

cudaError_t refuse(cudaError_t error, const std::string& why) {
  if (!sticky) reason = why;
  return last_error = error;
}

const char* last_reason() {
  const Lock lock(mutex);
  thread_local std::string copy;
  return (copy = reason).c_str();
}

void trace(const char* line) { trace_file << line << std::endl; }

cudaError_t allow_shared(const void* kernel, int bytes) {
  const Lock lock(mutex);
  if (size_t(bytes) > kMaxShared)
    return refuse(cudaErrorInvalidValue, "more shared memory than the card has");
  allowed_shared[kernel] = bytes;
  return sticky;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> call) {
  const Lock lock(mutex);
  const dim3 block = config.blockDim;
  if (!within(config.gridDim, {INT32_MAX, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > kMaxThreads) {
    return refuse(cudaErrorInvalidConfiguration, "a grid or block is empty or too large");
  }
  const auto allowed = allowed_shared.find(kernel);
  const bool raised = allowed != allowed_shared.end();
  if (config.dynamicSmemBytes > (raised ? allowed->second : kDefaultShared)) {
    return refuse(cudaErrorInvalidValue, "more dynamic shared memory than the kernel is allowed");
  }
  return enqueue(config.stream, [=, call = std::move(call)] {
    run_grid(config, raised ? kMaxShared : kDefaultShared, call);
  });
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaDriverGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }

cudaError_t cudaSetDevice(int ordinal) {
  const Lock lock(mutex);
  return exists(ordinal);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  const Lock lock(mutex);
  EMULATOR_TRY(exists(ordinal));
  const std::string order = variable("GODALI_EMULATOR_ORDER");
  reversed = order == "reverse";
  if (!reversed && order != "forward" && !order.empty()) {
    return refuse(cudaErrorInvalidValue, "GODALI_EMULATOR_ORDER must be forward or reverse");
  }
  trace_file = std::ofstream(variable("GODALI_EMULATOR_TRACE"), std::ios::app);
  *properties = {"", {}, 8, 6};
  snprintf(properties->name, sizeof properties->name, "CUDA emulator, %s order",
           reversed ? "reverse" : "forward");
  return cudaSuccess;
}

cudaError_t cudaGetLastError() {
  const Lock lock(mutex);
  return sticky ? sticky : std::exchange(last_error, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t error) {
  thread_local std::string name;
  return (name = "CUDA error " + std::to_string(error)).c_str();
}

const char* cudaGetErrorString(cudaError_t error) { return error ? last_reason() : "no error"; }
