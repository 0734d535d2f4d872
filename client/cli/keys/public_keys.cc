// keygrove inspect and pub
#include "base/files/file_io.h"
#include "base/status_macros.h"
#include "client/cli/advice.h"
#include "client/cli/commands.h"
#include "client/cli/held/stock.h"
#include "client/cli/keys/any_key.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "keys/formats/profile.h"
#include "keys/public/public_key_forms.h"
#include "schemes/slhdsa/prehash.h"

namespace keygrove {
namespace {

struct PublicKeyOptions {
  std::string file;
  KeyHint hint;
  std::string profile;
  std::string form;
  std::string prehash;
  std::string out = "-";
  PublicKeyStyle style;
  TrustFlags trust;
  bool json = false;
};

// The one that was asked for, or else the key's own.
absl::StatusOr<Profile> ProfileFor(const AnyKey& key, const PublicKeyOptions& options) {
  if (options.profile.empty()) return FindProfile(key.profile);
  KG_ASSIGN_OR_RETURN(const Profile profile, FindProfile(options.profile));
  if (key.params.empty()) return key.public_key.status();
  KG_ASSIGN_OR_RETURN(ParameterSet params, FindParameterSet(key.params));
  if (key.public_key.ok() && params.levels.size() != key.public_key->levels) {
    return absl::InvalidArgumentError(
        "a public HSS key does not tell its lower levels, so it cannot be held to a profile");
  }
  KG_RETURN_IF_ERROR(profile.check(params));
  return profile;
}

// The fingerprint is of the RFC's bytes in every profile, since high-water marks are named by it.
Record DescribeKey(const AnyKey& key, const Profile& profile) {
  Record record = {{"kind", key.kind}, {"params", key.params}};
  if (!key.raw.empty()) {
    record.insert(record.end(), {{"public_key", ToHex(profile.Form(key.raw))},
                                 {"fingerprint", Fingerprint(key.raw)}});
  }
  if (key.public_key.ok()) {
    record.insert(record.end(), {{"scheme", std::string(SchemeName(*key.public_key))},
                                 {"levels", uint64_t{key.public_key->levels}}});
    if (key.public_key->mode == KeyMode::kPrehash) {
      record.emplace_back("prehash", std::string(PrehashedSetOf(key.public_key->top)->hash->name));
    }
  }
  return record;
}

// What the link itself says is worth showing even if its key is out of reach.
void AddStockOfLink(const PublicKeyOptions& options, Record& record) {
  const auto stock = StockOfFile(options.file, options.hint.state_dir);
  if (!stock.ok()) Warn(MessageWithAdvice(stock.status(), kCommandAdvice));
  for (const auto& field : stock.value_or(std::nullopt).value_or(Record())) {
    const std::string& name = field.first;
    if (name == "state" || name == "next_index" || name == "remaining") record.push_back(field);
  }
}

absl::Status RunInspect(const PublicKeyOptions& options) {
  KG_ASSIGN_OR_RETURN(const AnyKey key, ReadAnyKey(options.file, options.hint, options.trust));
  KG_ASSIGN_OR_RETURN(const Profile profile, ProfileFor(key, options));
  Record record = DescribeKey(key, profile);
  record.insert(record.end(), key.details.begin(), key.details.end());
  if (key.kind == "link") AddStockOfLink(options, record);
  const std::string settings = SettingsFor(profile.name, key.params);
  if (!settings.empty()) record.emplace_back("settings", settings);
  if (key.params.empty())
    Note(MessageWithAdvice(AboutFile(options.file, key.public_key.status()), kCommandAdvice));
  PrintRecord(record, options.json);
  return absl::OkStatus();
}

absl::Status RunPub(const PublicKeyOptions& options) {
  KG_ASSIGN_OR_RETURN(AnyKey key, ReadAnyKey(options.file, options.hint, options.trust));
  if (!key.distrust.ok()) return AboutFile(options.file, key.distrust);
  if (!key.public_key.ok()) return AboutFile(options.file, key.public_key.status());
  KG_ASSIGN_OR_RETURN(const Profile profile, ProfileFor(key, options));
  if (options.style.bare && (options.form == "der" || options.form == "pem" ||
                             options.form == "hss" || options.form == "opentitan")) {
    return absl::InvalidArgumentError("--bare is for the forms raw, hex and c");
  }
  if (!options.prehash.empty()) {
    if (options.form != "der" && options.form != "pem") {
      return absl::InvalidArgumentError("--prehash is for the forms der and pem");
    }
    KG_ASSIGN_OR_RETURN(key.public_key, AsPrehashKey(*key.public_key, options.prehash));
  }
  PublicKeyStyle style = options.style;
  style.bare = style.bare || profile.bare || key.is_bare;
  KG_ASSIGN_OR_RETURN(const Bytes content, EncodePublicKeyAs(*key.public_key, options.form, style));
  KG_ASSIGN_OR_RETURN(const OutputFile output,
                      OutputFile::Check(options.out, [&](ByteView old) { return old == content; }));
  KG_RETURN_IF_ERROR(output.Write(content));
  key.kind = "public";
  key.params = ParamsName(*key.public_key);
  if (options.json && output.path() != "-") PrintJson(DescribeKey(key, profile));
  return absl::OkStatus();
}

void AddReadingFlags(Command& command, PublicKeyOptions& options) {
  AddKeyHintFlags(command, options.hint.scheme, options.hint.params);
  command.Add("--profile", options.profile, "The verifier (default: the key's own)")
      .OneOf(ProfileNames());
  options.trust.Add(command);
  AddJsonFlag(command, options.json);
}

}  // namespace

void AddPublicKeyCommands(CommandLine& line) {
  Command inspect = line.AddCommand("inspect", "Describe a key or a certificate; prints no secret",
                                    "inspect keys/key-000000.key --json");
  auto& options = inspect.Keep<PublicKeyOptions>();
  inspect.Add("file", options.file, "").Required();
  inspect.Add("--state-dir", options.hint.state_dir,
              "The folder of a bound key's high-water mark, which tells what is left");
  AddReadingFlags(inspect, options);
  inspect.Runs([&] { return RunInspect(options); });

  Command pub = line.AddCommand("pub", "Write a public key in another form",
                                "pub --in keys/key-000000.key --to pem --out public.pem");
  pub.Add("--in", options.file, "A public key, a certificate, a link or a private key").Required();
  pub.Add("--to", options.form, "The form").Required().OneOf(PublicKeyForms());
  pub.Add("-o,--out", options.out, "The file (default: standard output)");
  pub.Switch("--bare", options.style.bare, "LMS: leave out HSS's leading count");
  pub.Add("--name", options.style.symbol, "The C array's name (default: public_key)");
  AddOlderIdentifierFlag(pub, options.style.older_identifier);
  AddPrehashIdentifierFlag(pub, options.prehash);
  AddReadingFlags(pub, options);
  pub.Runs([&] { return RunPub(options); });
}

}  // namespace keygrove
