// A permute as a box kernel: a map that copies. The general one serves every size of element, and
// a specialised one has ELEMENT_BYTES defined.
#define BATCH 8
#include "march.cuh"

namespace ptxvm {

struct CopyPlan {
  Plan boxes;
  i64 element_bytes;
};

template <int Bytes> INLINE void copy_elements(const Box &box) {
  map_elements(box, [](const Cursor &from) {
    const auto bits = *reinterpret_cast<const Piece<Bytes> *>(in_shared(from.places[1]));
    return [=](auto to) { to.write(0, bits); };
  });
}

extern "C" __global__ void __launch_bounds__(BOX_MOST_THREADS, 2)
    permute_boxes(char *target, char *source, const __grid_constant__ CopyPlan plan) {
  map_box(Box{plan.boxes, {target, source}}, [&](const Box &box) {
#ifdef ELEMENT_BYTES
    copy_elements<ELEMENT_BYTES>(box);
#else
    switch (plan.element_bytes) {
    case 1: return copy_elements<1>(box);
    case 2: return copy_elements<2>(box);
    case 4: return copy_elements<4>(box);
    case 8: return copy_elements<8>(box);
    default: return copy_elements<16>(box);
    }
#endif
  });
}

} // namespace ptxvm
