// Makes a system call fail, in tests that link this library.
#pragma once

#include <string>

namespace keygrove {

// While it lives, the calls "write", "fsync", "linkat" and "renameat" are counted together, and the
// one numbered `failing` (from 0) fails with `error`.
class DiskFault {
 public:
  DiskFault(int failing, int error);
  ~DiskFault();

  // The call that failed; empty if there were too few.
  static std::string Struck();
};

// While it lives, the file system seems to have no unnamed files, as on NFS.
class NoUnnamedFiles {
 public:
  NoUnnamedFiles();
  ~NoUnnamedFiles();
};

}  // namespace keygrove
