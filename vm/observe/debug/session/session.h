// One launch under the debugger. While it is stopped, requests are served from within its callback.
// One that goes backwards ends the run, and the launch's loop then finds the moment and runs to it.
#ifndef VM_OBSERVE_DEBUG_SESSION_SESSION_H
#define VM_OBSERVE_DEBUG_SESSION_SESSION_H

#include "vm/observe/debug/expression/expression.h"
#include "vm/observe/debug/replay/timeline.h"
#include "vm/observe/debug/session/protocol.h"

typedef enum stop_reason {
  STOP_NONE,
  STOP_STEP,
  STOP_FOCUS,
  STOP_BREAKPOINT,
  STOP_WATCHPOINT,
  STOP_BRKPT,
  STOP_FINDING,
  STOP_FAULT,
  STOP_INTERRUPT,
  STOP_START, // Of the launch.
} stop_reason;

enum { STOP_NOTE_BYTES = 4096 };

typedef struct stop {
  stop_reason reason;
  uint64_t moment;
  timeline_thread who;
  int point; // The breakpoint or watchpoint.
  uint32_t
      level; // 1 plus the inlined call that the thread is taken to be in; 0 for the user's last.
  char note[STOP_NOTE_BYTES];
} stop;

typedef enum motion_kind {
  MOTION_CONTINUE,
  MOTION_START, // To the end of the kernel's prologue.
  MOTION_NEXT,
  MOTION_STEP,
  MOTION_FINISH,
  MOTION_NEXT_INSTRUCTION,
  MOTION_STEP_INSTRUCTION,
  MOTION_TRAVEL, // To where another thread first reaches an instruction.
  MOTION_SEEK,   // To a stop that has been found.
} motion_kind;

// Where the focus is going, and from where.
typedef struct motion {
  motion_kind kind;
  bool is_reverse;
  uint64_t origin;
  uint64_t block_began;
  timeline_thread who;
  uint32_t serial;
  uint32_t depth;
  uint32_t level;
  debug_place place;
  const debug_type *result; // For FINISH, of the function; once it has returned, its bits.
  uint64_t result_bits;
  bool has_result;
} motion;

// Something that a first run through the launch came upon.
typedef struct finding {
  uint64_t moment;
  timeline_thread who;
  const char *text;
} finding;

// A line of a file or of the PTX, or a function.
typedef struct location {
  const char *file;
  uint32_t line;
  bool is_ptx;
  const char *function;
} location;

typedef struct session {
  timeline timeline;
  debug_symbols *symbols;
  debug_channel channel;
  arena pool;
  arena scratch; // For one request.

  struct breakpoint_site **sites; // By serial.
  struct watchpoint *watchpoints;
  finding *findings; // In order of moment.
  size_t finding_count;
  size_t finding_capacity;

  motion motion;
  stop stop; // The latest, or for SEEK the next.
  bool must_rewind;
  bool must_restate;  // The stop has changed, though no time has passed.
  bool is_detached;   // The command has gone.
  uint64_t next_poll; // For an interruption.
  uint64_t poll_ns;
  uint64_t poll_interval;

  // While stopped.
  const vm_step_event *now; // NULL before the launch starts.
  timeline_thread focus;
  uint32_t frame;
  location listed; // Where `list` goes on; or zeros.
} session;

// A request, and its answer: the members of a JSON object, and the text for people.
typedef struct request {
  const char *verb;
  int number;
  int frame;
  const char *text;
  strbuf fields;
  strbuf out;
  bool resumes; // The launch goes on, and its next stop is the answer.
} request;

typedef ptxvm_status request_handler(session *s, request *r);

#define refuse(...) error_set(PTXVM_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

// ---- serve.c ----

// Answers requests until one resumes the launch.
void session_serve(session *s);
void session_greet(session *s);

// Tells the command of `s->stop`, and serves it. False if the run must end, to go back.
bool session_pause(session *s, const vm_step_event *event);

// Looks at the socket now and then. True if the command asks for a stop.
bool session_is_interrupted(session *s);

// ---- frames.c ----

// A call, real or inlined, of one thread.
typedef struct frame {
  vm_probe probe;
  uint32_t lane;
  uint32_t number;
  uint32_t level; // Among `places`, of which it is that one.
  debug_place places[DEBUG_MOST_PLACES];
} frame;

static inline const debug_place *frame_place(const frame *f) { return &f->places[f->level]; }

// Of a thread of the focus's block. False if it has exited, or past the outermost.
bool frame_innermost(session *s, uint32_t thread, frame *f, vm_thread_status *status);
bool frame_outward(session *s, frame *f);

// The number of a thread's innermost frame that is not a library's.
uint32_t frame_of_user(session *s, uint32_t thread);

// The thread that a request is about, and its frame.
ptxvm_status frame_thread_of(session *s, const request *r, uint32_t *thread);
ptxvm_status frame_of_request(session *s, const request *r, frame *f);

debug_context frame_context(session *s, const frame *f);

// "scale (n=4) at k.cu:12", and the line of source.
void frame_append_title(strbuf *out, session *s, const frame *f);
void frame_append_line(strbuf *out, session *s, const frame *f);

request_handler handle_frame, handle_backtrace;

// ---- locations.c ----

// It names the file as the module does, and moves a line on to the next with code if `slides`.
// NOT_FOUND if it may mean something to another kernel.
ptxvm_status location_parse(session *s, const char *text, bool slides, location *where);

// Calls `visit` for each instruction at which the location begins.
typedef ptxvm_status location_visitor(void *user, uint32_t serial, const debug_code *code,
                                      const debug_place *place);
ptxvm_status location_visit(session *s, const location *where, location_visitor *visit, void *user);

// ---- breakpoints.c and watchpoints.c ----

request_handler handle_break, handle_watch, handle_rewatch, handle_delete;

ptxvm_status breakpoints_open(session *s);
void watchpoints_delete(session *s, int id);

// Each fills in `*hit`, but for its moment, if it is a reason to stop. With `only`, a breakpoint
// counts for that thread alone.
bool breakpoints_test(session *s, const vm_step_event *event, const timeline_thread *only,
                      stop *hit);
bool watchpoints_test(session *s, bool is_reverse, stop *hit);

void watchpoints_note_write(void *user, const vm_site *site, const vm_access_event *event);
void watchpoints_forget_writes(session *s);
bool watchpoints_are_due(const session *s);

// ---- motion.c and reverse.c ----

request_handler handle_go, handle_block, handle_thread;

// Whether the motion's thread, which is running, stands where its kind of step may end; and then in
// which inlined call.
bool motion_may_stop(session *s, const vm_step_event *event, debug_place *place, uint32_t *level);

// Whether a step is before an instruction, and the frame has been set up.
bool motion_is_past_prologue(const vm_step_event *event);

// A breakpoint, a watchpoint or a finding.
bool motion_find_cause(session *s, const vm_step_event *event, stop *hit);
void motion_set_alarm(session *s, uint64_t also);

// Runs the launch to its end, by whatever way the command asks for.
ptxvm_status motion_run(session *s, vm_fault *fault);

// Finds the stop for a reverse motion or a travel, and makes the motion a SEEK to it.
ptxvm_status reverse_plan(session *s);

// ---- values.c, warps.c and listing.c ----

request_handler handle_print, handle_type, handle_lanes, handle_parts, handle_locals,
    handle_registers, handle_indices, handle_warps, handle_list, handle_disassemble;

#endif
