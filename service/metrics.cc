#include "service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <optional>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "rpc/address.h"

namespace keygrove {
namespace {

constexpr std::pair<absl::StatusCode, const char*> kKindsOfFailure[] = {
    {absl::StatusCode::kUnauthenticated, "identity"},
    {absl::StatusCode::kPermissionDenied, "policy"},
    {absl::StatusCode::kResourceExhausted, "limit"},
    {absl::StatusCode::kInternal, "internal"},
    {absl::StatusCode::kDataLoss, "internal"},
};

}  // namespace

struct Metrics::Families {
  template <class Builder>
  auto& Add(Builder builder, const std::string& name, const std::string& help) {
    return builder.Name("keygrove_" + name).Help(help).Register(*registry);
  }
  prometheus::Family<prometheus::Counter>& Counters(const std::string& name,
                                                    const std::string& help) {
    return Add(prometheus::BuildCounter(), name, help);
  }
  void SetGauge(const std::string& name, const std::string& help, double value,
                const prometheus::Labels& labels = {}) {
    Add(prometheus::BuildGauge(), name, help).Add(labels).Set(value);
  }

  // One series for each of `values`, and no others.
  void SetEach(const std::string& name, const std::string& help, const std::string& label,
               const std::map<std::string, double>& values) {
    auto& family = Add(prometheus::BuildGauge(), name, help);
    for (const auto& [key, old] : std::exchange(last_values[name], values)) {
      if (!values.contains(key)) family.Remove(&family.Add({{label, key}}));
    }
    for (const auto& [key, value] : values) family.Add({{label, key}}).Set(value);
  }

  void SetStock(const std::map<std::string, HeldStock>& stock) {
    const auto set = [&](const std::string& name, const std::string& help, auto field) {
      std::map<std::string, double> values;
      for (const auto& [key, now] : stock) values[key] = now.*field;
      SetEach(name, help, "key", values);
    };
    set("held_key_remaining", "Signatures that a held key has left", &HeldStock::remaining);
    set("held_key_capacity", "Signatures that it had at first", &HeldStock::capacity);
    set("held_key_signs", "Whether it can sign now", &HeldStock::signs);
  }

  std::map<std::string, std::map<std::string, double>> last_values;
  const std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls = Counters("calls_total", "Finished calls");
  prometheus::Family<prometheus::Counter>& keys =
      Counters("keys_released_total", "Sealed keys sent to callers");
  prometheus::Family<prometheus::Counter>& faults =
      Counters("device_faults_total", "Devices taken out of use");
  prometheus::Family<prometheus::Counter>& failures =
      Counters("call_failures_total", "Calls that were refused, or failed within the server");
  std::optional<prometheus::Exposer> exposer;
};

// Prometheus's increase() sees the first failure only if the series was there before it.
Metrics::Metrics() : families_(std::make_unique<Families>()) {
  for (const auto& [code, kind] : kKindsOfFailure) families_->failures.Add({{"kind", kind}});
}

Metrics::~Metrics() = default;

void Metrics::CountCall(std::string_view method, absl::StatusCode code, absl::Duration time) {
  const std::string name(method);
  families_->calls.Add({{"method", name}, {"code", absl::StatusCodeToString(code)}}).Increment();
  for (const auto& [failure, kind] : kKindsOfFailure) {
    if (failure == code) families_->failures.Add({{"kind", kind}}).Increment();
  }
  families_->Add(prometheus::BuildHistogram(), "call_seconds", "How long calls took")
      .Add({{"method", name}},
           prometheus::Histogram::BucketBoundaries{0.01, 0.1, 1, 10, 100, 1000, 10000})
      .Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountReleasedKey(const std::string& backend) {
  families_->keys.Add({{"backend", backend}}).Increment();
}

void Metrics::CountDeviceFault(const std::string& device) {
  families_->faults.Add({{"device", device}}).Increment();
}

void Metrics::SetReloadOutcome(std::string_view part, bool ok) {
  families_->SetGauge("reload_failed", "Whether an older version is still in force", ok ? 0 : 1,
                      {{"part", std::string(part)}});
}

absl::StatusOr<std::string> Metrics::Listen(const std::string& address) {
  const auto parts = SplitHostAndPort(address);
  if (!parts.ok() || IsSocketAddress(address)) {
    return absl::InvalidArgumentError("the address for metrics must be HOST:PORT");
  }
  try {
    // These are CivetWeb's options. Its [::] would leave out IPv4, unlike that of --listen. The
    // short queue keeps scrapers from the descriptors that the server needs for its files, and the
    // short wait keeps silent connections from holding the threads.
    families_->exposer.emplace(std::vector<std::string>{
        "listening_ports", parts->first == "::" ? "+" + parts->second : address, "num_threads", "2",
        "connection_queue", "2", "request_timeout_ms", "500"});
  } catch (const std::runtime_error&) {
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": it is in use, or is not this machine's"));
  }
  families_->exposer->RegisterCollectable(families_->registry);
  return absl::StrCat(address.substr(0, address.rfind(':') + 1),
                      families_->exposer->GetListeningPorts().at(0));
}

std::string Metrics::Render(const Gauges& gauges) {
  Families& f = *families_;
  const auto seconds = [](absl::Time time) {
    return static_cast<double>(absl::ToUnixSeconds(time));
  };
  f.SetGauge("ready", "Whether the health check passes", gauges.ready ? 1 : 0);
  f.SetGauge("calls_in_progress", "Calls in progress", gauges.calls);
  f.SetGauge("operations", "Requests that are running or hold keys", gauges.operations);
  f.SetGauge("stored_bytes", "Space that is set aside for sealed results", gauges.stored_bytes);
  f.SetGauge("audit_records", "The last audit record's number", gauges.audit_records);
  f.SetGauge("certificate_expiry_seconds", "When the server's certificate expires",
             seconds(gauges.certificate_expiry));
  f.SetStock(gauges.held_keys);
  const Outlook& outlook = gauges.outlook;
  f.SetGauge("callers_expiring", "Callers whose certificates end soon", outlook.callers_expiring);
  f.SetGauge("quota_used_ratio", "The largest share of a caller's daily quota", outlook.quota_used);
  f.SetEach("fleet_used_ratio", "The share of a fleet's max_devices", "fleet", outlook.fleet_used);
  f.SetEach("station_used_ratio", "The largest share of a station's", "fleet",
            outlook.station_used);
  f.SetGauge("metrics_time_seconds", "When these metrics were written", seconds(absl::Now()));
  return prometheus::TextSerializer().Serialize(f.registry->Collect());
}

}  // namespace keygrove
