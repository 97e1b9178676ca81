// Cuts a tree of values down to a screen, and prints it.
#include <inttypes.h>

#include "base/json.h"
#include "vm/observe/debug/expression/build.h"
#include "vm/observe/debug/origin/chain.h"

enum { MOST_LINES = 18, MOST_INPUTS = 9, DEEPEST_INDENT = 10, STATEMENT_WIDTH = 60 };

// ---- Choosing ----

typedef struct choice {
  const chain_node *shown[MOST_LINES];
  unsigned count;
} choice;

static void show(choice *c, chain_node *node) {
  if (node->is_shown || c->count == MOST_LINES) return;
  node->is_shown = true;
  c->shown[c->count++] = node;
}

static const debug_place *place_of(const chain_node *node) {
  return node->made.trace ? &trace_get(node->made.trace, node->made.step)->user->place : NULL;
}

static bool has_new_line(const choice *c, const chain_node *node) {
  for (unsigned i = 0; i < c->count && place_of(node); i++)
    if (place_of(c->shown[i]) && debug_same_line(place_of(c->shown[i]), place_of(node)))
      return false;
  return place_of(node) != NULL;
}

// The first of each array, one that came by way of another thread, and one behind an infinity.
static void choose_inputs(choice *c, chain_node *root) {
  bool has_far = false;
  bool has_suspect = false;
  for (chain_node *node = root->next; node && c->count <= MOST_INPUTS; node = node->next) {
    bool is_suspect = !chain_is_finite(node->parent);
    if (!node->is_unwritten ||
        !(node->rank == 0 || (node->has_crossed && !has_far) || (is_suspect && !has_suspect)))
      continue;
    has_far |= node->has_crossed;
    has_suspect |= is_suspect;
    show(c, node);
    if (node->parent->kind == CHAIN_COMPUTED) show(c, node->parent);
    for (chain_node *above = node; above; above = above->parent) above->leads_to_input = true;
  }
}

// The ways to the inputs come first, with each line of source once before any comes twice.
static void choose(chain_node *root) {
  enum { MOST_ALIKE = 6 };
  choice c = {.count = 0};
  show(&c, root);
  choose_inputs(&c, root);
  for (int pass = 0; pass < 2; pass++)
    for (chain_node *node = root; node; node = node->next)
      if (node->leads_to_input && (node->kind != CHAIN_COMPUTED || pass == 1) &&
          has_new_line(&c, node))
        show(&c, node);
  for (uint32_t rank = 0; rank < MOST_ALIKE; rank++) {
    for (chain_node *node = root->next; node; node = node->next) {
      bool is_dead_end = !node->is_expanded && node->kind < CHAIN_ARGUMENT && node->rank > 0;
      if (node->parent->is_shown && !is_dead_end &&
          (node->rank <= rank || (rank > 0 && node->is_unwritten)))
        show(&c, node);
    }
  }
  for (chain_node *node = root; node; node = node->next)
    for (chain_node *above = node; node->is_shown && above && !above->has_shown;
         above = above->parent)
      above->has_shown = true;
}

// ---- Names ----

static void append_indices(strbuf *out, uint64_t element, const uint64_t *shape, uint32_t rank) {
  uint64_t stride = 1;
  for (uint32_t axis = 0; axis < rank; axis++) stride *= shape[axis];
  strbuf_putc(out, '[');
  for (uint32_t axis = 0; axis < rank; axis++) {
    stride /= shape[axis];
    strbuf_printf(out, "%s%" PRIu64, axis > 0 ? ", " : "", element / stride);
    element %= stride;
  }
  strbuf_putc(out, ']');
}

static bool append_argument_element(strbuf *out, const chain_names *names, uint64_t address) {
  for (size_t i = 0; i < names->argument_count; i++) {
    const vm_argument *argument = &names->arguments[i];
    uint64_t count = argument->address != 0;
    for (uint32_t axis = 0; axis < argument->rank; axis++) count *= argument->shape[axis];
    uint64_t element =
        (address - argument->address) / max_u64(ptxvm_dtype_size(argument->dtype), 1);
    if (element >= count) continue;
    if (argument->name)
      text_append_printable(out, argument->name);
    else
      strbuf_printf(out, "argument %zu", i + 1);
    append_indices(out, element, argument->shape, argument->rank);
    return true;
  }
  return false;
}

static void append_variable_element(strbuf *out, const chain_names *names, const chain_node *node,
                                    const ptx_variable *variable, uint64_t offset) {
  const flow *user = trace_get(node->seen.trace, node->seen.step)->user;
  arena pool = {0};
  debug_context context = {names->symbols, &pool, user->code, user->place, 0};
  const debug_type *type = debug_declared_type(&context, variable);
  text_append_printable(out, debug_short_name(names->symbols, variable->name));
  for (; type && type->kind == DEBUG_ARRAY && type->target->size > 0; type = type->target) {
    bool is_guess = debug_is_scalar(type->target) && !debug_is_float(type->target) &&
                    !debug_is_signed(type->target);
    uint64_t size = is_guess ? ptxvm_dtype_size(node->seen.dtype) : type->target->size;
    strbuf_printf(out, "[%" PRIu64 "]", offset / size);
    offset %= size;
  }
  if (offset != 0) strbuf_printf(out, " + %" PRIu64 " bytes", offset);
  arena_free(&pool);
}

static void append_memory(strbuf *out, const chain_names *names, const chain_node *node) {
  const timeline *t = names->timeline;
  if (node->address >= VM_SHARED_WINDOW) {
    uint32_t offset = node->address % (1U << VM_RANK_SHIFT);
    const vm_placed_variable *holder = NULL;
    for (uint32_t i = 0; i < t->shared_count && t->shared[i].offset <= offset; i++)
      holder = &t->shared[i];
    strbuf_puts(out, "shared ");
    if (holder)
      append_variable_element(out, names, node, holder->variable, offset - holder->offset);
    if (!holder) strbuf_printf(out, "0x%x", offset);
    return;
  }
  if (append_argument_element(out, names, node->address)) return;
  uint64_t start = 0;
  const ptx_variable *variable = vm_kernel_variable_at(t->kernel, node->address, &start);
  if (variable) append_variable_element(out, names, node, variable, node->address - start);
  if (!variable) strbuf_printf(out, "memory at 0x%" PRIx64, node->address);
}

static void append_parameter(strbuf *out, const chain_names *names, uint64_t address) {
  const ptx_function *kernel = vm_kernel_function(names->timeline->kernel);
  uint64_t offset = address - VM_LOCAL_WINDOW - VM_PARAMETER_ORIGIN;
  uint32_t count = 0;
  while (count < kernel->parameter_count && kernel->parameters[count]->offset <= offset) count++;
  strbuf_printf(out, "argument %u", count);
  if (count > 0 && (offset -= kernel->parameters[count - 1]->offset) != 0)
    strbuf_printf(out, " + %" PRIu64 " bytes", offset);
}

static void append_special(strbuf *out, const ptx_operand *special) {
#define SPECIAL_NAME(enumerator, name, ...) name,
  static const char *const names[] = {PTX_SPECIALS(SPECIAL_NAME)};
  static const char *const in_cuda[] = {[PTX_SPECIAL_TID] = "threadIdx",
                                        [PTX_SPECIAL_NTID] = "blockDim",
                                        [PTX_SPECIAL_CTAID] = "blockIdx",
                                        [PTX_SPECIAL_NCTAID] = "gridDim"};
  if (special->index < COUNT_OF(in_cuda))
    strbuf_printf(out, "%s.%c", in_cuda[special->index], "xyzw"[special->component % 4]);
  else
    strbuf_puts(out, names[special->index]);
}

// ---- Lines ----

// "add.f32(4, 2.5)".
static void append_operation(strbuf *out, const chain_node *node) {
  enum { MOST_OPERANDS = 3 };
  const flow *f = node->operation->flow;
  const trace_link *links = trace_links(node->made.trace, node->operation);
  strbuf_printf(out, " = %s", f->code.instruction->modifiers->text);
  if (f->source_count == 0 || f->source_count > MOST_OPERANDS) return;
  for (uint32_t i = 0; i < f->source_count + (f->kind == FLOW_ATOMIC); i++) {
    ptx_type type = f->sources[i % f->source_count]->type;
    ptxvm_dtype dtype = debug_dtype_of(type);
    strbuf_puts(out, i == 0 ? "(" : ", ");
    debug_append_number(
        out, dtype,
        links[i].bits >>
            (ptxvm_dtype_size(dtype) < ptx_type_size(type) ? 8 * node->made.offset % 64 : 0));
  }
  strbuf_putc(out, ')');
}

static void append_source(strbuf *out, const chain_names *names, const chain_value *at) {
  const flow *user = trace_get(at->trace, at->step)->user;
  strbuf statement = {0};
  debug_append_statement(&statement, names->symbols, &user->code, &user->place);
  size_t length = min_u64(statement.length, STATEMENT_WIDTH);
  while (length < statement.length && (statement.data[length] & 0xC0) == 0x80) length++;
  debug_append_place(out, &user->place);
  strbuf_printf(out, ": %.*s%s", (int)length, strbuf_text(&statement),
                length < statement.length ? "..." : "");
  strbuf_free(&statement);
}

static void append_making(strbuf *out, const chain_names *names, const chain_node *node) {
  if (node->operations == 1) append_operation(out, node);
  strbuf_puts(out, node->kind == CHAIN_MEMORY     ? ", written"
                   : node->kind == CHAIN_SHUFFLED ? ", shuffled from"
                                                  : "");
  if (node->kind != CHAIN_COMPUTED && node->parent) {
    timeline_thread who = node->made.trace->who;
    uint32_t index[3];
    timeline_split(who.thread, names->timeline->launch.block, index);
    strbuf_puts(out, node->kind == CHAIN_MEMORY ? " by " : " ");
    if (who.block != node->seen.trace->who.block) {
      timeline_append_thread(out, names->timeline, who);
    } else {
      strbuf_puts(out, "thread ");
      debug_append_index(out, index);
    }
  }
  strbuf_puts(out, " at ");
  append_source(out, names, &node->made);
}

static void append_node(strbuf *out, const chain_names *names, const chain_node *node) {
  if (node->kind == CHAIN_MEMORY) append_memory(out, names, node);
  if (node->kind == CHAIN_ARGUMENT) append_parameter(out, names, node->address);
  if (node->kind == CHAIN_INDEX) append_special(out, node->special);
  if (node->kind != CHAIN_COMPUTED && node->kind != CHAIN_SHUFFLED) strbuf_puts(out, " = ");
  debug_append_number(out, node->seen.dtype, node->seen.bits);
  if (node->made.trace) {
    append_making(out, names, node);
  } else if (node->is_unwritten) {
    strbuf_puts(out, node->address < VM_SHARED_WINDOW ? ", an input" : ", which nothing wrote");
  } else if (node->kind < CHAIN_ARGUMENT) {
    strbuf_puts(out, node->kind == CHAIN_MEMORY ? ", read at " : ", shuffled at ");
    append_source(out, names, &node->seen);
  }
}

static void append_tree(strbuf *out, const chain_names *names, const chain_node *node,
                        unsigned depth) {
  unsigned skipped = 0;
  for (const chain_node *above = node->parent; above && !above->is_shown; above = above->parent)
    skipped++;
  strbuf_printf(out, "%*s%s", 2 * (int)min_u64(depth, DEEPEST_INDENT), "",
                node->parent ? "<- " : "");
  if (skipped) strbuf_printf(out, "(%u step%s back) ", skipped, skipped == 1 ? "" : "s");
  append_node(out, names, node);
  unsigned hidden = node->value_count;
  for (const chain_node *child = node->children; child; child = child->sibling)
    hidden -= child->has_shown;
  if (hidden) strbuf_printf(out, "  (+%u value%s)", hidden, hidden == 1 ? "" : "s");
  strbuf_putc(out, '\n');
  // The nearest that are shown below it. The way may be long, so this does not recurse along it.
  for (const chain_node *each = node->children; each;) {
    if (each->is_shown) append_tree(out, names, each, depth + 1);
    if (!each->is_shown && each->has_shown) {
      each = each->children;
      continue;
    }
    while (!each->sibling && each->parent != node) each = each->parent;
    each = each->sibling;
  }
}

static void put_writer(strbuf *json, const chain_names *names, const chain_value *made) {
  if (!made->trace) {
    json_put_null(json, "writer");
    return;
  }
  const flow *user = trace_get(made->trace, made->step)->user;
  json_open(json, "writer", '{');
  flow_put_site(json, names->timeline, made->trace->who, trace_get(made->trace, made->step)->flow,
                user);
  json_close(json, '}');
}

void chain_describe(const chain_names *names, chain_node *root, vm_question *question) {
  strbuf *text = &question->answer.text;
  strbuf *json = &question->answer.json;
  append_memory(text, names, root);
  if (root->made.trace) {
    strbuf_puts(text, " was last written by ");
    timeline_append_thread(text, names->timeline, root->made.trace->who);
    strbuf_putc(text, '\n');
    choose(root);
    append_tree(text, names, root, 0);
  } else {
    strbuf_puts(text, " was never written: nothing wrote it, and it still holds ");
    debug_append_number(text, root->seen.dtype, root->seen.bits);
    strbuf_putc(text, '\n');
  }
  uint64_t mask = UINT64_MAX >> (64 - 8 * ptxvm_dtype_size(root->seen.dtype));
  if (((question->bits ^ root->seen.bits) & mask) != 0) {
    strbuf_puts(text, "the first run left ");
    debug_append_number(text, root->seen.dtype, question->bits);
    strbuf_puts(
        text,
        ", so the result depends on the order of blocks or on unwritten memory; try --check\n");
  }
  json_open(json, NULL, '{');
  json_put_u64(json, "argument", question->argument + 1);
  json_put_u64(json, "element", question->element);
  put_writer(json, names, &root->made);
  json_put_text(json, "text", strbuf_text(text));
  json_close(json, '}');
}
