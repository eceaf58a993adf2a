// Residual connection, dropout and layer norm. A row is read once and stays in registers: those of one warp
// or, if it is wide, of a whole block.
#include "common/random.h"
#include "common/training.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kRuns = 4;                    // of 4 elements, for each thread
constexpr int kNarrow = kWarp * kRuns * 4;  // the widest row for one warp
constexpr int kBackwardBlocks = 256;        // each leaves a row of partial sums

// A thread's elements of a row that kTeam threads share; 0 past the row's end.
template <int kTeam>
struct Share {
  static __device__ __forceinline__ int column(int r) { return (r * kTeam + threadIdx.x) * 4; }

  template <class T>
  __device__ __forceinline__ void read(const T* from, int d) {
#pragma unroll
    for (int r = 0; r < kRuns; r++) {
      if (column(r) < d) runs[r] = load<4>(from + column(r), d - column(r));
    }
  }

  template <class T>
  __device__ __forceinline__ void write(T* to, int d) const {
#pragma unroll
    for (int r = 0; r < kRuns; r++) {
      if (column(r) < d) store(to + column(r), runs[r], d - column(r));
    }
  }

  // Calls f(index, column) for each element.
  template <class F>
  static __device__ __forceinline__ void each(F f) {
#pragma unroll
    for (int e = 0; e < kRuns * 4; e++) f(e, column(e / 4) + e % 4);
  }

  static __device__ __forceinline__ float total(float x) {
    if constexpr (kTeam == kWarp) {
      return across_lanes(x, Sum{});
    } else {
      return across_block(x, Sum{});
    }
  }

  __device__ float& operator[](int e) { return runs[e / 4][e % 4]; }

  Run<4> runs[kRuns] = {};
};

template <class T, int kTeam>
__global__ void __launch_bounds__(kThreads) forward_kernel(gd_norm_forward_args a) {
  using Row = Share<kTeam>;
  const int64_t i = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (i >= a.x.rows) return;
  const int d = a.x.cols;
  Row x;
  x.read(row(a.x, i), d);
  if (a.branch.data) {
    Row branch;
    branch.read(row<T>(a.branch, i), d);
    const DropoutRow keep(a.dropout, i);
    Row::each([&](int e, int j) { x[e] += keep(j) * branch[e]; });
    x.write(row(a.sum, i), d);
  }
  float sum = 0, squares = 0;
  Row::each([&](int e, int) { sum += x[e]; });
  const float mean = Row::total(sum) / d;
  Row::each([&](int e, int j) {
    x[e] = j < d ? x[e] - mean : 0.f;
    squares += x[e] * x[e];
  });
  const float inverse_sd = 1 / sqrtf(Row::total(squares) / d + a.epsilon);
  Row gain, shift;
  gain.read(row(a.gain, 0), d);
  shift.read(row(a.shift, 0), d);
  Row::each([&](int e, int) { x[e] = x[e] * inverse_sd * gain[e] + shift[e]; });
  x.write(row<T>(a.y, i), d);
  if (a.residual.data) x.write(row(a.residual, i), d);
  if (a.stats.data && threadIdx.x == 0) row(a.stats, i)[0] = mean, row(a.stats, i)[1] = inverse_sd;
}

// Adds up the teams' shares, in order, into the block's row of `sums`.
template <int kTeam>
__device__ __forceinline__ void write_block_sum(const Share<kTeam>& share, const gd_matrix& sums) {
  if constexpr (kTeam == kThreads) {
    share.write(row(sums, blockIdx.x), sums.cols);
  } else {
    __shared__ float4 parts[kWarps][kNarrow / 4];
    __syncthreads();
    share.write(&parts[threadIdx.y][0].x, kNarrow);
    __syncthreads();
    for (int j = threadIdx.y * kWarp + threadIdx.x; j < sums.cols; j += kThreads) {
      float sum = 0;
      for (int warp = 0; warp < kWarps; warp++) sum += reinterpret_cast<const float*>(parts[warp])[j];
      row(sums, blockIdx.x)[j] = sum;
    }
  }
}

template <class T, int kTeam>
__global__ void __launch_bounds__(kThreads)
    backward_kernel(gd_norm_backward_args a, gd_matrix gain_sums, gd_matrix shift_sums) {
  using Row = Share<kTeam>;
  const int d = a.sum.cols;
  Row d_gain, d_shift;
  for (int64_t i = blockIdx.x * blockDim.y + threadIdx.y; i < a.sum.rows; i += gridDim.x * blockDim.y) {
    Row normal, g, dx, gain;
    normal.read(row(a.sum, i), d);
    g.read(row<T>(a.dy, i), d);
    if (a.d_residual.data) {
      Row more;
      more.read(row(a.d_residual, i), d);
      Row::each([&](int e, int) { g[e] += more[e]; });
    }
    if (a.accumulate) dx.read(row(a.dx, i), d);
    gain.read(row(a.gain, 0), d);
    const float mean = row(a.stats, i)[0], inverse_sd = row(a.stats, i)[1];
    float sum_g = 0, sum_g_normal = 0;
    Row::each([&](int e, int) {
      normal[e] = (normal[e] - mean) * inverse_sd;
      d_gain[e] += g[e] * normal[e];
      d_shift[e] += g[e];
      g[e] *= gain[e];
      sum_g += g[e];
      sum_g_normal += g[e] * normal[e];
    });
    const float mean_g = Row::total(sum_g) / d, mean_g_normal = Row::total(sum_g_normal) / d;
    Row::each(
        [&](int e, int) { dx[e] += norm_gradient(g[e], normal[e], mean_g, mean_g_normal, inverse_sd); });
    dx.write(row(a.dx, i), d);
    if (!a.d_branch.data) continue;
    const DropoutRow keep(a.dropout, i);
    Row::each([&](int e, int j) { dx[e] *= keep(j); });
    dx.write(row<T>(a.d_branch, i), d);
  }
  write_block_sum(d_gain, gain_sums);
  write_block_sum(d_shift, shift_sums);
}

// A team is a row of the block.
dim3 teams_for(const gd_matrix& x) {
  static_assert(kWarps * kNarrow == 4096);
  require(x.cols <= kWarps * kNarrow, "a card cannot normalise rows wider than 4096");
  return x.cols <= kNarrow ? dim3(kWarp, kWarps) : dim3(kThreads);
}

}  // namespace

void norm_forward(gd_device& device, const gd_norm_forward_args& a) {
  const dim3 teams = teams_for(a.x);
  with_type(a.y, [&](auto t) {
    using T = decltype(t);
    launch(device, teams.x == kWarp ? forward_kernel<T, kWarp> : forward_kernel<T, kThreads>,
           {dim3(ceil_div(a.x.rows, teams.y)), teams}, a);
  });
}

void norm_backward(gd_device& device, const gd_norm_backward_args& a) {
  if (a.sum.rows == 0) return;
  const dim3 teams = teams_for(a.sum);
  const int64_t blocks = std::min<int64_t>(ceil_div(a.sum.rows, teams.y), kBackwardBlocks);
  gd_matrix gain_sums, shift_sums;
  in_scratch(device, [&](Layout& layout) {
    gain_sums = layout.matrix(GD_F32, blocks, a.sum.cols);
    shift_sums = layout.matrix(GD_F32, blocks, a.sum.cols);
  });
  with_type(a.dy, [&](auto t) {
    using T = decltype(t);
    launch(device, teams.x == kWarp ? backward_kernel<T, kWarp> : backward_kernel<T, kThreads>,
           {dim3(blocks), teams}, a, gain_sums, shift_sums);
  });
  add_rows(device, gain_sums, a.d_gain);
  add_rows(device, shift_sums, a.d_shift);
}

}  // namespace godali::cuda
