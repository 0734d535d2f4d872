// Runs the programs as a user would.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "tests/support/testing.h"

namespace keygrove {

inline constexpr char kKeygrove[] = "client/keygrove";
inline constexpr char kKeygroved[] = "service/keygroved";

using Words = std::vector<std::string>;
inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// The path in an environment variable that tools/test sets; empty without it.
std::string ToolNamed(const char* variable);

struct Outcome {
  int exit_code = 0;  // Minus the signal, if one killed it.
  std::string out;
  std::string err;
};

void PrintTo(const Outcome& outcome, std::ostream* out);

MATCHER_P2(Exits, code, text, "") {
  return arg.exit_code == code && arg.err.find(text) != std::string::npos;
}
MATCHER(Succeeds, "") { return arg.exit_code == 0; }

class Child {
 public:
  // `prepare` runs in the child, between fork and exec.
  explicit Child(std::vector<std::string> command, const std::function<void()>& prepare = nullptr);
  ~Child();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  bool HasEnded() const;
  std::string ErrorsSoFar() const { return Slurp(output_ / "err"); }
  absl::Duration CpuTime() const;
  Outcome Wait();

 private:
  ScratchFolder output_;
  pid_t pid_;
};

Outcome Keygrove(std::vector<std::string> arguments,
                 const std::function<void()>& prepare = nullptr);

// Polls for up to a minute.
bool Eventually(const std::function<bool()>& condition);

}  // namespace keygrove
