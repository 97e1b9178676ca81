// Whole-file input, and atomic output through O_TMPFILE, so that a killed process leaves nothing.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/mem.h"

enum { PIPE_READ_BYTES = 1 << 16, MOST_LINKS = 40 };

static ptxvm_status too_large(const char *path, size_t limit) {
  return error_set(PTXVM_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
}

static ptxvm_status read_to_end(int fd, const char *path, size_t limit, char **data, size_t *size) {
  struct stat info;
  if (fstat(fd, &info) != 0) return error_from_errno(errno, "cannot read %s", path);
  if (S_ISREG(info.st_mode) && (uint64_t)info.st_size > limit) return too_large(path, limit);
  size_t expected = info.st_size > 0 ? (size_t)info.st_size : PIPE_READ_BYTES;
  for (size_t capacity = 0;;) {
    // One byte for the NUL, and one so that the read that finds the end needs no more room.
    TRY(mem_reserve(data, &capacity, max_u64(expected, *size) + 2, 1));
    ssize_t count = read(fd, *data + *size, capacity - 1 - *size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return error_from_errno(errno, "cannot read %s", path);
    if (count > 0) *size += (size_t)count;
    if (*size > limit) return too_large(path, limit);
  }
  (*data)[*size] = '\0';
  return PTXVM_OK;
}

ptxvm_status file_read(const char *path, size_t limit, char **data, size_t *size) {
  *data = NULL;
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return error_from_errno(errno, "cannot open %s", path);
  size_t length = 0;
  ptxvm_status status = read_to_end(fd, path, limit, data, &length);
  close(fd);
  if (status != PTXVM_OK) {
    mem_free(*data);
    *data = NULL;
    return status;
  }
  if (size) *size = length;
  return PTXVM_OK;
}

ptxvm_status file_make_folders(const char *path) {
  char prefix[PATH_MAX];
  size_t length = strlen(path);
  if (length >= sizeof prefix) return error_from_errno(ENAMETOOLONG, "cannot create %s", path);
  for (size_t end = 1; end <= length; end++) {
    if (path[end] != '/' && path[end] != '\0') continue;
    memcpy(prefix, path, end);
    prefix[end] = '\0';
    struct stat info;
    if (stat(prefix, &info) == 0 && S_ISDIR(info.st_mode)) continue;
    if (mkdir(prefix, 0777) == 0) continue;
    int cause = errno; // Another process may have made it just now.
    if (stat(prefix, &info) != 0 || !S_ISDIR(info.st_mode))
      return error_from_errno(cause, "cannot create the folder %s", prefix);
  }
  return PTXVM_OK;
}

// The length of the folder part of `path`, with its final slash.
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

// The name that `path` leads to, which need not exist yet.
static char *follow_links(const char *path) {
  char *name = mem_strdup(path);
  for (int links = 0; name && links < MOST_LINKS; links++) {
    char target[PATH_MAX];
    ssize_t length = readlink(name, target, sizeof target);
    if (length <= 0) break;
    int kept = target[0] == '/' ? 0 : folder_length(name);
    char *next = mem_format("%.*s%.*s", kept, name, (int)length, target);
    mem_free(name);
    name = next;
  }
  return name;
}

static char *temporary_name(const char *path) {
  static atomic_uint counter;
  return mem_format("%.*s.ptxvm-%x-%x-%llx.tmp", folder_length(path), path, (unsigned)getpid(),
                    atomic_fetch_add(&counter, 1), (unsigned long long)clock_now_ns());
}

static ptxvm_status cannot_write(const output_file *file) {
  int cause = errno;
  return error_from_errno(cause, "cannot write %s", file->path);
}

static ptxvm_status open_unnamed(output_file *file) {
  char *folder = mem_format("%.*s.", folder_length(file->path), file->path);
  if (!folder) return PTXVM_ERROR_OUT_OF_MEMORY;
  // An unnamed file gets its name through /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  mem_free(folder);
  if (file->fd >= 0) return PTXVM_OK;
  file->temporary = temporary_name(file->path);
  if (!file->temporary) return PTXVM_ERROR_OUT_OF_MEMORY;
  file->fd = open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
  return file->fd >= 0 ? PTXVM_OK : cannot_write(file);
}

static ptxvm_status open_direct(output_file *file) {
  file->fd = open(file->path, O_WRONLY | O_CLOEXEC);
  return file->fd >= 0 ? PTXVM_OK : cannot_write(file);
}

ptxvm_status output_open(output_file *file, const char *path) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  *file = (output_file){.fd = -1, .direct = exists && !S_ISREG(old.st_mode)};
  if (!exists && (errno != ENOENT || !path[0]))
    return error_from_errno(errno, "cannot write %s", path);
  file->path = file->direct ? mem_strdup(path) : follow_links(path);
  if (!file->path) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = file->direct ? open_direct(file) : open_unnamed(file);
  if (status != PTXVM_OK)
    output_discard(file);
  else if (exists && !file->direct)
    fchmod(file->fd, old.st_mode & 0777);
  return status;
}

// A negative `offset` means the file's own position.
static ptxvm_status write_fully(const output_file *file, const char *data, size_t size,
                                off_t offset) {
  for (size_t done = 0; done < size;) {
    ssize_t count = offset < 0 ? write(file->fd, data + done, size - done)
                               : pwrite(file->fd, data + done, size - done, offset + (off_t)done);
    if (count < 0 && errno != EINTR) return cannot_write(file);
    if (count > 0) done += (size_t)count;
  }
  return PTXVM_OK;
}

ptxvm_status output_write(output_file *file, const void *data, size_t size) {
  return write_fully(file, data, size, -1);
}

ptxvm_status output_write_at(const output_file *file, const void *data, size_t size,
                             uint64_t offset) {
  return write_fully(file, data, size, (off_t)offset);
}

// linkat cannot replace a file, so an unnamed file first takes a temporary name.
static ptxvm_status give_temporary_name(output_file *file) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
  file->temporary = temporary_name(file->path);
  if (!file->temporary) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (linkat(AT_FDCWD, link, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
    return cannot_write(file);
  return PTXVM_OK;
}

static ptxvm_status put_in_place(output_file *file) {
  if (!file->direct && !file->temporary) TRY(give_temporary_name(file));
  int closed = close(file->fd);
  file->fd = -1;
  if (closed != 0) return cannot_write(file);
  if (!file->direct && rename(file->temporary, file->path) != 0) return cannot_write(file);
  mem_free(file->temporary);
  file->temporary = NULL;
  return PTXVM_OK;
}

ptxvm_status output_commit(output_file *file) {
  ptxvm_status status = put_in_place(file);
  output_discard(file);
  return status;
}

void output_discard(output_file *file) {
  if (!file->path) return;
  if (file->fd >= 0) close(file->fd);
  if (file->temporary) unlink(file->temporary);
  mem_free(file->temporary);
  mem_free(file->path);
  *file = (output_file){.fd = -1};
}

ptxvm_status file_write(const char *path, const void *data, size_t size) {
  output_file file;
  TRY(output_open(&file, path));
  ptxvm_status status = output_write(&file, data, size);
  if (status == PTXVM_OK) return output_commit(&file);
  output_discard(&file);
  return status;
}
