// bf16 products on AVX-512. vdpbf16ps multiplies 16 pairs of B by one pair of A and adds them to 16 sums.
#include "panels.h"

#ifdef __x86_64__
#include <immintrin.h>

#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16,fma")

namespace godali::cpu {
namespace {

constexpr int64_t kWidth = 4 * kLanes;  // columns of c in registers; one run of them fits the L1 cache

// One run of up to 16 rows and kWidth columns.
struct Step {
  const Panel *a, *b;
  int64_t runs, pairs;
  bool start;
  float* sums;  // rows lie kWidth apart
};

// Adds the product of lanes [first, first + Rows) of A with `Panels` panels of B to the sums, or starts them.
// Meanwhile it asks for `ahead`, a cache line for every two pairs.
template <int Rows, int Panels>
GD_INLINE void multiply(const Step& s, int first, const CacheLine*& ahead) {
  __m512 c[Rows][Panels];
  __m512* sums = reinterpret_cast<__m512*>(s.sums + first * kWidth);
#pragma GCC unroll 24
  for (int x = 0; x < Rows * Panels; x++) {
    c[x / Panels][x % Panels] = s.start ? _mm512_setzero_ps() : sums[x / Panels * 4 + x % Panels];
  }
  const int32_t* a = reinterpret_cast<const int32_t*>(s.a->pairs) + first;
  const CacheLine* b = reinterpret_cast<const CacheLine*>(s.b->pairs);
  const int64_t across = s.runs * sizeof(Panel) / sizeof(CacheLine);
  for (const CacheLine* end = b + s.pairs; b < end;) {
    __builtin_prefetch(ahead++, 0, 2);
#pragma GCC unroll 2
    for (int u = 0; u < 2; u++, a += kLanes, b++) {
      __m512bh columns[Panels];
#pragma GCC unroll 4
      for (int v = 0; v < Panels; v++) columns[v] = (__m512bh)_mm512_load_si512(b + v * across);
#pragma GCC unroll 6
      for (int i = 0; i < Rows; i++) {
        const __m512bh pair = (__m512bh)_mm512_set1_epi32(a[i]);
#pragma GCC unroll 4
        for (int v = 0; v < Panels; v++) c[i][v] = _mm512_dpbf16_ps(c[i][v], pair, columns[v]);
      }
    }
  }
#pragma GCC unroll 24
  for (int x = 0; x < Rows * Panels; x++) sums[x / Panels * 4 + x % Panels] = c[x / Panels][x % Panels];
}

template <int Panels>
__attribute__((noinline)) void multiply_panel(const Step& s, int64_t rows, const CacheLine* ahead) {
  multiply<5, Panels>(s, 0, ahead);
  if (rows > 5) multiply<5, Panels>(s, 5, ahead);
  if (rows > 10) multiply<6, Panels>(s, 10, ahead);
}

// Asks for what finishing a tile of c will touch.
void prefetch_tile(const gd_matmul_args& args, int64_t i, int64_t rows, int64_t j) {
  const int64_t size = element_bytes(args.c);
  for (const gd_matrix* m : {&args.c, &args.gate, &args.addend}) {
    for (int64_t r = i; m->data && r < i + rows; r++) {
      const char* from = row<char>(*m, 0) + (r * m->stride + j) * size;
      for (int64_t x = 0; x < kWidth * size; x += 64) __builtin_prefetch(from + x, 0, 2);
    }
  }
}

void multiply_block(const gd_matmul_args& args, const Block& block) {
  constexpr decltype(&multiply_panel<1>) kByPanels[] = {multiply_panel<1>, multiply_panel<2>,
                                                        multiply_panel<3>, multiply_panel<4>};
  const int64_t runs = block.runs;
  for (int64_t j = 0; j < block.cols; j += kWidth) {
    const int64_t width = std::min(kWidth, block.cols - j);
    for (int64_t run = 0; run < runs; run++) {
      const Panel* b = block.b + j / kLanes * runs + run;
      const Panel* next = run + 1 < runs ? b + 1 : b + 3 * runs + 1;
      for (int64_t i = 0; i < block.rows; i += kLanes) {
        const int64_t rows = std::min(kLanes, block.rows - i);
        float* sums = block.sums + i * kWidth;
        if (run + 1 == runs) prefetch_tile(args, block.i + i, rows, block.j + j);
        kByPanels[(width - 1) / kLanes](
            {block.a + i / kLanes * runs + run, b, runs, run_pairs(block.depth, run), run == 0, sums}, rows,
            reinterpret_cast<const CacheLine*>(next + i / kLanes * runs));
        for (int64_t r = 0; run + 1 == runs && r < rows; r++) {
          // A constant length unrolls the loops.
          width == kWidth ? finish_run(args, block.i + i + r, block.j + j, kWidth, sums + r * kWidth)
                          : finish_run(args, block.i + i + r, block.j + j, width, sums + r * kWidth);
        }
      }
    }
  }
}

}  // namespace

const PanelKernel kBf16Kernel{nullptr, multiply_block};

}  // namespace godali::cpu

#endif
