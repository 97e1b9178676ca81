// Modules, libraries and linking.
#include <string.h>

#include "tests/vm/libcuda/fixture.h"

TestSuite(modules, .init = open_device, .timeout = 60);

#define STORE_PTX KERNEL(".global .u32 g = 3;", "", "st.global.u32 [g], %n;")

Test(modules, each_kind_of_bad_image_has_its_result) {
  CUmodule module;
  EXPECT(CUDA_ERROR_INVALID_IMAGE, cuModuleLoadData(&module, "this is not a module"));
  EXPECT(CUDA_ERROR_INVALID_PTX, cuModuleLoadData(&module, KERNEL("", "", "foo;")));
  EXPECT(CUDA_ERROR_INVALID_PTX,
         cuModuleLoadData(&module, KERNEL(".extern .func g();", "", "call g;")));
  EXPECT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
         cuModuleLoadData(&module, ".version 99.0\n.target sm_90\n"));
  EXPECT(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, scratch_path("absent.ptx")));
  OK(cuModuleLoad(&module, scratch_file("add.ptx", ADD_PTX)));
  EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&add, module, "absent"));
}

Test(modules, the_error_log_says_what_is_wrong) {
  char log[512];
  CUmodule module;
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  union {
    void *pointers[2];
    size_t numbers[2];
  } values = {.numbers = {(uintptr_t)log, sizeof log}};
  EXPECT(CUDA_ERROR_INVALID_PTX,
         cuModuleLoadDataEx(&module, KERNEL("", "", "add.u32 %v, %missing, 1;"), 2, options,
                            values.pointers));
  cr_assert_not_null(strstr(log, "%missing"), "%s", log);
  cr_assert_eq(values.numbers[1], strlen(log));
}

Test(modules, variables_are_memory_that_cannot_be_freed) {
  CUmodule module;
  CUdeviceptr address;
  size_t size;
  OK(cuFuncGetModule(&module, load_kernel(STORE_PTX)));
  OK(cuModuleGetGlobal(&address, &size, module, "g"));
  cr_assert_eq(size, 4);
  cr_assert_eq(read_word(address), 3);
  INVALID(cuMemFree(address));
  EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(&address, &size, module, "absent"));
}

static CUdeviceptr library_variable(CUlibrary library) {
  CUdeviceptr address;
  OK(cuLibraryGetGlobal(&address, NULL, library, "g"));
  return address;
}

Test(modules, a_library_has_its_own_variables_in_each_context) {
  CUlibrary library;
  CUkernel kernel;
  CUcontext other;
  OK(cuLibraryLoadData(&library, STORE_PTX, NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&kernel, library, "k"));
  OK(launch((CUfunction)kernel, NULL, 0, 8));
  cr_assert_eq(read_word(library_variable(library)), 8);
  OK(cuCtxCreate(&other, NULL, 0, 0));
  cr_assert_eq(read_word(library_variable(library)), 3);
  OK(cuCtxDestroy(other));
  OK(cuLibraryUnload(library));
}

Test(modules, a_function_inherits_its_kernels_attributes) {
  const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  int bytes;
  OK(cuLibraryLoadData(&library, ADD_PTX, NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&kernel, library, "k"));
  OK(cuKernelSetAttribute(shared, 60000, kernel, 0));
  OK(cuKernelGetFunction(&function, kernel));
  OK(cuFuncGetAttribute(&bytes, shared, function));
  cr_assert_eq(bytes, 60000);
  OK(cuFuncSetAttribute(function, shared, 80000));
  OK(cuKernelGetAttribute(&bytes, shared, kernel, 0));
  cr_assert_eq(bytes, 60000);
}

Test(modules, a_bad_library_fails_when_it_is_first_used) {
  CUlibrary library;
  CUkernel kernel;
  OK(cuLibraryLoadData(&library, KERNEL("", "", "foo;"), NULL, NULL, 0, NULL, NULL, 0));
  EXPECT(CUDA_ERROR_INVALID_PTX, cuLibraryGetKernel(&kernel, library, "k"));
}

static char caller[] = KERNEL(".extern .func (.param .b32 r) twice(.param .b32 x);", "",
                              "call (%v), twice, (%n); st.global.u32 [%p], %v;");
static char callee[] = PTX_HEAD ".visible .func (.param .b32 r) twice(.param .b32 x) {\n"
                                ".reg .b32 t; ld.param.b32 t, [x]; add.u32 t, t, t;\n"
                                "st.param.b32 [r], t; ret; }\n";

static CUresult link_in(CUlinkState state, char *ptx) {
  return cuLinkAddData(state, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, "part", 0, NULL, NULL);
}

Test(modules, linked_ptx_runs) {
  CUlinkState state;
  void *image;
  OK(cuLinkCreate(0, NULL, NULL, &state));
  OK(link_in(state, caller));
  OK(link_in(state, callee));
  OK(cuLinkComplete(state, &image, NULL));
  OK(launch(load_kernel(image), NULL, buffer, 21));
  OK(cuLinkDestroy(state));
  cr_assert_eq(read_word(buffer), 42);
}

Test(modules, a_link_needs_exactly_one_definition) {
  CUlinkState state;
  void *image;
  OK(cuLinkCreate(0, NULL, NULL, &state));
  OK(link_in(state, caller));
  EXPECT(CUDA_ERROR_INVALID_SOURCE, cuLinkComplete(state, &image, NULL));
  OK(cuLinkCreate(0, NULL, NULL, &state));
  OK(link_in(state, callee));
  EXPECT(CUDA_ERROR_INVALID_SOURCE, link_in(state, callee));
}
