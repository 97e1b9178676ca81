// Reads the notation of the table of forms: slots, their choices, and what they need.
#include <stdio.h>
#include <stdlib.h>

#include "ptx/forms.h"

ptx_span ptx_span_split(ptx_span *rest, char separator) {
  ptx_span head = {rest->start, 0};
  while (head.length < rest->length && head.start[head.length] != separator) head.length++;
  size_t taken = head.length + (head.length < rest->length);
  rest->start += taken;
  rest->length -= taken;
  return head;
}

ptx_span ptx_form_name(const ptx_form *form, ptx_span *slots) {
  *slots = ptx_span_of(form->syntax);
  return ptx_span_split(slots, ' ');
}

bool ptx_next_slot(ptx_span *slots, ptx_slot *slot) {
  if (slots->length == 0) return false;
  ptx_span text = ptx_span_split(slots, ' ');
  slot->optional = text.start[0] == '[';
  slot->choices = slot->optional ? (ptx_span){text.start + 1, text.length - 2} : text;
  return true;
}

static ptx_span find_set(ptx_span name) {
  for (size_t i = 0; i < ptx_form_set_count; i++) {
    const ptx_form_set *set = &ptx_form_sets[i];
    if (set->name[1] == name.start[1] && ptx_span_is(name, set->name))
      return ptx_span_of(set->choices);
  }
  return name;
}

bool ptx_next_choice(ptx_choices *choices) {
  if (choices->rest_of_set.length == 0) {
    if (choices->rest.length == 0) return false;
    ptx_span next = ptx_span_split(&choices->rest, '|');
    choices->rest_of_set = next.start[0] == '$' ? find_set(next) : next;
  }
  choices->needs = ptx_span_split(&choices->rest_of_set, '|');
  choices->word = ptx_span_split(&choices->needs, '@');
  return true;
}

static ptx_target read_target(ptx_span text) {
  char *end = NULL;
  ptx_target target = {.sm = (uint32_t)strtoul(text.start, &end, 10)};
  if (end < text.start + text.length) target.suffix = *end;
  return target;
}

static bool target_covers(ptx_target have, ptx_target need) {
  uint32_t sm = have.sm == 101 ? 110 : have.sm; // PTX 9.0 renamed sm_101
  if (need.suffix == 'a') return have.suffix == 'a' && sm == need.sm;
  if (need.suffix == 'f') return have.suffix != 0 && sm / 10 == need.sm / 10 && sm >= need.sm;
  return sm >= need.sm;
}

bool ptx_target_meets(ptx_span needs, ptx_target target) {
  ptx_span targets = ptx_span_split(&needs, '/');
  if (targets.length == 0) return true;
  while (targets.length > 0)
    if (target_covers(target, read_target(ptx_span_split(&targets, ',')))) return true;
  return false;
}

uint32_t ptx_version_needed(ptx_span needs) {
  ptx_span_split(&needs, '/');
  if (needs.length == 0) return 0;
  return (uint32_t)(needs.start[0] - '0') * 10 + (uint32_t)(needs.start[2] - '0');
}

void ptx_describe_target(ptx_span needs, char *buffer, size_t size) {
  ptx_span targets = ptx_span_split(&needs, '/');
  size_t used = 0;
  buffer[0] = '\0';
  while (targets.length > 0 && used < size) {
    ptx_span one = ptx_span_split(&targets, ',');
    used += (size_t)snprintf(buffer + used, size - used, "%ssm_%.*s%s", used ? " or " : "",
                             PTX_SPAN_ARGS(one), read_target(one).suffix ? "" : " or newer");
  }
}
