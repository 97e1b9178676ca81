// Anonymous files, and how another process finds one.
#include "vm/libcuda/shared/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

int vmd_shared_file_new(uint64_t size) {
  const int file = memfd_create("ptxvm", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file >= 0 && ftruncate(file, (off_t)size) == 0 && fcntl(file, F_ADD_SEALS, SEALS) == 0)
    return file;
  if (file >= 0) close(file);
  return vmd_fail(-1, "each thing that processes can share needs a file descriptor");
}

bool vmd_shared_file_size(int file, uint64_t *size) {
  struct stat facts;
  const int seals = fcntl(file, F_GET_SEALS);
  if (seals < 0 || (seals & SEALS) != SEALS || fstat(file, &facts) != 0) return false;
  *size = (uint64_t)facts.st_size;
  return true;
}

CUresult vmd_shared_file_give(int file, void *handle, CUmemAllocationHandleType type,
                              unsigned long long flags) {
  if (handle == NULL || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return vmd_fail(CUDA_ERROR_OPERATING_SYSTEM, "there are no more file descriptors");
  memcpy(handle, &copy, sizeof copy);
  return CUDA_SUCCESS;
}

vmd_share vmd_share_of(vmd_share_kind kind, int file, uint64_t size) {
  struct stat facts = {0};
  (void)fstat(file, &facts);
  return (vmd_share){kind, (uint64_t)getpid(), (uint64_t)file, facts.st_ino, size};
}

void vmd_share_write(const vmd_share *share, void *handle, size_t handle_size) {
  memset(handle, 0, handle_size);
  memcpy(handle, share, sizeof *share);
}

CUresult vmd_share_read(const void *handle, vmd_share_kind kind, CUresult otherwise,
                        vmd_share *share) {
  memcpy(share, handle, sizeof *share);
  if (share->kind != kind || share->size == 0)
    return vmd_fail(otherwise, "that is not a handle from the built-in machine");
  if (share->process == (uint64_t)getpid())
    return vmd_fail(CUDA_ERROR_INVALID_CONTEXT, "a process cannot open its own handle");
  return CUDA_SUCCESS;
}

// The descriptor may by now be any other file, which is better not opened.
void *vmd_share_map(const vmd_share *share, void *place) {
  char path[64];
  struct stat facts;
  uint64_t size = 0;
  void *pages = MAP_FAILED;
  (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRIu64, share->process, share->file);
  const bool is_there =
      stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_ino == share->inode;
  const int file = is_there ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file >= 0 && vmd_shared_file_size(file, &size) && size >= share->size)
    pages = mmap(place, share->size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0),
                 file, 0);
  if (file >= 0) close(file);
  if (pages != MAP_FAILED) return pages;
  return vmd_fail(NULL,
                  "process %" PRIu64 " no longer has what the handle names, or is another user's",
                  share->process);
}
