// Activations that are operators of their own.
#include "common/activation.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

template <class T>
__global__ void swish_kernel(gd_swish_forward_args a) {
  constexpr int N = kWidest<T>;
  for_runs<N>(a.x, [&](int64_t i, int64_t j, int left) {
    Run<N> x = load<N>(row<T>(a.x, i) + j);
#pragma unroll
    for (int e = 0; e < N; e++) x[e] = swish(x[e]);
    store(row<T>(a.y, i) + j, x, left);
  });
}

template <class T>
__global__ void swish_gradient_kernel(gd_swish_backward_args a) {
  constexpr int N = kWidest<T>;
  for_runs<N>(a.x, [&](int64_t i, int64_t j, int left) {
    const Run<N> x = load<N>(row<T>(a.x, i) + j);
    Run<N> g = load<N>(row<T>(a.gradient, i) + j);
#pragma unroll
    for (int e = 0; e < N; e++) g[e] *= swish_slope(x[e]);
    store(row<T>(a.gradient, i) + j, g, left);
  });
}

template <class T>
__global__ void maxout_kernel(gd_maxout_forward_args a) {
  for_runs<1>(a.y, [&](int64_t i, int64_t j, int) {
    const T* x = row<T>(a.x, i) + 2 * j;
    row<T>(a.y, i)[j] = narrow<T>(maxout(widen(x[0]), widen(x[1])));
  });
}

template <class T>
__global__ void maxout_gradient_kernel(gd_maxout_backward_args a) {
  for_runs<1>(a.dy, [&](int64_t i, int64_t j, int) {
    const T* x = row<T>(a.x, i) + 2 * j;
    const bool second = second_wins(widen(x[0]), widen(x[1]));
    T* dx = row<T>(a.dx, i) + 2 * j;
    dx[second] = row<T>(a.dy, i)[j];
    dx[!second] = T{};
  });
}

}  // namespace

void swish_forward(gd_device& device, const gd_swish_forward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    launch(device, swish_kernel<T>, runs_grid<kWidest<T>>(a.x), a);
  });
}

void swish_backward(gd_device& device, const gd_swish_backward_args& a) {
  with_type(a.x, [&](auto t) {
    using T = decltype(t);
    launch(device, swish_gradient_kernel<T>, runs_grid<kWidest<T>>(a.x), a);
  });
}

void maxout_forward(gd_device& device, const gd_maxout_forward_args& a) {
  with_type(a.x, [&](auto t) { launch(device, maxout_kernel<decltype(t)>, runs_grid<1>(a.y), a); });
}

void maxout_backward(gd_device& device, const gd_maxout_backward_args& a) {
  with_type(a.x, [&](auto t) { launch(device, maxout_gradient_kernel<decltype(t)>, runs_grid<1>(a.dy), a); });
}

}  // namespace godali::cuda
