// Gradient clipping, Adam, and the element-wise parts of Muon.
#include "common/training.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

// The sum of squares over a grid, in two launches: each block leaves its part, and any block adds them up.
struct Squares {
  Squares(gd_device& device, const Grid& grid)
      : count(grid.blocks.x * grid.blocks.y),
        parts(in_scratch(device, [&](Layout& layout) { return layout.array<double>(count); })) {}

  __device__ void leave(float of_thread) const {
    const double sum = across_block<double>(of_thread, Sum{});
    if (threadIdx.x == 0 && threadIdx.y == 0) parts[blockIdx.y * gridDim.x + blockIdx.x] = sum;
  }

  __device__ double total() const {
    double sum = 0;
    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < count; i += kThreads) sum += parts[i];
    return across_block(sum, Sum{});
  }

  int count;
  double* parts;
};

// Moves a run of weights against an update, and rounds them.
__device__ __forceinline__ void apply(const gd_update& u, const Descent& descent, Run<4> weights,
                                      const Run<4>& update, int64_t i, int64_t j, int left) {
#pragma unroll
  for (int e = 0; e < 4; e++) weights[e] = descent(weights[e], update[e]);
  store(row(u.weights, i) + j, weights, left);
  if (u.rounded.data) store(row<bf16>(u.rounded, i) + j, weights, left);
}

__global__ void squares_kernel(gd_matrix x, Squares squares) {
  float sum = 0;
  for_runs<4>(x, [&](int64_t i, int64_t j, int left) {
    const Run<4> run = load<4>(row(x, i) + j, left);
    sum += (run[0] * run[0] + run[1] * run[1]) + (run[2] * run[2] + run[3] * run[3]);
  });
  squares.leave(sum);
}

__global__ void clip_kernel(gd_clip_args a, Squares squares) {
  const float norm = sqrt(squares.total());
  if (threadIdx.x == 0) begin_step(record<gd_step_state>(a.state, 0), norm, a.max_norm, a.max_skipped);
}

__global__ void adam_kernel(gd_adam_args a) {
  const gd_step_state state = record<gd_step_state>(a.update.state, 0);
  const Adam rule(a, state);
  const Descent descent(a.update);
  for_runs<4>(a.gradient, [&](int64_t i, int64_t j, int left) {
    if (state.factor != 0) {
      const Run<4> g = load<4>(row(a.gradient, i) + j), weights = load<4>(row(a.update.weights, i) + j);
      Run<4> mean = load<4>(row(a.mean, i) + j), square = load<4>(row(a.square, i) + j), update;
#pragma unroll
      for (int e = 0; e < 4; e++) update[e] = rule(g[e], weights[e], mean[e], square[e]);
      store(row(a.mean, i) + j, mean, left);
      store(row(a.square, i) + j, square, left);
      apply(a.update, descent, weights, update, i, j, left);
    }
    store(row(a.gradient, i) + j, Run<4>{}, left);
  });
}

// The look-ahead waits in the gradient's place until its length is known.
__global__ void look_ahead_kernel(gd_momentum_args a, Squares squares) {
  const float factor = record<gd_step_state>(a.state, 0).factor;
  float sum = 0;
  for_runs<4>(a.gradient, [&](int64_t i, int64_t j, int left) {
    Run<4> g = {};
    if (factor != 0) {
      g = load<4>(row(a.gradient, i) + j, left);
      Run<4> velocity = load<4>(row(a.velocity, i) + j, left);
#pragma unroll
      for (int e = 0; e < 4; e++) {
        velocity[e] = a.beta * velocity[e] + factor * g[e];
        g[e] = look_ahead(factor * g[e], velocity[e], a.beta);
        sum += g[e] * g[e];
      }
      store(row(a.velocity, i) + j, velocity, left);
    }
    store(row(a.gradient, i) + j, g, left);
  });
  squares.leave(sum);
}

template <class T>
__global__ void direction_kernel(gd_momentum_args a, Squares squares) {
  const double total = squares.total();
  const float inverse = total > 0 ? 1 / sqrt(total) : 0;
  for_runs<4>(a.gradient, [&](int64_t i, int64_t j, int left) {
    Run<4> u = load<4>(row(a.gradient, i) + j);
#pragma unroll
    for (int e = 0; e < 4; e++) u[e] *= inverse;
    store(row<T>(a.direction, i) + j, u, left);
    store(row(a.gradient, i) + j, Run<4>{}, left);
  });
}

template <class T>
__global__ void descend_kernel(gd_descend_args a) {
  if (record<gd_step_state>(a.update.state, 0).factor == 0) return;
  const Descent descent(a.update);
  for_runs<4>(a.direction, [&](int64_t i, int64_t j, int left) {
    apply(a.update, descent, load<4>(row(a.update.weights, i) + j), load<4>(row<T>(a.direction, i) + j), i, j,
          left);
  });
}

}  // namespace

void clip(gd_device& device, const gd_clip_args& a) {
  const Grid grid = runs_grid<4>(a.gradient);
  const Squares squares(device, grid);
  launch(device, squares_kernel, grid, a.gradient, squares);
  launch(device, clip_kernel, {dim3(1), dim3(kThreads)}, a, squares);
}

void adam(gd_device& device, const gd_adam_args& a) {
  launch(device, adam_kernel, runs_grid<4>(a.gradient), a);
}

void momentum(gd_device& device, const gd_momentum_args& a) {
  const Grid grid = runs_grid<4>(a.gradient);
  const Squares squares(device, grid);
  launch(device, look_ahead_kernel, grid, a, squares);
  with_type(a.direction, [&](auto t) { launch(device, direction_kernel<decltype(t)>, grid, a, squares); });
}

void descend(gd_device& device, const gd_descend_args& a) {
  with_type(a.direction,
            [&](auto t) { launch(device, descend_kernel<decltype(t)>, runs_grid<4>(a.direction), a); });
}

}  // namespace godali::cuda
