// keygroved audit find
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "fleet/devices/device.h"
#include "schemes/wire.h"
#include "service/audit/search.h"
#include "service/daemon/commands.h"

namespace keygrove {
namespace {

struct FindOptions {
  StateFlags folders;
  std::optional<std::string> signature;
  std::optional<std::string> public_key;
  std::optional<std::string> digest;
  std::optional<std::string> key;
  std::optional<std::string> index;
  std::optional<std::string> caller;
  std::optional<std::string> request_id;
  std::optional<std::string> event;
  std::optional<std::string> fleet;
  std::optional<std::string> device;
  bool json = false;
};

absl::StatusOr<std::vector<AuditCondition>> ConditionsOf(const FindOptions& options) {
  std::vector<AuditCondition> conditions;
  for (const auto& [field, value] : {std::pair("key", &options.key),
                                     {"index", &options.index},
                                     {"request_id", &options.request_id},
                                     {"event", &options.event},
                                     {"fleet", &options.fleet}}) {
    if (value->has_value()) conditions.push_back({{field}, *value});
  }
  if (options.caller.has_value()) {
    conditions.push_back(
        {{"caller", "callers_added", "callers_changed", "callers_removed"}, options.caller});
  }
  if (options.device.has_value()) {
    KG_ASSIGN_OR_RETURN(std::string id, CanonicalId(*options.device));
    conditions.push_back({{"device_id"}, std::move(id)});
  }
  if (options.digest.has_value()) {
    conditions.push_back({{"message_sha256"}, absl::AsciiStrToLower(*options.digest)});
  }
  if (options.signature.has_value()) {
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(*options.signature, kMaxSignatureSize));
    conditions.push_back({{"signature_sha256"}, Sha256Hex(file.Reveal())});
  }
  if (options.public_key.has_value()) {
    std::string raw;
    if (!absl::HexStringToBytes(*options.public_key, &raw)) {
      return absl::InvalidArgumentError("--public-key takes pairs of hex digits");
    }
    // The log knows an LMS key with HSS's count.
    const std::vector<PublicKey> readings = ParsePublicKey(AsBytes(raw));
    if (!readings.empty()) raw = AsText(EncodePublicKey(readings.front()));
    conditions.push_back({{"fingerprint", "fingerprints"}, Fingerprint(AsBytes(raw))});
  }
  if (conditions.empty()) return absl::InvalidArgumentError("say what to find, as with --caller");
  return conditions;
}

std::string Summary(TextFields& fields) {
  std::string text = absl::StrCat(fields["number"], "  ", fields["time"], "  ", fields["event"]);
  for (const char* name : {"caller", "method", "key", "index", "message_sha256", "request_id",
                           "operation", "fleet", "device_id", "reason"}) {
    if (!fields[name].empty()) absl::StrAppend(&text, "  ", name, "=", Shown(fields[name]));
  }
  return text;
}

absl::Status RunAuditFind(const FindOptions& options) {
  KG_ASSIGN_OR_RETURN(const StateFolder state, options.folders.Find());
  KG_ASSIGN_OR_RETURN(const std::vector<AuditCondition> conditions, ConditionsOf(options));
  bool found_any = false;
  KG_RETURN_IF_ERROR(
      SearchAudit(state.audit(), conditions, [&](std::string_view line, TextFields& fields) {
        found_any = true;
        std::cout << (options.json ? std::string(line) : Summary(fields)) << '\n';
        return absl::OkStatus();
      }));
  if (!std::cout.flush()) return absl::UnavailableError("cannot write to standard output");
  return found_any ? absl::OkStatus() : absl::NotFoundError("the audit log has no such record");
}

}  // namespace

void AddFindCommand(Command& audit) {
  Command find = audit.AddCommand("find", "Print the records that meet all the given conditions",
                                  "audit find --config config --signature firmware.sig");
  auto& options = find.Keep<FindOptions>();
  options.folders.Add(find);
  find.Add("--signature", options.signature, "A file with a held key's signature");
  find.Add("--digest", options.digest, "A signed message's SHA-256, in hex");
  find.Add("--key", options.key, "A held key's name");
  find.Add("--index", options.index, "A signature's index");
  find.Add("--public-key", options.public_key, "A key that was released or is held, in hex");
  find.Add("--device", options.device, "A device's id");
  find.Add("--fleet", options.fleet, "A fleet's name");
  find.Add("--caller", options.caller, "A caller's name");
  find.Add("--event", options.event, "A kind of record, such as taken or reloaded");
  find.Add("--request-id", options.request_id, "A request's id");
  find.Switch("--json", options.json, "Print each record whole, as the log has it");
  find.Runs([&] { return RunAuditFind(options); });
}

}  // namespace keygrove
