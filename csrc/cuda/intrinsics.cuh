// The only inline PTX, and the only way to dynamic shared memory. All of it runs from sm_80 on.
//
// The warp-wide instructions need all 32 lanes. In their comments g = lane / 4 and t = lane % 4, and a
// pair is two bf16 values in 32 bits, the first in the low half.
#ifndef GODALI_CUDA_INTRINSICS_CUH_
#define GODALI_CUDA_INTRINSICS_CUH_

#include <stdint.h>

namespace godali::cuda {

// The block's dynamic shared memory, aligned to 16 bytes.
__device__ __forceinline__ void* dynamic_shared() {
  extern __shared__ uint4 memory[];
  return memory;
}

// Rounds two floats to a pair, to nearest even.
__device__ __forceinline__ uint32_t round_pair(float first, float second) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// The same, to fp16 values.
__device__ __forceinline__ uint32_t half_pair(float first, float second) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

__device__ __forceinline__ float from_half(uint16_t half) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

// Warp-wide. Loads four 8 x 8 bf16 matrices from shared memory. Lane 8 i + r gives the address of row r of
// matrix i, a multiple of 16 bytes. pairs[i] is [g][2t] and [g][2t + 1] of matrix i.
__device__ __forceinline__ void load_matrices(uint32_t (&pairs)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
}

// The same, but pairs[i] is [2t][g] and [2t + 1][g] of matrix i.
__device__ __forceinline__ void load_matrices_transposed(uint32_t (&pairs)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
}

// Warp-wide. C (16 x 8, fp32) += A (16 x 16) B (16 x 8) on tensor cores.
//   a: the pairs along rows that start at A[g][2t], A[g + 8][2t], A[g][2t + 8] and A[g + 8][2t + 8]
//   b0, b1: the pairs down columns that start at B[2t][g] and B[2t + 8][g]
//   c: C[g][2t], C[g][2t + 1], C[g + 8][2t] and C[g + 8][2t + 1]
__device__ __forceinline__ void multiply_add(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                             uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Starts to copy 16 aligned bytes from global to shared memory or, unless `real`, to write 16 zeros there.
// `from` is a valid address either way.
__device__ __forceinline__ void copy_async(void* to, const void* from, bool real) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(to))),
                 "l"(__cvta_generic_to_global(from)), "r"(real ? 16 : 0)
               : "memory");
}

// Waits for the copies that this thread has started. Other threads see them after a barrier.
__device__ __forceinline__ void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

}  // namespace godali::cuda
#endif  // GODALI_CUDA_INTRINSICS_CUH_
