// The element-wise part of an LSTM's step, and the reordering of rows.
#include "common/random.h"
#include "common/recurrent.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

template <class T>
__global__ void reorder_kernel(gd_reorder_args a, Fault bad_row) {
  constexpr int N = kWidest<T>;
  for_runs<N>(a.to, [&](int64_t i, int64_t j, int left) {
    const int32_t from = row<int32_t>(a.rows, 0)[i];
    if (from != -1 && !within(from, a.from.rows)) return bad_row.raise();
    Run<N> run = {};
    if (from >= 0) run = load<N>(row<T>(a.from, from) + j);
    store(row<T>(a.to, i) + j, run, left);
  });
}

// Four neighbouring units of one row.
struct Units {
  __device__ __forceinline__ Units(const gd_lstm_forward_args& a, int64_t r, int64_t j) {
    const float* gates = row(a.gates, r) + j;
    const int64_t d = a.cell.cols;
    i = load<4>(gates), f = load<4>(gates + d), g = load<4>(gates + 2 * d), o = load<4>(gates + 3 * d);
    if (a.past.data) past = load<4>(row(a.past, r) + j);
  }
  __device__ __forceinline__ LstmUnit operator[](int e) const { return {i[e], f[e], g[e], o[e], past[e]}; }

  Run<4> i, f, g, o, past = {};
};

template <class T>
__global__ void lstm_kernel(gd_lstm_forward_args a) {
  for_runs<4>(a.cell, [&](int64_t i, int64_t j, int) {
    const Units units(a, i, j);
    const DropoutRow keep(a.dropout, i);
    Run<4> cell, hidden, output;
#pragma unroll
    for (int e = 0; e < 4; e++) {
      const LstmUnit unit = units[e];
      cell[e] = unit.cell, hidden[e] = unit.hidden(), output[e] = keep(j + e) * unit.hidden();
    }
    store(row(a.cell, i) + j, cell);
    store(row<T>(a.hidden, i) + j, hidden);
    store(row<T>(a.output, i) + j, output);
  });
}

template <class T>
__global__ void lstm_gradient_kernel(gd_lstm_backward_args a) {
  const int64_t d = a.d_cell.cols;
  for_runs<4>(a.d_cell, [&](int64_t i, int64_t j, int) {
    const Units units(a.forward, i, j);
    const DropoutRow keep(a.forward.dropout, i);
    const Run<4> d_output = load<4>(row<T>(a.d_output, i) + j), d_hidden = load<4>(row(a.d_hidden, i) + j);
    Run<4> d_cell = load<4>(row(a.d_cell, i) + j), d_in, d_forget, d_candidate, d_out;
#pragma unroll
    for (int e = 0; e < 4; e++) {
      const LstmGradient by(units[e], d_hidden[e] + keep(j + e) * d_output[e], d_cell[e]);
      d_in[e] = by.i, d_forget[e] = by.f, d_candidate[e] = by.g, d_out[e] = by.o, d_cell[e] = by.past;
    }
    T* d_gates = row<T>(a.d_gates, i) + j;
    store(d_gates, d_in);
    store(d_gates + d, d_forget);
    store(d_gates + 2 * d, d_candidate);
    store(d_gates + 3 * d, d_out);
    store(row(a.d_cell, i) + j, d_cell);
  });
}

}  // namespace

void reorder(gd_device& device, const gd_reorder_args& a) {
  with_type(a.to, [&](auto t) {
    using T = decltype(t);
    launch(device, reorder_kernel<T>, runs_grid<kWidest<T>>(a.to), a,
           fault(device, "a row is outside the matrix"));
  });
}

void lstm_forward(gd_device& device, const gd_lstm_forward_args& a) {
  with_type(a.hidden, [&](auto t) { launch(device, lstm_kernel<decltype(t)>, runs_grid<4>(a.cell), a); });
}

void lstm_backward(gd_device& device, const gd_lstm_backward_args& a) {
  with_type(a.d_gates,
            [&](auto t) { launch(device, lstm_gradient_kernel<decltype(t)>, runs_grid<4>(a.d_cell), a); });
}

}  // namespace godali::cuda
