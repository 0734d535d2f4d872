// Writes many files, and examines many lines, on all cores.
#pragma once

#include <string_view>
#include <vector>

#include "base/files/line_file.h"
#include "base/files/staged_file.h"
#include "base/parallel.h"

namespace keygrove {

// As WriteNewFiles, but the files come in sets of `set_size`, and get their names in order only
// within a set.
absl::Status WriteNewFileSets(const Folder& folder, absl::Span<const NewFile> files,
                              size_t set_size);

// As ForEachLine, but `take` also gets what `examine` has made of the line, on any thread. An error
// from `examine` counts as one from `take`.
template <class Result>
absl::StatusOr<LineFileEnd> ForEachExaminedLine(
    const std::filesystem::path& path,
    absl::FunctionRef<absl::StatusOr<Result>(std::string_view)> examine,
    absl::FunctionRef<absl::Status(std::string_view, Result&)> take) {
  std::vector<absl::StatusOr<Result>> results;
  size_t next = 0;
  const auto preview = [&](absl::Span<const std::string_view> lines) {
    results.clear();
    results.resize(lines.size());
    next = 0;
    ParallelFor(Stage::kEnter, lines.size(), [&](size_t i) {
      results[i] = examine(lines[i]);
      return results[i].status();
    }).IgnoreError();  // It is returned when its line's turn comes.
  };
  const auto take_next = [&](std::string_view line) {
    absl::StatusOr<Result>& result = results[next++];
    return result.ok() ? take(line, *result) : result.status();
  };
  return ForEachLine(path, take_next, preview);
}

}  // namespace keygrove
