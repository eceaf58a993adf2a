// What the CPU's ways to multiply matrices share.
#ifndef GODALI_CPU_MATMUL_H_
#define GODALI_CPU_MATMUL_H_

#include <map>
#include <tuple>
#include <vector>

#include "backend.h"

namespace godali::cpu {

// Sets the device's instruction set, as far as oneDNN allows it, and chooses how to multiply bf16.
void open_products(gd_device&, gd_device_info&);

// Drops the repacked copies of constant operands in a block of memory.
void forget_constants(gd_device&, uintptr_t address, int64_t bytes);

inline void forget_constants(gd_device& device, const gd_matrix& changed) {
  forget_constants(
      device, changed.data,
      std::max<int64_t>(0, (changed.rows - 1) * changed.stride + changed.cols) * element_bytes(changed));
}

// Repacked copies of constant operands, by address, rows, columns, stride and transposition.
template <class Copy>
class Constants {
 public:
  Copy& operator[](const gd_matmul_args& a) {
    return copies_[{a.b.data, a.b.rows, a.b.cols, a.b.stride, a.transpose_b}];
  }
  void forget(uintptr_t address, int64_t bytes) {
    copies_.erase(copies_.lower_bound({address, 0, 0, 0, 0}),
                  copies_.lower_bound({address + bytes, 0, 0, 0, 0}));
  }

 private:
  std::map<std::tuple<uintptr_t, int64_t, int64_t, int64_t, int32_t>, Copy> copies_;
};

struct alignas(64) CacheLine {
  char bytes[64];
};

// All of finish_run but writing c, whose type is C.
template <class C>
GD_INLINE void adjust_run(const gd_matmul_args& a, int64_t i, int64_t j, int64_t n,
                          float* __restrict product) {
  const float alpha = a.alpha, beta = a.beta;
  if (alpha != 1) {
    for (int64_t x = 0; x < n; x++) product[x] *= alpha;
  }
  if (a.addend.data) {
    const C* addend = row<C>(a.addend, i) + j;
    for (int64_t x = 0; x < n; x++) product[x] += beta * widen(addend[x]);
  }
  if (a.bias.data) {
    const float* bias = row(a.bias, 0) + j;
    for (int64_t x = 0; x < n; x++) product[x] += bias[x];
  }
  if (a.activation == GD_RELU) {
    for (int64_t x = 0; x < n; x++) product[x] = product[x] < 0 ? 0.f : product[x];
  }
  if (a.gate.data) {
    const C* gate = row<C>(a.gate, i) + j;
    for (int64_t x = 0; x < n; x++) product[x] = widen(gate[x]) <= 0 ? 0.f : product[x];
  }
}

template <class C>
GD_INLINE void finish_run_as(const gd_matmul_args& a, int64_t i, int64_t j, int64_t n,
                             float* __restrict product) {
  adjust_run<C>(a, i, j, n, product);
  C* c = row<C>(a.c, i) + j;
  for (int64_t x = 0; x < n; x++) c[x] = narrow<C>(product[x]);
}

// Turns n entries of A B, from [i][j] on, into c. It overwrites `product`.
GD_INLINE void finish_run(const gd_matmul_args& a, int64_t i, int64_t j, int64_t n, float* product) {
  a.c.dtype == GD_BF16 ? finish_run_as<bf16>(a, i, j, n, product) : finish_run_as<float>(a, i, j, n, product);
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_MATMUL_H_
