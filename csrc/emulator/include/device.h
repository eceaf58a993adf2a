// What nvcc gives to device code, for g++.
#ifndef GODALI_EMULATOR_DEVICE_H_
#define GODALI_EMULATOR_DEVICE_H_

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <string>
#include <type_traits>

#define __CUDACC__ 1
#define __CUDA_ARCH__ 860
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

#define EMULATOR_VECTORS(name, T)                            \
  struct alignas(8) name##2 {                                \
    T x, y;                                                  \
  };                                                         \
  struct alignas(16) name##4 {                               \
    T x, y, z, w;                                            \
  };                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATOR_VECTORS(float, float)
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(uint, unsigned)

namespace emulator {

// Ends the kernel, and leaves the card with an error.
[[noreturn]] void fault(cudaError_t error, const std::string& reason);

int lane();
// Waits for the block's live threads, and returns how many voted.
int barrier(bool vote, int line);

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

}  // namespace emulator

inline void __syncthreads(int line = __builtin_LINE()) { emulator::barrier(false, line); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return emulator::barrier(vote, line);
}
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return emulator::barrier(vote, line) > 0;
}
inline void __syncwarp(unsigned mask = ~0u) {
  emulator::join(mask, nullptr, [](void* const*, uint32_t) {});
}
inline void __threadfence() {}

inline unsigned __ballot_sync(unsigned mask, int vote) { return emulator::ballot(mask, vote); }
inline int __any_sync(unsigned mask, int vote) { return emulator::ballot(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return emulator::ballot(mask, !vote) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  using namespace emulator;
  return bits<T>(shuffle(mask, bits<uint64_t>(value), (lane() & -width) | (source & (width - 1))));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const int lane = emulator::lane();
  return __shfl_sync(mask, value, (lane ^ flip) <= (lane | (width - 1)) ? lane ^ flip : lane);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, int delta, int width = 32) {
  const int lane = emulator::lane();
  return __shfl_sync(mask, value, lane % width >= delta ? lane - delta : lane);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int delta, int width = 32) {
  const int lane = emulator::lane();
  return __shfl_sync(mask, value, lane % width + delta < width ? lane + delta : lane);
}

// Integers only: the library's sums of floats must not depend on the order of threads.
#define EMULATOR_ATOMIC(name, result)                                \
  template <class T>                                                 \
  T name(T* address, std::enable_if_t<std::is_integral_v<T>, T> x) { \
    const T old = *address;                                          \
    *address = result;                                               \
    return old;                                                      \
  }
EMULATOR_ATOMIC(atomicAdd, old + x)
EMULATOR_ATOMIC(atomicExch, x)
EMULATOR_ATOMIC(atomicOr, old | x)
EMULATOR_ATOMIC(atomicMin, x < old ? x : old)
EMULATOR_ATOMIC(atomicMax, x > old ? x : old)
inline int atomicCAS(int* address, int expected, int x) {
  return atomicExch(address, *address == expected ? x : *address);
}

#define EMULATOR_EXTREMES(T)                                 \
  inline T min(T a, T b) { return b < a || a != a ? b : a; } \
  inline T max(T a, T b) { return b > a || a != a ? b : a; }
EMULATOR_EXTREMES(int)
EMULATOR_EXTREMES(unsigned)
EMULATOR_EXTREMES(long)
EMULATOR_EXTREMES(unsigned long)
EMULATOR_EXTREMES(long long)
EMULATOR_EXTREMES(unsigned long long)
EMULATOR_EXTREMES(float)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline unsigned __float_as_uint(float x) { return emulator::bits<unsigned>(x); }
inline int __float_as_int(float x) { return emulator::bits<int>(x); }
inline float __uint_as_float(unsigned x) { return emulator::bits<float>(x); }
inline float __int_as_float(int x) { return emulator::bits<float>(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T>
T __ldg(const T* address) {
  return *address;
}
// Macros, as glibc declares these names. The card takes the same route, and so has much the same error.
#define __expf(x) exp2f((x)*1.44269504f)
#define __logf(x) (log2f(x) * 0.693147181f)

#endif  // GODALI_EMULATOR_DEVICE_H_
