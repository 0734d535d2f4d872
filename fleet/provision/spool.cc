#include "fleet/provision/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"

namespace keygrove {

absl::StatusOr<Spool> Spool::Create() {
  const char* folder = std::getenv("TMPDIR");
  Spool spool(folder == nullptr || *folder == 0 ? "/tmp" : folder);
  std::string path = spool.folder_ / "keygrove-XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return spool.Error("make");
  if (unlink(path.c_str()) == 0) spool.file_.reset(fdopen(fd, "w+"));
  if (spool.file_ != nullptr) return spool;
  const Descriptor unused(fd);
  return spool.Error("make");
}

absl::Status Spool::Error(std::string_view action) const {
  const absl::Status cause = FileError(absl::StrCat(action, " a temporary file in"), folder_);
  return absl::UnavailableError(
      absl::StrCat(cause.message(), "; set TMPDIR to a folder that can be written and has room"));
}

absl::Status Spool::Add(std::string_view record) {
  const uint64_t size = record.size();
  if (fwrite(&size, sizeof(size), 1, file_.get()) != 1 ||
      fwrite(record.data(), 1, size, file_.get()) != size || fflush(file_.get()) != 0) {
    return Error("write");
  }
  ++records_;
  return absl::OkStatus();
}

// Counting the records keeps a file that ends early from passing for a shorter list.
absl::Status Spool::ForEach(const std::function<absl::Status(const std::string&)>& use) const {
  if (fseek(file_.get(), 0, SEEK_SET) != 0) return Error("read");
  for (uint64_t i = 0; i < records_; ++i) {
    errno = EIO;  // The end of the file sets none.
    uint64_t size = 0;
    if (fread(&size, sizeof(size), 1, file_.get()) != 1) return Error("read");
    std::string record(size, 0);
    if (fread(record.data(), 1, size, file_.get()) != size) return Error("read");
    KG_RETURN_IF_ERROR(use(record));
  }
  return absl::OkStatus();
}

}  // namespace keygrove
