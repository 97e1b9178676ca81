// PTXVM_DEBUGGER connects the machine to `ptxvm debug`. PTXVM_FIRST_NAN=1 looks for the first NaN,
// and tells of it on stderr, or in PTXVM_REPORT_DIR beside the reports of vm/observe/environment.h.
#include "vm/libcuda/inquiry.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/watching.h"
#include "vm/libcuda/gate.h"
#include "vm/observe/debug/session/protocol.h"

static vm_inquiry *requested;
static vm_inquiry *lent;

static ptxvm_status leave_file(const char *folder, const char *suffix, const char *text) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d-nan.%s", folder, (int)getpid(), suffix);
  return file_write(path, text, strlen(text));
}

static ptxvm_status leave_answer(const char *folder, const char *text, const char *json) {
  strbuf object = {0};
  strbuf_printf(&object, "{\"findings\": null, \"profile\": null, \"first_nan\": %s}", json);
  ptxvm_status status = leave_file(folder, "json", strbuf_text(&object));
  strbuf_free(&object);
  return status == PTXVM_OK ? leave_file(folder, "txt", text) : status;
}

static void tell_of_nan(void *user, const vm_answer *answer) {
  (void)user;
  const char *folder = setting_text("PTXVM_REPORT_DIR");
  const char *text = strbuf_text(&answer->text);
  if (!folder || leave_file(folder, "found", "") != PTXVM_OK ||
      leave_answer(folder, text, strbuf_text(&answer->json)) != PTXVM_OK)
    (void)fputs(text, stderr);
}

ptxvm_status vmd_inquiry_start(void) {
  const char *socket = setting_text(DEBUG_SOCKET_VARIABLE);
  const char *folder = setting_text("PTXVM_REPORT_DIR");
  if (requested) return PTXVM_OK;
  if (socket) return vm_debugger_create(socket, environment_asks_for_nan(), &requested);
  if (!environment_asks_for_nan()) return PTXVM_OK;
  if (folder) TRY(leave_answer(folder, VM_NO_NAN_TEXT, "null"));
  return vm_nan_finder_create(tell_of_nan, NULL, &requested);
}

void vmd_inquiry_stop(void) {
  if (requested) requested->destroy(requested);
  requested = NULL;
}

void vmd_inquire(vm_inquiry *inquiry) {
  vmd_lock();
  lent = inquiry;
  vmd_unlock();
}

vm_inquiry *vmd_inquiry(void) { return lent ? lent : requested; }
