#include "base/files/stream_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/environment.h"
#include "base/status_macros.h"

namespace keygrove {

StreamCopy StreamCopy::Temporary() {
  return {FromEnvironment("TMPDIR").value_or("/tmp"), size_t{1} << 20};
}

absl::Status StreamCopy::Append(ByteView piece) {
  const bool uses_disk = WouldUseDisk(piece.size());
  size_ += piece.size();
  if (!uses_disk) {
    keygrove::Append(start_, piece);
    return absl::OkStatus();
  }
  if (!rest_.valid()) {
    std::string name = folder_ / "keygrove-XXXXXX";
    rest_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (!rest_.valid() || unlink(name.c_str()) != 0) {
      return FileError("keep a copy of the message in", folder_);
    }
  }
  return WriteAll(rest_.get(), folder_, piece);
}

absl::Status StreamCopy::Read(const std::function<void(ByteView)>& take) const {
  take(start_);
  Bytes buffer(rest_.valid() ? size_t{64} << 10 : 0);
  for (off_t done = 0; start_.size() + done < size_;) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(rest_.get(), buffer.data(), buffer.size(), done));
    if (got <= 0) return FileError("read the message's copy in", folder_, got < 0 ? errno : EIO);
    take(ByteView(buffer).first(got));
    done += got;
  }
  return absl::OkStatus();
}

}  // namespace keygrove
