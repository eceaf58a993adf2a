// bf16 products for processors with AVX2 and no bf16 instructions, which oneDNN does not serve.
//
// vpmaddwd does sixteen 16-bit multiplications where an fp32 FMA does eight. Each row of A and column of B is
// cut into runs of 256, and each run is scaled to length 32,000 and rounded to integers. No element then
// leaves 16 bits and, by Cauchy-Schwarz, no dot product leaves 32. An element of typical size keeps 11 bits,
// more than the 8 that bf16 gave it. The runs' exact integer products are scaled back and summed in fp32.
#include "matmul.h"

#ifdef __x86_64__
#include <immintrin.h>

#pragma GCC target("avx2,fma")

namespace godali::cpu {
namespace {

constexpr int64_t kLanes = 16;       // rows of A, or columns of B, in a panel
constexpr int64_t kDepth = 256;      // elements along k in a panel
constexpr int64_t kStrip = 256;      // columns of c that are summed at a time
constexpr int64_t kBlockPanels = 4;  // panels of A that share one pass over B

struct alignas(64) Panel {
  float scale[kLanes];
  uint16_t pairs[kDepth / 2][kLanes][2];  // neighbours along k lie together, as vpmaddwd wants them
};

// A or B, as `lanes` vectors of length `depth`.
struct Operand {
  gd_matrix m;
  bool lanes_are_rows;
  int64_t lanes() const { return lanes_are_rows ? m.rows : m.cols; }
  int64_t depth() const { return lanes_are_rows ? m.cols : m.rows; }
  int64_t runs() const { return ceil_div(depth(), kDepth); }
  // The pairs in a run, padded with zeros to whole transposes and whole turns of the inner loop.
  int64_t pairs(int64_t run) const { return round_up(std::min(kDepth, depth() - run * kDepth), 16) / 2; }
  const uint16_t* at(int64_t lane, int64_t k) const {
    return lanes_are_rows ? row<uint16_t>(m, lane) + k : row<uint16_t>(m, k) + lane;
  }
};

GD_INLINE __m256i load(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }
GD_INLINE void store(void* p, __m256i x) { _mm256_store_si256(static_cast<__m256i*>(p), x); }

// Moves 8 rows of 8 pairs into 8 lanes of 8 consecutive lines of a panel.
GD_INLINE void transpose_pairs(const uint16_t* from, int64_t stride, uint16_t* to) {
  for (int half = 0; half < 2; half++, from += 8, to += 4 * 2 * kLanes) {
    __m256i r[4];
    for (int i = 0; i < 4; i++) {
      r[i] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from + (i + 4) * stride),
                                 reinterpret_cast<const __m128i*>(from + i * stride));
    }
    const __m256i low01 = _mm256_unpacklo_epi32(r[0], r[1]), high01 = _mm256_unpackhi_epi32(r[0], r[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(r[2], r[3]), high23 = _mm256_unpackhi_epi32(r[2], r[3]);
    store(to, _mm256_unpacklo_epi64(low01, low23));
    store(to + 2 * kLanes, _mm256_unpackhi_epi64(low01, low23));
    store(to + 4 * kLanes, _mm256_unpacklo_epi64(high01, high23));
    store(to + 6 * kLanes, _mm256_unpackhi_epi64(high01, high23));
  }
}

// Copies one run of 16 lanes into a panel, still as bf16.
void gather(const Operand& x, int64_t lane, int64_t run, Panel& panel) {
  const int64_t lanes = std::min(kLanes, x.lanes() - lane), k = run * kDepth, stride = x.m.stride;
  const int64_t depth = std::min(kDepth, x.depth() - k), whole = lanes == kLanes ? depth / 16 * 8 : 0;
  const uint16_t* from = x.at(lane, k);
  if (x.lanes_are_rows) {
    for (int64_t l = 0; l < kLanes; l += 8) {
      for (int64_t p = 0; p < whole; p += 8)
        transpose_pairs(from + l * stride + 2 * p, stride, panel.pairs[p][l]);
    }
  } else {
    for (int64_t p = 0; p < whole; p++, from += 2 * stride) {
      const __m256i even = _mm256_permute4x64_epi64(load(from), 0xd8);
      const __m256i odd = _mm256_permute4x64_epi64(load(from + stride), 0xd8);
      __builtin_prefetch(from + 2 * kLanes);  // for the panels that follow
      __builtin_prefetch(from + stride + 2 * kLanes);
      store(panel.pairs[p][0], _mm256_unpacklo_epi16(even, odd));
      store(panel.pairs[p][8], _mm256_unpackhi_epi16(even, odd));
    }
  }
  memset(panel.pairs + whole, 0, (x.pairs(run) - whole) * sizeof panel.pairs[0]);
  for (int64_t l = 0; l < lanes; l++) {
    for (int64_t d = 2 * whole; d < depth; d++) panel.pairs[d / 2][l][d % 2] = *x.at(lane + l, k + d);
  }
}

GD_INLINE __m256 first_of(__m256i pair) { return _mm256_castsi256_ps(_mm256_slli_epi32(pair, 16)); }
GD_INLINE __m256 second_of(__m256i pair) { return _mm256_castsi256_ps(pair & _mm256_set1_epi32(-65536)); }

// Turns a gathered panel into integers. A lane with a NaN or an infinity gets such a scale, and passes it on.
void quantise(Panel& panel, int64_t pairs) {
  __m256 squares[2][4] = {};
  for (int64_t p = 0; p < pairs; p += 2) {
    for (int v = 0; v < 4; v++) {
      const __m256i pair = load(panel.pairs[p + v / 2][v % 2 * 8]);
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
      const __m256i pair = load(panel.pairs[p][8 * v]);
      const __m256i first = _mm256_castps_si256(_mm256_fmadd_ps(first_of(pair), factor[v], shift));
      const __m256i second = _mm256_castps_si256(_mm256_fmadd_ps(second_of(pair), factor[v], shift));
      store(panel.pairs[p][8 * v], _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xaa));
    }
  }
}

// Packs `count` panels across from `lane`, for one run; the panels of successive lanes lie `x.runs()` apart.
void pack(const Operand& x, int64_t lane, int64_t count, int64_t run, Panel* to) {
  for (to += run; count > 0 && lane < x.lanes(); count--, lane += kLanes, to += x.runs()) {
    gather(x, lane, run, *to);
    quantise(*to, x.pairs(run));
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

// Writes `rows` rows of one panel's width of A B to `to`, whose rows lie kStrip apart.
__attribute__((noinline)) void multiply_column(const Operand& shape, const Panel* a, int64_t rows,
                                               const Panel* b, float* to) {
  alignas(64) float sums[kBlockPanels * kLanes * kLanes];
  const int64_t runs = shape.runs();
  for (int64_t run = 0; run < runs; run++) {
    const int64_t pairs = shape.pairs(run);
    for (int64_t i = 0; i < rows; i += kLanes) {
      const Panel& panel = a[i / kLanes * runs + run];
      multiply<5>(panel, 0, b[run], pairs, run == 0, sums + i * kLanes);
      if (rows > i + 5) multiply<5>(panel, 5, b[run], pairs, run == 0, sums + i * kLanes);
      if (rows > i + 10) multiply<6>(panel, 10, b[run], pairs, run == 0, sums + i * kLanes);
    }
  }
  for (int64_t i = 0; i < rows; i++) {
    for (int v = 0; v < 2; v++) store(to + i * kStrip + 8 * v, load(sums + i * kLanes + 8 * v));
  }
}

// A thread's working memory, followed by its panels of A.
struct alignas(64) Strip {
  float sums[kBlockPanels * kLanes][kStrip];
};

// Computes rows [i, i + rows) and columns [begin, end) of c.
void multiply_block(const gd_matmul_args& args, const Operand& a, const Panel* b, int64_t i, int64_t rows,
                    int64_t begin, int64_t end, Strip* strip) {
  Panel* panels = reinterpret_cast<Panel*>(strip + 1);
  for (int64_t run = 0; run < a.runs(); run++) pack(a, i, ceil_div(rows, kLanes), run, panels);
  for (int64_t j = begin; j < end; j += kStrip) {
    const int64_t width = std::min(kStrip, end - j);
    for (int64_t x = 0; x < width; x += kLanes) {
      multiply_column(a, panels, rows, b + (j + x) / kLanes * a.runs(), strip->sums[0] + x);
    }
    for (int64_t r = 0; r < rows; r++) {
      if (args.c.dtype == GD_BF16) {
        finish_run<bf16>(args, i + r, j, width, strip->sums[r]);
      } else {
        finish_run<float>(args, i + r, j, width, strip->sums[r]);
      }
    }
  }
}

// parallel_for without its copies for other instruction sets.
template <class F>
void run_tasks(const gd_device& device, int64_t tasks, const F& f) {
  detail::run_tasks(
      device, tasks,
      [](const void* g, int64_t task, int thread) { (*static_cast<const F*>(g))(task, thread); }, &f);
}

void pack_whole(const gd_device& device, const Operand& x, Panel* to) {
  constexpr int64_t kGroup = 8;
  const int64_t groups = ceil_div(x.lanes(), kGroup * kLanes);
  run_tasks(device, groups * x.runs(), [&](int64_t task, int) {
    const int64_t panel = task % groups * kGroup;
    pack(x, panel * kLanes, kGroup, task / groups, to + panel * x.runs());
  });
}

}  // namespace

void matmul_int16(gd_device& device, const gd_matmul_args& args,
                  Constants<std::vector<CacheLine>>& constants) {
  const Operand a{args.a, !args.transpose_a}, b{args.b, args.transpose_b != 0};
  const int64_t m = args.c.rows, n = args.c.cols, runs = a.runs();
  constexpr int64_t kPanelLines = sizeof(Panel) / sizeof(CacheLine);
  const int64_t b_lines = ceil_div(n, kLanes) * runs * kPanelLines;
  const int64_t own_lines = sizeof(Strip) / sizeof(CacheLine) + kBlockPanels * runs * kPanelLines;
  CacheLine* own =
      device.scratch.get<CacheLine>(device.threads * own_lines + (args.constant_b ? 0 : b_lines));

  Panel* packed = reinterpret_cast<Panel*>(own + device.threads * own_lines);
  bool ready = false;
  if (args.constant_b) {
    auto& copy = constants[args];
    ready = !copy.empty();
    copy.resize(b_lines);
    packed = reinterpret_cast<Panel*>(copy.data());
  }
  if (!ready) pack_whole(device, b, packed);

  // Whole rows if that gives every thread a few tasks, since each task packs its own part of A.
  const int64_t wanted = device.threads == 1 ? 1 : 3 * device.threads;
  const int64_t height = kLanes * (ceil_div(m, kBlockPanels * kLanes) < wanted ? 2 : kBlockPanels);
  const int64_t down = ceil_div(m, height);
  const int64_t parts = down >= wanted ? 1 : std::min(ceil_div(n, 4 * kLanes), round_up(wanted / down, 2));
  const int64_t width = round_up(ceil_div(n, parts), kLanes);
  run_tasks(device, down * ceil_div(n, width), [&](int64_t task, int thread) {
    const int64_t i = task % down * height, j = task / down * width;
    multiply_block(args, a, packed, i, std::min(height, m - i), j, std::min(n, j + width),
                   reinterpret_cast<Strip*>(own + thread * own_lines));
  });
}

}  // namespace godali::cpu

#else

void godali::cpu::matmul_int16(gd_device&, const gd_matmul_args&, Constants<std::vector<CacheLine>>&) {
  throw std::logic_error("int16 products need AVX2");
}

#endif
