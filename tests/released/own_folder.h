// A test's own working folder, since the manual's examples name their files by relative paths.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

class InOwnFolder : public testing::Test {
 protected:
  InOwnFolder() {
    const std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / "own";
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    std::filesystem::current_path(folder);
    std::ofstream("firmware.bin") << "firmware";
  }
  ~InOwnFolder() override { std::filesystem::current_path(runfiles_); }

  // Runs a shell command that can call `keygrove` and `keygroved`.
  testing::AssertionResult Shell(const std::string& line) const {
    const std::string path =
        (runfiles_ / "client").string() + ":" + (runfiles_ / "service").string();
    // NOLINTNEXTLINE(bugprone-command-processor): the lines are the tests' own.
    const int status = std::system(("PATH=\"" + path + ":$PATH\"; " + line).c_str());
    return status == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << line;
  }

  // The key in `keys`, which has 1,024 signatures.
  testing::AssertionResult MakeKey() const {
    return Shell("keygrove gen --params LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2 --out keys");
  }

  testing::AssertionResult MakeStatelessKey() const {
    return Shell("keygrove gen --params SLH-DSA-SHA2-128s --out slh");
  }

  const std::filesystem::path runfiles_ = std::filesystem::current_path();
};
