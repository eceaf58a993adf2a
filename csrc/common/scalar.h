// Number formats and elementary functions. All are free of branches and calls, so that loops vectorise.
#ifndef GODALI_COMMON_SCALAR_H_
#define GODALI_COMMON_SCALAR_H_

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define GD_INLINE __host__ __device__ __forceinline__
#else
#define GD_INLINE inline __attribute__((always_inline))
#endif

namespace godali {

// The upper half of a float.
enum class bf16 : uint16_t {};

template <class To, class From>
GD_INLINE To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

GD_INLINE float widen(float x) { return x; }
GD_INLINE float widen(bf16 x) { return bit_cast<float>(static_cast<uint32_t>(x) << 16); }

// Rounds to the nearest T, ties to even. A NaN stays one.
template <class T>
GD_INLINE T narrow(float x) {
  return x;
}
template <>
GD_INLINE bf16 narrow<bf16>(float x) {
  const uint32_t bits = bit_cast<uint32_t>(x);
  return static_cast<bf16>((x != x ? 0x7fc00000u : bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16);
}

// Adding this to a float below 2^22 leaves the nearest integer in the low bits of the sum.
constexpr float kRoundingShift = 12582912.0f;

// e^x to a relative 1e-6 for x up to 88; 0 below -87; NaN for NaN.
GD_INLINE float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  return __expf(x);
#else
  // x = n ln 2 + r with |r| <= ln 2 / 2, and e^r by its Taylor series.
  const float shifted = x * 1.44269504f + kRoundingShift;
  const float n = shifted - kRoundingShift;
  const float r = x - n * 0.693359375f + n * 2.12194440e-4f;
  const float series =
      1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
  const float value = series * bit_cast<float>((bit_cast<uint32_t>(shifted) + 127u) << 23);
  return bit_cast<float>(bit_cast<uint32_t>(value) & (x < -87.f ? 0u : ~0u));
#endif
}

// log x to an absolute 1e-6 plus its rounding, for a normal x > 0; NaN for NaN.
GD_INLINE float fast_log(float x) {
#ifdef __CUDA_ARCH__
  return logf(x);
#else
  // x = 2^n m with m within a factor sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)) by its series.
  const int32_t n = (bit_cast<int32_t>(x) - 0x3f3504f3) >> 23;
  const float m = bit_cast<float>(bit_cast<uint32_t>(x) - (static_cast<uint32_t>(n) << 23));
  const float r = (m - 1) / (m + 1), r2 = r * r;
  return n * 0.693147181f + r * (2 + r2 * (2.f / 3 + r2 * (2.f / 5 + r2 * (2.f / 7)))) + (x - x);
#endif
}

// The square root of x >= 0 to a relative 1e-6. On the host, sqrtf sets errno, which keeps a loop scalar.
GD_INLINE float root(float x) {
#ifdef __CUDA_ARCH__
  return sqrtf(x);
#else
  // Halving and negating the exponent guesses 1 / sqrt(x) within 4%; each Newton step squares the error.
  float y = bit_cast<float>(0x5f375a86u - (bit_cast<uint32_t>(x) >> 1));
  for (int i = 0; i < 3; i++) y *= 1.5f - 0.5f * (x * y) * y;
  return x * y;
#endif
}

}  // namespace godali
#endif  // GODALI_COMMON_SCALAR_H_
