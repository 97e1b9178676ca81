// The architectures that CUDA 12 and 13 added and dropped.
#include "loader/jit/release.h"

enum { CUDA_12 = 1200, CUDA_13 = 1300, FIRST_WITH_FAMILIES = 1209, OLDEST_SM_OF_13 = 75 };

int jit_release_first_for(image_arch arch) {
  switch (arch.sm) {
  case 100:
  case 101:
  case 120: return arch.suffix == 'f' ? FIRST_WITH_FAMILIES : 1208;
  case 103:
  case 121: return 1209;
  case 88:
  case 110: return CUDA_13;
  default: return arch.sm <= 90 ? CUDA_12 : 0;
  }
}

static bool was_dropped_in_13(image_arch arch) {
  return arch.sm < OLDEST_SM_OF_13 || arch.sm == 101;
}

bool jit_release_compiles_for(int release, image_arch arch) {
  return release >= jit_release_first_for(arch) && (release < CUDA_13 || !was_dropped_in_13(arch));
}

bool jit_release_suits_driver(int release, int driver_version) {
  return driver_version == 0 || release / 100 <= driver_version / 1000;
}

const char *jit_release_remedy(image_arch arch, int driver_version) {
  if (!jit_release_suits_driver(CUDA_12, driver_version))
    return "update the driver to 525 or later, for CUDA 12";
  if (was_dropped_in_13(arch) || !jit_release_suits_driver(CUDA_13, driver_version))
    return "install NVRTC 12, from CUDA 12's toolkit or with 'pip install nvidia-cuda-nvrtc-cu12 "
           "nvidia-nvjitlink-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 "
           "nvidia-cuda-nvcc-cu12'";
  return "install the newest NVRTC, from CUDA's toolkit or with 'pip install -U nvidia-cuda-nvrtc "
         "nvidia-nvjitlink nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt'";
}
