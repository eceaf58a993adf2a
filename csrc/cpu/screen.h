// The 8-bit screen of neighbour search: it rules out pairs whose product is certainly too small to matter.
#ifndef GODALI_CPU_SCREEN_H_
#define GODALI_CPU_SCREEN_H_

#include "backend.h"

namespace godali::cpu {

constexpr int64_t kScreenRows = 12;  // x is screened in multiples of this many vectors,
constexpr int64_t kScreenCols = 64;  // and y this many at a time

// One block's vectors, less their mean and rounded to integers, in a multiple of the above. With q for the
// integers, x[i] . y[j] <= x.scale[i] y.scale[j] (q[i] . q[j]) + x.margin[i] + y.margin[j].
struct Rounded {
  // Of x: a row of q + 128 for each vector. Of y: for each kScreenCols vectors and four dimensions,
  // four bytes of q from each vector in turn.
  uint8_t* bytes;
  int32_t* start;  // of y: -128 sum(q), which undoes x's offset
  float *scale, *margin;
  // Set by the caller: a pair passes if its scaled integer product reaches x.need + y.give or x.give +
  // y.need.
  float *need, *give;
};

class Screen {
 public:
  // Rounds both matrices into the device's scratch.
  Screen(gd_device&, const gd_matrix& x, const gd_matrix& y);
  // Sets bit c of passed[r] if vector i + r of x passes with vector j + c of y, for r below `rows`.
  // i, rows and j are multiples of the above; bits for vectors past the last are arbitrary.
  void run(int64_t i, int64_t rows, int64_t j, uint64_t* passed) const { kernel_(*this, i, rows, j, passed); }

  Rounded x, y;
  int64_t depth;  // bytes of a vector

 private:
  void (*kernel_)(const Screen&, int64_t i, int64_t rows, int64_t j, uint64_t* passed);
};

}  // namespace godali::cpu
#endif  // GODALI_CPU_SCREEN_H_
