// cuBLASLt: D = epilogue(alpha op(A) op(B) + beta C), all column-major.
#include <cublasLt.h>

#include <vector>

#include "emulator.h"

using namespace emulator;

struct cublasLtContext {};

struct cublasLtMatrixLayout {
  cudaDataType_t type;
  size_t rows, cols, ld;

  size_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  bool on_device(const void* data) const {
    return space_of(data, (ld * (cols - 1) + rows) * element_bytes()) == Space::kDevice;
  }
  float get(const void* data, size_t i, size_t j) const {
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[i + j * ld];
    const uint16_t x = static_cast<const uint16_t*>(data)[i + j * ld];
    return type == CUDA_R_16F ? from_f16(x) : from_bf16(x);
  }
  void set(void* data, size_t i, size_t j, float x) const {
    if (type == CUDA_R_32F) {
      static_cast<float*>(data)[i + j * ld] = x;
    } else {
      static_cast<uint16_t*>(data)[i + j * ld] = type == CUDA_R_16F ? to_f16(x) : to_bf16(x);
    }
  }
};

struct cublasLtMatmulDesc {
  int32_t transpose_a = CUBLAS_OP_N, transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;  // one element of D's type for each row of D
};

struct cublasLtMatmulPreference : cublasLtMatmulAlgo_t {};

namespace {

using Layout = cublasLtMatrixLayout;

cublasStatus_t fail(const char* reason, cublasStatus_t status = CUBLAS_STATUS_INVALID_VALUE) {
  const Lock lock(mutex);
  refuse(cudaSuccess, reason);
  return status;
}

template <class T>
cublasStatus_t create(T** handle, T value = {}) {
  *handle = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t assign(T& attribute, const void* value, size_t bytes) {
  if (bytes != sizeof attribute) return fail("an attribute of the wrong size");
  memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

bool aligned(const void* address, size_t bytes) { return reinterpret_cast<uintptr_t>(address) % bytes == 0; }

// A product's shapes and types.
struct Problem {
  cublasLtMatmulDesc how;
  Layout a, b, c, d;

  size_t depth() const { return how.transpose_a ? a.rows : a.cols; }
  bool has_bias() const { return how.epilogue & CUBLASLT_EPILOGUE_BIAS; }
  Layout bias() const { return {d.type, d.rows, 1, d.rows}; }

  cublasStatus_t check() const {
    for (const Layout& x : {a, b, c, d}) {
      if (x.rows == 0 || x.cols == 0 || x.ld < x.rows)
        return fail("an empty matrix, or one whose ld is too small");
    }
    if ((how.transpose_a ? a.cols : a.rows) != d.rows || (how.transpose_b ? b.rows : b.cols) != d.cols ||
        (how.transpose_b ? b.cols : b.rows) != depth() || c.rows != d.rows || c.cols != d.cols) {
      return fail("the shapes do not agree");
    }
    if (a.type != b.type || c.type != d.type || (d.type != a.type && d.type != CUDA_R_32F)) {
      return fail("unsupported types", CUBLAS_STATUS_NOT_SUPPORTED);
    }
    return CUBLAS_STATUS_SUCCESS;
  }
};

struct Product : Problem {
  float alpha, beta;
  const void *a_data, *b_data, *c_data;
  void* d_data;
  bool rounds_parts;  // a sum is split in two, and the first half is kept in D's type

  bool on_device() const {
    return a.on_device(a_data) && b.on_device(b_data) && (beta == 0 || c.on_device(c_data)) &&
           d.on_device(d_data) && (!has_bias() || bias().on_device(how.bias));
  }

  void operator()() const {
    if (!on_device()) {
      sticky = refuse(cudaErrorIllegalAddress, "a product's operand has been freed");
      return;
    }
    const size_t m = d.rows, k = depth();
    std::vector<float> left(m * k), sums;
    for (size_t p = 0; p < k; p++) {
      for (size_t i = 0; i < m; i++)
        left[i + p * m] = how.transpose_a ? a.get(a_data, p, i) : a.get(a_data, i, p);
    }
    for (size_t j = 0; j < d.cols; j++) {
      sums.assign(m, 0);
      for (size_t p = 0; p < k; p++) {
        const float right = how.transpose_b ? b.get(b_data, j, p) : b.get(b_data, p, j);
        for (size_t i = 0; i < m; i++) sums[i] += left[i + p * m] * right;
        for (size_t i = 0; rounds_parts && p == k / 2 && i < m; i++) sums[i] = from_bf16(to_bf16(sums[i]));
      }
      for (size_t i = 0; i < m; i++) {
        float x = alpha * sums[i] + (beta == 0 ? 0 : beta * c.get(c_data, i, j));
        if (has_bias()) x += bias().get(how.bias, i, 0);
        d.set(d_data, i, j, how.epilogue & CUBLASLT_EPILOGUE_RELU && !(x > 0) ? 0 : x);
      }
    }
  }
};

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t) { return last_reason(); }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) { return destroy(description); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* out) { return create(out); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t old) { return destroy(old); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType_t type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  return create(layout, Layout{type, rows, cols, static_cast<size_t>(ld)});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description, cublasComputeType_t,
                                        cudaDataType_t scale) {
  return scale == CUDA_R_32F ? create(description) : fail("fp32 sums need fp32 scales");
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(description->transpose_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return assign(description->transpose_b, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(description->epilogue, value, bytes);
  return assign(description->bias, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference->workspace, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference->reductions, value, bytes);
  return assign(preference->alignment[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
  *found = 0;
  if (!handle || wanted < 1) return fail("no handle, or no result wanted");
  if (const cublasStatus_t status = Problem{*description, *a, *b, *c, *d}.check()) return status;
  results[(*found)++] = {*preference, preference->workspace, CUBLAS_STATUS_SUCCESS};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute,
                                                    void* value, size_t bytes, size_t* written) {
  *written = bytes;
  return assign(*static_cast<int32_t*>(value),
                attribute == CUBLASLT_ALGO_CONFIG_ID ? &algorithm->id : &algorithm->splits, bytes);
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  if (attribute == CUBLASLT_ALGO_CONFIG_SPLITK_NUM) return assign(algorithm->splits, value, bytes);
  return assign(algorithm->reductions, value, bytes);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  const Lock lock(mutex);
  if (!handle || !algorithm) return fail("no handle, or no algorithm");
  const Product product{
      {*description, *a_layout, *b_layout, *c_layout, *d_layout},
      *static_cast<const float*>(alpha),
      *static_cast<const float*>(beta),
      a,
      b,
      c,
      d,
      d_layout->type == CUDA_R_16BF && algorithm->reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE};
  if (const cublasStatus_t status = product.check()) return status;
  if (product.depth() % algorithm->splits != 0 && product.depth() / algorithm->splits % 64 == 0) {
    return fail("a split of the sum that cuBLAS gets wrong");
  }
  if (c == d && c_layout != d_layout) return fail("in place, C and D need the same layout");
  if (!product.on_device()) return fail("an operand reaches outside device memory");
  if (workspace_bytes < algorithm->workspace || !aligned(workspace, 256) ||
      (workspace_bytes && space_of(workspace, workspace_bytes) != Space::kDevice)) {
    return fail("the workspace is too small, misaligned or not on the device");
  }
  const uint32_t* alignment = algorithm->alignment;
  if (!aligned(a, alignment[0]) || !aligned(b, alignment[1]) || !aligned(c, alignment[2]) ||
      !aligned(d, alignment[3]) || (product.has_bias() && !aligned(description->bias, 16))) {
    return fail("an operand is less aligned than the algorithm needs", CUBLAS_STATUS_NOT_SUPPORTED);
  }
  return enqueue(stream, product) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
