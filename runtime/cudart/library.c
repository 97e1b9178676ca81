// Hands a registered fatbin to the driver. After a device link (nvcc -rdc) the fatbin holds only
// cubins, and the PTX is in the fatbins of the objects that went in; for the built-in machine, that
// PTX is linked here.
#include "loader/image/fatbin.h"
#include "ptx/link.h"
#include "runtime/cudart/registry.h"
#include "runtime/driver/device.h"

static cudaError_t load_image(const void *image, CUlibrary *library) {
  return DRIVER(cuLibraryLoadData, library, image, NULL, NULL, 0, NULL, NULL, 0);
}

// Leaves `ptx` empty where the object has none that suits, as with NVIDIA's device runtime.
static cudaError_t expand_ptx(const void *object, unsigned sm, image_buffer *ptx) {
  const void *bytes = NULL;
  size_t size = 0;
  if (image_from_pointer(object, &bytes, &size) != IMAGE_FATBIN) return cudaErrorInvalidKernelImage;
  const image_source source = image_source_of_memory(bytes, size);
  fatbin bin = {0};
  image_fault fault;
  char why[256];
  bool is_sound = fatbin_read(&source, 0, size, &bin, &fault);
  const fatbin_entry *entry =
      is_sound ? fatbin_pick(&bin, sm, FATBIN_PICK_PTX, why, sizeof why) : NULL;
  if (entry) is_sound = fatbin_expand(&source, entry, FATBIN_EXPANSION_LIMIT, ptx, &fault);
  fatbin_free(&bin);
  return is_sound ? cudaSuccess : cudaErrorInvalidKernelImage;
}

static cudaError_t link_and_load(const ptx_link_input *inputs, size_t count, CUlibrary *library) {
  if (count == 0) return cudaErrorNoKernelImageForDevice;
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

static cudaError_t gather_ptx(const void *const *objects, image_buffer *texts,
                              ptx_link_input *inputs, size_t *count) {
  const rt_device *device = NULL;
  if (device_at(cudart_driver, 0, &device) != PTXVM_OK) return cudaErrorInvalidDevice;
  const int sm = device->info.compute_major * 10 + device->info.compute_minor;
  for (size_t i = 0; objects[i]; i++) {
    CHECK(expand_ptx(objects[i], (unsigned)sm, &texts[i]));
    if (texts[i].size)
      inputs[(*count)++] = (ptx_link_input){"<ptx>", (const char *)texts[i].bytes, texts[i].size};
  }
  return cudaSuccess;
}

// `objects` ends with NULL.
static cudaError_t load_objects(const void *const *objects, CUlibrary *library) {
  size_t object_count = 0;
  size_t input_count = 0;
  while (objects[object_count]) object_count++;
  image_buffer *texts = mem_calloc(object_count, sizeof *texts);
  ptx_link_input *inputs = mem_calloc(object_count, sizeof *inputs);
  cudaError_t result = texts && inputs ? gather_ptx(objects, texts, inputs, &input_count)
                                       : cudaErrorMemoryAllocation;
  if (result == cudaSuccess) result = link_and_load(inputs, input_count, library);
  for (size_t i = 0; texts && i < object_count; i++) image_buffer_free(&texts[i]);
  mem_free(texts);
  mem_free(inputs);
  return result;
}

cudaError_t cudart_library_load(const __fatBinC_Wrapper_t *wrapper, CUlibrary *library) {
  if (wrapper->magic != FATBINC_MAGIC) return cudaErrorInvalidKernelImage;
  bool was_linked = wrapper->version == FATBINC_LINK_VERSION && wrapper->filename_or_fatbins;
  if (was_linked && cudart_driver->extras)
    return load_objects((const void *const *)wrapper->filename_or_fatbins, library);
  return load_image(wrapper, library);
}
