// CUTLASS's warp-specialised GEMMs for Hopper, on seeded data. -DPART=0 to 3 chooses one.
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/util/packed_stride.hpp>

#include "case.h"

using namespace cute;
namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;

template <class T> struct Matrix : Buffer<uint8_t> {
  Matrix(Type type, int count) : Buffer(count * sizeof(T)) {
    for (size_t i = 0; i < size(); i += sizeof(T)) put(type, data() + i, randomFloat(type, -3, 1));
    up();
  }
  T *get() { return (T *)dev; }
};

template <class In, class LayoutA, class LayoutB, class Out, class Tile, class Cluster,
          class Mainloop, class Ending>
void multiply(const char *name, Type in, Type out, int m, int n, int k) {
  constexpr int IN = 16 / sizeof(In), OUT = 16 / sizeof(Out);
  using Sm90 = cutlass::arch::Sm90;
  using Cores = cutlass::arch::OpClassTensorOp;
  using Epilogue = typename epilogue::collective::CollectiveBuilder<
      Sm90, Cores, Tile, Cluster, epilogue::collective::EpilogueTileAuto, float, float, Out, Rows,
      OUT, Out, Rows, OUT, Ending>::CollectiveOp;
  using Stages = gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
  using Loop = typename gemm::collective::CollectiveBuilder<Sm90, Cores, In, LayoutA, IN, In,
                                                            LayoutB, IN, float, Tile, Cluster,
                                                            Stages, Mainloop>::CollectiveOp;
  using Kernel = gemm::kernel::GemmUniversal<Shape<int, int, int>, Loop, Epilogue>;
  using Gemm = gemm::device::GemmUniversalAdapter<Kernel>;

  if (!begin(name)) return;
  Matrix<In> a(in, m * k), b(in, n * k);
  Matrix<Out> c(out, m * n), d(out, m * n);
  auto stride = [](auto kind, int rows, int columns) {
    return cutlass::make_cute_packed_stride(kind, {rows, columns, 1});
  };
  auto output = stride(typename Kernel::StrideD{}, m, n);
  typename Gemm::Arguments arguments{gemm::GemmUniversalMode::kGemm,
                                     {m, n, k},
                                     {a.get(), stride(typename Kernel::StrideA{}, m, k), b.get(),
                                      stride(typename Kernel::StrideB{}, n, k)},
                                     {{0.5f, 2.f}, c.get(), output, d.get(), output}};
  arguments.hw_info.sm_count = 4; // So that each block takes several tiles.
  Buffer<uint8_t> workspace(Gemm::get_workspace_size(arguments) + 1);
  CHECK(Gemm::can_implement(arguments));
  CHECK(Gemm()(arguments, workspace.dev));
  finish(d.down());
}

int main() {
  using cutlass::bfloat16_t, cutlass::float_e4m3_t, cutlass::half_t;
#if PART == 0
  multiply<half_t, Rows, Columns, half_t, Shape<_128, _128, _64>, Shape<_2, _1, _1>,
           gemm::KernelTmaWarpSpecializedCooperative, epilogue::TmaWarpSpecializedCooperative>(
      "cooperative_f16", F16, F16, 520, 392, 712);
#elif PART == 1
  multiply<bfloat16_t, Columns, Rows, float, Shape<_64, _128, _64>, Shape<_2, _2, _1>,
           gemm::KernelTmaWarpSpecializedPingpong, epilogue::TmaWarpSpecialized>(
      "pingpong_bf16_transposed", BF16, F32, 392, 520, 648);
#elif PART == 2
  multiply<float_e4m3_t, Rows, Columns, bfloat16_t, Shape<_128, _128, _128>, Shape<_1, _2, _1>,
           gemm::KernelTmaWarpSpecializedCooperative, epilogue::TmaWarpSpecializedCooperative>(
      "cooperative_e4m3", E4M3, BF16, 384, 512, 1040);
#else
  multiply<float, Columns, Rows, float, Shape<_128, _64, _32>, Shape<_1, _1, _1>,
           gemm::KernelTmaWarpSpecializedCooperative, epilogue::TmaWarpSpecializedCooperative>(
      "tf32_from_registers", F32, F32, 260, 200, 300);
#endif
}
