// The streams and events that are made with no flags. calls.def hands the rest to the driver.
#include "runtime/cudart/cudart.h"

cudaError_t impl_cudaStreamCreate(cudaStream_t *stream) {
  return DRIVER(cuStreamCreateWithPriority, stream, CU_STREAM_DEFAULT, 0);
}

cudaError_t impl_cudaEventCreate(cudaEvent_t *event) {
  return DRIVER(cuEventCreate, event, CU_EVENT_DEFAULT);
}
