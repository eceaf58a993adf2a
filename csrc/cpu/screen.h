// The 8-bit screen of neighbour search: it rules out pairs whose product is certainly too small to matter.
#ifndef GODALI_CPU_SCREEN_H_
#define GODALI_CPU_SCREEN_H_

#include "backend.h"

namespace godali::cpu {

constexpr int64_t kScreenRows = 12;  // x is screened in multiples of this many vectors,
constexpr int64_t kScreenCols = 64;  // and y this many at a time

// How the integers are multiplied. A word is four of them, and x's carry an offset of 128.
enum class Scheme {
  kNone,   // without 8-bit products, a screen costs more than it saves
  kPlain,  // VNNI
  // VNNI, where additions have units of their own. The first two words of every four take one product, by
  // Winograd's (x0 + y1) (x1 + y0) = x0 y0 + x1 y1 + x0 x1 + y0 y1. They have 7 bits, and x1 has no offset.
  kFolded,
  // AVX2. Products are summed in 16 bits over runs of kScreenRun, in one sum for each half of the words.
  kShort,
};
constexpr int64_t kScreenRun = 64;

// One block's vectors, less their mean and rounded to integers, in a multiple of the above. With q for the
// integers, x.scale[i] y.scale[j] (q[i] . q[j]) + x.margin[i] + y.margin[j] is at least x[i] . y[j], and
// exceeds it by at most x.slack[i] + y.slack[j].
struct Rounded {
  int64_t rows;
  // Of x: a row for each vector. Of y: for each kScreenCols vectors, a word from each vector in turn.
  uint8_t* bytes;
  // What a sum starts from, to undo offsets and folding. Of y: for each kScreenCols vectors, run by run.
  int32_t* start;
  float *scale, *margin, *slack;
  // Set by the caller: a pair passes if its scaled integer product reaches x.need + y.give or x.give +
  // y.need.
  float *need, *give;
};

// Cache lines that will be needed soon. Those that it has no room for are dropped.
struct Lines {
  static constexpr int64_t kRoom = 4096;
  int64_t count = 0;
  const char* at[kRoom];

  void add(const void* from, int64_t bytes) {
    const int64_t skew = reinterpret_cast<uintptr_t>(from) % 64, first = count;
    const int64_t n = std::min(ceil_div(skew + bytes, 64), kRoom - first);
    for (int64_t line = 0; line < n; line++)
      at[first + line] = static_cast<const char*>(from) - skew + 64 * line;
    count += n;
  }
};

struct Screen {
  // Rounds both matrices into the device's scratch.
  Screen(gd_device&, const gd_matrix& x, const gd_matrix& y);
  // Sets bit c of passed[r] if vector i + r of x passes with vector j + c of y, for r below `rows`.
  // i, rows and j are multiples of the above; bits for vectors past the last are arbitrary. Meanwhile it
  // fetches the wanted lines, a few at a time.
  void run(int64_t i, int64_t rows, int64_t j, uint64_t* passed, const Lines& wanted) const;
  // Gives the scaled integer products themselves, kScreenCols for each row, unless the scheme is kNone.
  void run(int64_t i, int64_t rows, int64_t j, float* products) const;
  // Raises each need of x as far as still certainly lets its best x_k pairs pass, judging by a sample of y,
  // and likewise for y. A k of 0 leaves that side alone.
  void raise_needs(const gd_device&, int x_k, int y_k) const;

  Scheme scheme;
  int64_t depth;  // bytes of a vector
  int64_t runs;   // 1 unless the scheme is kShort
  Rounded x, y;
};

}  // namespace godali::cpu
#endif  // GODALI_CPU_SCREEN_H_
