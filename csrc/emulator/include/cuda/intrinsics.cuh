// Stands in for csrc/cuda/intrinsics.cuh. Each function does what the PTX manual says of its instruction.
#ifndef GODALI_EMULATOR_INTRINSICS_CUH_
#define GODALI_EMULATOR_INTRINSICS_CUH_

#include <cuda_runtime.h>

namespace godali::cuda {

inline void* dynamic_shared() { return emulator::dynamic_shared(); }

inline uint32_t round_pair(float first, float second) {
  return emulator::to_bf16(first) | uint32_t{emulator::to_bf16(second)} << 16;
}

inline uint32_t half_pair(float first, float second) {
  return emulator::to_f16(first) | uint32_t{emulator::to_f16(second)} << 16;
}

inline float from_half(uint16_t half) { return emulator::from_f16(half); }

inline void load_matrices(uint32_t (&pairs)[4], const void* row) { emulator::ldmatrix_x4(pairs, row, false); }

inline void load_matrices_transposed(uint32_t (&pairs)[4], const void* row) {
  emulator::ldmatrix_x4(pairs, row, true);
}

inline void multiply_add(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  const uint32_t b[2] = {b0, b1};
  emulator::mma_m16n8k16(c, a, b);
}

inline void copy_async(void* to, const void* from, bool real) {
  emulator::start_copy(to, from, 16, real ? 16 : 0);
}

inline void wait_for_copies() { emulator::finish_copies(); }

}  // namespace godali::cuda
#endif  // GODALI_EMULATOR_INTRINSICS_CUH_
