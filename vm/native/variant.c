// A cache entry is keyed on the IR, the block's shape, the processor and the tier's own source, and
// names the LLVM that made it, and how. So a kernel that is not there costs no search for LLVM.
#include "vm/native/variant.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/jit/disk_cache.h"
#include "vm/native/emit/emit.h"
#include "vm/native/stamp.h"

static void put_words(strbuf *out, const uint32_t *words, size_t count) {
  strbuf_append(out, words, count * sizeof *words);
}

static void put_op(strbuf *out, const vm_ir_op *op) {
  const uint32_t fields[] = {op->kind,          op->variant,      op->space,
                             op->element,       op->is_signed,    op->is_guarded,
                             op->guard_negated, op->guard,        op->result_count,
                             op->source_count,  op->target_count, op->inlined_local_bytes};
  put_words(out, fields, COUNT_OF(fields));
  put_words(out, op->results, op->result_count);
  put_words(out, op->sources, op->source_count);
  put_words(out, op->targets, op->target_count);
  strbuf_append(out, &op->detail, sizeof op->detail);
  const char *text = op->instruction != NULL ? op->instruction->modifiers->text : "";
  strbuf_append(out, text, strlen(text) + 1);
}

// All that the plan and the emitter read. Addresses are left out, since the code loads them.
static bool make_key(vm_variant *variant) {
  const vm_ir *ir = variant->ir;
  strbuf out = {0};
  strbuf_puts(&out, embedded_sources_sha256);
  put_words(&out, variant->shape, COUNT_OF(variant->shape));
  put_words(&out,
            (uint32_t[]){variant->has_clusters, ir->entry->local_bytes, ir->entry->register_count,
                         vm_callee_may_exit(ir), vm_fixed_shared(ir), ir->constant_count},
            6);
  for (uint32_t i = 0; i < ir->constant_count; i++) {
    const uint64_t bits =
        vm_may_be_address(ir->constants[i]) ? UINT64_C(1) << 40 : ir->constants[i];
    strbuf_append(&out, &bits, sizeof bits);
  }
  strbuf_append(&out, ir->entry->roles, ir->entry->register_count);
  for (uint32_t i = 0; i < ir->entry->op_count; i++) put_op(&out, &ir->entry->ops[i]);
  vm_digest_processor(&variant->key);
  jit_digest_add(&variant->key, out.data, out.length);
  bool is_whole = !out.failed;
  strbuf_free(&out);
  if (!is_whole) variant->key = (jit_digest){0};
  return is_whole;
}

static ptxvm_status make_plan(vm_variant *variant) {
  if (variant->has_plan) return PTXVM_OK;
  vm_native_plan_free(&variant->compiled.plan);
  TRY(vm_native_plan_make(variant->ir, variant->shape, variant->has_clusters,
                          &variant->compiled.plan));
  variant->has_plan = true;
  return PTXVM_OK;
}

static ptxvm_status load(vm_variant *variant, const char *object, size_t size, bool is_draft) {
  TRY(make_plan(variant));
  TRY(vm_object_load(object, size, VM_NATIVE_ENTRY, &variant->objects[is_draft]));
  vm_native_code *code = NULL;
  memcpy(&code, &variant->objects[is_draft].entry, sizeof code);
  atomic_store(&variant->compiled.code, code);
  variant->is_final = !is_draft;
  return PTXVM_OK;
}

static jit_digest_name maker_of(const vm_llvm *llvm, bool is_draft) {
  jit_digest maker = llvm->stamp;
  jit_digest_add_number(&maker, is_draft);
  return jit_digest_format(maker);
}

void vm_variant_look_up(vm_variant *variant) {
  jit_record record = {0};
  if (!make_key(variant) || !jit_disk_cache_find(variant->key, &record)) return;
  vm_llvm llvm;
  bool has_llvm = vm_find_llvm(&llvm) == PTXVM_OK;
  for (int is_draft = false; has_llvm && is_draft <= true; is_draft++) {
    if (strcmp(record.info.log, maker_of(&llvm, is_draft).text) == 0)
      load(variant, record.info.code, record.info.code_size, is_draft);
  }
  jit_record_free(&record);
}

ptxvm_status vm_variant_compile(vm_variant *variant, vm_job_kind kind) {
  vm_job_close(&variant->job);
  variant->job_is_draft = kind.is_draft;
  if (vm_host_vectors() == VM_VECTORS_NONE)
    return error_set(PTXVM_ERROR_UNSUPPORTED, VM_NO_VECTORS);
  if (variant->llvm == NULL) variant->llvm = mem_alloc(sizeof *variant->llvm);
  if (variant->llvm == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(vm_find_llvm(variant->llvm));
  TRY(make_plan(variant));
  strbuf module = {0};
  ptxvm_status status =
      vm_native_emit(&variant->compiled.plan, vm_host_vectors(), kind.is_draft, &module);
  if (status == PTXVM_OK) status = vm_job_start(&variant->job, variant->llvm, &module, kind);
  strbuf_free(&module);
  return status;
}

static void store(const vm_variant *variant, const char *object, size_t size) {
  const jit_digest_name stamp = maker_of(variant->llvm, variant->job_is_draft);
  const ptxvm_image_info info = {.arch = vm_vector_name(vm_host_vectors()),
                                 .code = object,
                                 .code_size = size,
                                 .log = stamp.text};
  jit_record record = {0};
  bool has_key = !jit_digest_equal(variant->key, (jit_digest){0});
  if (has_key && jit_record_make(&info, variant->ir->entry->function->name, variant->key,
                                 &record) == PTXVM_OK) {
    jit_disk_cache_store(&record);
  }
  jit_record_free(&record);
}

ptxvm_status vm_variant_finish(vm_variant *variant) {
  char *object = NULL;
  size_t size = 0;
  ptxvm_status status = vm_job_take(&variant->job, &object, &size);
  vm_job_close(&variant->job);
  if (status == PTXVM_OK) status = load(variant, object, size, variant->job_is_draft);
  if (status == PTXVM_OK) store(variant, object, size);
  mem_free(object);
  return status;
}

void vm_variant_free(vm_variant *variant) {
  vm_job_close(&variant->job);
  for (size_t i = 0; i < COUNT_OF(variant->objects); i++) vm_object_unload(&variant->objects[i]);
  vm_native_plan_free(&variant->compiled.plan);
  mem_free(variant->llvm);
}
