// The kernels of weights.h for AVX2.
#include "weights.h"

#ifdef __x86_64__
#include <immintrin.h>

#pragma GCC target("avx2,fma")

#include "weights_tile.h"

namespace godali::cpu {
namespace {

typedef int32_t Ints __attribute__((vector_size(32)));

struct F32 {
  static constexpr Encoding kEncoding = Encoding::kF32;
  static constexpr int kLanes = 8, kVectors = 2, kRows = 6;
  static constexpr int8_t kBias = 0;
  using Sums = __v8sf;
  static GD_INLINE Sums add(Sums sums, Ints a, Ints b) { return _mm256_fmadd_ps((__m256)a, (__m256)b, sums); }
};

// vpmaddubsw adds pairs of unsigned times signed bytes in 16 bits, and saturates. With b's sign moved to a,
// neither is above 127 in size, so a pair's sum is at most 32,258 and the result is exact.
struct Int8 {
  static constexpr Encoding kEncoding = Encoding::kInt8;
  static constexpr int kLanes = 8, kVectors = 2, kRows = 4;
  static constexpr int8_t kBias = 0;
  using Sums = Ints;
  static GD_INLINE Sums add(Sums sums, Ints a, Ints b) {
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)b), _mm256_sign_epi8((__m256i)a, (__m256i)b));
    asm("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
    return sums;
  }
};

}  // namespace

const WeightKernel kF32Avx2 = kernel_of<F32>, kInt8Avx2 = kernel_of<Int8>;

}  // namespace godali::cpu

#endif
