// Matrix products through cuBLASLt.
//
// cuBLASLt is column-major, so it reads each of our matrices as its transpose, and is asked for c' = B' A'.
#include <cublasLt.h>

#include <array>
#include <cstdio>
#include <map>
#include <optional>

#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr size_t kWorkspaceBytes = 32 << 20;  // what NVIDIA recommends for Hopper
constexpr size_t kMostPlans = 16384;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLASLt: ") + cublasLtGetStatusString(status));
  }
}

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

MatrixLayout transposed_layout(const gd_matrix& m) {
  cublasLtMatrixLayout_t layout;
  const cudaDataType_t type = m.dtype == GD_BF16 ? CUDA_R_16BF : m.dtype == kF16 ? CUDA_R_16F : CUDA_R_32F;
  check_blas(cublasLtMatrixLayoutCreate(&layout, type, m.cols, m.rows, m.stride));
  return MatrixLayout(layout);
}

const gd_matrix& addend_or_c(const gd_matmul_args& a) { return a.addend.data ? a.addend : a.c; }

cublasLtEpilogue_t epilogue(const gd_matmul_args& a) {
  if (a.activation == GD_RELU) return a.bias.data ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return a.bias.data ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

// cuBLAS 12.6.3 to 13.7 gets some uneven splits of a sum wrong (NVIDIA's issue 6580689). This takes fewer
// parts.
void avoid_faulty_split(cublasLtMatmulAlgo_t& algorithm, int64_t depth) {
  constexpr int kFaultyAlgorithm = 66, kSmallestStage = 8;
  const auto get = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
    int32_t value;
    size_t written;
    check_blas(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof value, &written));
    return value;
  };
  const auto set = [&](cublasLtMatmulAlgoConfigAttributes_t attribute, int32_t value) {
    check_blas(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, attribute, &value, sizeof value));
  };
  if (get(CUBLASLT_ALGO_CONFIG_ID) != kFaultyAlgorithm) return;
  int32_t parts = get(CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
  while (parts > 1 && depth % parts != 0 && depth / parts % kSmallestStage == 0) {
    set(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, --parts);
    if (parts == 1) set(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, CUBLASLT_REDUCTION_SCHEME_NONE);
  }
}

// How products of one shape are run. A bias has c's type, and the gate is left to the caller.
class Plan {
 public:
  using Key = std::array<int64_t, 13>;
  static Key key(const gd_matmul_args& a) {
    return {a.a.rows,
            a.a.cols,
            a.c.cols,
            a.a.stride,
            a.b.stride,
            a.c.stride,
            addend_or_c(a).stride,
            a.a.dtype,
            a.c.dtype,
            a.transpose_a,
            a.transpose_b,
            epilogue(a),
            a.addend.data != 0};
  }

  Plan(cublasLtHandle_t handle, const gd_matmul_args& a)
      : a_(transposed_layout(a.a)),
        b_(transposed_layout(a.b)),
        c_(transposed_layout(a.c)),
        addend_(transposed_layout(addend_or_c(a))) {
    cublasLtMatmulDesc_t description;
    // This compute type sums in fp32, and never rounds fp32 operands to TF32.
    check_blas(cublasLtMatmulDescCreate(&description, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    description_.reset(description);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, a.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, a.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue(a));
    // The choice reads only the alignment of this address, and must suit every later bias.
    if (a.bias.data) set_bias(a.bias.data | 16);
    choose(handle);
    if (choice_) avoid_faulty_split(choice_->algo, a.transpose_a ? a.a.rows : a.a.cols);
  }

  bool possible() const { return choice_.has_value(); }

  void run(cublasLtHandle_t handle, const gd_matmul_args& a, Lane& lane) {
    if (a.bias.data) set_bias(a.bias.data);
    const float beta = a.addend.data ? a.beta : 0.f;
    const gd_matrix& addend = addend_or_c(a);
    // In place, the two layouts must be one and the same.
    check_blas(cublasLtMatmul(handle, description_.get(), &a.alpha, row(a.b, 0), b_.get(), row(a.a, 0),
                              a_.get(), &beta, row(addend, 0),
                              addend.data == a.c.data ? c_.get() : addend_.get(), row(a.c, 0), c_.get(),
                              &choice_->algo, lane.workspace.reserve(choice_->workspaceSize),
                              choice_->workspaceSize, lane.stream.get()));
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check_blas(cublasLtMatmulDescSetAttribute(description_.get(), attribute, &value, sizeof value));
  }

  void set_bias(uintptr_t address) {
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<const void*>(address));
  }

  // Takes the library's first choice and times nothing, so every run makes the same one.
  void choose(cublasLtHandle_t handle) {
    cublasLtMatmulPreference_t preference;
    check_blas(cublasLtMatmulPreferenceCreate(&preference));
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check_blas(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{kWorkspaceBytes});
    // The other schemes add the parts of a split sum in c's type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto operand :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      prefer(operand, uint32_t{16});
    }
    cublasLtMatmulHeuristicResult_t result = {};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, description_.get(), b_.get(), a_.get(), addend_.get(),
                                       c_.get(), preference, 1, &result, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return;
    check_blas(status);
    if (found > 0 && result.state == CUBLAS_STATUS_SUCCESS) choice_ = result;
  }

  MatrixLayout a_, b_, c_, addend_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> description_;
  std::optional<cublasLtMatmulHeuristicResult_t> choice_;
};

// Makes c from `product`, which is alpha A B in fp32.
template <class T>
__global__ void finish_kernel(gd_matmul_args a, gd_matrix product) {
  for_runs<4>(a.c, [&](int64_t i, int64_t j, int left) {
    Run<4> x = load<4>(row(product, i) + j), addend = {}, bias = {};
    if (a.addend.data) addend = load<4>(row<T>(a.addend, i) + j);
    if (a.bias.data) bias = load<4>(row(a.bias, 0) + j);
#pragma unroll
    for (int e = 0; e < 4; e++) {
      x[e] += a.beta * addend[e] + bias[e];
      if (a.activation == GD_RELU && x[e] < 0) x[e] = 0;
    }
    store(row<T>(a.c, i) + j, x, left);
  });
}

template <class T>
__global__ void gate_kernel(gd_matrix c, gd_matrix gate) {
  constexpr int N = kWidest<T>;
  for_runs<N>(c, [&](int64_t i, int64_t j, int left) {
    Run<N> x = load<N>(row<T>(c, i) + j);
    const Run<N> open = load<N>(row<T>(gate, i) + j);
#pragma unroll
    for (int e = 0; e < N; e++) x[e] = open[e] <= 0 ? 0.f : x[e];
    store(row<T>(c, i) + j, x, left);
  });
}

}  // namespace

struct Products {
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  std::map<Plan::Key, Plan> plans;
};

namespace {

// Runs all but the gate, or returns false if cuBLASLt has no kernel for that.
bool try_product(gd_device& device, const gd_matmul_args& a) {
  Products& p = *device.products;
  if (p.plans.size() >= kMostPlans) p.plans.clear();
  Plan& plan = p.plans.try_emplace(Plan::key(a), p.handle.get(), a).first->second;
  if (plan.possible()) plan.run(p.handle.get(), a, device.lane());
  return plan.possible();
}

bool try_fused(gd_device& device, gd_matmul_args a) {
  if (a.bias.data && a.c.dtype == GD_BF16) {
    if (!a.rounded_bias.data) {
      a.rounded_bias = scratch_matrix(device, GD_BF16, 1, a.bias.cols);
      convert(device, {a.bias, a.rounded_bias});
    }
    a.bias = a.rounded_bias;
  }
  return try_product(device, a);
}

void run_in_two_steps(gd_device& device, const gd_matmul_args& a) {
  gd_matmul_args plain = a;
  plain.c = scratch_matrix(device, GD_F32, a.c.rows, a.c.cols);
  plain.addend = plain.bias = {};
  plain.activation = GD_IDENTITY;
  plain_product(device, plain);
  with_type(a.c, [&](auto t) { launch(device, finish_kernel<decltype(t)>, runs_grid<4>(a.c), a, plain.c); });
}

}  // namespace

void open_products(gd_device& device, int capability, gd_device_info& info) {
  device.products = std::make_shared<Products>();
  cublasLtHandle_t handle;
  check_blas(cublasLtCreate(&handle));
  device.products->handle.reset(handle);
  const size_t version = cublasLtGetVersion();
  // On these cards an older cuBLAS can be wrong while another of its kernels runs (NVIDIA's issue 5807900).
  device.one_lane = (capability == 10 || capability == 11) && version < 130300;
  snprintf(info.library, sizeof info.library, "cuBLASLt %zu.%zu.%zu", version / 10000, version / 100 % 100,
           version % 100);
  snprintf(info.products, sizeof info.products, "bf16");
  info.prefer_bf16 = 1;
}

void plain_product(gd_device& device, const gd_matmul_args& a) {
  require(try_product(device, a), "cuBLASLt has no kernel for this product");
}

void set_constant(gd_device& device, const gd_set_constant_args& a) {
  require(!a.int8, "a card cannot multiply in int8");
  if (a.to.data != a.from.data) convert(device, {a.from, a.to});
}

void matmul(gd_device& device, const gd_matmul_args& a) {
  if (a.c.rows == 0 || a.c.cols == 0) return;
  if (!try_fused(device, a)) run_in_two_steps(device, a);
  if (!a.gate.data) return;
  with_type(a.c, [&](auto t) {
    using T = decltype(t);
    launch(device, gate_kernel<T>, runs_grid<kWidest<T>>(a.c), a.c, a.gate);
  });
}

}  // namespace godali::cuda
