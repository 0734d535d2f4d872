#include "client/signing/relay_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "base/threads/fork_gate.h"

namespace keygrove {
namespace {

// Of the library or the program that has this code.
std::filesystem::path OwnFolder() {
  Dl_info unused;
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&OwnFolder), &unused, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && *module->l_name != '\0';
  std::error_code error;
  return std::filesystem::canonical(is_library ? module->l_name : "/proc/self/exe", error)
      .parent_path();
}

// Found as this code is loaded, since a library's name may be relative to the working folder.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const std::filesystem::path* const kOwnFolder = new std::filesystem::path(OwnFolder());

std::string RelayProgram() {
  for (const char* place : {"../libexec/keygrove", "keygrove"}) {
    std::error_code error;
    const std::filesystem::path path = *kOwnFolder / place;
    if (path.is_absolute() && std::filesystem::is_regular_file(path, error)) return path;
  }
  return "keygrove";
}

// The host may have closed its standard streams, and would then write its messages into the socket.
Descriptor AboveStandardStreams(int fd) {
  const Descriptor original(fd);
  return Descriptor(fcntl(original.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace

RelayProcess::RelayProcess() : parent_(getpid()) {}

absl::StatusOr<std::unique_ptr<RelayProcess>> RelayProcess::Start() {
  if (getauxval(AT_SECURE) != 0) {
    return absl::InvalidArgumentError(
        "a set-user-id program cannot use a held key, since its user could steer the relay");
  }
  std::string program = RelayProgram();
  const auto failure = [&](int error) {
    return absl::UnavailableError(FileError("start the relay", program, error).message());
  };
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return failure(errno);
  const Descriptor theirs = AboveStandardStreams(ends[1]);
  Descriptor ours = AboveStandardStreams(ends[0]);
  if (!ours.valid() || !theirs.valid()) return failure(errno);
  std::unique_ptr<RelayProcess> relay(new RelayProcess);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  // In a process group of its own, it outlives a Ctrl-C that the host catches.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  int error = posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (error == 0)
      error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_WRONLY, 0);
  }
  std::string command = "relay";
  char* const arguments[] = {program.data(), command.data(), nullptr};
  if (error == 0) {
    error =
        posix_spawnp(&relay->child_, program.c_str(), &actions, &attributes, arguments, environ);
  }
  if (error != 0) return failure(error);
  relay->socket_ = std::move(ours);
  return relay;
}

RelayProcess::~RelayProcess() {
  if (!socket_.valid() || getpid() != parent_) return;
  // Closing would not do, since a forked child may have the socket too.
  shutdown(socket_.get(), SHUT_RDWR);
  const ForkGate gate = ForkGate::LetGo();
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

}  // namespace keygrove
