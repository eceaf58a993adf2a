// Exact nearest-neighbour lists from tiles of fp16 products, the screen.
//
// One pass over a tile finds the peak of each group of 32 entries, along rows and along columns. Each list
// then has a warp, which looks again only at the few groups whose peak could enter it.
#include <array>
#include <cmath>

#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kGroup = kWarp, kRun = 8;
constexpr int kPatch = kWarp * kRun;  // the side of a block's part of the screen
static_assert(kPatch == kWarps * kGroup);

// Calls f(value, index) for each of a run of fp16 values.
template <class F>
__device__ __forceinline__ void each_half(const uint4& run, F f) {
  const uint32_t pairs[4] = {run.x, run.y, run.z, run.w};
#pragma unroll
  for (int e = 0; e < kRun; e++) f(from_half(pairs[e / 2] >> e % 2 * 16), e);
}

__global__ void halve_kernel(gd_matrix from, gd_matrix to) {
  for_runs<4>(to, [&](int64_t i, int64_t j, int) {
    const Run<4> x = j < from.cols ? load<4>(row(from, i) + j, from.cols - j) : Run<4>{};
    *reinterpret_cast<uint2*>(row<uint16_t>(to, i) + j) = {half_pair(x[0], x[1]), half_pair(x[2], x[3])};
  });
}

// Past the end it is infinite, so that whatever the screen holds there is no peak.
__device__ __forceinline__ float penalty(const gd_neighbour_block& b, int i) {
  return i >= b.vectors.rows ? INFINITY : b.penalty.data ? row(b.penalty, 0)[i] : 0.f;
}

// The screen as one block's lists see it. An entry, less the other's penalty, is within slack of its score.
struct View {
  __device__ float entry(int i, int j) const {
    return j < other.vectors.rows ? from_half(screen[i * own_step + j * other_step]) - penalty(other, j)
                                  : -INFINITY;
  }

  gd_neighbour_block own, other;
  const uint16_t* screen;
  int64_t own_step, other_step;
  gd_matrix peaks;  // a row for each list, and a column for each group
  float slack;
};

// A warp has a group of rows, and each lane a run of columns.
__global__ void __launch_bounds__(kThreads) peaks_kernel(View rows, View columns) {
  constexpr int kLanes = kGroup / kRun, kAtOnce = 8;
  __shared__ float down[kPatch][kWarps + 1];
  const int m = rows.own.vectors.rows, n = columns.own.vectors.rows, warp = threadIdx.x / kWarp;
  const int top = blockIdx.y * kPatch + warp * kGroup, left = blockIdx.x * kPatch + lane_index() * kRun;
  const uint16_t* screen = rows.screen + (left < n ? left : 0);
  const float row_penalties = penalty(rows.own, top + lane_index());
  Run<kRun> column_penalties, column_peaks;
#pragma unroll
  for (int e = 0; e < kRun; e++)
    column_penalties[e] = penalty(columns.own, left + e), column_peaks[e] = -INFINITY;
#pragma unroll 1
  for (int first = top; first < lesser(top + kGroup, m); first += kAtOnce) {
    uint4 runs[kAtOnce];
#pragma unroll
    for (int r = 0; r < kAtOnce; r++) {
      runs[r] = *reinterpret_cast<const uint4*>(screen + lesser(first + r, m - 1) * rows.own_step);
    }
#pragma unroll
    for (int r = 0; r < kAtOnce; r++) {
      const float row_penalty = __shfl_sync(kAllLanes, row_penalties, first - top + r);
      float peak = -INFINITY;
      each_half(runs[r], [&](float x, int e) {
        peak = fmaxf(peak, x - column_penalties[e]);
        column_peaks[e] = fmaxf(column_peaks[e], x - row_penalty);
      });
      peak = across_lanes<kLanes>(peak, Max{});
      if (lane_index() % kLanes == 0 && first + r < m && left < n)
        row(rows.peaks, first + r)[left / kGroup] = peak;
    }
  }
  if (!columns.own.scores.data) return;
#pragma unroll
  for (int e = 0; e < kRun; e++) down[e * kWarp + lane_index()][warp] = column_peaks[e];
  __syncthreads();
  const int part = threadIdx.x % kWarps, group = blockIdx.y * kWarps + part;
  for (int at = threadIdx.x / kWarps; at < kPatch; at += kThreads / kWarps) {
    const int j = blockIdx.x * kPatch + at % kWarp * kRun + at / kWarp;
    if (j < n && group < columns.peaks.cols) row(columns.peaks, j)[group] = down[at][part];
  }
}

// The warp puts row j of the other block in its place, if it has one, in list i. Returns the list's last
// score.
__device__ __forceinline__ float offer(const View& v, int i, int j) {
  const int k = v.own.scores.cols, id = v.other.first_id + j;
  const float score =
      warp_dot(row(v.own.vectors, i), row(v.other.vectors, j), v.own.vectors.cols) - penalty(v.other, j);
  float* scores = row(v.own.scores, i);
  int32_t* ids = row<int32_t>(v.own.ids, i);
  const auto beats = [&](int at) {
    return at >= 0 && (score > scores[at] || (score == scores[at] && id < ids[at]));
  };
  for (int end = k; end > 0; end -= kWarp) {
    const int at = end - 1 - lane_index();
    const bool changes = beats(at), shifts = changes && beats(at - 1);
    const float new_score = shifts ? scores[at - 1] : score;
    const int32_t new_id = shifts ? ids[at - 1] : id;
    __syncwarp();
    if (changes) scores[at] = new_score, ids[at] = new_id;
    __syncwarp();
  }
  return scores[k - 1];
}

// A number that k of the peaks reach: the k-th highest of the lanes' highest.
__device__ __forceinline__ float reached_by(int k, const float* peaks, int groups) {
  float own = -INFINITY;
  for (int g = lane_index(); g < groups; g += kWarp) own = fmaxf(own, peaks[g]);
  int as_high = 0;
#pragma unroll
  for (int lane = 0; lane < kWarp; lane++) as_high += __shfl_sync(kAllLanes, own, lane) >= own;
  return across_lanes(as_high >= k ? own : -INFINITY, Max{});
}

// The whole warp calls f(lane) for each lane whose value reaches the bar, which f may raise.
template <class F>
__device__ __forceinline__ void for_reaching(float value, bool real, const float& bar, F f) {
  for (uint32_t left = kAllLanes; (left &= __ballot_sync(kAllLanes, real && value >= bar));
       left &= left - 1) {
    f(__ffs(left) - 1);
  }
}

// A warp has one list.
__global__ void __launch_bounds__(kThreads, 4) lists_kernel(View v) {
  const int i = warp_item(), k = v.own.scores.cols, groups = v.peaks.cols;
  if (i >= v.own.vectors.rows) return;
  const float* peaks = row(v.peaks, i);
  // An entry under the bar is out.
  float bar = fmaxf(row(v.own.scores, i)[k - 1], reached_by(k, peaks, groups) - v.slack) - v.slack;
  for (int first = 0; first < groups; first += kWarp) {
    const int g = first + lane_index();
    for_reaching(peaks[lesser(g, groups - 1)], g < groups, bar, [&](int group) {
      const int start = (first + group) * kGroup, j = start + lane_index();
      for_reaching(v.entry(i, j), j < v.other.vectors.rows, bar,
                   [&](int lane) { bar = fmaxf(bar, offer(v, i, start + lane) - v.slack); });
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

// Cuts n into nearly equal parts of whole patches, so that a square of them fits the device's tile.
int64_t tile_side(const gd_device& device, int64_t n) {
  const auto most = static_cast<int64_t>(std::sqrt(device.tile_bytes / 2)) / kPatch * kPatch;
  return std::min(n, round_up(ceil_div(n, ceil_div(n, most)), kPatch));
}

gd_matrix peaks_of(gd_matrix room, int64_t others) {
  room.cols = ceil_div(others, kGroup);
  return room;
}

}  // namespace

void neighbours(gd_device& device, const gd_neighbours_args& a) {
  const int64_t m = a.x.vectors.rows, n = a.y.vectors.rows, d = a.x.vectors.cols;
  if (m == 0 || n == 0) return;
  const int64_t height = tile_side(device, m), width = tile_side(device, n);
  // Rows that start on a cache line are read and written faster. The vectors' are filled up with zeros.
  const auto [x, y, tile, row_peaks, column_peaks] = in_scratch(device, [&](Layout& layout) {
    return std::array{layout.matrix(kF16, m, round_up(d, 64)), layout.matrix(kF16, n, round_up(d, 64)),
                      layout.matrix(kF16, height, round_up(width, 64)),
                      layout.matrix(GD_F32, height, ceil_div(width, kPatch) * kWarps),
                      layout.matrix(GD_F32, width, ceil_div(height, kPatch) * kWarps)};
  });
  launch(device, halve_kernel, runs_grid<4>(x), a.x.vectors, x);
  launch(device, halve_kernel, runs_grid<4>(y), a.y.vectors, y);
  // Rounding moves each vector by at most 2^-11 of its length, and their product by 2^-11. The rest is for
  // subnormal elements and for the error of both sums; tensor cores truncate theirs.
  const float slack = 0x3.1p-11f + (d + 16) * 0x1p-21f;
  for (int64_t i = 0; i < m; i += height) {
    for (int64_t j = 0; j < n; j += width) {
      gd_matmul_args product = {};
      product.c = tile;
      const int64_t rows = product.c.rows = std::min(height, m - i);
      const int64_t cols = product.c.cols = std::min(width, n - j);
      product.a = row_range(x, i, rows), product.b = row_range(y, j, cols);
      product.alpha = 1, product.transpose_b = 1;
      plain_product(device, product);
      const gd_neighbour_block some_x = part(a.x, i, rows), some_y = part(a.y, j, cols);
      const uint16_t* screen = row<uint16_t>(tile, 0);
      const View by_row{some_x, some_y, screen, tile.stride, 1, peaks_of(row_peaks, cols), slack};
      const View by_column{some_y, some_x, screen, 1, tile.stride, peaks_of(column_peaks, rows), slack};
      launch(device, peaks_kernel, {dim3(ceil_div(cols, kPatch), ceil_div(rows, kPatch)), dim3(kThreads)},
             by_row, by_column);
      if (a.x.scores.data) launch(device, lists_kernel, warps_grid(rows), by_row);
      if (a.y.scores.data) launch(device, lists_kernel, warps_grid(cols), by_column);
    }
  }
}

}  // namespace godali::cuda
