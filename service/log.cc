#include "service/log.h"

#include <unistd.h>

#include <atomic>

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

void Log(std::string_view level, std::string_view event, const Record& details) {
  if (!logging) return;
  Record record = {
      {"time", Timestamp()}, {"level", std::string(level)}, {"event", std::string(event)}};
  record.insert(record.end(), details.begin(), details.end());
  WriteAll(STDERR_FILENO, "the log", AsBytes(ToJson(record) + "\n")).IgnoreError();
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
