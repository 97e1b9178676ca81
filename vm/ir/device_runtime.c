// Knows the device runtime's functions by name, and holds the text of those that are PTX.
#include "vm/ir/device_runtime.h"

#include <string.h>

#include "base/error.h"

// A grid's handle is the workspace of its cooperative launch, or else 0. The barrier is that of
// cooperative groups, on the same word: the blocks' arrivals add up to a flip of its top bit.
static const char text[] =
    ".version 7.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".extern .func (.param .b64 block) malloc(.param .b64 size);\n"
    ".extern .func free(.param .b64 block);\n"
    ".extern .func (.reg .b32 same) cudaSetLastError(.reg .b32 error);\n"

    ".weak .func (.reg .b32 error) __cudaCDP2Malloc(.reg .b64 to, .reg .b64 size) {\n"
    "  .reg .b64 block; .reg .pred p; .param .b64 given, wanted;\n"
    "  setp.eq.u64 p, size, 0; mov.b32 error, 1; @p bra failed;\n"
    "  st.param.b64 [wanted], size; call (given), malloc, (wanted); ld.param.b64 block, [given];\n"
    "  setp.eq.u64 p, block, 0; mov.b32 error, 2; @p bra failed;\n"
    "  st.b64 [to], block; mov.b32 error, 0; ret;\n"
    "failed: call (error), cudaSetLastError, (error); ret;\n"
    "}\n"
    ".weak .func (.reg .b32 error) __cudaCDP2Free(.reg .b64 block) {\n"
    "  .param .b64 given;\n"
    "  st.param.b64 [given], block; call free, (given); mov.b32 error, 0; ret;\n"
    "}\n"
    ".weak .func cudaGraphSetConditional(.reg .b64 handle, .reg .b32 value) {\n"
    "  st.global.b32 [handle], value; ret;\n"
    "}\n"

    ".weak .func (.reg .b64 grid) cudaCGGetIntrinsicHandle(.reg .b32 scope) {\n"
    "  .reg .b32 low, high;\n"
    "  mov.b32 high, %envreg1; mov.b32 low, %envreg2; mov.b64 grid, {low, high}; ret;\n"
    "}\n"
    ".func (.reg .b32 threads, .reg .b32 thread, .reg .b32 blocks, .reg .b32 block) place() {\n"
    "  .reg .v4 .b32 size, at;\n"
    "  mov.b32 size.x, %ntid.x; mov.b32 size.y, %ntid.y; mov.b32 size.z, %ntid.z;\n"
    "  mov.b32 at.x, %tid.x; mov.b32 at.y, %tid.y; mov.b32 at.z, %tid.z;\n"
    "  mul.lo.u32 threads, size.x, size.y; mul.lo.u32 threads, threads, size.z;\n"
    "  mad.lo.u32 thread, at.z, size.y, at.y; mad.lo.u32 thread, thread, size.x, at.x;\n"
    "  mov.b32 size.x, %nctaid.x; mov.b32 size.y, %nctaid.y; mov.b32 size.z, %nctaid.z;\n"
    "  mov.b32 at.x, %ctaid.x; mov.b32 at.y, %ctaid.y; mov.b32 at.z, %ctaid.z;\n"
    "  mul.lo.u32 blocks, size.x, size.y; mul.lo.u32 blocks, blocks, size.z;\n"
    "  mad.lo.u32 block, at.z, size.y, at.y; mad.lo.u32 block, block, size.x, at.x; ret;\n"
    "}\n"
    ".weak .func (.reg .b32 error) cudaCGSynchronize(.reg .b64 grid, .reg .b32 flags) {\n"
    "  .reg .b32 threads, thread, blocks, block, share, old, now; .reg .pred p;\n"
    "  setp.eq.u64 p, grid, 0; selp.b32 error, 999, 0, p; @p ret;\n"
    "  call (threads, thread, blocks, block), place, ();\n"
    "  barrier.sync 0;\n"
    "  setp.ne.u32 p, thread, 0; @p bra passed;\n"
    "  sub.u32 share, 0x80000001, blocks; setp.eq.u32 p, block, 0; selp.b32 share, share, 1, p;\n"
    "  atom.release.gpu.add.u32 old, [grid+4], share;\n"
    "waiting: ld.acquire.gpu.b32 now, [grid+4];\n"
    "  xor.b32 now, now, old; setp.ge.s32 p, now, 0; @p bra waiting;\n"
    "passed: barrier.sync 0; ret;\n"
    "}\n"
    ".weak .func (.reg .b32 error) cudaCGSynchronizeGrid(.reg .b64 grid, .reg .b32 flags) {\n"
    "  call (error), cudaCGSynchronize, (grid, flags); ret;\n"
    "}\n"
    ".func (.reg .b32 error) tell(.reg .b64 to, .reg .b64 grids, .reg .b64 grid, .reg .b32 n) {\n"
    "  .reg .b32 one; .reg .pred p;\n"
    "  setp.eq.u64 p, grid, 0; selp.b32 error, 999, 0, p; selp.b32 one, 0, 1, p;\n"
    "  mul.lo.u32 n, n, one; st.b32 [to], n; st.b32 [grids], one; ret;\n"
    "}\n"
    ".weak .func (.reg .b32 error) cudaCGGetSize(.reg .b64 to, .reg .b64 grids, .reg .b64 grid) {\n"
    "  .reg .b32 threads, thread, blocks, block;\n"
    "  call (threads, thread, blocks, block), place, (); mul.lo.u32 threads, threads, blocks;\n"
    "  call (error), tell, (to, grids, grid, threads); ret;\n"
    "}\n"
    ".weak .func (.reg .b32 error) cudaCGGetRank(.reg .b64 to, .reg .b64 grids, .reg .b64 grid) {\n"
    "  .reg .b32 threads, thread, blocks, block;\n"
    "  call (threads, thread, blocks, block), place, ();\n"
    "  mad.lo.u32 thread, block, threads, thread;\n"
    "  call (error), tell, (to, grids, grid, thread); ret;\n"
    "}\n";

// What follows `prefix`, or NULL.
static const char *after(const char *name, const char *prefix) {
  return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

bool vm_runtime_owns(const char *name) { return after(name + strspn(name, "_"), "cuda") != NULL; }

vm_runtime_call vm_runtime_call_named(const char *name) {
#define NAME_OF(enumerator, name) name,
  static const char *const names[] = {VM_RUNTIME_CALLS(NAME_OF)};
  const char *stem = after(name, name[0] == '_' ? "__cudaCDP2" : "cuda");
  for (vm_runtime_call call = 0; stem != NULL && call < VM_RUNTIME_CALL_COUNT; call++) {
    const char *rest = after(stem, names[call]);
    if (rest != NULL && (rest[0] == '\0' || strcmp(rest, "_ptsz") == 0)) return call;
  }
  return VM_RUNTIME_CALL_COUNT;
}

static bool needs_text(const ptx_module *module) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    const char *name = module->functions[i]->name;
    if (!module->functions[i]->is_defined && vm_runtime_owns(name) &&
        vm_runtime_call_named(name) == VM_RUNTIME_CALL_COUNT)
      return true;
  }
  return false;
}

ptxvm_status vm_runtime_module(const ptx_module *user, ptx_module **module) {
  ptx_error error;
  *module = NULL;
  if (!needs_text(user)) return PTXVM_OK;
  *module = ptx_parse(text, sizeof text - 1, "<device runtime>", &error);
  return *module != NULL ? PTXVM_OK : error_set(PTXVM_ERROR_OUT_OF_MEMORY, "%s", error.message);
}
