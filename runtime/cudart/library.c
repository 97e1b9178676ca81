// Hands a registered fatbin to the driver. After a device link (nvcc -rdc) the fatbin holds only
// cubins, and the PTX is in the fatbins of the objects that went in; for the built-in machine, that
// PTX is linked here.
#include <string.h>

#include "loader/image/find_ptx.h"
#include "ptx/link.h"
#include "runtime/cudart/registry.h"
#include "runtime/driver/device.h"

static cudaError_t load_image(const void *image, CUlibrary *library) {
  return DRIVER(cuLibraryLoadData, library, image, NULL, NULL, 0, NULL, NULL, 0);
}

// Leaves `ptx` empty where the object has none that suits.
static cudaError_t expand_ptx(const void *object, unsigned sm, image_buffer *ptx) {
  const void *bytes = NULL;
  size_t size = 0;
  if (image_from_pointer(object, &bytes, &size) != IMAGE_FATBIN) return cudaErrorInvalidKernelImage;
  image_fault fault;
  return image_find_ptx(bytes, size, sm, ptx, &fault) ? cudaSuccess : cudaErrorInvalidKernelImage;
}

static cudaError_t link_and_load(const ptx_link_input *inputs, size_t count, CUlibrary *library) {
  ptx_error error;
  char *linked = ptx_link(inputs, count, &error);
  if (!linked) {
    cudart_explain("cannot link the program's PTX: %s", error.message);
    return cudaErrorInvalidPtx;
  }
  cudaError_t result = load_image(linked, library);
  mem_free(linked);
  return result;
}

// NVIDIA's device runtime calls into its driver, by names like this one. The machine has its own.
static bool is_device_runtime(const image_buffer *ptx) {
  static const char name[] = "cnpGetLastError";
  return memmem(ptx->bytes, ptx->size, name, sizeof name - 1) != NULL;
}

static cudaError_t gather_ptx(const void *const *objects, image_buffer *texts,
                              ptx_link_input *inputs, size_t *count) {
  const rt_device *device = NULL;
  if (device_at(cudart_driver, 0, &device) != PTXVM_OK) return cudaErrorInvalidDevice;
  const int sm = device->info.compute_major * 10 + device->info.compute_minor;
  for (size_t i = 0; objects[i]; i++) {
    CHECK(expand_ptx(objects[i], (unsigned)sm, &texts[i]));
    if (texts[i].size && !is_device_runtime(&texts[i]))
      inputs[(*count)++] = (ptx_link_input){"<ptx>", (const char *)texts[i].bytes, texts[i].size};
  }
  return cudaSuccess;
}

// Objects for link-time optimisation may have no PTX, and the linked cubin is then the only hope.
static cudaError_t load_objects(const __fatBinC_Wrapper_t *wrapper, CUlibrary *library) {
  const void *const *objects = (const void *const *)wrapper->filename_or_fatbins; // Ended by NULL.
  size_t object_count = 0;
  size_t input_count = 0;
  while (objects[object_count]) object_count++;
  image_buffer *texts = mem_calloc(object_count, sizeof *texts);
  ptx_link_input *inputs = mem_calloc(object_count, sizeof *inputs);
  cudaError_t result = texts && inputs ? gather_ptx(objects, texts, inputs, &input_count)
                                       : cudaErrorMemoryAllocation;
  if (result == cudaSuccess)
    result =
        input_count ? link_and_load(inputs, input_count, library) : load_image(wrapper, library);
  for (size_t i = 0; texts && i < object_count; i++) image_buffer_free(&texts[i]);
  mem_free(texts);
  mem_free(inputs);
  return result;
}

cudaError_t cudart_library_load(const __fatBinC_Wrapper_t *wrapper, CUlibrary *library) {
  if (wrapper->magic != FATBINC_MAGIC) return cudaErrorInvalidKernelImage;
  bool was_linked = wrapper->version == FATBINC_LINK_VERSION && wrapper->filename_or_fatbins;
  return was_linked && cudart_driver->extras ? load_objects(wrapper, library)
                                             : load_image(wrapper, library);
}
