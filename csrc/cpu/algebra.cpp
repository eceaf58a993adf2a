// Column sums, conversion, clearing and scaling rows.
#include "matmul.h"
#include "reduce.h"

namespace godali::cpu {

void column_sums(gd_device& device, const gd_column_sums_args& a) {
  with_type(a.x, [&](auto t) {
    const int64_t n = a.x.cols;
    const float* total = sum_rows(device, a.x.rows, n, [&](int64_t i, float* __restrict sums) {
      const auto* x = row<decltype(t)>(a.x, i);
      for (int64_t j = 0, end = n; j < end; j++) sums[j] += widen(x[j]);
    });
    for (int64_t j = 0; j < n; j++) row(a.sums, 0)[j] += total[j];
  });
}

void convert(gd_device& device, const gd_convert_args& a) {
  forget_constants(device, a.to);
  with_type(a.from, [&](auto from_type) {
    with_type(a.to, [&](auto to_type) {
      using To = decltype(to_type);
      parallel_runs(device, a.to, [&](int64_t i, int64_t begin, int64_t end) {
        const auto* from = row<decltype(from_type)>(a.from, i);
        To* to = row<To>(a.to, i);
        for (int64_t j = begin; j < end; j++) to[j] = narrow<To>(widen(from[j]));
      });
    });
  });
}

void zero(gd_device& device, const gd_zero_args& a) {
  const int64_t size = element_bytes(a.x);
  parallel_runs(device, a.x, [&](int64_t i, int64_t begin, int64_t end) {
    memset(row<char>(a.x, 0) + (i * a.x.stride + begin) * size, 0, (end - begin) * size);
  });
}

void unit_rows(gd_device& device, const gd_unit_rows_args& a) {
  parallel_rows(device, a.x, [&](int64_t i, auto) {
    const int64_t d = a.x.cols;
    const float* shift = row(a.shift, 0);
    float* x = row(a.x, i);
    for (int64_t j = 0; shift && j < d; j++) x[j] += shift[j];
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(16)
    for (int64_t j = 0; j < d; j++) squares += double{x[j]} * x[j];
    const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    for (int64_t j = 0; j < d; j++) x[j] *= scale;
  });
}

}  // namespace godali::cpu
