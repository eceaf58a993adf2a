// Exact nearest-neighbour lists from tiles of bf16 products. Each list belongs to one warp, whose
// lanes scan the screen apart and then work together on each of the few pairs that pass.
#include <array>

#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kBatch = 16;  // entries of the screen that a lane loads at once
constexpr int64_t kTileSide = 8192;

// Parts of the two blocks, and their products: screen[i][j] + slack is at least x[i] . y[j].
struct Screened {
  gd_neighbour_block x, y;
  gd_matrix screen;
  float slack;
};

__device__ __forceinline__ float penalty(const gd_neighbour_block& b, int64_t i) {
  return b.penalty.data ? row(b.penalty, 0)[i] : 0.f;
}

// The score that row i's list asks of a newcomer.
__device__ __forceinline__ float worst(const gd_neighbour_block& b, int64_t i) {
  return row(b.scores, i)[b.scores.cols - 1];
}

// The warp puts row j of `other` in its place, if it has one, in the list of row i of `own`.
// Their product is at most `bound`.
__device__ __forceinline__ void offer(const gd_neighbour_block& own, int64_t i,
                                      const gd_neighbour_block& other, int64_t j, float bound) {
  if (!(bound - penalty(other, j) >= worst(own, i))) return;  // the bar has risen since the scan
  const float score =
      warp_dot(row(own.vectors, i), row(other.vectors, j), own.vectors.cols) - penalty(other, j);
  const int32_t id = other.first_id + j;
  float* scores = row(own.scores, i);
  int32_t* ids = row<int32_t>(own.ids, i);
  const auto beats = [&](int at) {
    return at >= 0 && (score > scores[at] || (score == scores[at] && id < ids[at]));
  };
  for (int end = own.scores.cols; end > 0; end -= kWarp) {
    const int at = end - 1 - lane_index();
    const bool changes = beats(at), shifts = changes && beats(at - 1);
    const float new_score = shifts ? scores[at - 1] : score;
    const int32_t new_id = shifts ? ids[at - 1] : id;
    __syncwarp();
    if (changes) scores[at] = new_score, ids[at] = new_id;
    __syncwarp();
  }
}

// The whole warp calls f(lane, bit) for each bit that is set in a lane's `passed`.
template <class F>
__device__ __forceinline__ void for_passed(uint32_t passed, F f) {
  for (uint32_t lanes = __ballot_sync(kAllLanes, passed != 0); lanes; lanes &= lanes - 1) {
    const int lane = __ffs(lanes) - 1;
    for (uint32_t bits = __shfl_sync(kAllLanes, passed, lane); bits; bits &= bits - 1)
      f(lane, __ffs(bits) - 1);
  }
}

// A warp has one row of the screen.
__global__ void __launch_bounds__(kThreads, 3) rows_kernel(Screened a) {
  const int64_t i = warp_item(), n = a.screen.cols;
  if (i >= a.screen.rows) return;
  const float* screen = row(a.screen, i);
  for (int64_t first = 0; first < n; first += kBatch * kWarp) {
    const auto column = [&](int lane, int bit) { return first + (bit / 4 * kWarp + lane) * 4 + bit % 4; };
    const float bar = worst(a.x, i);
    uint32_t passed = 0;
#pragma unroll
    for (int bit = 0; bit < kBatch; bit += 4) {
      const int64_t j = column(lane_index(), bit), safe = j < n ? j : 0;
      const Run<4> x = load<4>(screen + safe),
                   less = a.y.penalty.data ? load<4>(row(a.y.penalty, 0) + safe) : Run<4>{};
#pragma unroll
      for (int e = 0; e < 4; e++)
        passed |= uint32_t{j + e < n && x[e] + a.slack - less[e] >= bar} << (bit + e);
    }
    for_passed(passed, [&](int lane, int bit) {
      const int64_t j = column(lane, bit);
      offer(a.x, i, a.y, j, screen[j] + a.slack);
    });
  }
}

// A warp has 32 columns of the screen.
__global__ void __launch_bounds__(kThreads, 3) columns_kernel(Screened a) {
  const int64_t left = warp_item() * kWarp, m = a.screen.rows, n = a.screen.cols;
  if (left >= n) return;
  const int64_t own = lesser(left + lane_index(), n - 1);
  for (int64_t first = 0; first < m; first += kBatch) {
    const float bar = worst(a.y, own);
    uint32_t passed = 0;
#pragma unroll
    for (int bit = 0; bit < kBatch; bit++) {
      const int64_t i = lesser(first + bit, m - 1);
      const float most = row(a.screen, i)[own] + a.slack - penalty(a.x, i);
      passed |= uint32_t{first + bit < m && most >= bar} << bit;
    }
    for_passed(left + lane_index() < n ? passed : 0, [&](int lane, int bit) {
      offer(a.y, left + lane, a.x, first + bit, row(a.screen, first + bit)[left + lane] + a.slack);
    });
  }
}

gd_matrix row_range(gd_matrix m, int64_t first, int64_t rows) {
  if (m.data) m.data += first * m.stride * element_bytes(m.dtype), m.rows = rows;
  return m;
}

gd_neighbour_block part(gd_neighbour_block b, int64_t first, int64_t rows) {
  if (b.penalty.data) b.penalty.data += first * sizeof(float), b.penalty.cols = rows;
  return {row_range(b.vectors, first, rows), b.penalty, row_range(b.scores, first, rows),
          row_range(b.ids, first, rows), static_cast<int32_t>(b.first_id + first)};
}

}  // namespace

void neighbours(gd_device& device, const gd_neighbours_args& a) {
  const int64_t m = a.x.vectors.rows, n = a.y.vectors.rows, d = a.x.vectors.cols;
  const auto [x, y, tile] = in_scratch(device, [&](Layout& layout) {
    return std::array{layout.matrix(GD_BF16, m, d), layout.matrix(GD_BF16, n, d),
                      layout.matrix(GD_F32, std::min(m, kTileSide), std::min(n, kTileSide))};
  });
  convert(device, {a.x.vectors, x});
  convert(device, {a.y.vectors, y});
  // Rounding moves each vector by at most 2^-8 of its length. Both sums then add an error of their own, and
  // tensor cores truncate theirs.
  const float slack = 0x1.08p-7f + (d + 16) * 0x1p-21f;
  for (int64_t i = 0; i < m; i += kTileSide) {
    for (int64_t j = 0; j < n; j += kTileSide) {
      gd_matmul_args product = {};
      product.c = tile;
      const int64_t rows = product.c.rows = std::min(kTileSide, m - i);
      const int64_t cols = product.c.cols = std::min(kTileSide, n - j);
      product.a = row_range(x, i, rows), product.b = row_range(y, j, cols);
      product.alpha = 1, product.transpose_b = 1;
      matmul(device, product);
      const Screened s{part(a.x, i, rows), part(a.y, j, cols), product.c, slack};
      if (a.x.scores.data) launch(device, rows_kernel, warps_grid(rows), s);
      if (a.y.scores.data) launch(device, columns_kernel, warps_grid(ceil_div(cols, kWarp)), s);
    }
  }
}

}  // namespace godali::cuda
