#include "service/log.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <mutex>

#include "absl/log/globals.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/files/file_io.h"

namespace keygrove {
namespace {

std::atomic<bool> logging = false;

std::string LineOf(std::string_view level, std::string_view event, const Record& details) {
  Record record = {
      {"time", Timestamp()}, {"level", std::string(level)}, {"event", std::string(event)}};
  record.insert(record.end(), details.begin(), details.end());
  return ToJson(record) + "\n";
}

// A reader that has stopped must not stop the server, so lines are dropped until it reads again.
// O_NONBLOCK would not do, since other processes may share the open file.
class ErrorStream {
 public:
  void Put(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (!Flush(0)) {
      ++lost_;
      return;
    }
    if (lost_ > 0) unsent_ = LineOf("error", "log_lines_lost", {{"count", lost_}});
    lost_ = 0;
    unsent_ += line;
    Flush(kPatienceMilliseconds);
  }

 private:
  static constexpr int kPatienceMilliseconds = 1000;

  bool Flush(int patience) {
    while (!unsent_.empty()) {
      pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
      if (TEMP_FAILURE_RETRY(poll(&stream, 1, patience)) == 0) return false;
      // A pipe that has any room takes this much without blocking.
      const std::string piece = unsent_.substr(0, PIPE_BUF);
      WriteAll(STDERR_FILENO, "the log", AsBytes(piece)).IgnoreError();
      unsent_.erase(0, piece.size());
    }
    return true;
  }

  std::mutex mutex_;
  std::string unsent_;
  uint64_t lost_ = 0;
};

void Log(std::string_view level, std::string_view event, const Record& details) {
  static auto* const kStream = new ErrorStream;
  if (logging) kStream->Put(LineOf(level, event, details));
}

class LibrarySink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    Log(absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity())), "library",
        {{"message", std::string(entry.text_message())}});
  }
};

}  // namespace

void StartLogging() {
  static auto* const kSink = new LibrarySink;
  if (logging.exchange(true)) return;
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(kSink);
}

void LogInfo(std::string_view event, const Record& details) { Log("info", event, details); }

void LogError(std::string_view event, const absl::Status& error, Record details) {
  details.emplace_back("message", std::string(error.message()));
  Log("error", event, details);
}

std::string Timestamp() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
}

}  // namespace keygrove
