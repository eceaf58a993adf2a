// Rounding vectors to 8 bits with a bound on the error, and multiplying them.
#include "screen.h"

#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace godali::cpu {
namespace {

// Multiplies Unit::kRows vectors of x by Unit::kVectors registers of y, and compares the products.
template <class Unit>
void screen_patch(const Screen& s, int64_t i, int64_t j, int column, uint64_t* passed) {
  constexpr int kRows = Unit::kRows, kVectors = Unit::kVectors, kLanes = Unit::kLanes;
  using Ints = typename Unit::Ints;
  using Floats = typename Worker<kLanes>::Vector;
  const int64_t depth = s.depth;
  const uint8_t *x = s.x.bytes + i * depth, *y = s.y.bytes + j * depth + 4 * column;
  j += column;
  Ints sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int e = 0; e < kRows * kVectors; e++) {
    sums[e / kVectors][e % kVectors] = reinterpret_cast<const Ints*>(s.y.start + j)[e % kVectors];
  }
  const uint8_t* end = x + depth;
  do {
    Ints columns[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; v++) columns[v] = reinterpret_cast<const Ints*>(y)[v];
#pragma GCC unroll 6
    for (int r = 0; r < kRows; r++) {
      const Ints four = Unit::broadcast(*reinterpret_cast<const int32_t*>(x + r * depth));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; v++) Unit::add_products(sums[r][v], four, columns[v]);
    }
    x += 4, y += 4 * kScreenCols;
  } while (x < end);
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; v++) {
    const auto of_y = [&](const float* values) { return reinterpret_cast<const Floats*>(values + j)[v]; };
    const Floats scale = of_y(s.y.scale), need = of_y(s.y.need), give = of_y(s.y.give);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; r++) {
      const Floats product = __builtin_convertvector(sums[r][v], Floats) * scale * s.x.scale[i + r];
      reinterpret_cast<typename Unit::Mask*>(passed + r)[column / kLanes + v] =
          Unit::reaches_either(product, give + s.x.need[i + r], need + s.x.give[i + r]);
    }
  }
}

template <class Unit>
void screen_strip(const Screen& s, int64_t i, int64_t rows, int64_t j, uint64_t* passed) {
  const uint8_t* next = s.y.bytes + (j + kScreenCols) * s.depth;
  const int64_t lines = ceil_div(s.depth * Unit::kRows, rows);
  for (int64_t r = 0; r < rows; r += Unit::kRows) {
    for (int64_t line = 0; line < lines; line++, next += 64) __builtin_prefetch(next, 0, 2);
    for (int column = 0; column < kScreenCols; column += Unit::kLanes * Unit::kVectors) {
      screen_patch<Unit>(s, i + r, j, column, passed + r);
    }
  }
}

#ifdef __x86_64__
#define GD_VNNI __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma")))
#define GD_AVX2 __attribute__((target("avx2,fma")))

// The products are written in assembly because, given intrinsics, the compiler copies or spills the sums.
struct Vnni {
  static constexpr int kRows = 6, kVectors = 4, kLanes = 16;
  typedef int32_t Ints __attribute__((vector_size(64)));
  using Mask = uint16_t;
  using Floats = Worker<kLanes>::Vector;  // less aligned than __m512
  GD_VNNI static Ints broadcast(int32_t x) { return (Ints)_mm512_set1_epi32(x); }
  GD_VNNI static void add_products(Ints& sums, const Ints& x, const Ints& y) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(y));
  }
  GD_VNNI static Mask reaches_either(const Floats& x, const Floats& a, const Floats& b) {
    return _mm512_cmp_ps_mask(x, _mm512_maskz_min_ps(0xffff, a, b), _CMP_GE_OQ);
  }
};

// vpmaddubsw saturates unless y stays within 64.
struct Avx2 {
  static constexpr int kRows = 4, kVectors = 2, kLanes = 8;
  typedef int32_t Ints __attribute__((vector_size(32)));
  using Mask = uint8_t;
  using Floats = Worker<kLanes>::Vector;
  GD_AVX2 static Ints broadcast(int32_t x) { return (Ints)_mm256_set1_epi32(x); }
  GD_AVX2 static void add_products(Ints& sums, const Ints& x, const Ints& y) {
    Ints t;
    asm("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(t)
        : "x"(x), "x"(y), "x"(_mm256_set1_epi16(1)));
  }
  GD_AVX2 static Mask reaches_either(const Floats& x, const Floats& a, const Floats& b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(x, _mm256_min_ps(a, b), _CMP_GE_OQ));
  }
};

GD_VNNI __attribute__((flatten)) void screen_vnni(const Screen& s, int64_t i, int64_t rows, int64_t j,
                                                  uint64_t* passed) {
  screen_strip<Vnni>(s, i, rows, j, passed);
}
GD_AVX2 __attribute__((flatten)) void screen_avx2(const Screen& s, int64_t i, int64_t rows, int64_t j,
                                                  uint64_t* passed) {
  screen_strip<Avx2>(s, i, rows, j, passed);
}
#endif

// Without 8-bit products, a screen costs more than it saves.
void pass_all(const Screen&, int64_t, int64_t rows, int64_t, uint64_t* passed) {
  std::fill_n(passed, rows, ~uint64_t{0});
}

// Near the mean of m's rows. Any centre is correct; a good one leaves short vectors, with small errors.
std::vector<float> centre_of(const gd_matrix& m) {
  const int64_t n = std::min<int64_t>(m.rows, 256);
  std::vector<float> centre(m.cols);
  for (int64_t i = 0; i < n; i++) {
    const float* x = row(m, i * m.rows / n);
    for (int64_t j = 0; j < m.cols; j++) centre[j] += x[j] * (1.f / n);
  }
  return centre;
}

// How one side is rounded. Until the margins are complete, `need` and `give` hold the squared lengths
// of the centred vectors and of their rounding errors.
struct Side {
  const gd_matrix& vectors;
  Rounded& to;
  bool is_x;
  int levels;
  std::vector<float> centre = centre_of(vectors);
};

// Rounds vector i, and starts its margin with what centring took from its products.
void round_vector(const Side& own, const Side& other, int64_t depth, int64_t i, int8_t* __restrict q) {
  const int d = own.vectors.cols;
  const float *x = row(own.vectors, i), *centre = own.centre.data(), *other_centre = other.centre.data();
  int32_t top = 0, sum = 0;  // floats that are not negative compare as their bits do
  for (int j = 0; j < d; j++) top = std::max(top, bit_cast<int32_t>(x[j] - centre[j]) & INT32_MAX);
  const float scale = std::max(bit_cast<float>(top), 1e-12f) / own.levels, inverse = 1 / scale;
  float length = 0, error = 0, lost = 0;
#pragma omp simd reduction(+ : length, error, lost, sum)
  for (int j = 0; j < d; j++) {
    const float centred = x[j] - centre[j], level = centred * inverse + kRoundingShift - kRoundingShift;
    const float off = centred - level * scale;
    q[j] = static_cast<int32_t>(level), sum += static_cast<int32_t>(level);
    length += centred * centred, error += off * off, lost += (centred + centre[j] / 2) * other_centre[j];
  }
  std::fill(q + d, q + depth, 0);
  Rounded& to = own.to;
  to.scale[i] = scale, to.margin[i] = lost, to.need[i] = length, to.give[i] = error, to.start[i] = -128 * sum;
  if (own.is_x) {
    uint8_t* bytes = to.bytes + i * depth;
    for (int j = 0; j < depth; j++) bytes[j] = q[j] + 128;
  } else {
    uint8_t* bytes = to.bytes + i / kScreenCols * kScreenCols * depth + i % kScreenCols * 4;
    for (int j = 0; j < depth; j += 4) memcpy(bytes + j * kScreenCols, q + j, 4);
  }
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
    to.margin[i] += 0.505f * (by_length * to.need[i] + to.give[i] / by_error + to.give[i]) + sums;
  }
}

}  // namespace

Screen::Screen(gd_device& device, const gd_matrix& x_vectors, const gd_matrix& y_vectors)
    : depth(round_up(x_vectors.cols, 4)), kernel_(pass_all) {
#ifdef __x86_64__
  if (device.isa != Isa::kBaseline) kernel_ = device.vnni ? screen_vnni : screen_avx2;
#endif
  const Side sides[2] = {{x_vectors, x, true, 127}, {y_vectors, y, false, device.vnni ? 127 : 64}};
  const auto padded = [](const Side& s) { return round_up(s.vectors.rows, 3 * kScreenCols); };
  const int64_t own = round_up(depth, 64);
  uint8_t* next = device.scratch.get<uint8_t>((padded(sides[0]) + padded(sides[1])) * (depth + 5 * 4) +
                                              device.threads * own);
  for (const Side& side : sides) {
    const int64_t n = padded(side);
    float* values = reinterpret_cast<float*>(next + n * depth);
    side.to = {next,          reinterpret_cast<int32_t*>(values), values + n, values + 2 * n, values + 3 * n,
               values + 4 * n};
    std::fill_n(values, 5 * n, 0.f);
    next += n * (depth + 5 * 4);
  }
  for (int s = 0; s < 2; s++) {
    parallel_rows(device, sides[s].vectors, [&](int64_t i, auto worker) {
      round_vector(sides[s], sides[1 - s], depth, i, reinterpret_cast<int8_t*>(next + worker.thread * own));
    });
  }
  const float x_by_y = balance(sides[0], sides[1]), y_by_x = balance(sides[1], sides[0]);
  complete_margins(sides[0], x_by_y, y_by_x);
  complete_margins(sides[1], y_by_x, x_by_y);
}

}  // namespace godali::cpu
