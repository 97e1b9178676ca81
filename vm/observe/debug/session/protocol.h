// How `ptxvm debug` talks to the debugger within the machine. Both are of one release.
//
// The command listens on the Unix socket that PTXVM_DEBUGGER names. Each launch connects, and
// hangs up when it has ended; the command serves one at a time. The launch speaks first, with
// {"kernel", "text"}, and then answers each request with one line of JSON. An answer has "error",
// or else "text" for people and the fields below. A request is one line:
//
//   VERB NUMBER FRAME TEXT
//
// NUMBER is a warp of the focus's block, and FRAME counts from its innermost; -1 means the focus's.
// For the verbs of the first group, NUMBER is that of a breakpoint.
//
//   break LOCATION[ if CONDITION]   "file", "line"; or "elsewhere" beside the error
//   watch EXPRESSION                "span", for `rewatch` in later launches
//   rewatch SPAN, delete
//
//   go MOTION, block INDEX, thread INDEX
//                                   a stop: "reason", "point", "warp", "description" and
//                                   "is_reverse"; or the end
//   interrupt                       only while one of those is under way, and has no answer
//
//   frame                           "file", "line"; selects it
//   backtrace                       "frames", each with "name", "file", "line" and "is_library"
//   warps                           "warps", each with "id" and "name"
//   print [/F] EXPRESSION           "value", "type" and "has_parts"
//   parts EXPRESSION, locals, arguments, registers, indices
//                                   "values", each as for print, with "name" and "expression"
//   lanes [/F] EXPRESSION, type EXPRESSION, list [LOCATION], disassemble
#ifndef VM_OBSERVE_DEBUG_SESSION_PROTOCOL_H
#define VM_OBSERVE_DEBUG_SESSION_PROTOCOL_H

#include "base/strbuf.h"

#define DEBUG_SOCKET_VARIABLE "PTXVM_DEBUGGER"
#define DEBUG_INTERRUPT "interrupt -1 -1 "

// One end of a connection. Set `fd`, and zero the rest.
typedef struct debug_channel {
  int fd;
  strbuf received;
  size_t taken; // The bytes of the last line, which are dropped next.
} debug_channel;

// Each is false or NULL once the other end has gone.
bool debug_channel_send(debug_channel *channel, const char *line);
char *debug_channel_receive(debug_channel *channel); // It lasts until the next.

// Whether receiving would not have to wait long.
bool debug_channel_is_ready(debug_channel *channel);

void debug_channel_close(debug_channel *channel);

// A socket that is connected to `path`, or else listens there; -1 with the error recorded.
int debug_socket_open(const char *path, bool listens);

#endif
