// bf16 products on AVX-512, in two ways.
//
// vdpbf16ps multiplies 16 pairs of B by one pair of A and adds them to 16 sums. vpdpwssd does the same for
// the integers of matmul_int16.cpp, and those allow Winograd's identity, which trades a product for two
// additions:
//
//   (a0 + b1) (a1 + b0) = a0 b0 + a1 b1 + a0 a1 + b0 b1
//
// Where additions have units of their own, the first two pairs of every four are folded in that way. Runs are
// scaled to 16,000, so that the additions stay within 16 bits.
#include "panels.h"

#ifdef __x86_64__
#include <immintrin.h>

#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16,avx512vnni,fma")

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

typedef uint32_t Ints __attribute__((vector_size(64), may_alias));

// In assembly because, given the intrinsic, the compiler copies the sums.
GD_INLINE Ints add_products(Ints sums, Ints a, Ints b) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
GD_INLINE Ints add_shorts(Ints a, Ints b) { return (Ints)_mm512_add_epi16((__m512i)a, (__m512i)b); }
GD_INLINE Ints broadcast(int32_t x) { return (Ints)_mm512_set1_epi32(x); }

// Turns a gathered panel into integers. A lane with a NaN or an infinity gets such a scale, and passes it on.
void quantise(Panel& panel, int64_t pairs) {
  Ints* lines = reinterpret_cast<Ints*>(panel.pairs);
  __m512 squares[8] = {};
  for (int64_t p = 0; p < pairs; p += 8) {
    GD_EACH (u, 8) squares[u] = _mm512_dpbf16_ps(squares[u], (__m512bh)lines[p + u], (__m512bh)lines[p + u]);
  }
  __m512 sum = _mm512_set1_ps(1e-34f);  // stands in for squares that were too small for a float
  GD_EACH (u, 8) sum += squares[u];
  const __m512 factor = 16000.f / _mm512_maskz_sqrt_ps(0xffff, sum), shift = _mm512_set1_ps(kRoundingShift);
  _mm512_store_ps(panel.scale, 1.f / factor);
  Ints folded = {};
  for (int64_t p = 0; p < pairs; p += 4) {
    GD_EACH (u, 4) {
      const Ints first = (Ints)_mm512_fmadd_ps((__m512)(lines[p + u] << 16), factor, shift);
      const Ints second = (Ints)_mm512_fmadd_ps((__m512)(lines[p + u] & 0xffff0000), factor, shift);
      lines[p + u] = (first & 0xffff) | second << 16;
    }
    folded = add_products(folded, lines[p], lines[p + 1]);
  }
  *reinterpret_cast<Ints*>(panel.start) = -folded;
}

// `multiply` for four lanes of integers.
template <int Panels>
GD_INLINE void multiply_folded(const Step& s, int first, const CacheLine*& ahead) {
  Ints c[4][Panels];
  GD_EACH (i, 4)
    GD_EACH (v, Panels)
      c[i][v] = *reinterpret_cast<const Ints*>(s.b[v * s.runs].start) + broadcast(s.a->start[first + i]);
  const int32_t* a = reinterpret_cast<const int32_t*>(s.a->pairs) + first;
  const int32_t* end = a + s.pairs * kLanes;
  const Ints* b[Panels];
  GD_EACH (v, Panels) b[v] = reinterpret_cast<const Ints*>(s.b[v * s.runs].pairs);
  do {
    __builtin_prefetch(ahead++, 0, 2);
    GD_EACH (i, 4) {
      const Ints a0 = broadcast(a[i]), a1 = broadcast(a[kLanes + i]);
      GD_EACH (v, Panels) c[i][v] = add_products(c[i][v], add_shorts(a0, b[v][1]), add_shorts(a1, b[v][0]));
    }
    GD_EACH (u, 2)
      GD_EACH (i, 4)
        GD_EACH (v, Panels) {
          c[i][v] = add_products(c[i][v], broadcast(a[(2 + u) * kLanes + i]), b[v][2 + u]);
        }
    GD_EACH (v, Panels) b[v] += 4;
    a += 4 * kLanes;
  } while (a < end);
  __m512* sums = reinterpret_cast<__m512*>(s.sums + first * kWidth);
  GD_EACH (i, 4)
    GD_EACH (v, Panels) {
      const __m512 product = __builtin_convertvector((__v16si)c[i][v], __m512) * s.a->scale[first + i];
      const __m512 before = _mm512_maskz_load_ps(s.start ? 0 : 0xffff, sums + 4 * i + v);
      sums[4 * i + v] = _mm512_fmadd_ps(product, _mm512_load_ps(s.b[v * s.runs].scale), before);
    }
}

// What to fetch meanwhile: the next run of B, and a little at a time of A and of the tile that is finished
// next.
struct Fetches {
  const CacheLine* b;
  Lookahead a, tile[2];
  // One of so many parts of a panel's share.
  GD_INLINE void advance(int parts) {
    a.fetch(36 / parts), tile[0].fetch(66 / parts), tile[1].fetch(66 / parts);
  }
};

template <bool Folded, int Panels>
__attribute__((noinline)) void multiply_panel(const Step& step, int64_t rows, Fetches& fetches) {
  const Step s = step;
  const CacheLine* ahead = fetches.b;
  if constexpr (Folded) {
    for (int first = 0; first < rows; first += 4)
      fetches.advance(4), multiply_folded<Panels>(s, first, ahead);
  } else {
    fetches.advance(3);
    multiply<5, Panels>(s, 0, ahead);
    fetches.advance(3);
    if (rows > 5) multiply<5, Panels>(s, 5, ahead);
    fetches.advance(3);
    if (rows > 10) multiply<6, Panels>(s, 10, ahead);
  }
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

template <bool Folded>
void multiply_block(const gd_matmul_args& args, const Block& block) {
  constexpr decltype(&multiply_panel<Folded, 1>) kByPanels[] = {
      multiply_panel<Folded, 1>, multiply_panel<Folded, 2>, multiply_panel<Folded, 3>,
      multiply_panel<Folded, 4>};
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

const PanelKernel kBf16Kernel{nullptr, multiply_block<false>};
const PanelKernel kFoldedKernel{quantise, multiply_block<true>};

}  // namespace godali::cpu

#endif
