// keygrove params: all parameter sets, or those that fit a need.
#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/output.h"
#include "rpc/durations.h"
#include "schemes/params.h"
#include "service/generation/messages.h"

namespace keygrove {
namespace {

struct ParamsOptions {
  ServiceFlags service;
  std::optional<std::string> signatures;
  uint64_t max_signature_bytes = UINT64_MAX;
  bool experimental = false;
  bool json = false;

  bool chooses() const { return signatures.has_value() || max_signature_bytes != UINT64_MAX; }
};

// The set itself if it signs often enough, or else the fewest levels of it that do. Equal levels
// are what every HSS verifier takes.
absl::StatusOr<std::optional<v1::ParameterSet>> WithEnoughSignatures(const v1::ParameterSet& set,
                                                                     const SignatureIndex& wanted) {
  KG_ASSIGN_OR_RETURN(const SignatureIndex count, SignatureIndex::FromDecimal(set.signatures()));
  if (count >= wanted) return set;
  for (size_t levels = 2; set.scheme() == "lms" && levels <= kMaxHssLevels; ++levels) {
    KG_ASSIGN_OR_RETURN(const ParameterSet hss,
                        FindParameterSet(absl::StrJoin(std::vector(levels, set.name()), ",")));
    if (SignatureCount(hss) >= wanted) return ToMessage(hss);
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<v1::ParameterSet>> SetsThatFit(const v1::ListParameterSetsResponse& list,
                                                          const ParamsOptions& options) {
  const absl::StatusOr<SignatureIndex> wanted =
      SignatureIndex::FromDecimal(options.signatures.value_or("1"));
  if (!wanted.ok() || *wanted == 0) {
    return absl::InvalidArgumentError("--signatures takes a positive whole number, in digits");
  }
  std::vector<v1::ParameterSet> sets;
  for (const v1::ParameterSet& listed : list.parameter_sets()) {
    KG_ASSIGN_OR_RETURN(const auto set, WithEnoughSignatures(listed, *wanted));
    if (set.has_value() && set->signature_bytes() <= options.max_signature_bytes) {
      sets.push_back(*set);
    }
  }
  if (options.chooses()) std::ranges::stable_sort(sets, {}, &v1::ParameterSet::signature_bytes);
  return sets;
}

// A server's policy may keep this caller from a set, and then gives no time for it.
absl::Status AddKeyTime(Client& client, const std::string& name, bool json, Record& record) {
  v1::KeySpec spec;
  spec.set_params(name);
  const absl::StatusOr<v1::EstimateResponse> estimate = client.Estimate(spec);
  if (absl::IsPermissionDenied(estimate.status())) {
    if (!json) record.emplace_back("key_time", "not allowed");
    return absl::OkStatus();
  }
  KG_RETURN_IF_ERROR(estimate.status());
  const absl::Duration time = FromMessage(estimate->duration());
  if (json) {
    record.emplace_back("key_seconds", absl::ToDoubleSeconds(time));
  } else {
    record.emplace_back("key_time", HumanDuration(time));
  }
  return absl::OkStatus();
}

Record DescribeSet(const v1::ParameterSet& set, const ParamsOptions& options) {
  Record record = {
      {"name", set.name()},
      {"hash", set.hash()},
      {"signatures", set.signatures()},
      {"public_key_bytes", uint64_t{set.public_key_bytes()}},
      {"signature_bytes", uint64_t{set.signature_bytes()}},
  };
  if (options.json) {
    record.insert(record.end(), {{"scheme", set.scheme()},
                                 {"n", uint64_t{set.n()}},
                                 {"height", uint64_t{set.height()}},
                                 {"levels", uint64_t{set.levels()}},
                                 {"compressions", set.compressions()}});
  }
  // A newer server may list sets that this program does not know.
  const absl::StatusOr<ParameterSet> known = FindParameterSet(set.name());
  if (options.chooses() || (options.json && known.ok())) {
    record.emplace_back("verify_compressions",
                        known.ok() ? Field(CompressionsToVerify(*known)) : Field("unknown"));
  }
  const bool is_draft = known.ok() && known->is_draft;
  if (options.json) {
    record.emplace_back("draft", is_draft);
    record.emplace_back("experimental", set.experimental());
  } else if (set.experimental()) {
    record.emplace_back("note", "experimental");
  } else {
    record.emplace_back("note", is_draft ? "draft" : "");
  }
  return record;
}

absl::Status RunParams(const ParamsOptions& options) {
  KG_ASSIGN_OR_RETURN(const std::unique_ptr<Client> client, options.service.Connect());
  KG_ASSIGN_OR_RETURN(const v1::ListParameterSetsResponse list,
                      client->ListParameterSets(options.experimental));
  KG_ASSIGN_OR_RETURN(const std::vector<v1::ParameterSet> sets, SetsThatFit(list, options));
  std::vector<Record> records;
  for (const v1::ParameterSet& set : sets) {
    Record& record = records.emplace_back(DescribeSet(set, options));
    if (!options.chooses()) continue;
    KG_RETURN_IF_ERROR(AddKeyTime(*client, set.name(), options.json, record));
    // An HSS name is wider than a screen.
    if (!options.json) std::ranges::rotate(record, record.begin() + 1);
  }
  if (records.empty()) Note("no parameter set fits");
  PrintRecords(records, options.json);
  return absl::OkStatus();
}

}  // namespace

void AddParamsCommand(CommandLine& line) {
  Command params = line.AddCommand("params", "List the parameter sets, or those that fit",
                                   "params --signatures 1000000 --max-signature-bytes 4000");
  auto& options = params.Keep<ParamsOptions>();
  params.Add("--signatures", options.signatures, "Only sets whose keys sign this often");
  params.Add("--max-signature-bytes", options.max_signature_bytes,
             "Only sets whose signatures are no longer");
  params.Switch("--experimental", options.experimental, "Also list sets that no standard has");
  options.service.AddServer(params);
  AddJsonFlag(params, options.json);
  params.Runs([&] { return RunParams(options); });
}

}  // namespace keygrove
