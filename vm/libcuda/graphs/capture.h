// Stream capture, and the calls that it forbids. A forbidden call spoils the capture: it records
// nothing more, and ends with no graph.
#ifndef VM_LIBCUDA_GRAPHS_CAPTURE_H
#define VM_LIBCUDA_GRAPHS_CAPTURE_H

#include "vm/libcuda/streams/stream.h"

typedef struct vmd_capture vmd_capture;

// For a capturing stream.
CUresult vmd_capture_add(vmd_stream *stream, vmd_work *work);
CUresult vmd_capture_record(vmd_stream *stream, vmd_event *event);

// For a wait in which the stream is capturing, or the event was captured.
CUresult vmd_capture_wait(vmd_stream *stream, const vmd_event *event);

// For a stream that is being destroyed.
void vmd_capture_abandon(vmd_stream *stream);

// Spoils the capture, which may be NULL, and gives `result`.
CUresult vmd_capture_spoil(vmd_capture *capture, CUresult result);

// Each fails if the stream, any stream of the context, or the event is part of a capture.
CUresult vmd_capture_forbid_on(const vmd_stream *stream);
CUresult vmd_capture_forbid_in(const vmd_context *context);
CUresult vmd_capture_forbid_event(const vmd_event *event);

// Fails for the legacy stream while a blocking stream, which it would wait for, is capturing.
CUresult vmd_capture_check_implicit(const vmd_stream *stream);

// For calls that a replay would silently leave out, such as cuMemAlloc. It fails as the modes of
// the captures and of the calling thread say.
CUresult vmd_capture_check_unsafe(void);

#endif
