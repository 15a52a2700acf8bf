#pragma once

#include <sys/eventfd.h>

#include <cerrno>

#include "common/base/unique_fd.h"

namespace paddock {

// Wakes a thread that polls fd(). Signal may be called from any thread, and from a signal handler.
class Wakeup {
 public:
  int fd() const { return fd_.get(); }

  void Signal() const {
    const int saved_errno = errno;
    eventfd_write(fd(), 1);
    errno = saved_errno;
  }

  void Clear() const {
    eventfd_t count = 0;
    eventfd_read(fd(), &count);
  }

 private:
  UniqueFd fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace paddock
