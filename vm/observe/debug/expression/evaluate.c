// Evaluates an expression for many lanes at once, since a breakpoint's condition may be tested by
// every thread on every turn of a loop.
#include <inttypes.h>
#include <math.h>

#include "vm/observe/debug/expression/build.h"

// The analyser cannot tell that each node fills in as many results as its parent reads.
// NOLINTBEGIN(clang-analyzer-core.*)

#define EACH_LANE(i) for (uint32_t i = 0; i < count; i++) // NOLINT(bugprone-macro-parentheses)

static inline double real_of(uint64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

static inline uint64_t bits_of(double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

static bool is_real(ptxvm_dtype dtype) { return dtype_kind_of(dtype) == DTYPE_KIND_FLOAT; }
static bool is_signed(ptxvm_dtype dtype) { return dtype_kind_of(dtype) == DTYPE_KIND_SIGNED; }

static bool is_wanted(const debug_lanes *lanes, uint32_t index) {
  return !lanes->wanted || vm_has_lane(lanes->wanted, lanes->first + index);
}

bool debug_is_uniform(const debug_node *node) { return !node->varies; }

// Cuts or rounds results to their type.
static void narrow(ptxvm_dtype dtype, uint64_t *values, uint32_t count) {
  if (dtype == PTXVM_DTYPE_I32) {
    EACH_LANE(i) values[i] = (uint64_t)(int32_t)values[i];
  } else if (is_real(dtype)) {
    EACH_LANE(i) {
      uint64_t element = 0;
      dtype_store(dtype, &element, real_of(values[i]));
      values[i] = bits_of(dtype_load(dtype, &element));
    }
  } else if (ptxvm_dtype_size(dtype) < sizeof *values) {
    uint64_t top = UINT64_C(1) << (8 * ptxvm_dtype_size(dtype) - 1);
    uint64_t sign = is_signed(dtype) ? top : 0;
    EACH_LANE(i) values[i] = ((values[i] & (2 * top - 1)) ^ sign) - sign;
  }
}

static void decode(ptxvm_dtype dtype, uint64_t *values, uint32_t count) {
  if (dtype == PTXVM_DTYPE_F32) {
    EACH_LANE(i) {
      float single;
      memcpy(&single, &values[i], sizeof single);
      values[i] = bits_of((double)single);
    }
  } else if (is_real(dtype)) {
    EACH_LANE(i) values[i] = bits_of(dtype_load(dtype, &values[i]));
  } else {
    narrow(dtype, values, count);
  }
}

static void convert(const debug_node *node, uint64_t *values, uint32_t count) {
  bool from_real = is_real(node->source);
  if (node->dtype == PTXVM_DTYPE_BOOL) {
    EACH_LANE(i) values[i] = from_real ? real_of(values[i]) != 0 : values[i] != 0;
    return;
  }
  if (from_real && node->dtype == PTXVM_DTYPE_F64) return;
  if (from_real && !is_real(node->dtype)) {
    EACH_LANE(i) dtype_store(node->dtype, &values[i], real_of(values[i]));
  } else if (!from_real && is_real(node->dtype)) {
    bool has_sign = is_signed(node->source);
    EACH_LANE(i) values[i] = bits_of(has_sign ? (double)(int64_t)values[i] : (double)values[i]);
  }
  narrow(node->dtype, values, count);
}

static void apply_unary(const debug_node *node, uint64_t *a, uint32_t count) {
  bool has_sign = is_signed(node->source);
  if (node->op == DEBUG_IS_NAN) {
    EACH_LANE(i) a[i] = isnan(real_of(a[i])) != 0;
  } else if (node->op == DEBUG_IS_INFINITE) {
    EACH_LANE(i) a[i] = isinf(real_of(a[i])) != 0;
  } else if (is_real(node->source)) {
    EACH_LANE(i) a[i] = bits_of(node->op == DEBUG_NEGATE ? -real_of(a[i]) : fabs(real_of(a[i])));
  } else {
    EACH_LANE(i) a[i] = node->op == DEBUG_NEGATE || (has_sign && (int64_t)a[i] < 0) ? -a[i] : a[i];
    narrow(node->dtype, a, count);
  }
}

#define COMPARISONS(x, y)                                                                          \
  case DEBUG_LESS: EACH_LANE(i) a[i] = (x) < (y); return;                                          \
  case DEBUG_AT_MOST: EACH_LANE(i) a[i] = (x) <= (y); return;                                      \
  case DEBUG_GREATER: EACH_LANE(i) a[i] = (x) > (y); return;                                       \
  case DEBUG_AT_LEAST: EACH_LANE(i) a[i] = (x) >= (y); return;                                     \
  case DEBUG_EQUAL: EACH_LANE(i) a[i] = (x) == (y); return;                                        \
  case DEBUG_UNEQUAL: EACH_LANE(i) a[i] = (x) != (y); return;

static void apply_to_reals(const debug_node *node, uint64_t *a, const uint64_t *b, uint32_t count) {
  switch (node->op) {
    COMPARISONS(real_of(a[i]), real_of(b[i]))
  case DEBUG_ADD: EACH_LANE(i) a[i] = bits_of(real_of(a[i]) + real_of(b[i])); break;
  case DEBUG_SUBTRACT: EACH_LANE(i) a[i] = bits_of(real_of(a[i]) - real_of(b[i])); break;
  case DEBUG_MULTIPLY: EACH_LANE(i) a[i] = bits_of(real_of(a[i]) * real_of(b[i])); break;
  default: EACH_LANE(i) a[i] = bits_of(real_of(a[i]) / real_of(b[i])); break;
  }
  narrow(node->dtype, a, count);
}

static uint64_t divided(bool wants_rest, bool has_sign, uint64_t a, uint64_t b) {
  if (b == 0) return 0;
  if (!has_sign) return wants_rest ? a % b : a / b;
  if (b == UINT64_MAX) return wants_rest ? 0 : -a;
  return (uint64_t)(wants_rest ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static void apply_to_integers(const debug_node *node, uint64_t *restrict a,
                              const uint64_t *restrict b, uint32_t count) {
  bool has_sign = is_signed(node->source);
  uint64_t bias = has_sign ? UINT64_C(1) << 63 : 0;
  switch (node->op) {
    COMPARISONS(a[i] ^ bias, b[i] ^ bias)
  case DEBUG_ADD: EACH_LANE(i) a[i] += b[i]; break;
  case DEBUG_SUBTRACT: EACH_LANE(i) a[i] -= b[i]; break;
  case DEBUG_MULTIPLY: EACH_LANE(i) a[i] *= b[i]; break;
  case DEBUG_AND: EACH_LANE(i) a[i] &= b[i]; break;
  case DEBUG_XOR: EACH_LANE(i) a[i] ^= b[i]; break;
  case DEBUG_OR: EACH_LANE(i) a[i] |= b[i]; break;
  case DEBUG_SHIFT_LEFT: EACH_LANE(i) a[i] = b[i] < 64 ? a[i] << b[i] : 0; break;
  case DEBUG_SHIFT_RIGHT:
    EACH_LANE(i) a[i] = ((a[i] ^ bias) >> min_u64(b[i], 63)) - (bias >> min_u64(b[i], 63));
    break;
  default: EACH_LANE(i) a[i] = divided(node->op == DEBUG_REMAINDER, has_sign, a[i], b[i]); break;
  }
  narrow(node->dtype, a, count);
}

static ptxvm_status apply_binary(const debug_node *node, const debug_lanes *lanes, uint64_t *a) {
  uint64_t b[VM_PROBE_LANES];
  uint32_t count = lanes->count;
  TRY(debug_evaluate(node->b, lanes, b));
  if (is_real(node->source)) {
    apply_to_reals(node, a, b, count);
    return PTXVM_OK;
  }
  for (uint32_t i = 0; i < count && (node->op == DEBUG_DIVIDE || node->op == DEBUG_REMAINDER); i++)
    if (b[i] == 0 && is_wanted(lanes, i))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "division by zero");
  apply_to_integers(node, a, b, count);
  return PTXVM_OK;
}

// Each side is evaluated only for the lanes that take it, as && and || need.
static ptxvm_status choose(const debug_node *node, const debug_lanes *lanes, uint64_t *a) {
  uint32_t count = lanes->count;
  uint64_t taken = 0;
  EACH_LANE(i) taken += a[i];
  if (taken == 0 || taken == count) return debug_evaluate(taken ? node->b : node->c, lanes, a);
  uint32_t sides[2][VM_EVENT_WARPS] = {{0}};
  uint64_t results[2][VM_PROBE_LANES];
  EACH_LANE(i) {
    uint32_t lane = lanes->first + i;
    sides[a[i]][lane / 32] |= (uint32_t)is_wanted(lanes, i) << lane % 32;
  }
  for (int side = 0; side < 2; side++) {
    debug_lanes some = {lanes->probe, lanes->first, count, sides[side]};
    TRY(debug_evaluate(side ? node->b : node->c, &some, results[side]));
  }
  EACH_LANE(i) a[i] = results[a[i]][i];
  return PTXVM_OK;
}

static ptxvm_status load(const debug_node *node, const debug_lanes *lanes, uint64_t *a) {
  for (uint32_t i = 0; i < lanes->count; i++) {
    uint64_t address = a[i];
    a[i] = 0;
    if (is_wanted(lanes, i) &&
        !vm_probe_read(lanes->probe, lanes->first + i, address, &a[i], node->number))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "cannot read memory at address 0x%" PRIx64,
                       address);
  }
  return PTXVM_OK;
}

static ptxvm_status evaluate_each(const debug_node *node, const debug_lanes *lanes, uint64_t *a) {
  const vm_probe *probe = lanes->probe;
  uint32_t count = lanes->count;
  if (!probe && node->op > DEBUG_CONSTANT && node->op <= DEBUG_LOAD)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a constant is needed");
  if (node->op >= DEBUG_LOAD) TRY(debug_evaluate(node->a, lanes, a));
  switch (node->op) {
  case DEBUG_CONSTANT: *a = node->number; break;
  case DEBUG_REGISTER:
    vm_probe_register(probe, (uint32_t)node->number, lanes->first, count, a);
    break;
  case DEBUG_SPECIAL:
    vm_probe_special(probe, node->special, (uint32_t)node->number, lanes->first, count, a);
    break;
  case DEBUG_ADDRESS:
    if (vm_probe_variable(probe, node->variable, a)) break;
    return error_set(PTXVM_ERROR_NOT_FOUND, "%s has no memory in this kernel",
                     node->variable->name);
  case DEBUG_LOAD: return load(node, lanes, a);
  case DEBUG_DECODE: decode(node->dtype, a, count); break;
  case DEBUG_CONVERT: convert(node, a, count); break;
  case DEBUG_CHOOSE: return choose(node, lanes, a);
  default:
    if (node->b) return apply_binary(node, lanes, a);
    apply_unary(node, a, count);
  }
  return PTXVM_OK;
}

ptxvm_status debug_evaluate(const debug_node *node, const debug_lanes *lanes, uint64_t *results) {
  if (node->varies) return evaluate_each(node, lanes, results);
  TRY(evaluate_each(node, &(debug_lanes){lanes->probe, lanes->first, 1, NULL}, results));
  uint64_t value = results[0];
  for (uint32_t i = 1; i < lanes->count; i++) results[i] = value;
  return PTXVM_OK;
}

static bool has_whole_words(ptxvm_dtype dtype) {
  return !is_real(dtype) && ptxvm_dtype_size(dtype) >= sizeof(uint32_t);
}

// Most conditions pick one thread, as in `i == 99999 && ...`. Comparing low halves rules out the
// rest.
bool debug_may_hold(const debug_node *condition, const debug_lanes *lanes) {
  const debug_node *otherwise = condition->op == DEBUG_CHOOSE ? condition->c : NULL;
  if (otherwise && otherwise->op == DEBUG_CONSTANT && otherwise->number == 0)
    return debug_may_hold(condition->a, lanes) && debug_may_hold(condition->b, lanes);
  uint64_t wanted = 0;
  debug_lanes one = {lanes->probe, lanes->first, 1, NULL};
  if (!condition->varies) return debug_evaluate(condition, &one, &wanted) != PTXVM_OK || wanted;
  if (condition->op != DEBUG_EQUAL || !has_whole_words(condition->source) || condition->b->varies)
    return true;
  const debug_node *left = condition->a;
  while ((left->op == DEBUG_DECODE || left->op == DEBUG_CONVERT) && has_whole_words(left->dtype) &&
         has_whole_words(left->a->dtype))
    left = left->a;
  uint64_t values[VM_PROBE_LANES];
  if ((left->op != DEBUG_REGISTER && left->op != DEBUG_SPECIAL) ||
      debug_evaluate(condition->b, &one, &wanted) != PTXVM_OK ||
      debug_evaluate(left, lanes, values) != PTXVM_OK)
    return true;
  uint32_t count = lanes->count;
  uint32_t any = 0;
  EACH_LANE(i) any |= (uint32_t)values[i] == (uint32_t)wanted;
  return any != 0;
}

// NOLINTEND(clang-analyzer-core.*)
