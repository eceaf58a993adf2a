// How the kernels of attention refuse a bad span.
#ifndef GODALI_CUDA_SPANS_CUH_
#define GODALI_CUDA_SPANS_CUH_

#include "cuda/device.cuh"

namespace godali::cuda {

class SpanCheck {
 public:
  explicit SpanCheck(gd_device& device)
      : outside_(fault(device, kSpanOutside)), too_long_(fault(device, "a span is longer than promised")) {}

  // Returns the span or, if it is bad, reports that and returns an empty one.
  __device__ gd_span operator()(gd_span span, const gd_matrix& q, const gd_matrix& k, bool too_long) const {
    const bool outside = is_outside(span, q, k);
    if (!outside && !too_long) return span;
    outside ? outside_.raise() : too_long_.raise();
    return {};
  }

 private:
  Fault outside_, too_long_;
};

}  // namespace godali::cuda
#endif  // GODALI_CUDA_SPANS_CUH_
