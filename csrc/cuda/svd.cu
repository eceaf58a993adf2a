// The singular value decomposition, through cuSOLVER.
//
// cuSOLVER is column-major, so it decomposes a' = V S U'. Its left factor, read by rows, is our vt, and its
// right factor our u.
#include <cusolverDn.h>

#include "cuda/kernel.cuh"

namespace godali::cuda {

struct Solver {
  Owned<cusolverDnHandle_t, cusolverDnDestroy> handle;
};

namespace {

void check_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    throw std::runtime_error("cuSOLVER failed with status " + std::to_string(status));
  }
}

cusolverDnHandle_t solver_handle(gd_device& device) {
  if (!device.solver) {
    cusolverDnHandle_t handle;
    check_solver(cusolverDnCreate(&handle));
    auto solver = std::make_shared<Solver>();
    solver->handle.reset(handle);
    check_solver(cusolverDnSetStream(handle, device.stream()));
    device.solver = solver;
  }
  return device.solver->handle.get();
}

// What is not finite is reported and becomes 0, so that the solver never meets it.
__global__ void to_doubles_kernel(gd_matrix from, double* to, Fault not_finite) {
  for_runs<1>(from, [&](int64_t i, int64_t j, int) {
    const float x = row(from, i)[j];
    const bool finite = fabsf(x) < INFINITY;
    if (!finite) not_finite.raise();
    to[i * from.cols + j] = finite ? x : 0;
  });
}

__global__ void to_floats_kernel(const double* from, gd_matrix to, const int* status, Fault failed) {
  if (*status != 0) failed.raise();
  for_runs<1>(to,
              [&](int64_t i, int64_t j, int) { row(to, i)[j] = static_cast<float>(from[i * to.cols + j]); });
}

}  // namespace

void svd(gd_device& device, const gd_svd_args& a) {
  require(!device.recording, "not allowed while a graph is being recorded");
  const int n = a.a.rows;
  if (n == 0) return;
  const cusolverDnHandle_t handle = solver_handle(device);
  int work_size;
  check_solver(cusolverDnDgesvd_bufferSize(handle, n, n, &work_size));
  double *matrix, *left, *right, *values, *unconverged, *work;
  int* status;
  in_scratch(device, [&](Layout& layout) {
    for (double** square : {&matrix, &left, &right}) *square = layout.array<double>(int64_t{n} * n);
    values = layout.array<double>(n);
    unconverged = layout.array<double>(n);
    work = layout.array<double>(work_size);
    status = layout.array<int>(1);
  });
  launch(device, to_doubles_kernel, runs_grid<1>(a.a), a.a, matrix,
         fault(device, "the matrix is not finite"));
  check_solver(cusolverDnDgesvd(handle, 'A', 'A', n, n, matrix, n, values, left, n, right, n, work, work_size,
                                unconverged, status));
  const Fault failed = fault(device, "the decomposition did not converge");
  launch(device, to_floats_kernel, runs_grid<1>(a.vt), left, a.vt, status, failed);
  launch(device, to_floats_kernel, runs_grid<1>(a.u), right, a.u, status, failed);
  launch(device, to_floats_kernel, runs_grid<1>(a.values), values, a.values, status, failed);
}

}  // namespace godali::cuda
