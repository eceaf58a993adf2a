// The part of cuSOLVER that the library uses. Names and values are NVIDIA's.
#ifndef GODALI_EMULATOR_CUSOLVERDN_H_
#define GODALI_EMULATOR_CUSOLVERDN_H_

#include <cuda_runtime.h>

enum cusolverStatus_t {
  CUSOLVER_STATUS_SUCCESS = 0,
  CUSOLVER_STATUS_INVALID_VALUE = 3,
  CUSOLVER_STATUS_EXECUTION_FAILED = 6,
  CUSOLVER_STATUS_NOT_SUPPORTED = 9,
};
using cusolverDnHandle_t = struct cusolverDnContext*;

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle);
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle);
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream);
cusolverStatus_t cusolverDnDgesvd_bufferSize(cusolverDnHandle_t handle, int m, int n, int* work_size);
// Only for square matrices, with all of both factors.
cusolverStatus_t cusolverDnDgesvd(cusolverDnHandle_t handle, signed char job_u, signed char job_vt, int m,
                                  int n, double* a, int lda, double* values, double* u, int ldu, double* vt,
                                  int ldvt, double* work, int work_size, double* unconverged, int* info);

#endif  // GODALI_EMULATOR_CUSOLVERDN_H_
