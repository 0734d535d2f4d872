// What all tests share: status matchers, seeded inputs and scratch folders.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <ostream>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "schemes/params.h"
#include "schemes/scheme.h"

#define EXPECT_OK(expression) EXPECT_EQ(expression, absl::OkStatus())
#define ASSERT_OK(expression) ASSERT_EQ(expression, absl::OkStatus())

namespace keygrove {

// The sanitizers' builds are slower, and get smaller cases. This is no macro, so that they can use
// the ordinary build's test code.
extern const bool kSanitized;

// Whether this is `tools/test --full`.
bool FullRun();

// The cheapest set, and one of the same cost for each leaf that takes minutes.
inline constexpr char kSmallSet[] = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2";
inline constexpr char kMediumSet[] = "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2";
inline constexpr char kEndlessSet[] = "LMS_SHA256_M24_H25/LMOTS_SHA256_N24_W2";

template <class T>
T Must(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P2(IsError, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && status.message().find(text) != std::string_view::npos;
}

inline ParameterSet Set(std::string_view name) { return Must(FindParameterSet(name)); }

// A tree that no standard names, for tests that need every leaf from the plain scheme.
ParameterSet ToySet(const LeafParams& leaf, int height);

// "lms_SHA_256_n32_w8": fit for a test's name.
std::string Label(const LeafParams& params);
std::string Identifier(std::string text);

// With a byte-order mark.
std::string InUtf16(std::string_view utf8, bool big_endian);

Bytes FromHex(std::string_view hex);
SecretBytes RandomSeeds(const TreeParams& params, std::mt19937& random);

class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();

  std::string operator/(std::string_view name) const { return path_ / name; }
  std::string path() const { return path_; }

 private:
  std::filesystem::path path_;
};

std::set<std::string> NamesIn(const std::string& folder);
std::string Slurp(const std::string& path);
void Spit(const std::string& path, std::string_view content);

void PrintTo(const Node& node, std::ostream* out);
void PrintTo(const LeafParams& params, std::ostream* out);

}  // namespace keygrove
