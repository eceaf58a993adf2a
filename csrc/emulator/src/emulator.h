// What the parts of the emulator share. There is one card, and one lock round every call.
#ifndef GODALI_EMULATOR_H_
#define GODALI_EMULATOR_H_

#include <cuda_runtime.h>

#include <functional>
#include <mutex>
#include <string>

namespace emulator {

// The limits of compute capability 8.6, the smallest among the cards that the library supports.
constexpr int kMaxThreads = 1024;
constexpr size_t kDefaultShared = 48 << 10, kMaxShared = 99 << 10;
constexpr size_t kMemory = size_t{4} << 30;

// A NaN in fp32, bf16 and fp64, and an index far out of range.
constexpr uint32_t kPoison = 0x7fff7fff;
void poison(void* start, size_t bytes);

// Whether $GODALI_EMULATOR_ORDER was "reverse" when the card was last opened.
extern bool reversed;
// Adds a line to the file that $GODALI_EMULATOR_TRACE named then.
void trace(const char* line);

using Lock = std::lock_guard<std::recursive_mutex>;
extern std::recursive_mutex mutex;

// Records an error for cudaGetLastError, and the reason that cudaGetErrorString will give.
cudaError_t refuse(cudaError_t error, const std::string& reason);
const char* last_reason();

// The fault of a kernel. As on a card, every later call returns it.
extern cudaError_t sticky;

enum class Space { kPageable, kPinned, kDevice, kInvalid };
// Where a range of bytes lies; kInvalid if it is in freed device memory or overruns its allocation.
Space space_of(const void* start, size_t bytes);
bool in_device_range(const void* address);
// Device memory is readable only while stream work runs.
void expose_device_memory(bool exposed);

// Gives work to a stream, or to the graph that it is capturing.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
bool capturing(cudaStream_t stream);
// Refuses a call that is forbidden while this thread captures, and spoils the capture.
cudaError_t outside_capture(const char* call);

// Runs a kernel to its end or its first fault. shared_limit is for static and dynamic memory together.
void run_grid(const cudaLaunchConfig_t& config, size_t shared_limit, const std::function<void()>& kernel);

}  // namespace emulator

#define EMULATOR_TRY(call) \
  if (const cudaError_t error = (call)) return error

#endif  // GODALI_EMULATOR_H_
