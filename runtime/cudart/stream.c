// The few calls on streams and events that differ from the driver's. calls.def forwards the rest.
#include "runtime/cudart/cudart.h"

cudaError_t impl_cudaStreamCreate(cudaStream_t *stream) {
  return DRIVER(cuStreamCreateWithPriority, stream, CU_STREAM_DEFAULT, 0);
}

cudaError_t impl_cudaEventCreate(cudaEvent_t *event) {
  return DRIVER(cuEventCreate, event, CU_EVENT_DEFAULT);
}

cudaError_t impl_cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
  return ms ? DRIVER(cuEventElapsedTime, ms, start, end) : cudaErrorInvalidValue;
}
