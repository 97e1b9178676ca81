// Lines over a Unix socket.
#include "vm/observe/debug/session/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

static bool send_all(int fd, const char *data, size_t size) {
  while (size > 0) {
    ssize_t sent = send(fd, data, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    data += sent;
    size -= (size_t)sent;
  }
  return true;
}

bool debug_channel_send(debug_channel *channel, const char *line) {
  return send_all(channel->fd, line, strlen(line)) && send_all(channel->fd, "\n", 1);
}

char *debug_channel_receive(debug_channel *channel) {
  strbuf *text = &channel->received;
  if (channel->taken > 0) {
    text->length -= channel->taken;
    memmove(text->data, text->data + channel->taken, text->length + 1);
    channel->taken = 0;
  }
  char *end = NULL;
  while (!text->data || !(end = memchr(text->data, '\n', text->length))) {
    char piece[4096];
    ssize_t size = recv(channel->fd, piece, sizeof piece, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0 || text->failed) return NULL;
    strbuf_append(text, piece, (size_t)size);
  }
  *end = '\0';
  channel->taken = (size_t)(end - text->data) + 1;
  return text->data;
}

bool debug_channel_is_ready(debug_channel *channel) {
  return channel->received.length > channel->taken ||
         poll(&(struct pollfd){channel->fd, POLLIN, 0}, 1, 0) > 0;
}

void debug_channel_close(debug_channel *channel) {
  if (channel->fd >= 0) {
    shutdown(channel->fd, SHUT_RDWR); // A child of the program may have a copy.
    close(channel->fd);
  }
  strbuf_free(&channel->received);
  *channel = (debug_channel){.fd = -1};
}

int debug_socket_open(const char *path, bool listens) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) {
    error_record(PTXVM_ERROR_LIMIT, "%s is too long a path for a socket", path);
    return -1;
  }
  memcpy(address.sun_path, path, strlen(path));
  const struct sockaddr *name = (const struct sockaddr *)&address;
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0 && (listens ? bind(fd, name, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                          : connect(fd, name, sizeof address) == 0))
    return fd;
  error_record_errno(errno, "cannot open the debugger's socket, %s", path);
  if (fd >= 0) close(fd);
  return -1;
}
