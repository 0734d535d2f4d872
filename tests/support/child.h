// Runs the programs as a user would.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/support/testing.h"

namespace keygrove {

inline constexpr char kKeygrove[] = "client/keygrove";
inline constexpr char kKeygroved[] = "service/keygroved";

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

  void Signal(int signal) const;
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
