// Singular value decomposition by one-sided Jacobi rotations, in fp64.
#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "backend.h"

namespace godali::cpu {
namespace {

constexpr int kMaxSweeps = 100;
constexpr double kOrthogonal = 1e-11;  // a cosine this small counts as 0
constexpr double kNegligible = 1e-26;  // and so does a squared length this small a share of the matrix's

double dot(const double* x, const double* y, int64_t n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (int64_t i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

// Row i holds column i of a v, then column i of v, so that one rotation turns both.
struct Columns {
  int64_t n;
  int64_t padded;  // with zeros, to whole cache lines
  double* data;
  double* av(int64_t i) const { return data + 2 * padded * i; }
  double* v(int64_t i) const { return av(i) + padded; }
};

// Makes two columns of a v orthogonal, and says whether they were so already.
// `squares` has the columns' squared lengths; those up to `floor` are left alone.
bool rotate(const Columns& c, int64_t p, int64_t q, std::vector<double>& squares, double floor) {
  if (squares[p] <= floor || squares[q] <= floor) return true;
  double* __restrict x = c.av(p), * __restrict y = c.av(q);
  const double product = dot(x, y, c.padded);
  if (product * product <= kOrthogonal * kOrthogonal * squares[p] * squares[q]) return true;
  const double gap = (squares[q] - squares[p]) / 2,
               tangent = product / (gap + std::copysign(std::sqrt(gap * gap + product * product), gap)),
               cosine = 1 / std::sqrt(1 + tangent * tangent), sine = cosine * tangent;
  for (int64_t i = 0; i < 2 * c.padded; i++) {
    const double turned = cosine * x[i] - sine * y[i];
    y[i] = sine * x[i] + cosine * y[i];
    x[i] = turned;
  }
  squares[p] -= tangent * product;
  squares[q] += tangent * product;
  return false;
}

// Rotates every pair once, and says whether none needed it. Blocks of columns stay in the cache while they
// meet. In round r the blocks whose numbers add up to r meet, so no two meetings share a column.
bool sweep(gd_device& device, const Columns& c, std::vector<double>& squares, double floor) {
  constexpr int64_t kBlock = 32;
  const int64_t blocks = ceil_div(c.n, kBlock);
  std::atomic<bool> converged = true;
  for (int64_t round = 0; round < blocks; round++) {
    parallel_for(device, blocks, [&](int64_t first, auto) {
      const int64_t second = (round + blocks - first) % blocks;
      bool orthogonal = true;
      for (int64_t p = first * kBlock; p < std::min(c.n, (first + 1) * kBlock); p++) {
        for (int64_t q = std::max(p + 1, second * kBlock); q < std::min(c.n, (second + 1) * kBlock); q++) {
          orthogonal &= rotate(c, p, q, squares, floor);
        }
      }
      if (!orthogonal) converged = false;
    });
  }
  for (int64_t i = 0; i < c.n; i++) squares[i] = dot(c.av(i), c.av(i), c.n);  // the updates drift
  return converged;
}

// Turns the columns of a v, longest first, into those of u. One that is negligible has no direction, so it is
// replaced by the axis that the columns before it cover least, made orthogonal to them.
void orthonormalise(const Columns& c, const std::vector<int64_t>& order, const std::vector<double>& squares,
                    double floor) {
  std::vector<double> covered(c.n);
  for (int64_t k = 0; k < c.n; k++) {
    double* u = c.av(order[k]);
    if (squares[order[k]] <= floor) {
      std::fill_n(u, c.n, 0.);
      u[std::min_element(covered.begin(), covered.end()) - covered.begin()] = 1;
      for (int64_t before = 0; before < k; before++) {
        const double *other = c.av(order[before]), along = dot(u, other, c.n);
        for (int64_t i = 0; i < c.n; i++) u[i] -= along * other[i];
      }
    }
    const double length = std::sqrt(dot(u, u, c.n));
    for (int64_t i = 0; i < c.n; i++) {
      u[i] /= length;
      covered[i] += u[i] * u[i];
    }
  }
}

}  // namespace

void svd(gd_device& device, const gd_svd_args& a) {
  const int64_t n = a.a.rows, padded = round_up(n, 16);
  const Columns c{n, padded, device.scratch.get<double>(2 * padded * n)};
  std::fill_n(c.data, 2 * padded * n, 0.);
  std::vector<double> squares(n);
  for (int64_t j = 0; j < n; j++) {
    for (int64_t i = 0; i < n; i++) {
      c.av(j)[i] = row(a.a, i)[j];
      c.v(j)[i] = i == j;
    }
    squares[j] = dot(c.av(j), c.av(j), n);
  }
  const double floor = kNegligible * std::accumulate(squares.begin(), squares.end(), 0.);
  require(std::isfinite(floor), "the matrix is not finite");

  bool converged = false;
  for (int i = 0; i < kMaxSweeps && !converged; i++) converged = sweep(device, c, squares, floor);
  if (!converged) throw std::runtime_error("the rotations did not converge");

  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t p, int64_t q) { return squares[p] > squares[q]; });
  orthonormalise(c, order, squares, floor);
  for (int64_t k = 0; k < n; k++) {
    row(a.values, 0)[k] = std::sqrt(squares[order[k]]);
    for (int64_t i = 0; i < n; i++) {
      row(a.u, i)[k] = c.av(order[k])[i];
      row(a.vt, k)[i] = c.v(order[k])[i];
    }
  }
}

}  // namespace godali::cpu
