// The linker. It takes PTX and fatbins, and its product is PTX, which cuModuleLoadData takes just
// as it would take the cubin that NVIDIA's linker makes.
#include "ptx/link.h"

#include <string.h>

#include "loader/image/image.h"
#include "vm/libcuda/code/code.h"

typedef struct input {
  char *name;
  char *text;
  size_t size;
  vmd_code *code; // Counted.
} input;

typedef struct linker {
  vmd_object object;
  vmd_jit jit;
  input *inputs;
  size_t count;
  size_t capacity;
  char *product; // NULL until it is complete.
} linker;

static void free_input(const input *each) {
  mem_free(each->name);
  mem_free(each->text);
  vmd_release(each->code);
}

static void destroy_linker(void *object) {
  const linker *state = object;
  for (size_t i = 0; i < state->count; i++) free_input(&state->inputs[i]);
  mem_free(state->inputs);
  mem_free(state->product);
}

static const vmd_class linker_class = {.name = "linker",
                                       .size = sizeof(linker),
                                       .not_found = CUDA_ERROR_INVALID_HANDLE,
                                       .destroy = destroy_linker};

CUresult vm_cuLinkCreate_v2(unsigned option_count, CUjit_option *options, void **values,
                            CUlinkState *handle) {
  vmd_jit jit;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_jit_read(option_count, options, values, &jit));
  linker *state = vmd_new_published(&linker_class, NULL);
  if (state == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  state->jit = jit;
  *handle = vmd_handle(state);
  return CUDA_SUCCESS;
}

CUresult vm_cuLinkDestroy(CUlinkState handle) {
  linker *state = NULL;
  CHECK(vmd_find(&linker_class, handle, &state));
  vmd_retire(state);
  return CUDA_SUCCESS;
}

static CUresult read_input(const void *data, size_t size, const char *name, input *made) {
  image_buffer expanded = {0};
  const char *text = NULL;
  CUresult result = vmd_image_text(data, size, &expanded, &text, &made->size);
  if (result == CUDA_SUCCESS) {
    made->name = mem_strdup(name != NULL ? name : "<ptx>");
    made->text = mem_strndup(text, made->size);
  }
  image_buffer_free(&expanded);
  CHECK(result);
  if (made->name == NULL || made->text == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  return vmd_code_new(made->text, made->size, made->name, &made->code);
}

static bool is_strong(const ptx_function *function) {
  return function != NULL && function->is_defined && function->linkage == PTX_LINKAGE_VISIBLE;
}

// NVIDIA's linker reports a second definition when it is added, not when the link is completed.
static CUresult check_new_definitions(const linker *state, const ptx_module *added) {
  for (uint32_t f = 0; f < added->function_count; f++) {
    const char *name = added->functions[f]->name;
    for (size_t i = 0; i < state->count && is_strong(added->functions[f]); i++)
      if (is_strong(ptx_find_function(state->inputs[i].code->ptx, name)))
        return vmd_fail(CUDA_ERROR_INVALID_SOURCE, "'%s' is defined in both %s and %s", name,
                        state->inputs[i].name, added->name);
  }
  return CUDA_SUCCESS;
}

static CUresult add(linker *state, CUjitInputType type, const void *data, size_t size,
                    const char *name) {
  if (type == CU_JIT_INPUT_CUBIN && image_recognise(data, size) == IMAGE_PTX)
    return vmd_fail(CUDA_ERROR_INVALID_IMAGE, "PTX was given as a cubin");
  // The machine has its own device runtime, so it needs nothing from libcudadevrt.a.
  static const char runtime[] = "cuda_device_runtime.o/";
  if (type == CU_JIT_INPUT_LIBRARY && memmem(data, size, runtime, sizeof runtime - 1) != NULL)
    return CUDA_SUCCESS;
  if (type > CU_JIT_INPUT_FATBINARY)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the built-in machine links only PTX and fatbins");
  input added = {0};
  CUresult result = read_input(data, size, name, &added);
  if (result == CUDA_SUCCESS &&
      mem_reserve(&state->inputs, &state->capacity, state->count + 1, sizeof added) != PTXVM_OK)
    result = CUDA_ERROR_OUT_OF_MEMORY;
  if (result != CUDA_SUCCESS) {
    free_input(&added);
    return result;
  }
  result = check_new_definitions(state, added.code->ptx);
  state->inputs[state->count++] = added;
  return result;
}

static CUresult add_and_report(CUlinkState handle, CUjitInputType type, const void *data,
                               size_t size, const char *name) {
  linker *state = NULL;
  CHECK(vmd_find(&linker_class, handle, &state));
  if (data == NULL || size == 0 || (unsigned)type >= CU_JIT_NUM_INPUT_TYPES || state->product)
    return CUDA_ERROR_INVALID_VALUE;
  vmd_retain(state);
  CUresult result = vmd_jit_report(&state->jit, add(state, type, data, size, name), NULL);
  vmd_release(state);
  return result;
}

CUresult vm_cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void *data, size_t size,
                             const char *name, unsigned option_count, CUjit_option *options,
                             void **values) {
  vmd_jit jit;
  CHECK(vmd_jit_read(option_count, options, values, &jit));
  return vmd_jit_report(&jit, add_and_report(handle, type, data, size, name), NULL);
}

CUresult vm_cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char *path,
                             unsigned option_count, CUjit_option *options, void **values) {
  char *data = NULL;
  size_t size = 0;
  CHECK(vmd_read_image_file(path, &data, &size));
  CUresult result =
      vm_cuLinkAddData_v2(handle, type, data, size, path, option_count, options, values);
  mem_free(data);
  return result;
}

static CUresult complete(linker *state) {
  static const char empty[] = ".version 7.8\n.target sm_75\n.address_size 64\n";
  ptx_link_input *texts = mem_calloc(state->count + 1, sizeof *texts);
  if (texts == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  texts[0] = (ptx_link_input){"<empty>", empty, sizeof empty};
  for (size_t i = 0; i < state->count; i++) {
    const input *each = &state->inputs[i];
    texts[i] = (ptx_link_input){each->name, each->text, each->size};
  }
  ptx_error error;
  state->product = ptx_link(texts, max_u64(state->count, 1), &error);
  mem_free(texts);
  return state->product != NULL ? CUDA_SUCCESS
                                : vmd_from_ptx_error(&error, CUDA_ERROR_INVALID_SOURCE);
}

CUresult vm_cuLinkComplete(CUlinkState handle, void **image, size_t *size) {
  linker *state = NULL;
  CHECK(vmd_find(&linker_class, handle, &state));
  if (image == NULL) return CUDA_ERROR_INVALID_VALUE;
  if (state->product != NULL)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the link is already complete");
  const vmd_code *last = state->count > 0 ? state->inputs[state->count - 1].code : NULL;
  CUresult result = complete(state);
  vmd_jit_report(&state->jit, result, last);
  CHECK(result);
  *image = state->product;
  if (size != NULL) *size = strlen(state->product) + 1;
  return CUDA_SUCCESS;
}
