// The program's own functions, run in stream order.
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/host/faults.h"

static void run_host_work(const vmd_work *work, vmd_context *context) {
  const vmd_host_work *host = &work->host;
  const CUresult status = vmd_context_fault(context)->result;
  vmd_context_flush(context);
  vmd_unlock();
  vmd_faults_unblock();
  vmd_set_in_callback(true);
  if (host->function != NULL) {
    host->function(host->user);
  } else {
    host->callback(host->stream, status, host->user);
  }
  vmd_set_in_callback(false);
  vmd_lock();
}

static CUresult make_work(const vmd_host_work *host, vmd_work **work) {
  if (host->function == NULL && host->callback == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_HOST, NULL, work));
  (*work)->run = run_host_work;
  (*work)->runs_after_fault = host->callback != NULL;
  (*work)->host = *host;
  return CUDA_SUCCESS;
}

CUresult vmd_host_work_new(CUhostFn function, void *user, vmd_work **work) {
  return make_work(&(vmd_host_work){.function = function, .user = user}, work);
}

CUresult vm_cuLaunchHostFunc(CUstream on, CUhostFn function, void *user) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_host_work_new(function, user, &work));
  return vmd_stream_submit(stream, work);
}

CUresult vm_cuStreamAddCallback(CUstream on, CUstreamCallback callback, void *user,
                                unsigned flags) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_capture_forbid_on(stream));
  CHECK(make_work(&(vmd_host_work){.callback = callback, .stream = on, .user = user}, &work));
  return vmd_stream_submit(stream, work);
}
