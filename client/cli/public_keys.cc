// keygrove inspect and pub
#include "base/file_io.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/output_file.h"
#include "keys/private/key_file.h"
#include "keys/public/public_key_file.h"

namespace keygrove {
namespace {

struct PublicKeyOptions {
  std::string file;
  std::string scheme;
  std::string form;
  std::string out = "-";
  bool json = false;
};

Record DescribeKey(std::string kind, const std::string& params, const PublicKey& key) {
  const Bytes raw = EncodePublicKey(key);
  return {{"kind", std::move(kind)},
          {"params", params},
          {"public_key", ToHex(raw)},
          {"fingerprint", Fingerprint(raw)},
          {"scheme", std::string(SchemeName(key))},
          {"levels", uint64_t{key.levels}}};
}

absl::StatusOr<PublicKey> SoleKeyIn(ByteView file, std::string_view scheme) {
  KG_ASSIGN_OR_RETURN(const std::vector<PublicKey> readings, DecodePublicKeyFile(file, scheme));
  return SoleReading(readings);
}

absl::StatusOr<Record> DescribeFile(ByteView file, std::string_view scheme) {
  if (!LooksLikeKeyFile(file)) {
    KG_ASSIGN_OR_RETURN(const PublicKey key, SoleKeyIn(file, scheme));
    return DescribeKey("public", ParamsName(key), key);
  }
  KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file));
  const PrivateKey& key = stored.key;
  Record record = DescribeKey("private", key.params.name, key.public_key);
  record.insert(record.end(), {{"next_index", stored.spent.ToDecimal()},
                               {"remaining", (key.range.end - stored.spent).ToDecimal()},
                               {"first_index", key.range.first.ToDecimal()},
                               {"end_index", key.range.end.ToDecimal()},
                               {"bds_k", static_cast<uint64_t>(key.levels.back().bds.k)},
                               {"passphrase", stored.locked_seeds.has_value()},
                               {"profile", key.profile},
                               {"bound", !key.mark_id.empty()}});
  return record;
}

absl::Status RunInspect(const PublicKeyOptions& options) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(options.file, kMaxKeyFileSize));
  const absl::StatusOr<Record> record = DescribeFile(file.Reveal(), options.scheme);
  if (!record.ok()) return AboutFile(options.file, record.status());
  PrintRecord(*record, options.json);
  return absl::OkStatus();
}

absl::Status RunPub(const PublicKeyOptions& options) {
  KG_ASSIGN_OR_RETURN(const SecretBytes file, ReadFile(options.file, kMaxKeyFileSize));
  const absl::StatusOr<PublicKey> key = SoleKeyIn(file.Reveal(), options.scheme);
  if (!key.ok()) return AboutFile(options.file, key.status());
  KG_ASSIGN_OR_RETURN(const Bytes content, EncodePublicKeyAs(*key, options.form));
  KG_ASSIGN_OR_RETURN(const OutputFile output,
                      OutputFile::Check(options.out, [&](ByteView old) { return old == content; }));
  KG_RETURN_IF_ERROR(output.Write(content));
  if (options.json && output.path() != "-")
    PrintJson(DescribeKey("public", ParamsName(*key), *key));
  return absl::OkStatus();
}

}  // namespace

void AddPublicKeyCommands(CommandLine& line) {
  Command inspect = line.AddCommand("inspect", "Describe a key or a certificate; prints no secret",
                                    "inspect keys/key-000000.key --json");
  auto& options = inspect.Keep<PublicKeyOptions>();
  inspect.Add("file", options.file, "").Required();
  AddSchemeFlag(inspect, options.scheme);
  AddJsonFlag(inspect, options.json);
  inspect.Runs([&] { return RunInspect(options); });

  Command pub = line.AddCommand("pub", "Write a public key in another form",
                                "pub --in keys/key-000000.key --to pem --out public.pem");
  pub.Add("--in", options.file, "A public key, a certificate or a private key").Required();
  pub.Add("--to", options.form, "The form").Required().OneOf(PublicKeyForms());
  pub.Add("-o,--out", options.out, "The file (default: standard output)");
  AddSchemeFlag(pub, options.scheme);
  AddJsonFlag(pub, options.json);
  pub.Runs([&] { return RunPub(options); });
}

}  // namespace keygrove
