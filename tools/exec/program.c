// Refuses, before it starts, a program none of whose kernels has PTX, or that is wholly static.
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "loader/image/catalog.h"
#include "loader/image/cubin.h"
#include "loader/image/find_ptx.h"
#include "tools/exec/exec.h"

static bool has_section(const image_source *source, const char *name) {
  image_fault fault;
  elf_file file = {0};
  Elf *elf = elf_begin_source(source, &fault);
  const bool is_elf = elf && elf_file_read(elf, source, 0, source->size, &file, &fault);
  bool found = false;
  for (size_t i = 0; is_elf && i < file.section_count; i++)
    found |= strcmp(file.sections[i].name, name) == 0;
  elf_file_free(&file);
  elf_end(elf);
  return found;
}

// nvcc gives every program a fatbin, even one with no device code.
static bool has_kernels(const image_source *source, const fatbin_entry *entry) {
  image_buffer image = {0};
  image_fault fault;
  cubin module = {0};
  if (entry->format == IMAGE_CUBIN &&
      fatbin_expand(source, entry, FATBIN_EXPANSION_LIMIT, &image, &fault))
    cubin_read(image.bytes, image.size, &module, &fault);
  bool found = false;
  for (size_t i = 0; i < module.function_count; i++) found |= module.functions[i].is_kernel;
  cubin_free(&module);
  image_buffer_free(&image);
  return found;
}

// After a device link the PTX is in other modules than the kernels, so any at all lets it pass.
static ptxvm_status judge(const char *path, const image_source *source, const catalog *found,
                          unsigned sm) {
  for (size_t i = 0; i < found->entry_count; i++)
    if (found->entries[i].format == IMAGE_PTX) return PTXVM_OK;
  image_fault why = {0};
  for (size_t i = 0; i < found->module_count; i++) {
    const fatbin bin = {.entries = &found->entries[found->modules[i].first_entry],
                        .entry_count = found->modules[i].entry_count};
    if (!bin.entry_count || !has_kernels(source, bin.entries)) continue;
    image_buffer ptx = {0};
    const bool lacks_ptx = fatbin_find_ptx(source, &bin, sm, &ptx, &why) && ptx.size == 0;
    image_buffer_free(&ptx);
    if (!lacks_ptx) return PTXVM_OK;
  }
  if (!why.reason[0]) return PTXVM_OK;
  return error_set(PTXVM_ERROR_UNSUPPORTED, "%s has no PTX (%s); " IMAGE_PTX_REMEDY, path,
                   why.reason);
}

ptxvm_status exec_check_program(const char *path, const ptxvm_device_info *machine) {
  struct stat file;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return PTXVM_OK;
  const bool is_file = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode);
  const image_source source = {.descriptor = descriptor,
                               .size = is_file ? (uint64_t)file.st_size : 0};
  catalog found = {0};
  image_fault fault;
  ptxvm_status status = PTXVM_OK;
  // Most programs have no device code, and the catalogue would search the whole file for some.
  const bool has_device_code = is_file && has_section(&source, ".nv_fatbin");
  if (has_device_code && !has_section(&source, ".interp"))
    status = error_set(PTXVM_ERROR_UNSUPPORTED,
                       "%s is linked with -static, so nothing can replace its CUDA runtime; link "
                       "it without that flag",
                       path);
  else if (has_device_code && catalog_read(&source, &found, &fault))
    status = judge(path, &source, &found,
                   (unsigned)(machine->compute_major * 10 + machine->compute_minor));
  catalog_free(&found);
  close(descriptor);
  return status;
}
