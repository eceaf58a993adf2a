// Stands in for the operators that are not written yet.
#include "cuda/device.cuh"

namespace godali::cuda {
#define GD_PENDING(name) \
  __attribute__((weak)) void name(gd_device&, const gd_##name##_args&) { require(false, "not written yet"); }
GD_OPERATORS(GD_PENDING)
}  // namespace godali::cuda
