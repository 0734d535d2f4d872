#include "base/program/process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/log/initialize.h"
#include "base/parallel.h"
#include "base/program/openssl_settings.h"

namespace keygrove {
namespace {

// A signal that the parent chose to ignore, as nohup does, stays ignored.
sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  return signals;
}

// Under a finite limit, locking would succeed now and make some later allocation fail.
bool MayLockAnyAmount() {
  if (rlimit limit = {};
      getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max == RLIM_INFINITY) {
    limit.rlim_cur = RLIM_INFINITY;
    return setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
  }
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective >> CAP_IPC_LOCK & 1) != 0;
}

int ExitCodeFor(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kOk:
      return 0;
    case kDataLoss:
      return 1;
    case kInvalidArgument:
    case kNotFound:
    case kAlreadyExists:
    case kFailedPrecondition:
      return 2;
    case kPermissionDenied:
    case kUnauthenticated:
    case kResourceExhausted:
      return 3;
    case kOutOfRange:
      return 4;
    default:
      return 5;
  }
}

// So that the new thread takes no signal from the one that waits for it.
void StartWithSignalsBlocked(absl::FunctionRef<void()> start) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  start();
}

}  // namespace

void PrepareProcess() {
  // If a standard stream is closed, a key file could get its descriptor, and messages with it.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // Linux ignores a limit of zero for cores that go to a pipe. One byte stops both kinds.
  const rlimit none = {1, 1};
  if (setrlimit(RLIMIT_CORE, &none) != 0) prctl(PR_SET_DUMPABLE, 0);
  std::signal(SIGXFSZ, SIG_IGN);
  StartParallelThreadsWith(&StartWithSignalsBlocked);
  absl::InitializeLog();
  if (const absl::Status started = StartOpenSsl(); !started.ok()) {
    std::exit(ReportOutcome(program_invocation_short_name, started, {}));
  }
}

bool ShieldMemory() {
#if !defined(KEYGROVE_SANITIZED)  // LeakSanitizer works as a debugger does.
  prctl(PR_SET_DUMPABLE, 0);
#endif
  return MayLockAnyAmount() && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0;
}

void BlockStopSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void UnblockStopSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

int AwaitStopSignal() {
  const sigset_t signals = StopSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  return signal;
}

void DieOfSignal(int signal) {
  UnblockStopSignals();
  std::raise(signal);
  _exit(128 + signal);
}

int ReportOutcome(std::string_view program, const absl::Status& status,
                  absl::Span<const Advice> advice) {
  if (!status.ok()) std::cerr << program << ": " << MessageWithAdvice(status, advice) << '\n';
  return ExitCodeFor(status.code());
}

}  // namespace keygrove
