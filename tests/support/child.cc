#include "tests/support/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "absl/time/clock.h"

namespace keygrove {

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << "exit " << outcome.exit_code << "\nstdout: " << outcome.out.substr(0, 1000)
       << "\nstderr: " << outcome.err;
}

Child::Child(std::vector<std::string> command, const std::function<void()>& prepare) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  const int out = open((output_ / "out").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  const int err = open((output_ / "err").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
  pid_ = fork();
  CHECK_GE(pid_, 0);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    std::signal(SIGINT, SIG_DFL);
    if (prepare) prepare();
    execvp(argv[0], argv.data());
    _exit(127);
  }
  close(out);
  close(err);
}

Child::~Child() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  Wait();
}

void Child::Signal(int signal) const { kill(pid_, signal); }

bool Child::HasEnded() const {
  siginfo_t info = {};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

absl::Duration Child::CpuTime() const {
  clockid_t clock = 0;
  timespec time = {};
  CHECK(clock_getcpuclockid(pid_, &clock) == 0 && clock_gettime(clock, &time) == 0);
  return absl::DurationFromTimespec(time);
}

std::string ToolNamed(const char* variable) {
  const char* path = std::getenv(variable);
  return path == nullptr ? "" : path;
}

Outcome Child::Wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), Slurp(output_ / "out"),
          Slurp(output_ / "err")};
}

Outcome Keygrove(std::vector<std::string> arguments, const std::function<void()>& prepare) {
  arguments.insert(arguments.begin(), kKeygrove);
  return Child(std::move(arguments), prepare).Wait();
}

bool Eventually(const std::function<bool()>& condition) {
  const absl::Time deadline = absl::Now() + absl::Minutes(1);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

}  // namespace keygrove
