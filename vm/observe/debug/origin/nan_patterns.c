// What can be told about NaNs and infinities from bits and from the code's text alone.
#include "vm/observe/debug/origin/nan.h"

ptxvm_dtype nan_dtype_of(ptx_type type) {
  if (ptx_type_kind_of(type) != PTX_KIND_FLOAT) return PTXVM_DTYPE_NONE;
  ptxvm_dtype dtype = debug_dtype_of(type);
  return dtype_kind_of(dtype) == DTYPE_KIND_FLOAT ? dtype : PTXVM_DTYPE_NONE;
}

nan_class nan_class_of(ptxvm_dtype dtype, uint64_t bits, unsigned bytes, uint64_t *element) {
  unsigned width = dtype == PTXVM_DTYPE_F64 ? 64 : dtype == PTXVM_DTYPE_F32 ? 32 : 16;
  unsigned fraction = width == 64 ? 52 : width == 32 ? 23 : dtype == PTXVM_DTYPE_F16 ? 10 : 7;
  uint64_t magnitude = (UINT64_C(1) << (width - 1)) - 1;
  uint64_t infinity = magnitude >> fraction << fraction;
  nan_class worst = NAN_FINITE;
  for (unsigned at = 0; dtype && at + width <= 8 * bytes && at < 64; at += width) {
    uint64_t each = bits >> at & magnitude;
    nan_class kind = each > infinity ? NAN_NAN : each == infinity ? NAN_INFINITE : NAN_FINITE;
    if (kind > worst) *element = bits >> at & (2 * magnitude + 1);
    if (kind > worst) worst = kind;
  }
  return worst;
}

// The nearest instruction before `f`, within so many, that writes the register. A function's flows
// are in one array, in order.
static const flow *writer_of(const flow *f, const ptx_operand *source, ptrdiff_t reach) {
  ptrdiff_t index = f->code.instruction - f->code.function->instructions;
  for (ptrdiff_t back = 1; source->kind == PTX_OPERAND_REGISTER && back <= index && back <= reach;
       back++) {
    if (flow_writes(f - back, source)) return f - back;
  }
  return NULL;
}

typedef struct input_search {
  const flow *start;
  const ptx_operand **inputs;
  uint32_t count;
  uint32_t visits;
  bool has_passed_any;
} input_search;

static void add_input(input_search *search, const ptx_operand *source) {
  for (uint32_t i = 0; i < search->count; i++)
    if (search->inputs[i]->index == source->index) return;
  if (search->count < NAN_MOST_OPERANDS && nan_dtype_of(source->type))
    search->inputs[search->count++] = source;
}

static void find_inputs(input_search *search, const flow *f) {
  enum { REACH = 200, MOST_VISITS = 300 };
  for (uint32_t i = 0; i < f->source_count && search->visits++ < MOST_VISITS; i++) {
    if (f->sources[i]->kind != PTX_OPERAND_REGISTER) continue;
    const flow *writer = writer_of(f, f->sources[i], REACH);
    bool is_constant =
        writer && writer->kind == FLOW_MOVE && writer->sources[0]->kind == PTX_OPERAND_IMMEDIATE;
    if (is_constant) continue;
    if (writer && writer->kind <= FLOW_SELECT &&
        debug_same_line(&writer->place, &search->start->place)) {
      search->has_passed_any = true;
      find_inputs(search, writer);
    } else if (!flow_writes(search->start, f->sources[i])) {
      add_input(search, f->sources[i]);
    }
  }
}

uint32_t nan_line_inputs(const flow *f, const ptx_operand *inputs[NAN_MOST_OPERANDS]) {
  input_search search = {f, inputs, 0, 0, false};
  if (f->kind <= FLOW_SELECT) find_inputs(&search, f);
  return search.has_passed_any ? search.count : 0;
}

// -1, 0 or 1.
static int infinite_constant(const ptx_operand *source) {
  uint64_t element = 0;
  unsigned size = ptx_type_size(source->type);
  if (source->kind != PTX_OPERAND_IMMEDIATE ||
      nan_class_of(nan_dtype_of(source->type), source->bits, size, &element) != NAN_INFINITE)
    return 0;
  return element >> (8 * size - 1) ? -1 : 1;
}

static bool follows_exponential(const flow *f) {
  enum { REACH = 12 };
  ptrdiff_t index = f->code.instruction - f->code.function->instructions;
  for (ptrdiff_t back = 1; back <= index && back <= REACH; back++)
    if ((f - back)->code.instruction->opcode == PTX_OP_EX2) return true;
  return false;
}

// The library is inlined, and leaves no mark but these: exp adds infinity to its argument; the
// logarithms choose -inf over `x * inf + inf`; and pow, sinh and their like choose +inf by a
// comparison with a constant, just after an ex2.
bool nan_is_librarys_infinity(const flow *f) {
  enum { REACH = 12 };
  const ptx_instruction *instruction = f->code.instruction;
  if (instruction->opcode == PTX_OP_ADD)
    return instruction->type == PTX_TYPE_F64 && infinite_constant(f->sources[1]) > 0;
  if (f->kind != FLOW_SELECT) return false;
  const flow *test = writer_of(f, f->sources[2], REACH);
  if (!test || test->code.instruction->opcode != PTX_OP_SETP ||
      !nan_dtype_of(test->code.instruction->type))
    return false;
  if (infinite_constant(f->sources[0]) > 0 || infinite_constant(f->sources[1]) > 0)
    return test->sources[1]->kind == PTX_OPERAND_IMMEDIATE && follows_exponential(f) &&
           (test->sources[1]->bits != 0 || f->sources[0]->kind == f->sources[1]->kind);
  const flow *other =
      infinite_constant(f->sources[0]) < 0 ? writer_of(f, f->sources[1], REACH) : NULL;
  while (other && other->kind == FLOW_MOVE) other = writer_of(other, other->sources[0], REACH);
  return other && other->code.instruction->opcode == PTX_OP_FMA &&
         other->sources[1]->kind == other->sources[2]->kind &&
         other->sources[1]->index == other->sources[2]->index &&
         other->sources[1]->bits == other->sources[2]->bits;
}
