// Parallel sums whose order is fixed by the shape alone.
#ifndef GODALI_CPU_REDUCE_H_
#define GODALI_CPU_REDUCE_H_

#include <numeric>

#include "backend.h"

namespace godali::cpu {

// Covers x with runs of about kGrain elements, which suits one long row as well as many short ones. Calls
// f(i, begin, end) on each piece of a row, and returns the sum of the results. Uses the device's scratch.
template <class F>
double sum_runs(gd_device& device, const gd_matrix& x, const F& f) {
  if (x.cols == 0) return 0;
  const int64_t across = ceil_div(x.cols, kGrain), down = ceil_div(kGrain, x.cols);
  const int64_t tasks = ceil_div(x.rows, down) * across;
  double* sums = device.scratch.get<double>(tasks);
  parallel_for(device, tasks, [&](int64_t task, auto) {
    const int64_t first = task / across * down, begin = task % across * kGrain;
    sums[task] = 0;
    for (int64_t i = first; i < std::min(x.rows, first + down); i++) {
      sums[task] += f(i, begin, std::min(x.cols, begin + kGrain));
    }
  });
  return std::accumulate(sums, sums + tasks, 0.0);
}

// The same cover, for an f without a result.
template <class F>
void parallel_runs(gd_device& device, const gd_matrix& x, const F& f) {
  sum_runs(device, x, [&](int64_t i, int64_t begin, int64_t end) { return f(i, begin, end), 0.f; });
}

// Calls f(i, sums) for each row i, which adds to `width` floats, and returns their totals, in scratch.
template <class F>
const float* sum_rows(gd_device& device, int64_t rows, int64_t width, const F& f) {
  const int64_t step = std::max<int64_t>(64, ceil_div(rows, 256)), stride = round_up(width, 16);
  const int64_t tasks = std::max<int64_t>(1, ceil_div(rows, step));
  float* sums = device.scratch.get<float>(tasks * stride);
  parallel_for(device, tasks, [&](int64_t task, auto) {
    std::fill_n(sums + task * stride, width, 0.f);
    for (int64_t i = task * step; i < std::min(rows, (task + 1) * step); i++) f(i, sums + task * stride);
  });
  for (int64_t task = 1; task < tasks; task++) {
    for (int64_t j = 0; j < width; j++) sums[j] += sums[task * stride + j];
  }
  return sums;
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_REDUCE_H_
