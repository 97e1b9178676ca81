// A libcuda.so.1 that describes the GPU and the driver that MOCK_SM and MOCK_DRIVER name. Every
// other call is found in a renamed copy of the stand-in, which it is linked to. It keeps each cubin
// that it is given in loaded.cubin, and refuses it.
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int setting(const char *name) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

CUresult cuDriverGetVersion(int *driverVersion) {
  *driverVersion = setting("MOCK_DRIVER");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  CUresult result = REAL(cuDeviceGetAttribute)(pi, attrib, dev);
  if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *pi = setting("MOCK_SM") / 10;
  if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *pi = setting("MOCK_SM") % 10;
  return result;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues) {
  if (memcmp(image, ELFMAG, SELFMAG) != 0)
    return REAL(cuModuleLoadDataEx)(module, image, numOptions, options, optionValues);
  const Elf64_Ehdr *header = image;
  size_t sections = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  size_t segments = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
  FILE *file = fopen("loaded.cubin", "wb");
  (void)fwrite(image, 1, sections > segments ? sections : segments, file);
  (void)fclose(file);
  return CUDA_ERROR_INVALID_IMAGE;
}
