// The element-wise part of an LSTM's step, and the reordering of rows.
#include "common/recurrent.h"

#include "backend.h"
#include "common/random.h"

namespace godali::cpu {
namespace {

// Calls f(i, past) for each row, where past is its cell of the step before.
template <class F>
void each_row(gd_device& device, const gd_lstm_forward_args& a, const F& f) {
  float* zeros = device.scratch.get<float>(a.cell.cols);
  if (!a.past.data) std::fill_n(zeros, a.cell.cols, 0.f);
  parallel_rows(device, a.gates, [&](int64_t i, auto) { f(i, a.past.data ? row(a.past, i) : zeros); });
}

}  // namespace

void reorder(gd_device& device, const gd_reorder_args& a) {
  const int32_t* rows = row<int32_t>(a.rows, 0);
  require(std::all_of(rows, rows + a.to.rows, [&](int32_t r) { return r >= -1 && r < a.from.rows; }),
          "a row is outside the matrix");
  const int64_t size = element_bytes(a.to);
  parallel_rows(device, a.to, [&](int64_t i, auto) {
    char* to = row<char>(a.to, i * size);
    rows[i] < 0 ? memset(to, 0, a.to.cols * size)
                : memcpy(to, row<char>(a.from, rows[i] * size), a.to.cols * size);
  });
}

void lstm_forward(gd_device& device, const gd_lstm_forward_args& a) {
  with_type(a.hidden, [&](auto t) {
    using T = decltype(t);
    each_row(device, a, [&](int64_t i, const float* past) {
      const int64_t d = a.cell.cols;
      const float *in = row(a.gates, i), *forget = in + d, *candidate = forget + d, *out = candidate + d;
      float* cell = row(a.cell, i);
      T *hidden = row<T>(a.hidden, i), *output = row<T>(a.output, i);
      const DropoutRow keep(a.dropout, i);
#pragma GCC ivdep
      for (int j = 0, end = d; j < end; j++) {
        const LstmUnit unit(in[j], forget[j], candidate[j], out[j], past[j]);
        cell[j] = unit.cell;
        hidden[j] = narrow<T>(unit.hidden());
        output[j] = narrow<T>(keep(j) * unit.hidden());
      }
    });
  });
}

void lstm_backward(gd_device& device, const gd_lstm_backward_args& a) {
  with_type(a.d_gates, [&](auto t) {
    using T = decltype(t);
    each_row(device, a.forward, [&](int64_t i, const float* past) {
      const int64_t d = a.d_cell.cols;
      const float *in = row(a.forward.gates, i), *forget = in + d, *candidate = forget + d,
                  *out = candidate + d;
      const float* d_hidden = row(a.d_hidden, i);
      const T* d_output = row<T>(a.d_output, i);
      float* d_cell = row(a.d_cell, i);
      T *d_in = row<T>(a.d_gates, i), *d_forget = d_in + d, *d_candidate = d_forget + d,
        *d_out = d_candidate + d;
      const DropoutRow keep(a.forward.dropout, i);
#pragma GCC ivdep
      for (int j = 0, end = d; j < end; j++) {
        const LstmGradient by(LstmUnit(in[j], forget[j], candidate[j], out[j], past[j]),
                              d_hidden[j] + keep(j) * widen(d_output[j]), d_cell[j]);
        d_in[j] = narrow<T>(by.i);
        d_forget[j] = narrow<T>(by.f);
        d_candidate[j] = narrow<T>(by.g);
        d_out[j] = narrow<T>(by.o);
        d_cell[j] = by.past;
      }
    });
  });
}

}  // namespace godali::cpu
