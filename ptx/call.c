// The operands of call, checked against the function or prototype that is called.
#include "ptx/parser.h"

typedef struct {
  const ptx_raw_operand *results; // NULL where a part is left out
  const ptx_raw_operand *callee;
  const ptx_raw_operand *arguments;
  const ptx_raw_operand *targets;
} raw_call;

// call := ['(' results ')' ','] callee [',' '(' arguments ')'] [',' targets] ';'
static bool read_call(ptx_parser *parser, raw_call *call) {
  if (parser->token.kind == '(' &&
      !((call->results = ptx_parse_list(parser, '(', ')')) && ptx_expect(parser, ',')))
    return false;
  if (!(call->callee = ptx_parse_operand(parser))) return false;
  bool more = ptx_accept(parser, ',');
  if (more && parser->token.kind == '(') {
    if (!(call->arguments = ptx_parse_list(parser, '(', ')'))) return false;
    more = ptx_accept(parser, ',');
  }
  if (more && !(call->targets = ptx_parse_operand(parser))) return false;
  return ptx_expect(parser, ';');
}

// The function whose parameters an indirect call must match: for a list or a table, its first.
static const ptx_function *signature_of(const ptx_operand *targets) {
  if (targets->kind == PTX_OPERAND_FUNCTION) return targets->function;
  if (targets->kind == PTX_OPERAND_LIST) return targets->elements[0].function;
  const ptx_variable *table = targets->variable;
  return table->relocation_count > 0 ? table->relocations[0].function : NULL;
}

static const ptx_function *resolve_indirect(ptx_parser *parser, const raw_call *call,
                                            ptx_operand *targets) {
  const ptx_raw_operand *raw = call->targets;
  if (raw && raw->targets)
    *targets = *raw->targets;
  else if (raw && raw->operand.kind == PTX_OPERAND_VARIABLE)
    *targets = raw->operand;
  const ptx_function *signature = targets->kind ? signature_of(targets) : NULL;
  if (signature) return signature;
  if (!raw || ptx_check_declared(parser, raw))
    (void)ptx_fail(parser, (raw ? raw : call->callee)->text.start,
                   "an indirect call must end with a .callprototype, a .calltargets list or a "
                   "table of functions");
  return NULL;
}

// Fills in operands 1 and 3, and returns the function whose parameters the call must match.
static const ptx_function *resolve_callee(ptx_parser *parser, const raw_call *call,
                                          ptx_operand *operands) {
  const ptx_raw_operand *callee = call->callee;
  if (callee->operand.kind == PTX_OPERAND_REGISTER) {
    ptx_operand_rule pointer = {.type = ptx_type_bits(callee->declared) == 32 ? PTX_TYPE_U32
                                                                              : PTX_TYPE_U64};
    if (!ptx_check_operand(parser, &pointer, callee) ||
        !ptx_build_operand(parser, &pointer, callee, &operands[1]))
      return NULL;
    return resolve_indirect(parser, call, &operands[3]);
  }
  if (!ptx_check_declared(parser, callee)) return NULL;
  const char *problem = NULL;
  if (callee->operand.kind != PTX_OPERAND_FUNCTION || callee->operand.negated || callee->pair)
    problem = "is not a function";
  else if (callee->operand.function->kind == PTX_FUNCTION_KERNEL)
    problem = "is a kernel, which cannot be called; make it a .func";
  else if (call->targets)
    problem = "is called directly, so only its arguments in parentheses may follow it";
  operands[1] = callee->operand;
  return !problem || ptx_fail(parser, callee->text.start, "'%.*s' %s", PTX_SPAN_ARGS(callee->text),
                              problem)
             ? callee->operand.function
             : NULL;
}

static bool build_argument(ptx_parser *parser, const ptx_raw_operand *raw,
                           const ptx_variable *formal, ptx_operand *operand) {
  bool is_result = formal->role == PTX_ROLE_RESULT;
  const char *at = raw->text.start;
  if (raw->operand.kind != PTX_OPERAND_VARIABLE) {
    if (formal->is_array)
      return ptx_check_declared(parser, raw) &&
             ptx_fail(parser, at, "'%.96s' is an array, so it must be passed in a .param variable",
                      formal->name);
    ptx_operand_rule rule = {.type = formal->type,
                             .count = formal->vector > 1 ? formal->vector : 0,
                             .written = is_result,
                             .takes_sink = true};
    return ptx_check_operand(parser, &rule, raw) && ptx_build_operand(parser, &rule, raw, operand);
  }
  const ptx_variable *actual = raw->operand.variable;
  if (actual->space != PTX_SPACE_PARAM || raw->displaced || raw->is_element || raw->operand.negated)
    return ptx_fail(
        parser, at,
        "'%.*s' cannot be passed: a call takes registers, constants and .param variables",
        PTX_SPAN_ARGS(raw->text));
  if (!ptx_same_shape(actual, formal))
    return ptx_fail(parser, at,
                    "'%.96s' (.%s, %llu bytes) does not match '%.96s' (.%s, %llu bytes)",
                    actual->name, ptx_type_name(actual->type), (unsigned long long)actual->size,
                    formal->name, ptx_type_name(formal->type), (unsigned long long)formal->size);
  *operand = (ptx_operand){
      .kind = PTX_OPERAND_VARIABLE, .type = formal->type, .written = is_result, .variable = actual};
  return true;
}

static bool build_list(ptx_parser *parser, const raw_call *call, const ptx_function *signature,
                       ptx_role role, ptx_operand *operand) {
  bool is_results = role == PTX_ROLE_RESULT;
  const ptx_raw_operand *list = is_results ? call->results : call->arguments;
  const ptx_variable *const *formals = is_results ? signature->results : signature->parameters;
  uint32_t wanted = is_results ? signature->result_count : signature->parameter_count;
  uint32_t count = list ? list->operand.count : 0;
  // A last array of no stated length holds variadic arguments, of which there may be none.
  if (count != wanted && !(count + 1 == wanted && formals[count]->size == 0))
    return ptx_fail(parser, (list ? list : call->callee)->text.start,
                    "'%.96s' has %u %s%s, but this call has %u", signature->name, wanted,
                    is_results ? "result" : "parameter", wanted == 1 ? "" : "s", count);
  ptx_operand *element = ptx_keep(parser, count, sizeof *element);
  if (!element) return false;
  *operand = (ptx_operand){
      .kind = PTX_OPERAND_LIST, .written = is_results, .count = count, .elements = element};
  for (const ptx_raw_operand *raw = list ? list->elements : NULL; raw; raw = raw->next)
    if (!build_argument(parser, raw, *formals++, element++)) return false;
  return true;
}

bool ptx_parse_call(ptx_parser *parser) {
  raw_call call = {0};
  ptx_operand *operands = ptx_keep(parser, 4, sizeof *operands);
  if (!operands || !read_call(parser, &call)) return false;
  const ptx_function *signature = resolve_callee(parser, &call, operands);
  parser->instruction.operands = operands;
  parser->instruction.operand_count = call.targets ? 4 : 3;
  return signature && build_list(parser, &call, signature, PTX_ROLE_RESULT, &operands[0]) &&
         build_list(parser, &call, signature, PTX_ROLE_PARAMETER, &operands[2]);
}
