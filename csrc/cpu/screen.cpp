// Multiplying the screen's integers.
#include "screen.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace godali::cpu {
namespace {

#ifdef __x86_64__
#define GD_VNNI __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma")))
#define GD_AVX2 __attribute__((target("avx2,fma")))

constexpr int64_t kWordStep = 4 * kScreenCols;  // bytes from one word of a vector of y to the next

// The integers and starts of a few vectors of each side.
struct Patch {
  const uint8_t *x, *y;
  const int32_t *x_start, *y_start;
  int64_t depth;

  int32_t word_of_x(int r, int word) const { return reinterpret_cast<const int32_t*>(x + r * depth)[word]; }
  void skip(int words) { x += 4 * words, y += words * kWordStep; }
};

// A unit multiplies kRows vectors of x by kVectors registers of y. The products are written in assembly
// because, given intrinsics, the compiler copies or spills the sums.
template <bool Folded>
struct Vnni {
  static constexpr int kRows = Folded ? 4 : 6, kVectors = 4, kLanes = 16;
  typedef int32_t Ints __attribute__((vector_size(64)));
  using Sums = Ints[kRows][kVectors];
  using Mask = uint16_t;
  using Floats = Worker<kLanes>::Vector;  // less aligned than __m512

  GD_VNNI static Ints broadcast(int32_t x) { return (Ints)_mm512_set1_epi32(x); }
  GD_VNNI static Ints add(Ints sum, Ints x, Ints y) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
  }
  GD_VNNI static Ints add(Ints sum, Ints x0, Ints x1, Ints y0, Ints y1) {
    Ints a, b;
    asm("vpaddb %3, %6, %1\n vpaddb %4, %5, %2\n vpdpbusd %2, %1, %0"
        : "+v"(sum), "=&v"(a), "=&v"(b)
        : "v"(x0), "v"(x1), "v"(y0), "v"(y1));
    return sum;
  }
  GD_VNNI static void add_word(Patch& p, Sums& sums) {
    Ints y[kVectors];
    GD_EACH (v, kVectors) y[v] = reinterpret_cast<const Ints*>(p.y)[v];
    GD_EACH (r, kRows) {
      const Ints x = broadcast(p.word_of_x(r, 0));
      GD_EACH (v, kVectors) sums[r][v] = add(sums[r][v], x, y[v]);
    }
    p.skip(1);
  }
  GD_VNNI static void add_two_words(Patch& p, Sums& sums) {
    Ints y[2][kVectors];
    GD_EACH (w, 2)
      GD_EACH (v, kVectors) y[w][v] = reinterpret_cast<const Ints*>(p.y + w * kWordStep)[v];
    GD_EACH (r, kRows) {
      const Ints x0 = broadcast(p.word_of_x(r, 0)), x1 = broadcast(p.word_of_x(r, 1));
      GD_EACH (v, kVectors) sums[r][v] = add(sums[r][v], x0, x1, y[0][v], y[1][v]);
    }
    p.skip(2);
  }
  GD_VNNI static void multiply(Patch p, Sums& sums) {
    GD_EACH (r, kRows)
      GD_EACH (v, kVectors) {
        sums[r][v] = reinterpret_cast<const Ints*>(p.y_start)[v] + (Folded ? p.x_start[r] : 0);
      }
    const uint8_t* end = p.x + p.depth;
    if constexpr (Folded) {
      do add_two_words(p, sums), add_word(p, sums), add_word(p, sums);
      while (p.x < end);
    } else {
      do add_word(p, sums);
      while (p.x < end);
    }
  }
  GD_VNNI static Mask reaches_either(const Floats& x, const Floats& a, const Floats& b) {
    return _mm512_cmp_ps_mask(x, _mm512_maskz_min_ps(0xffff, a, b), _CMP_GE_OQ);
  }
};

struct Avx2 {
  static constexpr int kRows = 6, kVectors = 2, kLanes = 8;
  typedef int32_t Ints __attribute__((vector_size(32)));
  using Sums = Ints[kRows][kVectors];
  using Mask = uint8_t;
  using Floats = Worker<kLanes>::Vector;

  GD_AVX2 static Ints add(Ints shorts, Ints x, Ints y) {
    Ints t;
    asm("vpmaddubsw %3, %2, %1\n vpaddw %1, %0, %0" : "+x"(shorts), "=&x"(t) : "x"(x), "x"(y));
    return shorts;
  }
  // The 16-bit sums may wrap round on the way, as they end within range.
  GD_AVX2 static void multiply(Patch p, Sums& sums) {
    GD_EACH (r, kRows)
      GD_EACH (v, kVectors) sums[r][v] = Ints{};
    for (int64_t left = p.depth; left > 0; left -= kScreenRun, p.y_start += kScreenCols) {
      Ints run[kRows][kVectors], y[kVectors];
      GD_EACH (r, kRows)
        GD_EACH (v, kVectors) run[r][v] = reinterpret_cast<const Ints*>(p.y_start)[v];
      const uint8_t* end = p.x + std::min(left, kScreenRun);
      do {
        GD_EACH (v, kVectors) y[v] = reinterpret_cast<const Ints*>(p.y)[v];
        GD_EACH (r, kRows) {
          const Ints x = (Ints)_mm256_set1_epi32(p.word_of_x(r, 0));
          GD_EACH (v, kVectors) run[r][v] = add(run[r][v], x, y[v]);
        }
        p.skip(1);
      } while (p.x < end);
      GD_EACH (r, kRows)
        GD_EACH (v, kVectors) {
          sums[r][v] += (Ints)_mm256_madd_epi16((__m256i)run[r][v], _mm256_set1_epi16(1));
        }
    }
  }
  GD_AVX2 static Mask reaches_either(const Floats& x, const Floats& a, const Floats& b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(x, _mm256_min_ps(a, b), _CMP_GE_OQ));
  }
};

// Screen::run, for either kind of output.
template <class Unit, class Out>
void screen_strip(const Screen s, int64_t i, int64_t rows, int64_t j, Out* out, const Lines& wanted) {
  constexpr int kRows = Unit::kRows, kVectors = Unit::kVectors, kLanes = Unit::kLanes;
  using Floats = typename Unit::Floats;
  const char *const *next = wanted.at, *const *end = next + wanted.count;
  const int64_t lines = ceil_div(wanted.count * kRows, rows);
  for (int64_t top = 0; top < rows; top += kRows, i += kRows) {
    for (auto* stop = std::min(end, next + lines); next < stop; next++) __builtin_prefetch(*next, 0, 2);
    for (int column = 0; column < kScreenCols; column += kLanes * kVectors) {
      typename Unit::Sums sums;
      Unit::multiply({s.x.bytes + i * s.depth, s.y.bytes + j * s.depth + 4 * column, s.x.start + i,
                      s.y.start + j * s.runs + column, s.depth},
                     sums);
      GD_EACH (v, kVectors) {
        const int c = column + v * kLanes;
        const auto of_y = [&](const float* values) {
          return reinterpret_cast<const Floats*>(values + j + c);
        };
        const Floats scale = *of_y(s.y.scale), need = *of_y(s.y.need), give = *of_y(s.y.give);
        GD_EACH (r, kRows) {
          const Floats product = __builtin_convertvector(sums[r][v], Floats) * scale * s.x.scale[i + r];
          if constexpr (std::is_same_v<Out, float>) {
            *reinterpret_cast<Floats*>(out + (top + r) * kScreenCols + c) = product;
          } else {
            reinterpret_cast<typename Unit::Mask*>(out + top + r)[c / kLanes] =
                Unit::reaches_either(product, give + s.x.need[i + r], need + s.x.give[i + r]);
          }
        }
      }
    }
  }
}

template <bool Folded, class Out>
GD_VNNI __attribute__((flatten)) void screen_vnni(const Screen& s, int64_t i, int64_t rows, int64_t j,
                                                  Out* out, const Lines& wanted) {
  screen_strip<Vnni<Folded>>(s, i, rows, j, out, wanted);
}
template <class Out>
GD_AVX2 __attribute__((flatten)) void screen_avx2(const Screen& s, int64_t i, int64_t rows, int64_t j,
                                                  Out* out, const Lines& wanted) {
  screen_strip<Avx2>(s, i, rows, j, out, wanted);
}
#endif

template <class... Arguments>
void screen([[maybe_unused]] const Screen& s, [[maybe_unused]] const Arguments&... arguments) {
#ifdef __x86_64__
  if (s.scheme == Scheme::kPlain) screen_vnni<false>(s, arguments...);
  if (s.scheme == Scheme::kFolded) screen_vnni<true>(s, arguments...);
  if (s.scheme == Scheme::kShort) screen_avx2(s, arguments...);
#endif
}

}  // namespace

void Screen::run(int64_t i, int64_t rows, int64_t j, uint64_t* passed, const Lines& wanted) const {
  if (scheme == Scheme::kNone) std::fill_n(passed, rows, ~uint64_t{0});
  screen(*this, i, rows, j, passed, wanted);
}

void Screen::run(int64_t i, int64_t rows, int64_t j, float* products) const {
  Lines none;
  screen(*this, i, rows, j, products, none);
}

}  // namespace godali::cpu
