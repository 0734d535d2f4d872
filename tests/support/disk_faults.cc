#include "tests/support/disk_faults.h"

#include <fcntl.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>

namespace keygrove {
namespace {

// WriteKeys makes its calls from several threads.
std::atomic<int> calls_until_fault = -1;
int fault_error = 0;
const char* struck_call = "";
bool unnamed_files_work = true;

bool Strikes(const char* call) {
  if (calls_until_fault < 0) return false;
  if (calls_until_fault-- != 0) return false;
  struck_call = call;
  errno = fault_error;
  return true;
}

}  // namespace

DiskFault::DiskFault(int failing, int error) {
  calls_until_fault = failing;
  fault_error = error;
  struck_call = "";
}
DiskFault::~DiskFault() { calls_until_fault = -1; }
std::string DiskFault::Struck() { return struck_call; }

NoUnnamedFiles::NoUnnamedFiles() { unnamed_files_work = false; }
NoUnnamedFiles::~NoUnnamedFiles() { unnamed_files_work = true; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's --wrap
// chooses these names.
extern "C" {

ssize_t __real_write(int fd, const void* data, size_t size);
int __real_fsync(int fd);
int __real_linkat(int from_dir, const char* from, int to_dir, const char* to, int flags);
int __real_renameat(int from_dir, const char* from, int to_dir, const char* to);
int __real_openat(int dir, const char* path, int flags, mode_t mode);

ssize_t __wrap_write(int fd, const void* data, size_t size) {
  return Strikes("write") ? -1 : __real_write(fd, data, size);
}
int __wrap_fsync(int fd) { return Strikes("fsync") ? -1 : __real_fsync(fd); }
int __wrap_linkat(int from_dir, const char* from, int to_dir, const char* to, int flags) {
  return Strikes("linkat") ? -1 : __real_linkat(from_dir, from, to_dir, to, flags);
}
int __wrap_renameat(int from_dir, const char* from, int to_dir, const char* to) {
  return Strikes("renameat") ? -1 : __real_renameat(from_dir, from, to_dir, to);
}
int __wrap_openat(int dir, const char* path, int flags, mode_t mode) {
  if (unnamed_files_work || (flags & O_TMPFILE) != O_TMPFILE) {
    return __real_openat(dir, path, flags, mode);
  }
  errno = EOPNOTSUPP;
  return -1;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace keygrove
