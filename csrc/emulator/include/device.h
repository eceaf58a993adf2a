// What nvcc gives to device code, for g++.
#ifndef GODALI_EMULATOR_DEVICE_H_
#define GODALI_EMULATOR_DEVICE_H_

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <string>
#include <type_traits>
#include <utility>

#define __CUDACC__ 1
#define __CUDA_ARCH__ 860
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))

struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

namespace emulator {

// Ends the kernel, and leaves the card with an error.
[[noreturn]] void fault(cudaError_t error, const std::string& reason);

inline void require_threads_at_most(unsigned bound) {
  if (blockDim.x * blockDim.y * blockDim.z > bound)
    fault(cudaErrorLaunchOutOfResources, "more threads than the launch bound");
}

int lane();
// Waits for the block's live threads, which must all name the same line.
void barrier(int line);

// Waits until the live lanes of the mask have all joined, and `collective` has been called once on their
// operands.
using Collective = void (*)(void* const operands[32], uint32_t lanes);
void join(uint32_t mask, void* operand, Collective collective);
uint64_t shuffle(uint32_t mask, uint64_t value, int source);
uint32_t ballot(uint32_t mask, bool vote);
void ldmatrix_x4(uint32_t registers[4], const void* row, bool transposed);
void mma_m16n8k16(float c[4], const uint32_t a[4], const uint32_t b[2]);

void* dynamic_shared();
// Room that is aligned as asked and no better, and ends close to an unreadable page.
void* place_shared(size_t bytes, size_t alignment);
// A block's first call counts the bytes against its limit, and poisons them.
void declare_shared(void* variable, size_t bytes);
// The build makes each __shared__ declaration a struct, and binds its names to this.
template <class Variables>
Variables& shared_variables() {
  static void* const address = place_shared(sizeof(Variables), alignof(Variables));
  declare_shared(address, sizeof(Variables));
  return *static_cast<Variables*>(address);
}
// Faults unless the bytes are in shared memory, and aligned to their number.
void require_shared(const void* address, size_t bytes);

// An asynchronous copy poisons its target at once, and fills it only when it is waited for.
void start_copy(void* to, const void* from, size_t bytes, size_t read);
void finish_copies();

template <class To, class From>
To bits(From from) {
  static_assert(sizeof(To) <= 8 && sizeof(From) <= 8 && std::is_arithmetic_v<From>);
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

inline float from_bf16(uint16_t x) { return bits<float>(uint32_t{x} << 16); }
inline uint16_t to_bf16(float x) {
  const auto word = bits<uint32_t>(x);
  const uint32_t kept = word >> 16, dropped = word & 0xffff;
  return x != x ? 0x7fff : kept + (dropped > 0x8000 || (dropped == 0x8000 && kept % 2));
}

inline float from_f16(uint16_t x) {
  _Float16 half;
  memcpy(&half, &x, sizeof x);
  return half;
}
inline uint16_t to_f16(float x) {
  const auto half = static_cast<_Float16>(x);
  uint16_t word;
  memcpy(&word, &half, sizeof word);
  return word;
}

}  // namespace emulator

inline void __syncthreads(int line = __builtin_LINE()) { emulator::barrier(line); }
inline void __syncwarp(unsigned mask = ~0u) {
  emulator::join(mask, nullptr, [](void* const*, uint32_t) {});
}

inline unsigned __ballot_sync(unsigned mask, int vote) { return emulator::ballot(mask, vote); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  return emulator::bits<T>(emulator::shuffle(mask, emulator::bits<uint64_t>(value), source & 31));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
  return __shfl_sync(mask, value, emulator::lane() ^ flip);
}

// Integers only: the library's sums of floats must not depend on the order of threads.
inline int atomicAdd(int* address, int x) { return std::exchange(*address, *address + x); }
inline int __ffs(int x) { return __builtin_ffs(x); }

// A macro, as glibc declares the name. The card takes the same route, and so has much the same error.
#define __expf(x) exp2f((x) * 1.44269504f)

#endif  // GODALI_EMULATOR_DEVICE_H_
