// Where each warp of the focus's block stands, and what it waits for.
#include "base/json.h"
#include "vm/observe/debug/session/session.h"

// "0-3,7".
static void append_set(strbuf *out, const char *noun, uint32_t set) {
  strbuf_printf(out, "%s%s ", noun, set & (set - 1) ? "s" : "");
  for (uint64_t rest = set; rest != 0;) {
    int first = __builtin_ctzll(rest);
    int end = first + __builtin_ctzll(~(rest >> first));
    strbuf_printf(out, "%d", first);
    if (end - first > 1) strbuf_printf(out, "-%d", end - 1);
    rest = rest >> end << end;
    if (rest) strbuf_putc(out, ',');
  }
}

// What the loop that begins here reads.
static const char *polled_by(const vm_probe *at) {
  enum { LONGEST_LOOP = 32 };
  const ptx_instruction *end = at->function->instructions + at->function->instruction_count;
  for (const ptx_instruction *i = at->instruction; i < end && i < at->instruction + LONGEST_LOOP;
       i++) {
    if (strncmp(i->modifiers->text, "mbarrier.", 9) == 0 && strstr(i->modifiers->text, "_wait"))
      return "waits for an mbarrier";
    if (i->opcode == PTX_OP_ATOM ||
        (i->opcode == PTX_OP_LD && i->modifiers->order > PTX_ORDER_WEAK))
      return "polls memory in a loop";
  }
  return "has given way in a loop";
}

static void append_state(strbuf *out, const vm_thread_status *status, const vm_probe *at) {
  switch (status->state) {
  case VM_THREAD_RUNNING: strbuf_puts(out, "running"); break;
  case VM_THREAD_READY: strbuf_puts(out, "ready"); break;
  case VM_THREAD_UNSTARTED: strbuf_puts(out, "not started"); break;
  case VM_THREAD_LOOPING: strbuf_puts(out, polled_by(at)); break;
  case VM_THREAD_AWAITS_LANES:
    strbuf_printf(out, "waits in %s", at->instruction->modifiers->text);
    break;
  case VM_THREAD_AWAITS_BARRIER: strbuf_printf(out, "waits at barrier %u", status->barrier); break;
  case VM_THREAD_AWAITS_CLUSTER: strbuf_puts(out, "waits at the cluster's barrier"); break;
  case VM_THREAD_EXITED: strbuf_puts(out, "exited"); break;
  }
  if (status->missing_lanes) append_set(out, " for lane", status->missing_lanes);
  if (status->missing_warps) append_set(out, " for warp", status->missing_warps);
}

static void describe_thread(session *s, uint32_t thread, strbuf *out) {
  enum { PLACE_WIDTH = 24 };
  frame f;
  vm_thread_status status;
  bool is_live = frame_innermost(s, thread, &f, &status);
  vm_probe innermost = f.probe;
  while (is_live && frame_place(&f)->is_library && frame_outward(s, &f)) continue;
  if (is_live) debug_append_place(out, frame_place(&f));
  strbuf_printf(out, "%*s", (int)(PLACE_WIDTH - min_u64(out->length, PLACE_WIDTH - 2)), "");
  append_state(out, &status, &innermost);
}

// Gives a row for each set of lanes that stand alike. Returns whether any has not exited.
static bool append_warp(session *s, uint32_t warp, strbuf *out) {
  uint32_t count = (uint32_t)min_u64(32, s->timeline.block_threads - 32 * warp);
  strbuf texts[32] = {{0}};
  uint32_t listed = 0;
  bool is_live = false;
  for (uint32_t l = 0; l < count; l++) describe_thread(s, 32 * warp + l, &texts[l]);
  for (uint32_t l = 0; l < count; l++) {
    uint32_t lanes = 0;
    for (uint32_t other = l; other < count && (listed >> l & 1) == 0; other++)
      lanes |= (uint32_t)(strcmp(strbuf_text(&texts[l]), strbuf_text(&texts[other])) == 0) << other;
    listed |= lanes;
    if (lanes == 0) continue;
    bool has_focus = s->focus.thread / 32 == warp && (lanes >> s->focus.thread % 32 & 1) != 0;
    strbuf_printf(out, "%c %-5u 0x%08x  %s\n", has_focus ? '*' : ' ', warp, lanes,
                  strbuf_text(&texts[l]));
    is_live |= strbuf_text(&texts[l])[0] != ' ';
  }
  for (uint32_t l = 0; l < count; l++) strbuf_free(&texts[l]);
  return is_live;
}

ptxvm_status handle_warps(session *s, request *r) {
  const timeline *t = &s->timeline;
  uint32_t index[3];
  strbuf block = {0};
  timeline_split(s->focus.block, t->launch.grid, index);
  debug_append_index(&block, index);
  strbuf_printf(&r->out, "Block %s:\n  Warp  Lanes       Where                   State\n",
                strbuf_text(&block));
  json_open(&r->fields, "warps", '[');
  for (uint32_t warp = 0; 32 * warp < t->block_threads; warp++) {
    if (!append_warp(s, warp, &r->out)) continue;
    strbuf name = {0};
    strbuf_printf(&name, "block %s warp %u", strbuf_text(&block), warp);
    json_open(&r->fields, NULL, '{');
    json_put_u64(&r->fields, "id", warp);
    json_put_text(&r->fields, "name", strbuf_text(&name));
    json_close(&r->fields, '}');
    strbuf_free(&name);
  }
  json_close(&r->fields, ']');
  strbuf_free(&block);
  unsigned others = 0;
  for (const timeline_block *each = t->blocks->next; each; each = each->next) others++;
  if (others)
    strbuf_printf(&r->out, "%u more block%s under way.\n", others, others == 1 ? " is" : "s are");
  return PTXVM_OK;
}
