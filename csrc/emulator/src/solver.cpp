// cuSOLVER: A = U diag(values) VT, all column-major, by two-sided Jacobi rotations.
#include <cusolverDn.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "emulator.h"

using namespace emulator;

struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace {

int work_needed(int n) { return 5 * n; }

// (x, y) = (x cos + y sin, y cos - x sin) for two vectors of n elements.
void rotate(double* x, double* y, int n, int step, double angle) {
  const double c = cos(angle), s = sin(angle);
  for (int i = 0; i < n * step; i += step) {
    const double old = x[i];
    x[i] = c * old + s * y[i], y[i] = c * y[i] - s * old;
  }
}

// Makes a diagonal while u a v' stays the same, and returns whether it could.
bool diagonalise(int n, double* a, int lda, double* u, double* v) {
  double largest = 0;
  for (int j = 0; j < n; j++) {
    u[j + j * n] = v[j + j * n] = 1;
    for (int i = 0; i < n; i++) largest = std::max(largest, fabs(a[i + j * lda]));
  }
  for (int sweep = 0; sweep < 60; sweep++) {
    bool diagonal = true;
    for (int p = 0; p < n; p++) {
      for (int q = p + 1; q < n; q++) {
        const double pp = a[p + p * lda], pq = a[p + q * lda], qp = a[q + p * lda], qq = a[q + q * lda];
        if (fabs(pq) + fabs(qp) <= 1e-13 * largest) continue;
        diagonal = false;
        // The block is a scaled rotation by left - right plus a scaled reflection at left + right.
        const double difference = remainder(atan2(qp - pq, pp + qq), M_PI);
        const double sum = remainder(atan2(qp + pq, pp - qq), M_PI);
        const double left = (sum + difference) / 2, right = (sum - difference) / 2;
        rotate(a + p, a + q, n, lda, left);
        rotate(a + p * lda, a + q * lda, n, 1, right);
        rotate(u + p * n, u + q * n, n, 1, left);
        rotate(v + p * n, v + q * n, n, 1, right);
      }
    }
    if (diagonal) return true;
  }
  return false;
}

}  // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDgesvd_bufferSize(cusolverDnHandle_t, int m, int n, int* work_size) {
  *work_size = work_needed(n);
  return m < 0 || n < 0 ? CUSOLVER_STATUS_INVALID_VALUE : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDgesvd(cusolverDnHandle_t handle, signed char job_u, signed char job_vt, int m,
                                  int n, double* a, int lda, double* values, double* u, int ldu, double* vt,
                                  int ldvt, double* work, int work_size, double* unconverged, int* info) {
  const Lock lock(mutex);
  if (job_u != 'A' || job_vt != 'A' || m != n) return CUSOLVER_STATUS_NOT_SUPPORTED;
  const auto on_device = [](const auto* array, size_t count) {
    return space_of(array, count * sizeof *array) == Space::kDevice &&
           reinterpret_cast<uintptr_t>(array) % sizeof *array == 0;
  };
  if (n < 1 || std::min({lda, ldu, ldvt}) < n || work_size < work_needed(n) || !on_device(a, lda * n) ||
      !on_device(u, ldu * n) || !on_device(vt, ldvt * n) || !on_device(values, n) ||
      !on_device(work, work_size) || !on_device(info, 1) || (unconverged && !on_device(unconverged, n - 1))) {
    return CUSOLVER_STATUS_INVALID_VALUE;
  }
  const auto decompose = [=] {
    poison(work, work_size * sizeof *work);
    std::vector<double> left(n * n), right(n * n);
    *info = !diagonalise(n, a, lda, left.data(), right.data());
    const auto diagonal = [&](int i) { return a[i + i * lda]; };
    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int i, int j) { return fabs(diagonal(i)) > fabs(diagonal(j)); });
    for (int j = 0; j < n; j++) {
      values[j] = fabs(diagonal(order[j]));
      for (int i = 0; i < n; i++) {
        u[i + j * ldu] = copysign(1, diagonal(order[j])) * left[i + order[j] * n];
        vt[j + i * ldvt] = right[i + order[j] * n];
      }
    }
    for (int j = 0; j < n; j++) poison(a + j * lda, n * sizeof *a);  // the call destroys A
  };
  const bool failed = outside_capture("cusolverDnDgesvd") || enqueue(handle->stream, decompose);
  return failed ? CUSOLVER_STATUS_EXECUTION_FAILED : CUSOLVER_STATUS_SUCCESS;
}
