// Tensor copies: tiled and im2col loads, swizzles, fills, stores, reductions, multicast, edited
// maps, bad encodes.
#include "tma.h"

// Edits a copy of `base` in shared memory and publishes it to global memory.
__global__ void editInShared(const __grid_constant__ CUtensorMap base, CUtensorMap *out,
                             void *address, Five dims, Five box, uint64_t stride) {
  __shared__ __align__(128) uint32_t copy[32];
  copy[threadIdx.x] = ((const uint32_t *)&base)[threadIdx.x];
  __syncwarp();
  if (threadIdx.x == 0)
    asm volatile(
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;\n"
        "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 0, %2;\n"
        "tensormap.replace.tile.global_dim.shared::cta.b1024.b32 [%0], 1, %3;\n"
        "tensormap.replace.tile.global_stride.shared::cta.b1024.b64 [%0], 0, %4;\n"
        "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%0], 1, %5;" ::"r"(shared(copy)),
        "l"(address), "r"(dims.v[0]), "r"(dims.v[1]), "l"(stride), "r"(box.v[1])
        : "memory");
  __syncwarp();
  asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync."
               "aligned [%0], [%1], 128;" ::"l"(__cvta_generic_to_global(out)),
               "r"(shared(copy))
               : "memory");
}
void reshape(CUtensorMap *out, void *address, Tile t) {
  editInShared<<<1, 32>>>(Tile(t.type, {16, 2}, {t.box[0], 1}).swizzle(t.span).map(out), out,
                          address, t.dims, t.box, t.stride(1));
}

// Edits a map where it lies in global memory.
__global__ void editInGlobal(CUtensorMap *map) {
  asm volatile("tensormap.replace.tile.swizzle_mode.global.b1024.b32 [%0], 2;\n"
               "tensormap.replace.tile.fill_mode.global.b1024.b32 [%0], 1;\n"
               "fence.proxy.tensormap::generic.release.gpu;" ::"l"(__cvta_generic_to_global(map))
               : "memory");
}
void addSwizzleAndNan(CUtensorMap *out, void *address, Tile t) {
  CUtensorMap plain = Tile(t.type, t.dims, t.box).map(address);
  CHECK(cudaMemcpy(out, &plain, sizeof plain, cudaMemcpyHostToDevice));
  editInGlobal<<<1, 1>>>(out);
}

void moveOnHost(CUtensorMap *out, void *address, Tile t) {
  CUtensorMap map = t.map(out);
  CHECK(cuTensorMapReplaceAddress(&map, address));
  CHECK(cudaMemcpy(out, &map, sizeof map, cudaMemcpyHostToDevice));
}

int main() {
  load<1>("load_1d_u32", Tile(U32, {1000}, {192}).at({36}));
  load<2>("load_2d_f32", Tile(F32, {100, 60}, {24, 10}).at({8, 7}));
  load<3>("load_3d_u8", Tile(U8, {80, 12, 9}, {48, 5, 3}).at({16, 2, 4}).padRows(32));
  load<4>("load_4d_f16", Tile(F16, {24, 7, 6, 5}, {16, 3, 4, 2}).at({8, 1, 2, 3}));
  load<5>("load_5d_f64", Tile(F64, {6, 5, 4, 3, 4}, {4, 2, 3, 2, 3}).at({2, 3, 1, 0, 1}));
  load<2>("load_tf32", Tile(TF32, {64, 20}, {32, 16}).at({4, 1}));
  load<2>("load_f32_ftz", Tile(F32, {64, 70}, {64, 64}).ftz());
  load<2>("swizzle_32", Tile(U16, {64, 40}, {16, 24}).at({24, 3}).swizzle(32));
  load<2>("swizzle_64", Tile(U32, {64, 40}, {16, 20}).at({12, 5}).swizzle(64));
  load<2>("swizzle_128", Tile(BF16, {200, 90}, {64, 64}).at({72, 11}).swizzle(128));
  load<3>("swizzle_128_3d", Tile(U8, {256, 9, 5}, {128, 5, 3}).at({64, 2, 1}).swizzle(128));
  load<2>("swizzle_128_offset", Tile(F32, {64, 32}, {32, 12}).swizzle(128).sharedOffset(384));
  load<2>("swizzle_128_narrow", Tile(F16, {64, 32}, {32, 16}).at({8, 2}).swizzle(128));
  load<1>("edge_1d", Tile(U16, {101}, {64}).at({72}));
  load<2>("edge_high", Tile(S32, {37, 21}, {16, 8}).at({28, 17}));
  load<2>("edge_negative", Tile(U8, {50, 20}, {64, 8}).at({-32, -3}));
  load<3>("edge_box_over_tensor", Tile(U64, {3, 2, 2}, {8, 4, 4}).at({-2, -1, -1}));
  load<2>("nan_f32", Tile(F32, {18, 10}, {16, 8}).at({8, 5}).nan());
  load<2>("nan_f16_swizzled", Tile(F16, {45, 10}, {32, 16}).at({24, -2}).nan().swizzle(64));
  load<2>("nan_all_outside", Tile(BF16, {32, 8}, {16, 4}).at({64, 100}).nan());
  load<2>("stride_rows", Tile(U32, {32, 50}, {8, 21}).at({4, 3}).every({1, 3}));
  load<3>("stride_3d_edge", Tile(F16, {16, 11, 9}, {16, 12, 8}).at({0, 2, -1}).every({1, 2, 4}));
  load<2, CONSTANT>("map_constant", Tile(U16, {72, 30}, {40, 9}).at({16, 4}));
  load<3, GLOBAL>("map_global", Tile(S64, {10, 8, 6}, {4, 4, 4}).at({2, 5, 1}).swizzle(32));
  load<2, HINTED>("prefetch_and_hint", Tile(F32, {48, 48}, {16, 16}).at({16, 40}));
  load<2, GLOBAL>("replace_shape", Tile(U32, {44, 30}, {16, 12}).at({32, 21}).padRows(48), reshape);
  load<2, GLOBAL>("replace_modes", Tile(F32, {24, 20}, {16, 16}).at({12, 8}).swizzle(64).nan(),
                  addSwizzleAndNan);
  load<2, GLOBAL>("replace_address_host", Tile(U8, {96, 20}, {32, 7}).at({48, 9}), moveOnHost);
  load<3, IM2COL>("im2col_3d",
                  Tile(F32, {8, 11, 4}, {8}).im2col(24, {-1}, {-1}, {1}).at({0, 3, 0}));
  load<4, IM2COL>("im2col_4d_padded", Tile(F16, {64, 7, 6, 3}, {32})
                                          .im2col(64, {-1, -1}, {-1, -1}, {2, 0})
                                          .at({16, -1, -1, 0})
                                          .swizzle(64));
  load<4, IM2COL>("im2col_4d_strided", Tile(U8, {16, 9, 8, 2}, {16})
                                           .im2col(40, {0, -1}, {-2, -1}, {1, 1})
                                           .at({0, 2, 1, 0})
                                           .every({1, 2, 2, 1}));
  load<5, IM2COL>("im2col_5d", Tile(U16, {8, 5, 4, 3, 2}, {8})
                                   .im2col(48, {-1, 0, 0}, {-1, -1, -1}, {0, 1, 1})
                                   .at({0, 1, 1, 0, 0}));

  multicast<2>("multicast_one_sender", Tile(F16, {128, 64}, {64, 16}).at({32, 9}).swizzle(128), 2,
               1, 0b11);
  multicast<2>("multicast_all_send", Tile(U32, {40, 30}, {16, 8}).at({28, 1}), 4, 4, 0b1111);
  multicast<3>("multicast_some_receive", Tile(U8, {64, 6, 9}, {32, 4, 2}).at({16, 1, 2}), 4, 1,
               0b1101);

  store<1>("store_1d", Tile(U8, {800}, {240}).at({112}));
  store<2>("store_2d_swizzled", Tile(F16, {136, 40}, {64, 24}).at({40, 6}).swizzle(128));
  store<2>("store_clipped", Tile(F32, {28, 13}, {16, 8}).at({20, 9}).padRows(64));
  store<2>("store_clipped_odd", Tile(U16, {21, 9}, {16, 4}).at({8, 2}).padRows(32));
  store<3>("store_strided",
           Tile(U32, {16, 14, 6}, {8, 9, 4}).at({4, 2, 1}).every({1, 3, 2}).swizzle(32));
  store<5>("store_5d", Tile(U64, {4, 3, 4, 3, 3}, {2, 2, 3, 2, 2}).at({2, 1, 2, 0, 1}));
  store<4, COPY_IM2COL>("store_im2col",
                        Tile(F16, {32, 5, 4, 3}, {16}).im2col(32, {}, {}, {}).at({8, 2, 1, 0}));
  store<2, ADD>("reduce_add_u32", Tile(U32, {40, 20}, {16, 8}).at({28, 15}));
  store<2, ADD>("reduce_add_f32", Tile(F32, {64, 20}, {32, 16}).at({16, 2}).swizzle(128));
  store<1, ADD>("reduce_add_f32_subnormal", Tile(F32, {256}, {256}), -130);
  store<1, ADD>("reduce_add_f32_ftz", Tile(F32, {256}, {256}).ftz(), -130);
  store<3, ADD>("reduce_add_f16", Tile(F16, {32, 6, 5}, {16, 4, 3}).at({8, 1, 1}));
  store<2, MIN>("reduce_min_s32", Tile(S32, {24, 12}, {12, 9}).at({4, 2}));
  store<2, MAX>("reduce_max_bf16", Tile(BF16, {48, 12}, {32, 8}).at({8, 3}).swizzle(64));
  store<1, MAX>("reduce_max_u64", Tile(U64, {100}, {64}).at({10}));
  store<2, INC>("reduce_inc", Tile(U32, {16, 16}, {8, 12}).at({4, 2}));
  store<4, XOR>("reduce_xor_u32", Tile(U32, {8, 4, 4, 3}, {4, 3, 2, 2}).at({4, 0, 1, 1}));
  store<2, AND>("reduce_and_u64", Tile(U64, {12, 10}, {6, 6}).at({2, 3}));

  ENCODE("encode_valid", a.rank = 3);
  ENCODE("encode_rank_0", a.rank = 0);
  ENCODE("encode_rank_6", a.rank = 6);
  ENCODE("encode_address_8", a.misalign = 8);
  ENCODE("encode_address_16", a.misalign = 16);
  ENCODE("encode_dim_0", a.dims[1] = 0);
  ENCODE("encode_dim_2_32", a.dims[2] = 1ull << 32);
  ENCODE("encode_stride_136", a.strides[0] = 136);
  ENCODE("encode_stride_overlaps", a.strides[0] = 64);
  ENCODE("encode_box_257", a.box[1] = 257);
  ENCODE("encode_box_8_bytes", a.box[0] = 4);
  ENCODE("encode_box_over_span", a.box[0] = 32, a.swizzle = CU_TENSOR_MAP_SWIZZLE_32B);
  ENCODE("encode_step_9", a.steps[1] = 9);
  ENCODE("encode_nan_for_integers", a.type = CU_TENSOR_MAP_DATA_TYPE_UINT16, a.fill = 1);
  ENCODE("encode_interleave_rank_2", a.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, a.rank = 2);
  ENCODE("encode_atom_swizzle", a.swizzle = CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B);
}
