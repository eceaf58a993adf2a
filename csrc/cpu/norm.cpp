// Residual connection, dropout and layer norm in one pass over each row.
#include "common/random.h"
#include "common/training.h"
#include "reduce.h"

namespace godali::cpu {
namespace {

template <class T>
void forward_row(const gd_norm_forward_args& a, int64_t i) {
  const int d = a.x.cols;
  const float* x = row(a.x, i);
  if (a.branch.data) {
    const T* branch = row<T>(a.branch, i);
    const DropoutRow keep(a.dropout, i);
    float* sum = row(a.sum, i);
    if (a.dropout.rate == 0) {
#pragma omp simd
      for (int j = 0; j < d; j++) sum[j] = x[j] + widen(branch[j]);
    } else {
#pragma omp simd
      for (int j = 0; j < d; j++) sum[j] = x[j] + keep(j) * widen(branch[j]);
    }
    x = sum;
  }
  float mean = 0, squares = 0;
#pragma omp simd reduction(+ : mean)
  for (int j = 0; j < d; j++) mean += x[j];
  mean /= d;
#pragma omp simd reduction(+ : squares)
  for (int j = 0; j < d; j++) squares += (x[j] - mean) * (x[j] - mean);
  const float inverse_sd = 1 / sqrtf(squares / d + a.epsilon), *gain = row(a.gain, 0),
              *shift = row(a.shift, 0);
  T* y = row<T>(a.y, i);
#pragma omp simd
  for (int j = 0; j < d; j++) y[j] = narrow<T>((x[j] - mean) * inverse_sd * gain[j] + shift[j]);
  if (a.residual.data) {
    float* residual = row(a.residual, i);
#pragma omp simd
    for (int j = 0; j < d; j++) residual[j] = (x[j] - mean) * inverse_sd * gain[j] + shift[j];
  }
  if (a.stats.data) {
    row(a.stats, i)[0] = mean;
    row(a.stats, i)[1] = inverse_sd;
  }
}

// dy(j) is the gradient by y, which may lie in dx.
template <class T, class F>
void backward_row(const gd_norm_backward_args& a, int64_t i, const F& dy, float* d_gain, float* d_shift) {
  const int d = a.sum.cols;
  const float *x = row(a.sum, i), *gain = row(a.gain, 0), mean = row(a.stats, i)[0],
              inverse_sd = row(a.stats, i)[1];
  float mean_g = 0, mean_g_normal = 0;
#pragma omp simd reduction(+ : mean_g, mean_g_normal)
  for (int j = 0; j < d; j++) {
    const float normal = (x[j] - mean) * inverse_sd, g = dy(j);
    d_gain[j] += g * normal;
    d_shift[j] += g;
    mean_g += g * gain[j];
    mean_g_normal += g * gain[j] * normal;
  }
  mean_g /= d;
  mean_g_normal /= d;
  float* dx = row(a.dx, i);
  const uint32_t kept = a.accumulate ? ~0u : 0u;
#pragma omp simd
  for (int j = 0; j < d; j++) {
    dx[j] = bit_cast<float>(bit_cast<uint32_t>(dx[j]) & kept) +
            norm_gradient(dy(j) * gain[j], (x[j] - mean) * inverse_sd, mean_g, mean_g_normal, inverse_sd);
  }
  if (a.d_branch.data) {
    const DropoutRow keep(a.dropout, i);
    T* d_branch = row<T>(a.d_branch, i);
#pragma omp simd
    for (int j = 0; j < d; j++) d_branch[j] = narrow<T>(keep(j) * dx[j]);
  }
}

}  // namespace

void norm_forward(gd_device& device, const gd_norm_forward_args& a) {
  with_type(a.y, [&](auto t) {
    parallel_rows(device, a.x, [&](int64_t i, auto) { forward_row<decltype(t)>(a, i); });
  });
}

void norm_backward(gd_device& device, const gd_norm_backward_args& a) {
  const int64_t d = a.sum.cols;
  with_type(a.dy, [&](auto t) {
    const float* total = sum_rows(device, a.sum.rows, 2 * d, [&](int64_t i, float* sums) {
      using T = decltype(t);
      const T* dy = row<T>(a.dy, i);
      if (!a.d_residual.data)
        return backward_row<T>(a, i, [=](int j) { return widen(dy[j]); }, sums, sums + d);
      const float* more = row(a.d_residual, i);
      backward_row<T>(a, i, [=](int j) { return widen(dy[j]) + more[j]; }, sums, sums + d);
    });
    for (int64_t j = 0; j < d; j++) {
      row(a.d_gain, 0)[j] += total[j];
      row(a.d_shift, 0)[j] += total[d + j];
    }
  });
}

}  // namespace godali::cpu
