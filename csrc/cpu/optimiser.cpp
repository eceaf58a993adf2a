// Gradient clipping, Adam, and the element-wise parts of Muon.
#include "common/training.h"
#include "matmul.h"
#include "reduce.h"

namespace godali::cpu {
namespace {

// Moves weights [i][begin, end) against update(j), and rounds them.
template <class F>
void apply(const gd_update& u, int64_t i, int64_t begin, int64_t end, const F& update) {
  const Descent descent(u);
  float* weights = row(u.weights, i);
#pragma omp simd
  for (int64_t j = begin; j < end; j++) weights[j] = descent(weights[j], update(j));
  if (!u.rounded.data) return;
  bf16* rounded = row<bf16>(u.rounded, i);
#pragma omp simd
  for (int64_t j = begin; j < end; j++) rounded[j] = narrow<bf16>(weights[j]);
}

void forget_weights(gd_device& device, const gd_update& u) {
  forget_constants(device, u.weights);
  forget_constants(device, u.rounded);
}

}  // namespace

void clip(gd_device& device, const gd_clip_args& a) {
  const double squares = sum_runs(device, a.gradient, [&](int64_t i, int64_t begin, int64_t end) {
    const float* g = row(a.gradient, i);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = begin; j < end; j++) sum += g[j] * g[j];
    return sum;
  });
  begin_step(record<gd_step_state>(a.state, 0), sqrt(squares), a.max_norm, a.max_skipped);
}

void adam(gd_device& device, const gd_adam_args& a) {
  const gd_step_state state = record<gd_step_state>(a.update.state, 0);
  if (state.factor == 0) return zero(device, {a.gradient});
  const Adam rule(a, state);
  forget_weights(device, a.update);
  parallel_runs(device, a.gradient, [&](int64_t i, int64_t begin, int64_t end) {
    float *g = row(a.gradient, i), *mean = row(a.mean, i), *square = row(a.square, i);
    const float* weights = row(a.update.weights, i);
    apply(a.update, i, begin, end, [=](int64_t j) { return rule(g[j], weights[j], mean[j], square[j]); });
    std::fill(g + begin, g + end, 0.f);
  });
}

void momentum(gd_device& device, const gd_momentum_args& a) {
  const float clip_factor = record<gd_step_state>(a.state, 0).factor;
  if (clip_factor == 0) {
    zero(device, {a.direction});
    return zero(device, {a.gradient});
  }
  // The look-ahead waits in the gradient's place until its length is known.
  const double squares = sum_runs(device, a.gradient, [&](int64_t i, int64_t begin, int64_t end) {
    float *g = row(a.gradient, i), *velocity = row(a.velocity, i), sum = 0;
    const float factor = clip_factor, beta = a.beta;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = begin; j < end; j++) {
      velocity[j] = beta * velocity[j] + factor * g[j];
      g[j] = look_ahead(factor * g[j], velocity[j], beta);
      sum += g[j] * g[j];
    }
    return sum;
  });
  with_type(a.direction, [&](auto t) {
    using T = decltype(t);
    parallel_runs(device, a.gradient, [&](int64_t i, int64_t begin, int64_t end) {
      const float inverse = squares > 0 ? 1 / sqrt(squares) : 0;
      float* u = row(a.gradient, i);
      T* direction = row<T>(a.direction, i);
#pragma omp simd
      for (int64_t j = begin; j < end; j++) direction[j] = narrow<T>(u[j] * inverse);
      std::fill(u + begin, u + end, 0.f);
    });
  });
}

void descend(gd_device& device, const gd_descend_args& a) {
  if (record<gd_step_state>(a.update.state, 0).factor == 0) return;
  forget_weights(device, a.update);
  with_type(a.direction, [&](auto t) {
    parallel_runs(device, a.direction, [&](int64_t i, int64_t begin, int64_t end) {
      const auto* direction = row<decltype(t)>(a.direction, i);
      apply(a.update, i, begin, end, [=](int64_t j) { return widen(direction[j]); });
    });
  });
}

}  // namespace godali::cpu
