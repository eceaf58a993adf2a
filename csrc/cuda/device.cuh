// The host side that every CUDA operator builds on: the device, its working memory, errors and launches.
#ifndef GODALI_CUDA_DEVICE_CUH_
#define GODALI_CUDA_DEVICE_CUH_

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "common/operands.h"
#include "godali.h"

namespace godali::cuda {

// Throws unless the call succeeded.
void check(cudaError_t);

constexpr int32_t kF16 = -1;  // a type of matrix that only working memory has
constexpr int64_t element_bytes(int32_t dtype) { return dtype == GD_BF16 || dtype == kF16 ? 2 : 4; }

// Owns a handle of the runtime or of a library.
template <auto Destroy>
struct Destroyer {
  template <class T>
  void operator()(T* handle) const {
    Destroy(handle);
  }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Memory = Owned<char*, cudaFree>;
using PinnedMemory = Owned<char*, cudaFreeHost>;

Stream new_stream();
Event new_event();
Memory new_memory(int64_t bytes);
PinnedMemory new_pinned_memory(int64_t bytes);

// Working memory for the operator that is running.
class Scratch {
 public:
  // Room for that many bytes, aligned to 256. It voids the result of the call before.
  char* reserve(int64_t bytes);
  // Frees outgrown blocks. No graph may be left that was recorded with one.
  void trim();

 private:
  std::vector<Memory> blocks_;  // the last is in use
  int64_t bytes_ = 0;
};

// Operators that run one after the other. Outside a graph, all are in the first lane.
struct Lane {
  Stream stream;
  Scratch scratch;
  Scratch workspace;         // cuBLASLt's
  std::vector<Event> marks;  // [n] follows the lane's first n operators in the graph that is being recorded
  size_t marked = 0;         // how many of them are set
};

// How a kernel reports a bad index: a flag in host memory, which the next wait reads.
struct Fault {
  __device__ void raise() const { *flag = 1; }
  volatile int32_t* flag;
};

class Faults {
 public:
  void open();
  // Both texts are literals.
  Fault named(const char* operation, const char* message);
  // Lowers all flags, and throws if one was raised. The stream must be idle.
  void report();

 private:
  PinnedMemory flags_;
  int32_t* on_device_ = nullptr;
  std::vector<std::pair<const char*, const char*>> names_;
};

class Uploads;    // the state of upload
struct Products;  // of matmul
struct Solver;    // of svd

}  // namespace godali::cuda

struct gd_device {
  godali::cuda::Lane& lane() { return lanes[current_lane]; }
  cudaStream_t stream() { return lane().stream.get(); }

  std::array<godali::cuda::Lane, GD_LANES> lanes;
  int current_lane = 0;
  bool one_lane = false;  // graphs run their operators in order
  godali::cuda::Faults faults;
  std::shared_ptr<godali::cuda::Uploads> uploads;
  std::shared_ptr<godali::cuda::Products> products;
  std::shared_ptr<godali::cuda::Solver> solver;
  const char* operation = "";  // that is being called
  int64_t tile_bytes = 0;
  bool recording = false;
  int graphs = 0;  // not yet released
  std::string error;
};

namespace godali::cuda {

// An operator reports failure by throwing.
#define GD_DECLARE(name) void name(gd_device&, const gd_##name##_args&);
GD_OPERATORS(GD_DECLARE)
#undef GD_DECLARE

void open_uploads(gd_device&);
void open_products(gd_device&, int capability, gd_device_info&);
uintptr_t allocate(gd_device&, int64_t bytes);
void release(gd_device&, uintptr_t address);
void upload(gd_device&, const gd_matrix&, const void* host);
void download(gd_device&, const gd_matrix&, void* host);
// Waits for the stream, and throws if a kernel met a bad index.
void wait(gd_device&);
void begin_graph(gd_device&);
void choose_lane(gd_device&, int lane, const int32_t* waits);
void end_graph(gd_device&, gd_graph**);
void run_graph(gd_device&, gd_graph*);
void release_graph(gd_device&, gd_graph*);
// matmul without a bias, activation or gate, and without working memory. It also takes kF16.
void plain_product(gd_device&, const gd_matmul_args&);
// column_sums in one launch and without working memory, for an x of few rows.
void add_rows(gd_device&, const gd_matrix& x, const gd_matrix& sums);

inline Fault fault(gd_device& device, const char* message) {
  return device.faults.named(device.operation, message);
}

// Hands out the parts of an operator's working memory.
class Layout {
 public:
  explicit Layout(const char* base) : next_(reinterpret_cast<uintptr_t>(base)) {}
  template <class T>
  T* array(int64_t count) {
    const uintptr_t start = next_;
    next_ += round_up(count * static_cast<int64_t>(sizeof(T)), 256);
    return reinterpret_cast<T*>(start);
  }
  gd_matrix matrix(int32_t dtype, int64_t rows, int64_t cols) {
    const int64_t size = element_bytes(dtype), stride = round_up(cols, 16 / size);
    return {reinterpret_cast<uintptr_t>(array<char>(rows * stride * size)), rows, cols, stride, dtype};
  }
  uintptr_t end() const { return next_; }

 private:
  uintptr_t next_;
};

// Calls plan(layout) twice, to measure and then to place, and returns what the second call does.
template <class F>
auto in_scratch(gd_device& device, const F& plan) {
  Layout measured(nullptr);
  plan(measured);
  Layout placed(device.lane().scratch.reserve(measured.end()));
  return plan(placed);
}

inline gd_matrix scratch_matrix(gd_device& device, int32_t dtype, int64_t rows, int64_t cols) {
  return in_scratch(device, [&](Layout& layout) { return layout.matrix(dtype, rows, cols); });
}

// The dynamic shared memory that every card from sm_80 on gives a block, beside a little that is static.
constexpr int kMostSharedBytes = 96 << 10;

struct Grid {
  Grid(dim3 blocks, dim3 threads, size_t shared_bytes = 0)
      : blocks(blocks), threads(threads), shared_bytes(shared_bytes) {}
  dim3 blocks, threads;
  size_t shared_bytes;
};

// Queues a kernel, unless its grid is empty.
template <class... Parameters, class... Arguments>
void launch(gd_device& device, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0) return;
  if (grid.shared_bytes > 0) {  // always the same limit, so that no call lowers it under a recorded graph
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes));
  }
  cudaLaunchConfig_t config = {};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = device.stream();
  check(cudaLaunchKernelEx(&config, kernel, static_cast<Parameters>(arguments)...));
}

}  // namespace godali::cuda
#endif  // GODALI_CUDA_DEVICE_CUH_
