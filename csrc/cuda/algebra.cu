// Column sums, conversion and zeroing.
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kSumAcross = 8, kSumDown = kThreads / kSumAcross;  // a block's threads
constexpr int kSumRows = 256;                                    // the least that is worth a block
constexpr int kMostBands = 128;

// Sums band blockIdx.y of x's rows into that row of `sums`.
template <class T>
__global__ void column_sums_kernel(gd_matrix x, gd_matrix sums, bool add) {
  constexpr int N = kWidest<T>, kColumns = kSumAcross * N;
  __shared__ float parts[kSumDown][kColumns + 1];
  const int64_t first = int64_t{blockIdx.x} * kColumns, j = first + threadIdx.x * N;
  const int64_t band = ceil_div(x.rows, gridDim.y), end = lesser(x.rows, (blockIdx.y + 1) * band);
  Run<N> sum = {};
  if (j < x.cols) {
#pragma unroll 4
    for (int64_t i = blockIdx.y * band + threadIdx.y; i < end; i += kSumDown) {
      const Run<N> run = load<N>(row<T>(x, i) + j);
#pragma unroll
      for (int e = 0; e < N; e++) sum[e] += run[e];
    }
  }
#pragma unroll
  for (int e = 0; e < N; e++) parts[threadIdx.y][threadIdx.x * N + e] = sum[e];
  __syncthreads();
  const int column = threadIdx.y * kSumAcross + threadIdx.x;
  if (column >= kColumns || first + column >= x.cols) return;
  float total = 0;
  for (int part = 0; part < kSumDown; part++) total += parts[part][column];
  float& out = row(sums, blockIdx.y)[first + column];
  out = add ? out + total : total;
}

void sum_bands(gd_device& device, const gd_matrix& x, const gd_matrix& sums, bool add) {
  with_type(x, [&](auto t) {
    using T = decltype(t);
    const Grid grid(dim3(ceil_div(x.cols, kSumAcross * kWidest<T>), sums.rows), dim3(kSumAcross, kSumDown));
    launch(device, column_sums_kernel<T>, grid, x, sums, add);
  });
}

template <class From, class To>
__global__ void convert_kernel(gd_convert_args a) {
  for_runs<4>(a.from, [&](int64_t i, int64_t j, int left) {
    store(row<To>(a.to, i) + j, load<4>(row<From>(a.from, i) + j), left);
  });
}

template <class T>
__global__ void zero_kernel(gd_matrix x) {
  constexpr int N = kWidest<T>;
  for_runs<N>(x, [&](int64_t i, int64_t j, int left) { store(row<T>(x, i) + j, Run<N>{}, left); });
}

// A warp has one row.
__global__ void unit_rows_kernel(gd_unit_rows_args a) {
  const int64_t i = warp_item(), d = a.x.cols;
  if (i >= a.x.rows) return;
  float* x = row(a.x, i);
  const auto shifted = [&](int64_t j) { return x[j] + (a.shift.data ? row(a.shift, 0)[j] : 0.f); };
  double squares = 0;
  for (int64_t j = lane_index(); j < d; j += kWarp) squares += double{shifted(j)} * shifted(j);
  squares = across_lanes(squares, Sum{});
  const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
  for (int64_t j = lane_index(); j < d; j += kWarp) x[j] = shifted(j) * scale;
}

}  // namespace

void add_rows(gd_device& device, const gd_matrix& x, const gd_matrix& sums) {
  sum_bands(device, x, sums, true);
}

void column_sums(gd_device& device, const gd_column_sums_args& a) {
  if (a.x.rows == 0) return;
  const int64_t bands = std::min<int64_t>(ceil_div(a.x.rows, kSumRows), kMostBands);
  if (bands == 1) return add_rows(device, a.x, a.sums);
  const gd_matrix partial = scratch_matrix(device, GD_F32, bands, a.x.cols);
  sum_bands(device, a.x, partial, false);
  add_rows(device, partial, a.sums);
}

void convert(gd_device& device, const gd_convert_args& a) {
  with_type(a.from, [&](auto from) {
    with_type(a.to, [&](auto to) {
      launch(device, convert_kernel<decltype(from), decltype(to)>, runs_grid<4>(a.from), a);
    });
  });
}

// An int32 0 has the bits of a float 0.
void zero(gd_device& device, const gd_zero_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    launch(device, zero_kernel<T>, runs_grid<kWidest<T>>(a.x), a.x);
  });
}

void unit_rows(gd_device& device, const gd_unit_rows_args& a) {
  launch(device, unit_rows_kernel, warps_grid(a.x.rows), a);
}

}  // namespace godali::cuda
