// bf16 products for processors with AVX2 and no bf16 instructions, which oneDNN does not serve.
//
// vpmaddwd does sixteen 16-bit multiplications where an fp32 FMA does eight. Each row of A and column of B is
// cut into runs of 256, and each run is scaled to length 32,000 and rounded to integers. No element then
// leaves 16 bits and, by Cauchy-Schwarz, no dot product leaves 32. An element of typical size keeps 11 bits,
// more than the 8 that bf16 gave it. The runs' exact integer products are scaled back and summed in fp32.
#include "panels.h"

#ifdef __x86_64__
#include <immintrin.h>

#pragma GCC target("avx2,fma")

namespace godali::cpu {
namespace {

constexpr int64_t kStrip = kDepth;  // columns of c that are summed at a time

GD_INLINE __m256i& eight(Panel& panel, int64_t pair, int half) {
  return *reinterpret_cast<__m256i*>(panel.pairs[pair][8 * half]);
}
GD_INLINE __m256 first_of(__m256i pair) { return _mm256_castsi256_ps(_mm256_slli_epi32(pair, 16)); }
GD_INLINE __m256 second_of(__m256i pair) { return _mm256_castsi256_ps(pair & _mm256_set1_epi32(-65536)); }

// Turns a gathered panel into integers. A lane with a NaN or an infinity gets such a scale, and passes it on.
void quantise(Panel& panel, int64_t pairs) {
  __m256 squares[2][4] = {};
  for (int64_t p = 0; p < pairs; p += 2) {
    for (int v = 0; v < 4; v++) {
      const __m256i pair = eight(panel, p + v / 2, v % 2);
      squares[0][v] += first_of(pair) * first_of(pair);
      squares[1][v] += second_of(pair) * second_of(pair);
    }
  }
  __m256 factor[2];
  for (int v = 0; v < 2; v++) {
    // The constant stands in for squares that were too small for a float.
    const __m256 sum = squares[0][v] + squares[1][v] + squares[0][v + 2] + squares[1][v + 2] + 1e-34f;
    factor[v] = 32000.f / _mm256_sqrt_ps(sum);
    _mm256_store_ps(panel.scale + 8 * v, 1.f / factor[v]);
  }
  const __m256 shift = _mm256_set1_ps(kRoundingShift);
  for (int64_t p = 0; p < pairs; p++) {
    for (int v = 0; v < 2; v++) {
      const __m256i pair = eight(panel, p, v);
      const __m256i first = _mm256_castps_si256(_mm256_fmadd_ps(first_of(pair), factor[v], shift));
      const __m256i second = _mm256_castps_si256(_mm256_fmadd_ps(second_of(pair), factor[v], shift));
      eight(panel, p, v) = _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xaa);
    }
  }
}

// Adds the product of lanes [first, first + Rows) of a with all of b to `sums`, or starts them with it.
template <int Rows>
GD_INLINE void multiply(const Panel& a, int first, const Panel& b, int64_t pairs, bool start, float* sums) {
  __m256i c[Rows][2];
#pragma GCC unroll 6
  for (int i = 0; i < Rows; i++) c[i][0] = c[i][1] = _mm256_setzero_si256();
  const int32_t* pa = reinterpret_cast<const int32_t*>(a.pairs) + first;
  const __m256i *pb = reinterpret_cast<const __m256i*>(b.pairs), *end = pb + 2 * pairs;
  do {
#pragma GCC unroll 4
    for (int u = 0; u < 4; u++, pa += kLanes, pb += 2) {
      const __m256i b0 = pb[0], b1 = pb[1];
#pragma GCC unroll 6
      for (int i = 0; i < Rows; i++) {
        // With intrinsics the compiler reorders the additions and runs out of registers.
        __m256i t0, t1;
        asm volatile(
            "vpbroadcastd %6, %3\n vpmaddwd %4, %3, %2\n vpmaddwd %5, %3, %3\n vpaddd %2, %0, %0\n vpaddd "
            "%3, %1, %1"
            : "+x"(c[i][0]), "+x"(c[i][1]), "=&x"(t0), "=&x"(t1)
            : "x"(b0), "x"(b1), "m"(pa[i]));
      }
    }
  } while (pb < end);
#pragma GCC unroll 6
  for (int i = 0; i < Rows; i++) {
#pragma GCC unroll 2
    for (int v = 0; v < 2; v++) {
      __m256& sum = *reinterpret_cast<__m256*>(sums + (first + i) * kLanes + 8 * v);
      const __m256 product = _mm256_cvtepi32_ps(c[i][v]) * a.scale[first + i],
                   scale = _mm256_load_ps(b.scale + 8 * v);
      sum = start ? product * scale : _mm256_fmadd_ps(product, scale, sum);
    }
  }
}

// Writes one panel's width of the block's product to `to`, whose rows lie kStrip apart.
__attribute__((noinline)) void multiply_column(const Block& block, const Panel* b, float* to) {
  alignas(64) float sums[kBlockRows * kLanes];
  const int64_t runs = block.runs, rows = block.rows;
  for (int64_t run = 0; run < runs; run++) {
    const int64_t pairs = run_pairs(block.depth, run);
    for (int64_t i = 0; i < rows; i += kLanes) {
      const Panel& panel = block.a[i / kLanes * runs + run];
      multiply<5>(panel, 0, b[run], pairs, run == 0, sums + i * kLanes);
      if (rows > i + 5) multiply<5>(panel, 5, b[run], pairs, run == 0, sums + i * kLanes);
      if (rows > i + 10) multiply<6>(panel, 10, b[run], pairs, run == 0, sums + i * kLanes);
    }
  }
  for (int64_t i = 0; i < rows; i++) {
    for (int x = 0; x < kLanes; x += 8)
      _mm256_store_ps(to + i * kStrip + x, _mm256_load_ps(sums + i * kLanes + x));
  }
}

void multiply_block(const gd_matmul_args& args, const Block& block) {
  Lookahead next = block.next;
  for (int64_t j = 0; j < block.cols; j += kStrip) {
    const int64_t width = std::min(kStrip, block.cols - j);
    for (int64_t x = 0; x < width; x += kLanes) {
      next.fetch(32 * block.runs);
      multiply_column(block, block.b + (j + x) / kLanes * block.runs, block.sums + x);
    }
    for (int64_t r = 0; r < block.rows; r++) {
      finish_run(args, block.i + r, block.j + j, width, block.sums + r * kStrip);
    }
  }
}

}  // namespace

const PanelKernel kInt16Kernel{quantise, multiply_block};

}  // namespace godali::cpu

#endif
