// Reading whole files, and writing files that appear whole or not at all. Errors name the path.
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <ptxvm/core.h>

// Reads a file or a pipe of at most `limit` bytes. A NUL follows the data, which the caller frees
// with mem_free. `size` may be NULL.
ptxvm_status file_read(const char *path, size_t limit, char **data, size_t *size);

// Creates a folder and its parents, where they are missing.
ptxvm_status file_make_folders(const char *path);

// A file being written, which has no name until it is committed. It then replaces the old file in
// one step, keeping that file's permissions; a symbolic link is followed. A device or a pipe, such
// as /dev/stdout, is written directly.
typedef struct output_file {
  int fd;
  bool direct;     // A device or a pipe, which may not be seekable.
  char *path;      // NULL when nothing is open.
  char *temporary; // Its name meanwhile, on file systems that have no unnamed files.
} output_file;

ptxvm_status output_open(output_file *file, const char *path);
ptxvm_status output_write(output_file *file, const void *data, size_t size);

// Writes at an offset. Several threads may do so at once.
ptxvm_status output_write_at(const output_file *file, const void *data, size_t size,
                             uint64_t offset);

// Puts the file in place, or discards it if that fails.
ptxvm_status output_commit(output_file *file);

// Harmless on a zeroed or committed file.
void output_discard(output_file *file);

// Open, write and commit.
ptxvm_status file_write(const char *path, const void *data, size_t size);

#endif
