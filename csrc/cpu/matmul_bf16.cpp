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

// What to fetch meanwhile: the next run of B, and a little at a time of A and of the tile that is finished
// next.
struct Fetches {
  const CacheLine* b;
  Lookahead a, tile[2];
  GD_INLINE void advance() { a.fetch(12), tile[0].fetch(22), tile[1].fetch(22); }
};

template <int Panels>
__attribute__((noinline)) void multiply_panel(const Step& s, int64_t rows, Fetches& fetches) {
  const CacheLine* ahead = fetches.b;
  fetches.advance();
  multiply<5, Panels>(s, 0, ahead);
  fetches.advance();
  if (rows > 5) multiply<5, Panels>(s, 5, ahead);
  fetches.advance();
  if (rows > 10) multiply<6, Panels>(s, 10, ahead);
}

Lookahead tile_of(const gd_matrix& m, int64_t i, int64_t rows, int64_t j) {
  const int64_t size = element_bytes(m);
  if (!m.data) return {};
  return {row<char>(m, 0) + (i * m.stride + j) * size, rows, kWidth * size, m.stride * size};
}

// finish_run for rows of kWidth, whose loops unroll, with the processor's own rounding.
void finish_rows(const gd_matmul_args args, int64_t i, int64_t rows, int64_t j, float* sums) {
  for (int64_t r = i; r < i + rows; r++, sums += kWidth) {
    if (args.c.dtype != GD_BF16) {
      finish_run_as<float>(args, r, j, kWidth, sums);
      continue;
    }
    adjust_run<bf16>(args, r, j, kWidth, sums);
    for (int x = 0; x < kWidth; x += 32) {
      const __m512bh rounded = _mm512_cvtne2ps_pbh(_mm512_load_ps(sums + x + 16), _mm512_load_ps(sums + x));
      _mm512_storeu_si512(row<bf16>(args.c, r) + j + x, (__m512i)rounded);
    }
  }
}

void multiply_block(const gd_matmul_args& args, const Block& block) {
  constexpr decltype(&multiply_panel<1>) kByPanels[] = {multiply_panel<1>, multiply_panel<2>,
                                                        multiply_panel<3>, multiply_panel<4>};
  const int64_t runs = block.runs;
  const gd_matrix& other = args.gate.data || args.addend.data == args.c.data ? args.gate : args.addend;
  Fetches fetches{nullptr, block.next, {}};
  for (int64_t j = 0; j < block.cols; j += kWidth) {
    const int64_t width = std::min(kWidth, block.cols - j), left = block.j + j;
    for (int64_t run = 0; run < runs; run++) {
      const Panel* b = block.b + j / kLanes * runs + run;
      const bool last = run + 1 == runs;
      for (int64_t i = 0; i < block.rows; i += kLanes) {
        const int64_t rows = std::min(kLanes, block.rows - i), top = block.i + i;
        float* sums = block.sums + i * kWidth;
        fetches.b = reinterpret_cast<const CacheLine*>(b + 1 + (last ? 3 * runs : 0) + i / kLanes * runs);
        if (last)
          fetches.tile[0] = tile_of(args.c, top, rows, left),
          fetches.tile[1] = tile_of(other, top, rows, left);
        kByPanels[(width - 1) / kLanes](
            {block.a + i / kLanes * runs + run, b, runs, run_pairs(block.depth, run), run == 0, sums}, rows,
            fetches);
        if (last && width == kWidth) finish_rows(args, top, rows, left, sums);
        for (int64_t r = 0; last && width < kWidth && r < rows; r++)
          finish_run(args, top + r, left, width, sums + r * kWidth);
      }
    }
  }
}

}  // namespace

const PanelKernel kBf16Kernel{nullptr, multiply_block};

}  // namespace godali::cpu

#endif
