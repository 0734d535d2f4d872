#include "base/files/parallel_files.h"

#include <algorithm>
#include "base/files/staged_file.h"

namespace keygrove {

absl::Status WriteNewFileSets(const Folder& folder, absl::Span<const NewFile> files,
                              size_t set_size) {
  // The threads share the descriptors, and their syncs share the file system's commits.
  constexpr int kMostWriters = 32;
  const int writers = std::min(ParallelThreads(), kMostWriters);
  const size_t group_size = kMostStagedFiles / writers;
  const size_t share_size = std::max<size_t>(group_size / set_size, 1) * set_size;
  std::vector<size_t> published((files.size() + share_size - 1) / share_size);
  const auto write_share = [&](size_t share) {
    return PublishNewFiles(folder, files.subspan(share * share_size, share_size), group_size,
                           published[share]);
  };
  absl::Status status = ParallelFor(Stage::kWrite, published.size(), write_share, writers);
  if (status.ok()) status = folder.Sync();
  for (size_t share = 0; !status.ok() && share < published.size(); ++share) {
    while (published[share] > 0) folder.Remove(files[share * share_size + --published[share]].name);
  }
  return status;
}

}  // namespace keygrove
