// The cubin reader, and the recognition of formats.
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "loader/image/cubin.h"
#include "loader/image/image.h"
#include "tests/loader/inspect/samples.h"

static cubin read_cubin(sample file) {
  cubin module;
  image_fault fault;
  cr_assert(cubin_read(file.bytes, file.size, &module, &fault), "%s", fault.reason);
  return module;
}

static const cubin_function *cubin_find_kernel(const cubin *module, const char *name) {
  for (size_t i = 0; i < module->function_count; i++) {
    const cubin_function *function = &module->functions[i];
    if (function->is_kernel && strcmp(function->name, name) == 0) return function;
  }
  return NULL;
}

Test(cubin, tells_its_origin_and_variables) {
  sample file = sample_load("sample.cubin");
  cubin module = read_cubin(file);
  cr_expect_str_eq(image_arch_format(module.arch).text, "sm_90a");
  cr_expect_str_eq(module.tool, "ptxas");
  cr_expect(strstr(module.tool_options, "sm_90a") && module.toolkit >= 130 && !module.relocatable);
  cr_expect(module.global_bytes == 4 && module.constant_bytes == 256 && module.variable_count == 2);
  cubin_free(&module);
  free(file.bytes);
}

Test(cubin, tells_a_kernels_resources) {
  sample file = sample_load("sample.cubin");
  cubin module = read_cubin(file);
  const cubin_function *scale = cubin_find_kernel(&module, SCALE_SYMBOL);
  cr_assert_not_null(scale);
  cr_expect_eq(scale->shared_bytes - scale->reserved_shared_bytes, sizeof(float[4][64]));
  cr_expect(scale->stack_bytes == 64 && scale->barriers == 1 && scale->max_threads[0] == 256);
  cr_expect(scale->registers > 4 && scale->registers <= scale->max_registers);
  cr_expect_null(cubin_find_kernel(&module, "scale"));
  cubin_free(&module);
  free(file.bytes);
}

Test(cubin, lays_out_small_and_large_parameters) {
  sample file = sample_load("sample.cubin");
  cubin module = read_cubin(file);
  const cubin_function *scale = cubin_find_kernel(&module, SCALE_SYMBOL);
  const cubin_function *large = cubin_find_kernel(&module, "takes_large");
  cr_assert(scale->param_count == 3 && large->param_count == 2);
  const cubin_param small_layout[] = {{0, 8}, {8, 4}, {12, 1}};
  const cubin_param large_layout[] = {{0, 5000}, {5000, 8}};
  cr_expect(memcmp(scale->params, small_layout, sizeof small_layout) == 0);
  cr_expect(memcmp(large->params, large_layout, sizeof large_layout) == 0);
  cubin_free(&module);
  free(file.bytes);
}

// The flags are those that CUDA 12.9's ptxas writes.
Test(cubin, reads_the_flags_of_cuda_12) {
  const struct {
    uint32_t flags;
    const char *arch;
  } cases[] = {{0x320532, "sm_50"}, {0x32054b, "sm_75"}, {0x32055a, "sm_90"}, {0x320d5a, "sm_90a"}};
  sample file = sample_load("sample.cubin");
  Elf64_Ehdr *header = (Elf64_Ehdr *)file.bytes;
  header->e_ident[EI_ABIVERSION] = 7;
  header->e_version = 129;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    header->e_flags = cases[i].flags;
    cubin module = read_cubin(file);
    cr_expect_str_eq(image_arch_format(module.arch).text, cases[i].arch);
    cr_expect_eq(module.toolkit, 129);
    cubin_free(&module);
  }
  free(file.bytes);
}

Test(cubin, every_truncation_is_refused) {
  sample file = sample_load("sample.cubin");
  for (size_t size = 4; size < file.size; size++) {
    sample part = sample_cut(file, size);
    image_fault fault;
    if (image_validate(part.bytes, size, &fault)) cr_assert_fail("%zu bytes passed", size);
    free(part.bytes);
  }
  free(file.bytes);
}

Test(cubin, a_section_that_leaves_the_file_is_refused_with_its_place) {
  sample file = sample_load("sample.cubin");
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file.bytes;
  Elf64_Shdr *sections = (Elf64_Shdr *)(file.bytes + header->e_shoff);
  for (size_t i = 1; i < header->e_shnum; i++) {
    if (sections[i].sh_type == SHT_NOBITS) continue;
    uint64_t size = sections[i].sh_size;
    sections[i].sh_size = UINT64_MAX - 8;
    image_fault fault;
    cr_assert_not(image_validate(file.bytes, file.size, &fault));
    cr_expect_eq(fault.offset, header->e_shoff + i * sizeof *sections);
    sections[i].sh_size = size;
  }
  free(file.bytes);
}

Test(image, is_recognised_and_measured_by_its_content) {
  const struct {
    const char *name;
    image_format format;
  } cases[] = {{"sample.cubin", IMAGE_CUBIN},
               {"zstd.fatbin", IMAGE_FATBIN},
               {"sample.ptx", IMAGE_PTX},
               {"sample.o", IMAGE_HOST_ELF},
               {"sample.a", IMAGE_ARCHIVE}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sample file = sample_load(cases[i].name);
    cr_expect_eq(image_recognise(file.bytes, file.size), cases[i].format, "%s", cases[i].name);
    const void *bytes = NULL;
    size_t size = 0;
    if (i < 2)
      cr_expect(image_from_pointer(file.bytes, &bytes, &size) == cases[i].format &&
                size == file.size);
    free(file.bytes);
  }
}

Test(image, ptx_may_open_with_a_byte_order_mark_and_comments) {
  const char ptx[] = "\xef\xbb\xbf/* caf\xc3\xa9 */\r\n// x\r\n.version 8.0";
  const char cuda[] = "// .version\n#include <x>\n__global__ void k() {}";
  cr_expect_eq(image_recognise(ptx, strlen(ptx)), IMAGE_PTX);
  cr_expect_eq(image_recognise(cuda, strlen(cuda)), IMAGE_UNKNOWN);
}
