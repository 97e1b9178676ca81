// Reads from a program's file which runtime it was linked with, and whether its kernels have PTX.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "loader/image/catalog.h"
#include "loader/image/cubin.h"
#include "loader/image/elf_file.h"
#include "tools/cli.h"
#include "tools/exec/exec.h"

#define RUNTIME_STEM "libcudart.so"
#define RUNTIME_NAME RUNTIME_STEM ".13"

// Only the runtime has this message, and only a program with libptxvm inside has this symbol.
#define RUNTIME_MARK "CUDA driver version is insufficient for CUDA runtime version"
#define LIBPTXVM_MARK "ptxvm_machine_extras"

typedef struct program_facts {
  char shared_runtime[32]; // The name that it asks for, or "".
  bool holds_runtime;
  bool calls_driver;
  size_t modules_with_ptx;    // That have kernels, and PTX which the device can run.
  size_t modules_without_ptx; // That have kernels, and none.
  char why_no_ptx[256];
} program_facts;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool holds(const image_buffer *data, const char *text) {
  return memmem(data->bytes, data->size, text, strlen(text)) != NULL;
}

static void read_needed_libraries(Elf *elf, size_t index, size_t names, program_facts *facts) {
  Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);
  GElf_Dyn entry;
  for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
    const char *name = entry.d_tag == DT_NEEDED ? elf_strptr(elf, names, entry.d_un.d_val) : NULL;
    if (!name) continue;
    if (starts_with(name, RUNTIME_STEM))
      strncpy(facts->shared_runtime, name, sizeof facts->shared_runtime - 1);
    facts->calls_driver |= starts_with(name, "libcuda.so") || starts_with(name, "libptxvm.so");
  }
}

static void read_constants(const image_source *source, const GElf_Shdr *section,
                           program_facts *facts) {
  image_buffer data = {0};
  image_fault fault;
  if (image_range_fits(section->sh_offset, section->sh_size, source->size) &&
      image_source_load(source, section->sh_offset, section->sh_size, &data, &fault)) {
    facts->holds_runtime = holds(&data, RUNTIME_MARK);
    facts->calls_driver |= holds(&data, LIBPTXVM_MARK);
  }
  image_buffer_free(&data);
}

static bool read_linkage(const image_source *source, program_facts *facts) {
  image_fault fault;
  elf_file file = {0};
  Elf *elf = elf_begin_source(source, &fault);
  bool is_elf = elf && elf_file_read(elf, source, 0, source->size, &file, &fault);
  for (size_t i = 0; is_elf && i < file.section_count; i++) {
    const elf_section *section = &file.sections[i];
    if (section->header.sh_type == SHT_DYNAMIC)
      read_needed_libraries(elf, i, section->header.sh_link, facts);
    if (strcmp(section->name, ".rodata") == 0) read_constants(source, &section->header, facts);
  }
  elf_file_free(&file);
  elf_end(elf);
  return is_elf;
}

static bool cubin_has_kernels(const image_buffer *image) {
  cubin module;
  image_fault fault;
  bool found = false;
  cubin_read(image->bytes, image->size, &module, &fault);
  for (size_t i = 0; i < module.function_count; i++) found |= module.functions[i].is_kernel;
  cubin_free(&module);
  return found;
}

// nvcc gives every program a fatbin, even one with no device code.
static bool has_kernels(const image_source *source, const fatbin_entry *entry) {
  image_buffer image = {0};
  image_fault fault;
  bool found = fatbin_expand(source, entry, FATBIN_EXPANSION_LIMIT, &image, &fault) &&
               (entry->format == IMAGE_PTX ? holds(&image, ".entry ") : cubin_has_kernels(&image));
  image_buffer_free(&image);
  return found;
}

static void read_modules(const image_source *source, const catalog *found, unsigned sm,
                         program_facts *facts) {
  bool links_ptx = false; // After a device link, the PTX is with the objects that went in.
  for (size_t i = 0; i < found->module_count; i++) {
    const catalog_module *module = &found->modules[i];
    const fatbin bin = {.entries = &found->entries[module->first_entry],
                        .entry_count = module->entry_count};
    char why[sizeof facts->why_no_ptx];
    const fatbin_entry *ptx = fatbin_pick(&bin, sm, FATBIN_PICK_PTX, why, sizeof why);
    if (!bin.entry_count || !has_kernels(source, ptx ? ptx : bin.entries)) continue;
    links_ptx |= ptx && module->relocatable;
    ++*(ptx ? &facts->modules_with_ptx : &facts->modules_without_ptx);
    if (!ptx) memcpy(facts->why_no_ptx, why, sizeof why);
  }
  if (links_ptx) facts->modules_without_ptx = 0;
}

static void read_facts(int descriptor, unsigned sm, program_facts *facts) {
  struct stat file;
  if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode)) return;
  const image_source source = {.descriptor = descriptor, .size = (uint64_t)file.st_size};
  if (!read_linkage(&source, facts)) return;
  catalog found = {0};
  image_fault fault;
  if (catalog_read(&source, &found, &fault)) read_modules(&source, &found, sm, facts);
  catalog_free(&found);
}

// nvcc links the static runtime into driver-API programs too, which never start it.
static bool uses_static_runtime(const program_facts *facts) {
  bool has_any_kernel = facts->modules_with_ptx || facts->modules_without_ptx;
  return !facts->shared_runtime[0] && facts->holds_runtime &&
         (has_any_kernel || !facts->calls_driver);
}

static bool uses_other_runtime(const program_facts *facts) {
  return facts->shared_runtime[0] && strcmp(facts->shared_runtime, RUNTIME_NAME) != 0;
}

static ptxvm_status judge_for_machine(const char *path, const program_facts *facts, unsigned sm) {
  const bool lacks_ptx = facts->modules_without_ptx && !facts->modules_with_ptx;
  if (uses_other_runtime(facts))
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "%s needs %s, and the stand-in is " RUNTIME_NAME
                     "; build it with CUDA 13's nvcc -cudart shared",
                     path, facts->shared_runtime);
  if (lacks_ptx)
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "%s has no PTX that the built-in machine can run (%s)%s; build it with "
                     "nvcc -cudart shared -gencode arch=compute_%u,code=compute_%u",
                     path, facts->why_no_ptx,
                     uses_static_runtime(facts) ? ", and is linked with CUDA's static runtime" : "",
                     sm, sm);
  if (uses_static_runtime(facts))
    return error_set(
        PTXVM_ERROR_UNSUPPORTED,
        "%s is linked with CUDA's static runtime (nvcc's default), which cannot run on "
        "the built-in machine; build it with nvcc -cudart shared",
        path);
  if (facts->modules_without_ptx)
    cli_note("some of %s's kernels have no PTX, and launching them will fail; build them with "
             "nvcc -gencode arch=compute_%u,code=compute_%u",
             path, sm, sm);
  return PTXVM_OK;
}

// On a GPU such a program runs, on NVIDIA's runtime, which the tracer cannot see into.
static void judge_for_gpu(const char *path, const program_facts *facts) {
  if (uses_static_runtime(facts) || uses_other_runtime(facts))
    cli_note("%s brings its own CUDA runtime, so its calls are not traced; build it with CUDA 13's "
             "nvcc -cudart shared",
             path);
}

ptxvm_status exec_check_program(const char *path, const ptxvm_device_info *device) {
  if (!device->is_vm && !getenv("PTXVM_TRACE")) return PTXVM_OK;
  const unsigned sm = (unsigned)(device->compute_major * 10 + device->compute_minor);
  program_facts facts = {0};
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return PTXVM_OK;
  read_facts(descriptor, sm, &facts);
  close(descriptor);
  if (device->is_vm) return judge_for_machine(path, &facts, sm);
  judge_for_gpu(path, &facts);
  return PTXVM_OK;
}
