// The installed `keygrove`: runs the smaller program in ../libexec that has the command. Loading
// gRPC takes far longer than a signature does. So that it adds little itself, it uses only libc.
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

namespace {

constexpr int kExitCodeOfFailure = 5;

const char* ProgramFor(std::span<char*> arguments) {
  const std::string_view command = arguments.size() > 1 ? arguments[1] : "";
  const auto may_name_cards = [](std::string_view word) { return word.starts_with("--backend"); };
  const bool is_light =
      command == "verify" || (command == "sign" && std::ranges::none_of(arguments, may_name_cards));
  return is_light ? "keygrove-signing" : "keygrove";
}

}  // namespace

int main(int argc, char** argv) {
  char self[PATH_MAX];
  if (realpath("/proc/self/exe", self) == nullptr) {
    std::perror("keygrove: cannot find its own folder through /proc/self/exe");
    return kExitCodeOfFailure;
  }
  *std::strrchr(self, '/') = '\0';
  char program[2 * PATH_MAX];
  std::snprintf(program, sizeof(program), "%s/../libexec/%s", self,
                ProgramFor({argv, argv + argc}));
  execv(program, argv);
  std::fprintf(stderr, "keygrove: cannot run %s: %m\n", program);
  return kExitCodeOfFailure;
}
