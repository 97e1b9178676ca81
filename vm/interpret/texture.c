// Texture instructions: finds each lane's object, and lets the texture unit read its memory.
#include <string.h>

#include "base/mem.h"
#include "vm/device/textures.h"
#include "vm/interpret/address.h"
#include "vm/interpret/by_warp.h"
#include "vm/interpret/events.h"
#include "vm/interpret/image.h"
#include "vm/ops/float_format.h"

void vm_find_operand_rows(const vm_bundle *bundle, const vm_op *op, vm_operand_rows *found) {
  found->count = 0;
  for (uint64_t rest = op->detail; rest != 0; rest &= rest - 1, found->count++) {
    uint32_t step = 0;
    found->rows[found->count].lanes = vm_read(bundle, op->sources[1 + found->count], &step);
    found->rows[found->count].mask = step | (VM_WARP_LANES - 1);
    found->rows[found->count].word = (uint32_t)__builtin_ctzll(rest);
  }
}

// A handle that names nothing reads as zeros, unless it is far out. The observers see an access at
// the handle's number, where there is no memory.
static bool find_image(vm_bundle *bundle, const vm_op *op, uint32_t handle, uint32_t lane,
                       vm_texture *image) {
  bool is_near = vm_textures_get(bundle->worker->grid->launch->textures, handle, image);
  if (image->shape != VM_SHAPE_NONE) return true;
  vm_report_lane_access(bundle, op, lane, handle & VM_TEXTURE_INDEX_MASK,
                        (vm_access_event){.kind = VM_ACCESS_LOAD, .size = 1, .alignment = 1});
  if (is_near || (bundle->observers != NULL && bundle->observers->survive_faults)) return true;
  vm_raise(bundle, op, lane, VM_FAULT_ILLEGAL_ADDRESS,
           "illegal address: 0x%x is not a texture or surface object", handle);
  return false;
}

const vm_op *vm_step_image(vm_bundle *bundle, const vm_op *op, vm_image_function *serve) {
  for (vm_mask rest = bundle->active; rest.warps != 0;) {
    vm_mask alike;
    vm_texture image;
    uint32_t handle = (uint32_t)vm_take_alike(bundle, op->sources[0], &rest, &alike);
    if (find_image(bundle, op, handle, vm_first_lane(&alike), &image))
      serve(bundle, op, &image, &alike);
    if (bundle->worker->stopped) return NULL;
  }
  for (uint32_t i = 0; i < op->result_count; i++)
    vm_write_row(bundle, op, i, bundle->worker->scratch[i]);
  return op + 1;
}

enum { LISTED_READS = 16 }; // By one lane. Only anisotropic filtering makes more.

// Checks each read, and lists them for the observers: every lane's first, every lane's second...
typedef struct careful_reader {
  vm_texel_reader reader;
  vm_bundle *bundle;
  const vm_op *op;
  const vm_texture *texture;
  vm_extent extent;
  uint32_t lane;
  uint32_t reads; // By that lane so far.
  vm_mask lanes[LISTED_READS];
  uint64_t addresses[LISTED_READS][VM_BUNDLE_LANES];
} careful_reader;

static void report_reads(careful_reader *careful) {
  const uint32_t size = careful->texture->format.bytes;
  for (uint32_t i = 0; i < LISTED_READS; i++) {
    vm_report_accesses(careful->bundle, careful->op, &careful->lanes[i], careful->addresses[i],
                       (vm_access_event){.kind = VM_ACCESS_LOAD, .size = size, .alignment = size});
    careful->lanes[i] = (vm_mask){0};
  }
  careful->reads = 0;
}

static const char *reach_carefully(vm_texel_reader *reader, uint64_t offset) {
  careful_reader *careful = (careful_reader *)reader;
  vm_worker *worker = careful->bundle->worker;
  const uint32_t size = careful->texture->format.bytes;
  const vm_request request = {careful->texture->address + offset, size, size, VM_ACCESS_LOAD,
                              PTX_SPACE_GLOBAL};
  if (worker->stopped) return worker->nowhere;
  if (careful->reads == LISTED_READS) report_reads(careful);
  const vm_mask lane = vm_lane_mask(careful->lane);
  vm_mask_add(&careful->lanes[careful->reads], &lane);
  careful->addresses[careful->reads++][careful->lane] = request.address;
  const char *element =
      vm_reach(careful->bundle, careful->op, careful->lane, &request, &careful->extent);
  return element != NULL ? element : worker->nowhere;
}

// NULL unless all of the texture can be read with no further check.
static const char *whole_texture(vm_bundle *bundle, const vm_texture *texture) {
  if (bundle->observers != NULL || texture->bytes == 0) return NULL;
  const vm_extent *extent = vm_find_region(bundle->worker, texture->address);
  if (extent == NULL) return NULL;
  const uint64_t offset = texture->address - extent->start;
  return texture->bytes <= extent->size - offset ? extent->host + offset : NULL;
}

static vm_sampler *sampler_for(const ptx_instruction *instruction, const vm_texture *texture) {
  if (instruction->opcode == PTX_OP_TLD4) return vm_texture_gather;
  if (instruction->opcode != PTX_OP_TEX) return vm_texture_query;
  return instruction->modifiers->types[1] == PTX_TYPE_S32
             ? vm_texture_fetch
             : vm_texture_sampler(texture, &instruction->modifiers->image);
}

// Halves are converted from the four words, whatever those hold.
static void narrow(ptx_type type, uint32_t result[4]) {
  for (unsigned i = 0; i < 4; i++) result[i] = f16_from_f32(f32_from_bits(result[i]));
  for (unsigned i = 0; type == PTX_TYPE_F16X2 && i < 2; i++)
    result[i] = result[2 * i] | result[2 * i + 1] << 16;
}

static void sample_lanes(vm_bundle *bundle, const vm_op *op, const vm_texture *texture,
                         const vm_mask *lanes) {
  const ptx_type type = op->instruction->type;
  vm_sampler *sampler = sampler_for(op->instruction, texture);
  careful_reader careful; // Its addresses are long, and need no clearing.
  memset(&careful, 0, offsetof(careful_reader, addresses));
  careful.reader = (vm_texel_reader){whole_texture(bundle, texture), reach_carefully};
  careful.bundle = bundle;
  careful.op = op;
  careful.texture = texture;
  vm_operand_rows rows;
  vm_texture_operands operands = {0};
  vm_find_operand_rows(bundle, op, &rows);
  VM_FOR_EACH_LANE(lane, lanes) {
    uint32_t result[4];
    careful.lane = lane;
    careful.reads = 0;
    vm_read_operands(&rows, lane, &operands);
    sampler(texture, &op->instruction->modifiers->image, &operands, &careful.reader, result);
    if (type == PTX_TYPE_F16 || type == PTX_TYPE_F16X2) narrow(type, result);
    for (uint32_t i = 0; i < op->result_count; i++)
      ((uint32_t *)bundle->worker->scratch[i])[lane] = result[i];
  }
  if (bundle->observers != NULL) report_reads(&careful);
}

// ---- A warp at a time ----

enum { KNOWN_TEXTURES = 16 };

// A worker looks each object up once, as the table has a lock.
typedef struct vm_known_texture {
  uint32_t handle;
  const char *bytes; // NULL if there is none here.
  vm_warp_sampler *sampler;
  vm_texture texture;
} known_texture;

// NULL unless the handle names a texture that can be read with no further check.
static const known_texture *recall_texture(vm_bundle *bundle, uint32_t handle) {
  vm_worker *worker = bundle->worker;
  if (worker->textures == NULL)
    worker->textures = mem_calloc(KNOWN_TEXTURES, sizeof(known_texture));
  if (worker->textures == NULL) return NULL;
  known_texture *known = &worker->textures[handle % KNOWN_TEXTURES];
  if (known->bytes == NULL || known->handle != handle) {
    vm_textures_get(worker->grid->launch->textures, handle, &known->texture);
    known->handle = handle;
    known->bytes = whole_texture(bundle, &known->texture);
    known->sampler = vm_texture_warp_sampler(vm_fast_target_usable() ? 512 : 128);
  }
  return known->bytes != NULL ? known : NULL;
}

bool vm_warp_texture(vm_bundle *bundle, const vm_op *op, uint32_t warp, const vm_warp *operands) {
  static const uint32_t zeros[VM_WARP_LANES];
  const ptx_instruction *instruction = op->instruction;
  const uint32_t first = (uint32_t)__builtin_ctz(operands->members);
  (void)warp;
  if (instruction->type == PTX_TYPE_F16 || op->result_count != 4 ||
      vm_disagreement(op, operands, 0) != 0)
    return false;
  const known_texture *known =
      recall_texture(bundle, (uint32_t)vm_source_lane(op, operands, 0, first));
  if (known == NULL) return false;
  vm_texture_warp rows;
  rows.lanes = operands->members;
  rows.fetches = instruction->modifiers->types[1] == PTX_TYPE_S32;
  rows.bytes = known->bytes;
  for (size_t i = 0; i < COUNT_OF(rows.results); i++) rows.results[i] = operands->results[i];
  for (size_t i = 0; i < COUNT_OF(rows.operands); i++) rows.operands[i] = zeros;
  const void *const *source = operands->sources;
  VM_FOR_EACH_BIT(word, (uint32_t)op->detail) { rows.operands[word] = *++source; }
  return known->sampler(&known->texture, &instruction->modifiers->image, &rows);
}

const vm_op *vm_step_texture(vm_bundle *bundle, const vm_op *op) {
  const bool is_plain = bundle->observers == NULL && op->instruction->opcode == PTX_OP_TEX;
  const vm_op *next = is_plain ? vm_step_by_warp(bundle, op, vm_warp_texture) : op;
  return next != op ? next : vm_step_image(bundle, op, sample_lanes);
}
