// Device memory, copies to and from it, and the wait that reports bad indices.
#include <array>
#include <cstring>
#include <utility>

#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int64_t kFirstScratchBytes = 4 << 20;
constexpr int64_t kShortRowBytes = 256;
constexpr size_t kMostFaults = 64;

// Rows of bytes, `pitch` apart on the device and end to end on the host.
struct Rows {
  explicit Rows(const gd_matrix& m)
      : data(reinterpret_cast<char*>(m.data)),
        count(m.rows),
        bytes(m.cols * element_bytes(m.dtype)),
        pitch(m.stride * element_bytes(m.dtype)) {
    if (bytes == pitch) pitch = bytes *= std::exchange(count, 1);
  }
  char* data;
  int64_t count, bytes, pitch;
};

void copy_rows(char* to, int64_t to_pitch, const char* from, int64_t from_pitch, int64_t bytes, int64_t rows,
               cudaMemcpyKind kind, cudaStream_t stream) {
  // A pitch has a limit that one long row may pass.
  check(rows == 1 ? cudaMemcpyAsync(to, from, bytes, kind, stream)
                  : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows, kind, stream));
}

template <class T>
__global__ void pack_kernel(gd_matrix from, T* to) {
  for_runs<1>(from, [&](int64_t i, int64_t j, int) { to[i * from.cols + j] = row<T>(from, i)[j]; });
}

}  // namespace

Memory new_memory(int64_t bytes) {
  void* memory;
  check(cudaMalloc(&memory, bytes));
  return Memory(static_cast<char*>(memory));
}

PinnedMemory new_pinned_memory(int64_t bytes) {
  void* memory;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
  return PinnedMemory(static_cast<char*>(memory));
}

char* Scratch::reserve(int64_t bytes) {
  if (blocks_.empty() || bytes > bytes_) {
    const int64_t size = std::max({bytes, 2 * bytes_, kFirstScratchBytes});
    blocks_.push_back(new_memory(size));
    bytes_ = size;
  }
  return blocks_.back().get();
}

void Scratch::trim() {
  if (!blocks_.empty()) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
}

void Faults::open() {
  flags_ = new_pinned_memory(kMostFaults * sizeof(int32_t));
  memset(flags_.get(), 0, kMostFaults * sizeof(int32_t));
  void* mapped;
  check(cudaHostGetDevicePointer(&mapped, flags_.get(), 0));
  on_device_ = static_cast<int32_t*>(mapped);
}

Fault Faults::named(const char* operation, const char* message) {
  const std::pair name(operation, message);
  const size_t index = std::find(names_.begin(), names_.end(), name) - names_.begin();
  require(index < kMostFaults, "too many kinds of fault");
  if (index == names_.size()) names_.push_back(name);
  return {on_device_ + index};
}

void Faults::report() {
  volatile int32_t* flags = reinterpret_cast<int32_t*>(flags_.get());
  std::string text;
  for (size_t i = 0; i < names_.size(); i++) {
    if (!flags[i]) continue;
    flags[i] = 0;
    text += std::string(text.empty() ? "" : "; ") + names_[i].first + ": " + names_[i].second;
  }
  if (!text.empty()) throw std::invalid_argument(text);
}

// An upload passes through a ring of pinned memory, so the host waits only when it is a whole ring ahead.
//
// Queued kernels may still read the destination, so only the compute stream writes it. A large upload
// first crosses the bus on the copy stream, beside those kernels, into the ring's twin on the device.
class Uploads {
 public:
  Uploads()
      : stream_(new_stream()),
        arrived_(new_event()),
        pinned_(new_pinned_memory(kParts * kPartBytes)),
        twin_(new_memory(kParts * kPartBytes)) {
    for (Event& event : consumed_) event = new_event();
  }

  void send(const Rows& to, const char* from, cudaStream_t compute) {
    const int64_t rows_at_once = std::max<int64_t>(kPartBytes / to.bytes, 1);
    for (int64_t i = 0; i < to.count; i += rows_at_once) {
      for (int64_t j = 0; j < to.bytes; j += kPartBytes) {
        send_piece(to.data + i * to.pitch + j, to.pitch, from + i * to.bytes + j,
                   std::min(to.bytes - j, int64_t{kPartBytes}), std::min(to.count - i, rows_at_once),
                   compute);
      }
    }
  }

 private:
  static constexpr int kParts = 8;
  static constexpr int64_t kPartBytes = 4 << 20;
  static constexpr int64_t kSmallBytes = 32 << 10;  // crosses faster than two streams can meet

  // The offset of free room in the ring.
  int64_t take(int64_t bytes, cudaStream_t compute) {
    if (used_ + bytes > kPartBytes) {
      check(cudaEventRecord(consumed_[part_].get(), compute));
      part_ = (part_ + 1) % kParts;
      used_ = 0;
      check(cudaEventSynchronize(consumed_[part_].get()));  // at once, if it was never recorded
    }
    return part_ * kPartBytes + std::exchange(used_, used_ + round_up(bytes, 256));
  }

  void send_piece(char* to, int64_t pitch, const char* from, int64_t bytes, int64_t rows,
                  cudaStream_t compute) {
    const int64_t size = bytes * rows, at = take(size, compute);
    char *pinned = pinned_.get() + at, *twin = twin_.get() + at;
    memcpy(pinned, from, size);
    if (size <= kSmallBytes)
      return copy_rows(to, pitch, pinned, bytes, bytes, rows, cudaMemcpyHostToDevice, compute);
    check(cudaMemcpyAsync(twin, pinned, size, cudaMemcpyHostToDevice, stream_.get()));
    check(cudaEventRecord(arrived_.get(), stream_.get()));
    check(cudaStreamWaitEvent(compute, arrived_.get(), 0));
    copy_rows(to, pitch, twin, bytes, bytes, rows, cudaMemcpyDeviceToDevice, compute);
  }

  Stream stream_;
  Event arrived_;
  PinnedMemory pinned_;
  Memory twin_;
  std::array<Event, kParts> consumed_;  // the compute stream is done with that part
  int part_ = 0;
  int64_t used_ = 0;
};

void open_uploads(gd_device& device) { device.uploads = std::make_shared<Uploads>(); }

uintptr_t allocate(gd_device& device, int64_t bytes) {
  Memory memory = new_memory(bytes);
  check(cudaMemsetAsync(memory.get(), 0, bytes, device.stream()));
  return reinterpret_cast<uintptr_t>(memory.release());
}

void release(gd_device& device, uintptr_t address) {
  const Memory memory(reinterpret_cast<char*>(address));
  check(cudaStreamSynchronize(device.stream()));
  if (device.graphs > 0) return;
  for (Lane& lane : device.lanes) lane.scratch.trim(), lane.workspace.trim();
}

void upload(gd_device& device, const gd_matrix& m, const void* host) {
  if (m.rows == 0 || m.cols == 0) return;
  device.uploads->send(Rows(m), static_cast<const char*>(host), device.stream());
}

void download(gd_device& device, const gd_matrix& m, void* host) {
  if (m.rows > 0 && m.cols > 0) {
    Rows from(m);
    if (from.count > 1 && from.bytes < kShortRowBytes) {  // the bus would take them one by one
      char* packed = device.lane().scratch.reserve(from.count * from.bytes);
      with_type(m, [&](auto t) {
        using T = decltype(t);
        launch(device, pack_kernel<T>, runs_grid<1>(m), m, reinterpret_cast<T*>(packed));
      });
      from = Rows({reinterpret_cast<uintptr_t>(packed), m.rows, m.cols, m.cols, m.dtype});
    }
    copy_rows(static_cast<char*>(host), from.bytes, from.data, from.pitch, from.bytes, from.count,
              cudaMemcpyDeviceToHost, device.stream());
  }
  wait(device);
}

void wait(gd_device& device) {
  check(cudaStreamSynchronize(device.stream()));
  device.faults.report();
}

}  // namespace godali::cuda
