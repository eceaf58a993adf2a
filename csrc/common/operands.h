// Reaching an operator's operands, and checking them.
#ifndef GODALI_COMMON_OPERANDS_H_
#define GODALI_COMMON_OPERANDS_H_

#include <stdexcept>

#include "../ops_model.h"
#include "scalar.h"

namespace godali {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

GD_INLINE constexpr int64_t ceil_div(int64_t n, int64_t d) { return (n + d - 1) / d; }
GD_INLINE constexpr int64_t round_up(int64_t n, int64_t d) { return ceil_div(n, d) * d; }

template <class T = float>
GD_INLINE T* row(const gd_matrix& m, int64_t i) {
  return reinterpret_cast<T*>(m.data) + i * m.stride;
}

// Row i of an I32 or F32 matrix whose rows are the struct R.
template <class R>
GD_INLINE R& record(const gd_matrix& m, int64_t i) {
  return *reinterpret_cast<R*>(row<int32_t>(m, i));
}

// Calls f with a value of m's element type, float or bf16.
template <class F>
void with_type(const gd_matrix& m, F f) {
  if (m.dtype == GD_BF16) {
    f(bf16{});
  } else {
    f(float{});
  }
}

constexpr char kSpanOutside[] = "a span is outside its matrices";

GD_INLINE bool is_outside(const gd_span& span, const gd_matrix& q, const gd_matrix& k) {
  return (span.query_start | span.queries | span.key_start | span.keys) < 0 ||
         span.queries > q.rows - span.query_start || span.keys > k.rows - span.key_start;
}

}  // namespace godali
#endif  // GODALI_COMMON_OPERANDS_H_
