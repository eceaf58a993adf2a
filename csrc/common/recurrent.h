// The per-element maths of an LSTM.
#ifndef GODALI_COMMON_RECURRENT_H_
#define GODALI_COMMON_RECURRENT_H_

#include "activation.h"

namespace godali {

// One unit in one step.
struct LstmUnit {
  GD_INLINE LstmUnit(float input, float forget, float candidate, float output, float past_cell)
      : i(sigmoid(input)),
        f(sigmoid(forget)),
        g(fast_tanh(candidate)),
        o(sigmoid(output)),
        past(past_cell),
        cell(f * past + i * g),
        squashed(fast_tanh(cell)) {}

  GD_INLINE float hidden() const { return o * squashed; }

  float i, f, g, o, past, cell, squashed;
};

// The gradients by a unit's four gates, before their activations, and by its past cell.
struct LstmGradient {
  GD_INLINE LstmGradient(const LstmUnit& u, float d_hidden, float d_cell)
      : cell(d_cell + d_hidden * u.o * (1 - u.squashed * u.squashed)),
        i(cell * u.g * u.i * (1 - u.i)),
        f(cell * u.past * u.f * (1 - u.f)),
        g(cell * u.i * (1 - u.g * u.g)),
        o(d_hidden * u.squashed * u.o * (1 - u.o)),
        past(cell * u.f) {}

  float cell, i, f, g, o, past;
};

}  // namespace godali
#endif  // GODALI_COMMON_RECURRENT_H_
