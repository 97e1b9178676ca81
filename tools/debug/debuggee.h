// The process and its launches, as the command line and the adapter both see them. The breakpoints
// are kept here, and each launch is given them as it connects.
#ifndef TOOLS_DEBUG_DEBUGGEE_H
#define TOOLS_DEBUG_DEBUGGEE_H

#include <jansson.h>

#include "tools/debug/process.h"
#include "vm/observe/debug/session/protocol.h"

// A breakpoint or a watchpoint.
typedef struct point {
  int id;
  bool is_watch;
  bool is_temporary;
  bool is_disabled;
  bool is_deleted; // It stays listed until the launch has been told.
  bool is_known;   // To the launch in hand.
  char *what;      // The location, or the expression.
  char *condition; // Or NULL.
  char *where;     // As a kernel understood it; NULL while it is pending.
  char *span;      // Of a watchpoint in global memory.
  uint32_t line;
  uint64_t hits;
  uint64_t ignored; // How many more hits pass.
  char *owner;      // For the adapter: the source, or the kind of request, that set it.
  struct point *next;
} point;

typedef struct debuggee debuggee;

typedef struct debuggee_listener {
  void (*note)(void *user, const char *text);   // The debugger's own.
  void (*output)(void *user, const char *text); // The program's; with NULL that is not captured.
  void (*resolved)(void *user, const point *p); // A pending point has found its place.
  void *user;
} debuggee_listener;

struct debuggee {
  process process;
  debuggee_listener listener;
  debug_channel channel; // To the launch in hand, if any.
  point *points;
  int last_id;
  char *launch;    // Its description.
  bool is_started; // Until then, a kernel's file is held just before its launch.
  bool is_running;
  bool has_stopped;    // In the launch in hand.
  bool stops_at_entry; // Of the next launch.
  bool wants_pause;
  bool is_stale; // The points changed while it ran.
  int exit_code;
};

ptxvm_status debuggee_open(debuggee *d, const cli_args *args, debuggee_listener listener);
void debuggee_close(debuggee *d);

static inline bool debuggee_is_stopped(const debuggee *d) {
  return d->is_started && !d->is_running && d->channel.fd >= 0;
}

// Has a launch that has not started ready for requests, if the target is a kernel's file. False,
// with `exit_code` set, if that cannot be built.
bool debuggee_hold(debuggee *d);

// Starts from the beginning.
ptxvm_status debuggee_run(debuggee *d, bool stops_at_entry);
void debuggee_kill(debuggee *d);

// Sends a request, and gives its answer for json_decref; or NULL with the error recorded.
json_t *debuggee_ask(debuggee *d, const char *verb, int number, int frame, const char *text);

// Sends one whose answer is a stop.
ptxvm_status debuggee_resume(debuggee *d, const char *verb, int warp, const char *text);

void debuggee_interrupt(debuggee *d);

typedef enum debuggee_event {
  DEBUGGEE_STOPPED,
  DEBUGGEE_REFUSED, // It has not moved, and the error is recorded.
  DEBUGGEE_EXITED,
  DEBUGGEE_INPUT,
} debuggee_event;

// Waits while it runs. `input` may be -1. For a stop, `*stop` is the caller's to json_decref.
debuggee_event debuggee_wait(debuggee *d, int input, json_t **stop);

// ---- points.c ----

// Takes the flags and the texts of `wanted`. NULL with the error recorded, if it can never be hit.
point *points_add(debuggee *d, const point *wanted);
point *points_find(const debuggee *d, int id);
void points_delete(debuggee *d, point *p);

// Tells the launch of a change to the point.
ptxvm_status points_update(debuggee *d, point *p);

// Tells it of all that it does not know. False if a condition there means nothing.
bool points_synchronise(debuggee *d);
void points_forget_launch(debuggee *d, bool forgets_memory);

static inline const char *answer_text(const json_t *answer, const char *key) {
  const char *text = json_string_value(json_object_get(answer, key));
  return text ? text : "";
}

static inline int answer_number(const json_t *answer, const char *key) {
  return (int)json_integer_value(json_object_get(answer, key));
}

#endif
