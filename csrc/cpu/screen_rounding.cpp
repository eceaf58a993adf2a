// Rounding vectors to the screen's integers, with a bound on the error.
#include <vector>

#include "screen.h"

namespace godali::cpu {
namespace {

Scheme scheme_for(const gd_device& device, int64_t d) {
  if (device.isa == Isa::kBaseline) return Scheme::kNone;
  if (device.folds && d >= 128) return Scheme::kFolded;  // more pairs pass, which only long vectors repay
  return device.vnni ? Scheme::kPlain : Scheme::kShort;
}

// How one side is rounded. Until the margins are complete, `need` and `give` hold the squared lengths
// of the centred vectors and of their rounding errors.
struct Side {
  const gd_matrix& vectors;
  Rounded& to;
  bool is_x;
  const int padded = round_up(vectors.cols, kScreenRun);  // so that loops have no remainder
  // By dimension: near the mean; one over the largest integer; and the offset of x's integers.
  std::vector<float> centre, step;
  std::vector<int32_t> offset;

  Side(const gd_matrix& m, Rounded& to, bool is_x, Scheme scheme)
      : vectors(m), to(to), is_x(is_x), centre(padded), step(padded), offset(padded) {
    // Any centre is correct; a good one leaves short vectors, with small errors.
    const int64_t n = std::min<int64_t>(m.rows, 256);
    for (int64_t i = 0; i < n; i++) {
      const float* x = row(m, i * m.rows / n);
      for (int64_t j = 0; j < m.cols; j++) centre[j] += x[j] * (1.f / n);
    }
    for (int j = 0; j < padded; j++) {
      const bool folded = scheme == Scheme::kFolded && j % 16 < 8;
      const bool saturates = scheme == Scheme::kShort && !is_x;  // in vpmaddubsw, unless y stays within 64
      step[j] = 1.f / (folded ? 64 - is_x : saturates ? 64 : 127);
      offset[j] = folded && j % 16 >= 4 ? 0 : 128;
    }
  }
};

// Sums f(j) over the run from `first` on, for each half of the words.
template <class F>
auto sum_halves(int first, const F& f) {
  decltype(f(0)) sums[8] = {};
  for (int j = first; j < first + kScreenRun; j += 8) {
#pragma omp simd
    for (int e = 0; e < 8; e++) sums[e] += f(j + e);
  }
  return std::pair{sums[0] + sums[1] + sums[4] + sums[5], sums[2] + sums[3] + sums[6] + sums[7]};
}

// The smallest scale at which a centred vector's integers suit the scheme.
float scale_of(const Side& side, Scheme scheme, const float* centred) {
  const float* step = side.step.data();
  int32_t top = bit_cast<int32_t>(1e-14f);  // floats that are not negative compare as their bits do
  for (int j = 0; j < side.padded; j++)
    top = std::max(top, bit_cast<int32_t>(centred[j] * step[j]) & INT32_MAX);
  if (scheme != Scheme::kShort) return bit_cast<float>(top);
  // By Cauchy-Schwarz, half a run fits 16 bits at lengths of 224 and 146. Rounding adds less than 3 to each.
  float square = 0;
  for (int run = 0; run < side.padded; run += kScreenRun) {
    const auto [low, high] = sum_halves(run, [&](int j) { return centred[j] * centred[j]; });
    square = std::max({square, low, high});
  }
  return std::max(bit_cast<float>(top), sqrtf(square) / (side.is_x ? 221 : 143));
}

// Stores the integers of vector i, which zeros follow, and what its sums start from.
void store(const Screen& s, const Side& side, int64_t i, const int32_t* q, uint8_t* __restrict bytes) {
  const int32_t *offset = side.offset.data(), padded = side.padded, own = side.is_x ? -1 : 0;
  int32_t undo = 0;
  for (int j = 0; j < padded; j++) bytes[j] = q[j] + (offset[j] & own), undo += q[j] * (offset[j] & ~own);
  if (s.scheme == Scheme::kFolded) {
    for (int j = 0; j < padded; j++) undo += (q[j] + (128 & own)) * q[j + 4] & -(j % 16 < 4);
  }
  if (side.is_x) {
    memcpy(s.x.bytes + i * s.depth, bytes, s.depth);
    s.x.start[i] = -undo;
    return;
  }
  const int64_t column = i % kScreenCols, depth = s.depth;
  uint8_t* to = s.y.bytes + (i - column) * depth + column * 4;
  for (int64_t j = 0; j < depth; j += 4) memcpy(to + j * kScreenCols, bytes + j, 4);
  int32_t* start = s.y.start + (i - column) * s.runs + column;
  *start = -undo;
  for (int run = 0; s.scheme == Scheme::kShort && run < s.runs; run++) {
    const auto [low, high] = sum_halves(run * kScreenRun, [&](int j) { return q[j]; });
    start[run * kScreenCols] =
        uint32_t{static_cast<uint16_t>(-128 * high)} << 16 | static_cast<uint16_t>(-128 * low);
  }
}

// Rounds vector i, and starts its margin with what centring took from its products. `room` is three padded
// vectors, at first all zero.
void round_vector(const Screen& s, const Side& own, const Side& other, int64_t i, float* room) {
  const int d = own.vectors.cols, padded = own.padded;
  const float *x = row(own.vectors, i), *centre = own.centre.data(), *other_centre = other.centre.data();
  float* centred = room;
  int32_t* q = reinterpret_cast<int32_t*>(room + padded);
#pragma omp simd
  for (int j = 0; j < d; j++) centred[j] = x[j] - centre[j];
  const float scale = scale_of(own, s.scheme, centred), inverse = 1 / scale;
  float length = 0, error = 0, lost = 0;
#pragma omp simd reduction(+ : length, error, lost)
  for (int j = 0; j < padded; j++) {
    const float level = centred[j] * inverse + kRoundingShift - kRoundingShift,
                off = centred[j] - level * scale;
    q[j] = static_cast<int32_t>(level);
    length += centred[j] * centred[j], error += off * off,
        lost += (centred[j] + centre[j] / 2) * other_centre[j];
  }
  Rounded& to = own.to;
  to.scale[i] = scale, to.margin[i] = lost, to.need[i] = length, to.give[i] = error;
  store(s, own, i, q, reinterpret_cast<uint8_t*>(room + 2 * padded + 16));
}

// The c for which l e <= (c l l + e e / c) / 2 is nearly an equality, for the typical length l of one side
// and rounding error e of the other. It holds for any c, and splits the product between the two vectors.
float balance(const Side& lengths, const Side& errors) {
  const auto mean = [](const float* values, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) sum += values[i];
    return sum / n + 1e-12;
  };
  return sqrt(mean(errors.to.give, errors.vectors.rows) / mean(lengths.to.need, lengths.vectors.rows));
}

// Rounding changes a product by at most |x| ey + ex |y| + ex ey, where e is the length of an error.
void complete_margins(const Side& side, float by_length, float by_error) {
  // Each fp32 sum is off by at most d 2^-24 of the sum of its terms' sizes, here and in the exact score.
  const float sums = (side.vectors.cols + 32) * 0x1p-22f;
  Rounded& to = side.to;
  for (int64_t i = 0; i < side.vectors.rows; i++) {
    const float error = 0.505f * (by_length * to.need[i] + to.give[i] / by_error + to.give[i]) + sums;
    to.margin[i] += error, to.slack[i] = 2 * error;
  }
}

}  // namespace

Screen::Screen(gd_device& device, const gd_matrix& x_vectors, const gd_matrix& y_vectors)
    : scheme(scheme_for(device, x_vectors.cols)),
      depth(round_up(x_vectors.cols, scheme == Scheme::kFolded ? 16 : 4)),
      runs(scheme == Scheme::kShort ? ceil_div(depth, kScreenRun) : 1) {
  const Side sides[2] = {{x_vectors, x, true, scheme}, {y_vectors, y, false, scheme}};
  const auto padded = [](const Side& s) { return round_up(s.vectors.rows, 3 * kScreenCols); };
  const int64_t each = depth + (5 + runs) * 4, own = 3 * sides[0].padded;
  uint8_t* next =
      device.scratch.get<uint8_t>((padded(sides[0]) + padded(sides[1])) * each + device.threads * own * 4);
  for (const Side& side : sides) {
    const int64_t n = padded(side);
    float* values = reinterpret_cast<float*>(next + n * depth);
    side.to = {side.vectors.rows,
               next,
               reinterpret_cast<int32_t*>(values + 5 * n),
               values,
               values + n,
               values + 2 * n,
               values + 3 * n,
               values + 4 * n};
    std::fill_n(values, (5 + runs) * n, 0.f);
    next += n * each;
  }
  float* room = reinterpret_cast<float*>(next);
  std::fill_n(room, device.threads * own, 0.f);
  for (int s = 0; s < 2; s++) {
    parallel_rows(device, sides[s].vectors, [&](int64_t i, auto worker) {
      round_vector(*this, sides[s], sides[1 - s], i, room + worker.thread * own);
    });
  }
  const float x_by_y = balance(sides[0], sides[1]), y_by_x = balance(sides[1], sides[0]);
  complete_margins(sides[0], x_by_y, y_by_x);
  complete_margins(sides[1], y_by_x, x_by_y);
}

}  // namespace godali::cpu
