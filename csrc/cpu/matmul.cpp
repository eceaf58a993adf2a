// Matrix products through oneDNN 2.6 or 3.x.
#include "matmul.h"

#include <array>
#include <cstdio>
#include <oneapi/dnnl/dnnl.hpp>

#include "crew.h"
#include "panels.h"
#include "weights.h"

namespace godali::cpu {

struct Products {
  // oneDNN compiles a kernel for each shape.
  struct Kernel {
    dnnl::matmul primitive;
    dnnl::memory a, b, bias, c;
    dnnl::memory::desc packed_b;  // the layout that the kernel wants
  };

  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::map<std::array<int64_t, 14>, Kernel> kernels;
  Constants<std::vector<dnnl::memory>>
      reordered;  // kernels for different row counts may want different layouts
  Constants<std::vector<CacheLine>> packed;
  bool has_bf16 = false;
  const PanelKernel* own_bf16 = nullptr;  // where it is ahead of oneDNN, or oneDNN has none
  PackedWeights weights;
  std::unique_ptr<Crew> crew;
  const WeightKernel *f32_weights = nullptr, *bf16_weights = nullptr, *int8_weights = nullptr;
};

namespace {

using Type = dnnl::memory::data_type;

dnnl::memory::desc describe(const gd_matrix& m, bool transposed = false) {
  const Type type = m.dtype == GD_BF16 ? Type::bf16 : Type::f32;
  if (transposed) return {{m.cols, m.rows}, type, dnnl::memory::dims{1, m.stride}};
  return {{m.rows, m.cols}, type, dnnl::memory::dims{m.stride, 1}};
}

Products::Kernel compile(Products& p, const gd_matmul_args& args) {
  const auto a = describe(args.a, args.transpose_a), b = describe(args.b, args.transpose_b),
             c = describe(args.c);
  const dnnl::memory::dims b_dims = {args.transpose_b ? args.b.cols : args.b.rows, args.c.cols};
  const Type b_type = args.b.dtype == GD_BF16 ? Type::bf16 : Type::f32;
  const auto wanted_b =
      args.constant_b ? dnnl::memory::desc(b_dims, b_type, dnnl::memory::format_tag::any) : b;
  const auto bias = args.bias.data
                        ? dnnl::memory::desc({1, args.c.cols}, Type::f32, dnnl::memory::format_tag::ab)
                        : dnnl::memory::desc();
  dnnl::post_ops after;
  if (args.addend.data) after.append_sum(1.f);
  dnnl::primitive_attr attributes;
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
#if DNNL_VERSION_MAJOR >= 3
  if (args.activation == GD_RELU) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0.f, 0.f);
  attributes.set_post_ops(after);
  const dnnl::matmul::primitive_desc plan(p.engine, a, wanted_b, bias, c, attributes);
#else
  if (args.activation == GD_RELU) after.append_eltwise(1.f, dnnl::algorithm::eltwise_relu, 0.f, 0.f);
  attributes.set_post_ops(after);
  const dnnl::matmul::primitive_desc plan({a, wanted_b, bias, c}, attributes, p.engine);
#endif
  const auto unbound = [&](const dnnl::memory::desc& d) {
    return dnnl::memory(d, p.engine, DNNL_MEMORY_NONE);
  };
  return {dnnl::matmul(plan), unbound(a), unbound(b), unbound(bias), unbound(c), plan.weights_desc()};
}

dnnl::memory packed_constant(Products& p, const gd_matmul_args& a, Products::Kernel& kernel) {
  if (kernel.packed_b == kernel.b.get_desc()) return kernel.b;
  auto& copies = p.reordered[a];
  for (const auto& copy : copies) {
    if (copy.get_desc() == kernel.packed_b) return copy;
  }
  dnnl::memory copy(kernel.packed_b, p.engine);
  dnnl::reorder(kernel.b, copy).execute(p.stream, kernel.b, copy);
  return copies.emplace_back(copy);
}

// Handles the bias, the activation and an addend that is c itself with beta 1; not alpha or the gate.
void run_onednn(Products& p, const gd_matmul_args& a) {
  const std::array<int64_t, 14> key = {a.a.rows,           a.a.cols,     a.c.cols,      a.a.stride,
                                       a.b.stride,         a.c.stride,   a.a.dtype,     a.c.dtype,
                                       a.activation,       a.constant_b, a.transpose_a, a.bias.data != 0,
                                       a.addend.data != 0, a.transpose_b};
  auto found = p.kernels.find(key);
  if (found == p.kernels.end()) {
    if (p.kernels.size() >= 4096) p.kernels.clear();
    found = p.kernels.emplace(key, compile(p, a)).first;
  }
  Products::Kernel& kernel = found->second;
  kernel.a.set_data_handle(row(a.a, 0));
  kernel.b.set_data_handle(row(a.b, 0));
  kernel.c.set_data_handle(row(a.c, 0));
  std::unordered_map<int, dnnl::memory> operands = {
      {DNNL_ARG_SRC, kernel.a},
      {DNNL_ARG_WEIGHTS, a.constant_b ? packed_constant(p, a, kernel) : kernel.b},
      {DNNL_ARG_DST, kernel.c}};
  if (a.bias.data) {
    kernel.bias.set_data_handle(row(a.bias, 0));
    operands[DNNL_ARG_BIAS] = kernel.bias;
  }
  kernel.primitive.execute(p.stream, operands);
  p.stream.wait();
}

}  // namespace

void open_products(gd_device& device, gd_device_info& info) {
  device.products = std::make_shared<Products>();
#ifdef __x86_64__
  // oneDNN's levels are bit sets, each holding those below it.
  const auto has = [](dnnl::cpu_isa isa) {
    return (static_cast<int>(dnnl::get_effective_cpu_isa()) & static_cast<int>(isa)) == static_cast<int>(isa);
  };
  if (has(dnnl::cpu_isa::avx2)) device.isa = Isa::kAvx2;
  if (has(dnnl::cpu_isa::avx512_core)) device.isa = Isa::kAvx512;
  device.vnni = has(dnnl::cpu_isa::avx512_core_vnni);
  device.folds = device.vnni && __builtin_cpu_is("amd");
  device.products->has_bf16 = has(dnnl::cpu_isa::avx512_core_bf16);
  if (device.isa != Isa::kBaseline && !has(dnnl::cpu_isa::avx512_core_amx)) {
    device.products->own_bf16 = !device.products->has_bf16 ? &kInt16Kernel
                                : device.folds             ? &kFoldedKernel
                                                           : &kBf16Kernel;
  }
  if (device.isa != Isa::kBaseline) {
    Products& p = *device.products;
    p.f32_weights = device.isa == Isa::kAvx512 ? &kF32Avx512 : &kF32Avx2;
    p.int8_weights = has(dnnl::cpu_isa::avx512_core_vnni) ? &kInt8Vnni : &kInt8Avx2;
    if (p.own_bf16 && p.has_bf16) p.bf16_weights = &kBf16Avx512;
  }
#endif
  const dnnl::version_t* version = dnnl::version();
  snprintf(info.library, sizeof info.library, "oneDNN %d.%d.%d", version->major, version->minor,
           version->patch);
  const char* kind = device.isa == Isa::kBaseline ? "" : "int16";
  if (device.products->has_bf16) kind = device.folds ? "int15" : "bf16";
  snprintf(info.products, sizeof info.products, "%s", kind);
  // 512-bit fp32 is ahead of 256-bit int16.
  info.prefer_bf16 = device.products->has_bf16 || device.isa == Isa::kAvx2;
}

void forget_constants(gd_device& device, uintptr_t address, int64_t bytes) {
  device.products->reordered.forget(address, bytes);
  device.products->packed.forget(address, bytes);
  device.products->weights.forget(address, bytes);
  if (device.products->weights.empty()) device.products->crew.reset();
}

Crew* crew_of(const gd_device& device) { return device.products->crew.get(); }

void set_constant(gd_device& device, const gd_set_constant_args& a) {
  Products& p = *device.products;
  require(!a.int8 || p.int8_weights, "this processor cannot multiply in int8");
  if (a.to.rows == 0) return;
  forget_constants(device, a.to.data, 1);
  // The last word of an odd row of bf16 would take in what follows the row.
  const WeightKernel* kernel = a.int8                 ? p.int8_weights
                               : a.to.dtype == GD_F32 ? p.f32_weights
                               : a.to.cols % 2 == 0   ? p.bf16_weights
                                                      : nullptr;
  if (kernel) {
    // New threads would share this one's place, if OpenMP has bound it to one.
    if (!p.crew && omp_get_proc_bind() == omp_proc_bind_false)
      p.crew = std::make_unique<Crew>(device.threads);
    return p.weights.set(device, a, *kernel);
  }
  if (a.to.data != a.from.data) convert(device, {a.from, a.to});
}

void matmul(gd_device& device, const gd_matmul_args& a) {
  if (a.c.rows == 0 || a.c.cols == 0) return;
  Products& p = *device.products;
  if (p.weights.multiply(device, a)) return;
#ifdef __x86_64__
  if (a.a.dtype == GD_BF16 && p.own_bf16) return matmul_panels(device, a, *p.own_bf16, p.packed);
#endif
  require(a.a.dtype != GD_BF16 || p.has_bf16, "this processor cannot multiply bf16 matrices");
  if (a.alpha == 1 && !a.gate.data && (!a.addend.data || (a.addend.data == a.c.data && a.beta == 1))) {
    return run_onednn(p, a);
  }
  // Other chains of post-ops can send oneDNN to its scalar reference kernel.
  gd_matmul_args plain = a;
  const int64_t stride = round_up(a.c.cols, 4);
  plain.c = {reinterpret_cast<uintptr_t>(device.scratch.get<float>(a.c.rows * stride)), a.c.rows, a.c.cols,
             stride, GD_F32};
  plain.addend = plain.bias = {};
  plain.activation = GD_IDENTITY;
  run_onednn(p, plain);
  parallel_rows(device, a.c, [&](int64_t i, auto) { finish_run(a, i, 0, a.c.cols, row(plain.c, i)); });
}

}  // namespace godali::cpu
