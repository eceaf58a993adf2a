// Device and pinned memory, and copies between them.
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <vector>

#include "emulator.h"

namespace emulator {
namespace {

constexpr size_t kPage = 4096, kGap = 1 << 20, kArena = size_t{1} << 38;
constexpr int kReserve = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Addresses are never reused, and every allocation ends within 256 bytes of an unreadable gap.
char* const arena = static_cast<char*>(mmap(nullptr, kArena, PROT_NONE, kReserve, -1, 0));
size_t arena_used, device_used;
// A protection key hides device memory with no system call. It is -1 where there is none to be had.
const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

using Allocations = std::map<const char*, size_t>;
Allocations device, pinned;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

// The whole pages of a device allocation.
struct Pages {
  char* start;
  size_t bytes;
  explicit Pages(const Allocations::value_type& allocation)
      : start(arena + (allocation.first - arena) / kPage * kPage),
        bytes(round_up(allocation.second, kPage)) {}
  void protect(int access) const {
    if (pkey_mprotect(start, bytes, access, key)) abort();
  }
};

// Private copies of one file of poison: pages that are never touched cost nothing to make or to protect.
void map_poison(char* start, size_t bytes, int access) {
  constexpr size_t kFile = 16 << 20;
  static const int file = [] {
    const int made = memfd_create("poison", MFD_CLOEXEC);
    const std::vector<uint32_t> words(kFile / 4, kPoison);
    if (write(made, words.data(), kFile) != kFile) abort();
    return made;
  }();
  for (size_t at = 0; at < bytes; at += kFile) {
    if (mmap(start + at, std::min(kFile, bytes - at), access, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED)
      abort();
  }
}

// How many bytes there are from an address to the end of its allocation; 0 outside any.
size_t bytes_after(const Allocations& allocations, const char* address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return 0;
  const char* end = (--found)->first + found->second;
  return address < end ? end - address : 0;
}

size_t extent(size_t pitch, size_t width, size_t height) { return pitch * (height - 1) + width; }

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height) {
  for (size_t i = 0; i < height; i++) {
    memcpy(static_cast<char*>(to) + i * to_pitch, static_cast<const char*>(from) + i * from_pitch, width);
  }
}

}  // namespace

void poison(void* start, size_t bytes) {
  auto* at = static_cast<char*>(start);
  for (size_t i = 0; i + 4 <= bytes; i += 4) memcpy(at + i, &kPoison, 4);
  memcpy(at + bytes / 4 * 4, &kPoison, bytes % 4);
}

bool in_device_range(const void* address) { return address >= arena && address < arena + kArena; }

Space space_of(const void* start, size_t bytes) {
  const auto* address = static_cast<const char*>(start);
  if (in_device_range(start)) return bytes <= bytes_after(device, address) ? Space::kDevice : Space::kInvalid;
  const size_t left = bytes_after(pinned, address);
  if (left) return bytes <= left ? Space::kPinned : Space::kInvalid;
  return start ? Space::kPageable : Space::kInvalid;
}

void expose_device_memory(bool exposed) {
  if (key >= 0) return void(pkey_set(key, exposed ? 0 : PKEY_DISABLE_ACCESS));
  for (const auto& allocation : device)
    Pages(allocation).protect(exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void** address, size_t bytes) {
  const Lock lock(mutex);
  EMULATOR_TRY(sticky);
  *address = nullptr;
  if (bytes == 0) return cudaSuccess;
  if (bytes > kMemory - device_used || arena_used + kMemory + 2 * kGap > kArena) {
    return refuse(cudaErrorMemoryAllocation, "out of memory");
  }
  arena_used += kGap + round_up(bytes, kPage);
  device_used += bytes;
  *address = arena + arena_used - round_up(bytes, 256);
  const Pages pages(*device.emplace(static_cast<char*>(*address), bytes).first);
  map_poison(pages.start, pages.bytes, PROT_NONE);
  if (key >= 0) pages.protect(PROT_READ | PROT_WRITE);
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  const Lock lock(mutex);
  EMULATOR_TRY(outside_capture("cudaFree"));
  if (!address) return cudaSuccess;
  const auto found = device.find(static_cast<char*>(address));
  if (found == device.end()) return refuse(cudaErrorInvalidValue, "cudaFree: not an allocation");
  EMULATOR_TRY(cudaDeviceSynchronize());
  const Pages pages(*found);
  mmap(pages.start, pages.bytes, PROT_NONE, kReserve | MAP_FIXED, -1, 0);
  device_used -= found->second;
  device.erase(found);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  const Lock lock(mutex);
  EMULATOR_TRY(sticky);
  *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*address == MAP_FAILED) return refuse(cudaErrorMemoryAllocation, "out of memory");
  map_poison(static_cast<char*>(*address), bytes, PROT_READ | PROT_WRITE);
  pinned.emplace(static_cast<char*>(*address), bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  const Lock lock(mutex);
  EMULATOR_TRY(outside_capture("cudaFreeHost"));
  if (!address) return cudaSuccess;
  EMULATOR_TRY(cudaDeviceSynchronize());
  const auto found = pinned.find(static_cast<char*>(address));
  if (found == pinned.end()) return refuse(cudaErrorInvalidValue, "cudaFreeHost: not an allocation");
  munmap(address, found->second);
  pinned.erase(found);
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* address, unsigned) {
  const Lock lock(mutex);
  *on_device = address;
  return space_of(address, 1) == Space::kPinned ? sticky : refuse(cudaErrorInvalidValue, "not pinned memory");
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const Lock lock(mutex);
  *free = kMemory - device_used, *total = kMemory;
  return sticky;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  const Lock lock(mutex);
  if (width == 0 || height == 0) return sticky;
  if (width > to_pitch || width > from_pitch || (height > 1 && std::max(to_pitch, from_pitch) > INT32_MAX)) {
    return refuse(cudaErrorInvalidPitchValue, "a copy's pitch is out of range");
  }
  const Space target = space_of(to, extent(to_pitch, width, height));
  const Space source = space_of(from, extent(from_pitch, width, height));
  if (target == Space::kInvalid || source == Space::kInvalid) {
    return refuse(cudaErrorInvalidValue, "a copy reaches outside its allocation");
  }
  if ((target == Space::kDevice) == (kind == cudaMemcpyDeviceToHost) ||
      (source == Space::kDevice) == (kind == cudaMemcpyHostToDevice)) {
    return refuse(cudaErrorInvalidValue, "a copy's direction does not match its pointers");
  }
  if ((source == Space::kPageable || target == Space::kPageable) && capturing(stream)) {
    return outside_capture("a copy of pageable memory");
  }
  if (source == Space::kPageable) {  // staged before the call returns
    std::vector<char> staged(width * height);
    copy_rows(staged.data(), width, from, from_pitch, width, height);
    return enqueue(stream, [=, staged = std::move(staged)] {
      copy_rows(to, to_pitch, staged.data(), width, width, height);
    });
  }
  return enqueue(stream, [=] { copy_rows(to, to_pitch, from, from_pitch, width, height); });
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  const Lock lock(mutex);
  if (width == 0 || height == 0) return sticky;
  if (width > pitch || space_of(to, extent(pitch, width, height)) != Space::kDevice) {
    return refuse(cudaErrorInvalidValue, "a memset reaches outside its allocation");
  }
  return enqueue(stream, [=] {
    for (size_t i = 0; i < height; i++) memset(static_cast<char*>(to) + i * pitch, value, width);
  });
}
