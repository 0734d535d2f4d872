#include "client/cli/fleet/check.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/trust_flags.h"
#include "fleet/handout/check.h"
#include "keys/private/key_folder.h"
#include "keys/sealing/report_seal.h"

namespace keygrove {
namespace {

struct CheckFlags {
  std::string folder;
  TrustFlags trust;
  bool public_only = false;
  bool json = false;
};

std::string_view Verdict(const Trust& trust) {
  return trust.takes_anyone() ? ". Checked integrity only, and not who made it.\n"
                              : ", and the trusted issuer signed it.\n";
}

// A public key that lies beside its report will be taken for the one that the report vouches for.
absl::Status CheckPublicKeysIn(const std::filesystem::path& folder, const CheckedReport& report) {
  for (const auto& [name, public_key] : report.public_keys) {
    if (!KeyNumberOf(name).has_value()) continue;
    const std::filesystem::path path = folder / absl::StrCat(name, kPublicSuffix);
    KG_ASSIGN_OR_RETURN(const bool is_there, Exists(path));
    if (!is_there) continue;
    KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(path, 1 << 20));
    if (ToHex(file.Reveal()) != public_key) {
      return AboutFile(path, absl::DataLossError("it is not the public key that the report names"));
    }
  }
  return absl::OkStatus();
}

absl::Status RunCheckOfReport(const CheckFlags& flags, const Trust& trust) {
  KG_ASSIGN_OR_RETURN(const CheckedReport report, CheckReport(flags.folder, trust));
  KG_RETURN_IF_ERROR(CheckPublicKeysIn(std::filesystem::path(flags.folder).parent_path(), report));
  if (flags.json) {
    PrintJson(
        {{"keys", report.keys}, {"issuer", report.issuer}, {"trusted", !trust.takes_anyone()}});
  }
  (flags.json ? std::cerr : std::cout)
      << "The report of " << Counted(report.keys, "key") << " is whole" << Verdict(trust);
  return absl::OkStatus();
}

absl::Status RunCheck(const CheckFlags& flags) {
  KG_ASSIGN_OR_RETURN(const Trust trust, flags.trust.Read());
  std::error_code ignored;  // The check of a folder names what is wrong with the path.
  if (std::filesystem::is_regular_file(flags.folder, ignored))
    return RunCheckOfReport(flags, trust);
  const auto print = [&](std::string_view kind, const std::filesystem::path& file,
                         std::string_view detail) {
    if (flags.json) {
      PrintJson({{"problem", std::string(kind)},
                 {"file", file.string()},
                 {"detail", std::string(detail)}});
    } else {
      std::cout << kind << ": " << Shown(file) << ": " << detail << '\n';
    }
  };
  KG_ASSIGN_OR_RETURN(const CheckSummary summary,
                      CheckFleet({flags.folder, trust, flags.public_only, print}));
  if (!summary.ownership.ok()) Note(MessageWithAdvice(summary.ownership, kCommandAdvice));
  if (flags.json) {
    PrintJson({{"devices", summary.devices},
               {"keys", summary.keys},
               {"taken", summary.taken},
               {"is_copy", !summary.ownership.ok()},
               {"problems", summary.problems},
               {"issuer", summary.issuer},
               {"trusted", !trust.takes_anyone() && summary.origin.ok() && summary.problems == 0}});
  }
  if (summary.problems > 0) {
    return AboutFile(flags.folder, absl::DataLossError(Counted(summary.problems, "problem")));
  }
  if (!summary.origin.ok()) return AboutFile(flags.folder, summary.origin);
  (flags.json ? std::cerr : std::cout)
      << Counted(summary.devices, "device") << " with " << Counted(summary.keys, "key")
      << (summary.taken > 0 ? absl::StrCat(", ", summary.taken, " of them taken") : "")
      << (flags.public_only ? ": the manifest is whole"
                            : ": the manifest and all key files are whole")
      << Verdict(trust);
  return absl::OkStatus();
}

}  // namespace

void AddCheckCommand(CommandLine& line) {
  Command check = line.AddCommand("check", "Check a fleet's folder, or a report of gen, offline",
                                  "check fleet");
  auto& options = check.Keep<CheckFlags>();
  check.Add("dir", options.folder, "").Required();
  options.trust.Add(check);
  check.Switch("--public-only", options.public_only, "Look at no private file");
  AddJsonFlag(check, options.json);
  check.Runs([&] { return RunCheck(options); });
}

}  // namespace keygrove
