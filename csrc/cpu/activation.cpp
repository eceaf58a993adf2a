// Activations that are operators of their own.
#include "common/activation.h"

#include "backend.h"

namespace godali::cpu {

void swish_forward(gd_device& device, const gd_swish_forward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    parallel_rows(device, a.x, [&](int64_t i, auto) {
      const T* x = row<T>(a.x, i);
      T* y = row<T>(a.y, i);
      const int n = a.x.cols;
#pragma omp simd
      for (int j = 0; j < n; j++) y[j] = narrow<T>(swish(widen(x[j])));
    });
  });
}

void swish_backward(gd_device& device, const gd_swish_backward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    parallel_rows(device, a.x, [&](int64_t i, auto) {
      const T* x = row<T>(a.x, i);
      T* g = row<T>(a.gradient, i);
      const int n = a.x.cols;
#pragma omp simd
      for (int j = 0; j < n; j++) g[j] = narrow<T>(widen(g[j]) * swish_slope(widen(x[j])));
    });
  });
}

void maxout_forward(gd_device& device, const gd_maxout_forward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    parallel_rows(device, a.x, [&](int64_t i, auto) {
      const T* x = row<T>(a.x, i);
      T* y = row<T>(a.y, i);
      const int64_t n = a.y.cols;
#pragma omp simd
      for (int64_t j = 0; j < n; j++) y[j] = narrow<T>(maxout(widen(x[2 * j]), widen(x[2 * j + 1])));
    });
  });
}

void maxout_backward(gd_device& device, const gd_maxout_backward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    parallel_rows(device, a.x, [&](int64_t i, auto) {
      const T *x = row<T>(a.x, i), *dy = row<T>(a.dy, i);
      T* dx = row<T>(a.dx, i);
      const int64_t n = a.dy.cols;
#pragma omp simd
      for (int64_t j = 0; j < n; j++) {
        const bool second = second_wins(widen(x[2 * j]), widen(x[2 * j + 1]));
        const T g = dy[j];
        dx[2 * j] = second ? T{} : g;
        dx[2 * j + 1] = second ? g : T{};
      }
    });
  });
}

}  // namespace godali::cpu
