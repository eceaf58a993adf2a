// Packing operands into panels, and dealing blocks of a product to the threads.
#include "panels.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <atomic>

#pragma GCC target("avx2,fma")

namespace godali::cpu {
namespace {

// A or B, as `lanes` vectors of length `depth`.
struct Operand {
  gd_matrix m;
  bool lanes_are_rows;
  int64_t lanes() const { return lanes_are_rows ? m.rows : m.cols; }
  int64_t depth() const { return lanes_are_rows ? m.cols : m.rows; }
  int64_t runs() const { return ceil_div(depth(), kDepth); }
  const uint16_t* at(int64_t lane, int64_t k) const {
    return lanes_are_rows ? row<uint16_t>(m, lane) + k : row<uint16_t>(m, k) + lane;
  }
};

GD_INLINE __m256i load(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }
GD_INLINE void store(void* p, __m256i x) { _mm256_store_si256(static_cast<__m256i*>(p), x); }

// Moves 8 rows of 8 pairs into 8 lanes of 8 consecutive lines of a panel.
GD_INLINE void transpose_pairs(const uint16_t* const* rows, int64_t k, uint16_t* to) {
  for (int half = 0; half < 2; half++, k += 8, to += 4 * 2 * kLanes) {
    __m256i r[4];
    for (int i = 0; i < 4; i++) {
      r[i] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(rows[i + 4] + k),
                                 reinterpret_cast<const __m128i*>(rows[i] + k));
    }
    const __m256i low01 = _mm256_unpacklo_epi32(r[0], r[1]), high01 = _mm256_unpackhi_epi32(r[0], r[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(r[2], r[3]), high23 = _mm256_unpackhi_epi32(r[2], r[3]);
    store(to, _mm256_unpacklo_epi64(low01, low23));
    store(to + 2 * kLanes, _mm256_unpackhi_epi64(low01, low23));
    store(to + 4 * kLanes, _mm256_unpacklo_epi64(high01, high23));
    store(to + 6 * kLanes, _mm256_unpackhi_epi64(high01, high23));
  }
}

// Each of these two copies `pairs` pairs of lanes [lane, end) into every runs()-th panel.

void gather_rows(const Operand& x, int64_t lane, int64_t end, int64_t k, int64_t pairs, Panel* to) {
  for (; lane < end; lane += kLanes, to += x.runs()) {
    const uint16_t* rows[kLanes];
    for (int64_t l = 0; l < kLanes; l++) rows[l] = x.at(std::min(lane + l, end - 1), k);
    for (int64_t p = 0; p < pairs; p += 8) {
      for (int64_t l = 0; l < kLanes; l += 8) transpose_pairs(rows + l, 2 * p, to->pairs[p][l]);
    }
  }
}

// Only whole panels. Rows are read from end to end, since so many of them would not stay in the L1 cache.
void gather_columns(const Operand& x, int64_t lane, int64_t end, int64_t k, int64_t pairs, Panel* to) {
  const int64_t stride = x.m.stride, runs = x.runs(), panels = (end - lane) / kLanes;
  const uint16_t* from = x.at(lane, k);
  for (int64_t p = 0; p < pairs; p++, from += 2 * stride) {
    for (int64_t n = 0; n < panels; n++) {
      const __m256i even = _mm256_permute4x64_epi64(load(from + n * kLanes), 0xd8);
      const __m256i odd = _mm256_permute4x64_epi64(load(from + n * kLanes + stride), 0xd8);
      store(to[n * runs].pairs[p][0], _mm256_unpacklo_epi16(even, odd));
      store(to[n * runs].pairs[p][8], _mm256_unpackhi_epi16(even, odd));
    }
  }
}

// Lanes [lane, end) of x, from element k on.
Lookahead region(const Operand& x, int64_t lane, int64_t end, int64_t k, int64_t depth) {
  const char* from = reinterpret_cast<const char*>(x.at(lane, k));
  if (x.lanes_are_rows) return {from, end - lane, 2 * depth, 2 * x.m.stride};
  return {from, depth, 2 * (end - lane), 2 * x.m.stride};
}

// Packs one run of up to `lanes` lanes, from `lane` on. Lanes past the operand's last hold anything.
void pack(const PanelKernel& kernel, const Operand& x, int64_t lane, int64_t lanes, int64_t run, Panel* to) {
  const int64_t end = std::min(x.lanes(), lane + lanes), k = run * kDepth;
  const int64_t depth = std::min(kDepth, x.depth() - k), pairs = run_pairs(x.depth(), run);
  const int64_t gathered = x.lanes_are_rows ? depth / 16 * 8 : depth / 2;
  (x.lanes_are_rows ? gather_rows : gather_columns)(x, lane, end, k, gathered, to += run);
  for (; lane < end; lane += kLanes, to += x.runs()) {
    const int64_t own = std::min(kLanes, end - lane), done = x.lanes_are_rows || own == kLanes ? gathered : 0;
    memset(to->pairs + done, 0, (pairs - done) * sizeof to->pairs[0]);
    for (int64_t l = 0; l < own; l++) {
      for (int64_t d = 2 * done; d < depth; d++) to->pairs[d / 2][l][d % 2] = *x.at(lane + l, k + d);
    }
    if (kernel.encode) kernel.encode(*to, pairs);
  }
}

void pack_whole(const gd_device& device, const PanelKernel& kernel, const Operand& x, Panel* to) {
  constexpr int64_t kGroup = 8 * kLanes;
  const int64_t groups = ceil_div(x.lanes(), kGroup);
  plain_for(device, groups * x.runs(), [&](int64_t task, int) {
    const int64_t lane = task % groups * kGroup;
    const int64_t k = task / groups * kDepth;
    region(x, lane, std::min(x.lanes(), lane + kGroup), k, std::min(kDepth, x.depth() - k)).fetch(INT64_MAX);
    pack(kernel, x, lane, kGroup, task / groups, to + lane / kLanes * x.runs());
  });
}

// Whether c is a matrix's product with its own transpose, and no more.
bool is_symmetric(const gd_matmul_args& x) {
  return x.a.data == x.b.data && x.a.rows == x.b.rows && x.a.cols == x.b.cols && x.a.stride == x.b.stride &&
         !x.transpose_a != !x.transpose_b && !x.addend.data && !x.bias.data && !x.gate.data;
}

// Copies columns [left, right) of some rows of c across the diagonal.
void mirror(const gd_matrix c, int64_t top, int64_t rows, int64_t left, int64_t right) {
  with_type(c, [&](auto t) {
    using T = decltype(t);
    for (int64_t j = left; j < right; j++) {
      for (int64_t i = top; i < top + rows; i++) row<T>(c, j)[i] = row<T>(c, i)[j];
    }
  });
}

}  // namespace

void matmul_panels(gd_device& device, const gd_matmul_args& args, const PanelKernel& kernel,
                   Constants<std::vector<CacheLine>>& constants) {
  const Operand a{args.a, !args.transpose_a}, b{args.b, args.transpose_b != 0};
  const int64_t m = args.c.rows, n = args.c.cols, runs = a.runs();
  constexpr int64_t kPanelLines = sizeof(Panel) / sizeof(CacheLine);
  constexpr int64_t kSumLines = kBlockRows * kDepth * sizeof(float) / sizeof(CacheLine);
  const int64_t b_lines = ceil_div(n, kLanes) * runs * kPanelLines;
  const int64_t own_lines = kSumLines + kBlockRows / kLanes * runs * kPanelLines;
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
  if (!ready) pack_whole(device, kernel, b, packed);

  // Whole rows if that gives every thread a few tasks, since each task packs its own part of A.
  const int64_t wanted = device.threads == 1 ? 1 : 2 * device.threads;
  const int64_t height = ceil_div(m, kBlockRows) < wanted ? kBlockRows / 2 : kBlockRows;
  const int64_t down = ceil_div(m, height);
  // A B too large for the last cache is taken in parts that fit, if they are wide enough to repay packing A
  // again.
  constexpr int64_t kCachedLines = (8 << 20) / sizeof(CacheLine), kLeastWidth = 2048;
  const int64_t parts = std::max(down >= wanted ? 1 : round_up(wanted / down, 2),
                                 std::min(ceil_div(b_lines, kCachedLines), n / kLeastWidth));
  const int64_t width = round_up(ceil_div(n, parts), 4 * kLanes);
  const bool symmetric = is_symmetric(args);
  const int64_t tasks = down * ceil_div(n, width);
  // A thread claims its next task early, so that the kernel can fetch that part of A, unless the others could
  // then idle.
  std::atomic<int64_t> claimed{0};
  plain_for(device, std::min<int64_t>(device.threads, tasks), [&](int64_t, int thread) {
    CacheLine* sums = own + thread * own_lines;
    Panel* panels = reinterpret_cast<Panel*>(sums + kSumLines);
    for (int64_t task = claimed++; task < tasks;) {
      const int64_t i = task % down * height, j = task / down * width;
      const bool early = !symmetric && claimed + 2 * (device.threads - 1) < tasks;
      const int64_t next = early ? claimed++ : tasks, next_i = next % down * height;
      const int64_t rows = std::min(height, m - i), right = std::min(n, j + width);
      if (symmetric) {  // B's panels serve for A, and the squares below the diagonal are copied
        const int64_t diagonal = i / kBlockRows * kBlockRows, left = std::max(j, diagonal);
        kernel.multiply(args, {packed + i / kLanes * runs,
                               packed + left / kLanes * runs,
                               a.depth(),
                               runs,
                               i,
                               rows,
                               left,
                               right - left,
                               reinterpret_cast<float*>(sums),
                               {}});
        mirror(args.c, i, rows, std::max(j, diagonal + kBlockRows), right);
      } else {
        for (int64_t run = 0; run < runs; run++) pack(kernel, a, i, height, run, panels);
        kernel.multiply(args, {panels, packed + j / kLanes * runs, a.depth(), runs, i, rows, j, right - j,
                               reinterpret_cast<float*>(sums),
                               next < tasks ? region(a, next_i, std::min(m, next_i + height), 0, a.depth())
                                            : Lookahead{}});
      }
      task = early ? next : claimed++;
    }
  });
}

}  // namespace godali::cpu

#endif
