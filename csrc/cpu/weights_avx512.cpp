// The kernels of weights.h for AVX-512. Each is one instruction, in assembly so that the compiler uses its
// extension nowhere else.
#include "weights.h"

#ifdef __x86_64__
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,fma")

#include "weights_tile.h"

namespace godali::cpu {
namespace {

typedef int32_t Ints __attribute__((vector_size(64)));
typedef float Floats __attribute__((vector_size(64)));

template <Encoding E>
struct Avx512 {
  static constexpr Encoding kEncoding = E;
  static constexpr int kLanes = 16, kVectors = 4, kRows = 6;
  static constexpr int8_t kBias = E == Encoding::kInt8 ? -128 : 0;
  using Sums = std::conditional_t<E == Encoding::kInt8, Ints, Floats>;
  static GD_INLINE Sums add(Sums sums, Ints a, Ints b) {
    if constexpr (E == Encoding::kF32) asm("vfmadd231ps %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
    if constexpr (E == Encoding::kBf16) asm("vdpbf16ps %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
    if constexpr (E == Encoding::kInt8) asm("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

}  // namespace

const WeightKernel kF32Avx512 = kernel_of<Avx512<Encoding::kF32>>;
const WeightKernel kBf16Avx512 = kernel_of<Avx512<Encoding::kBf16>>;
const WeightKernel kInt8Vnni = kernel_of<Avx512<Encoding::kInt8>>;

}  // namespace godali::cpu

#endif
