#include "service/held/making.h"

#include "absl/strings/str_cat.h"
#include "base/crypto/sha256.h"
#include "base/status_macros.h"
#include "keys/public/link.h"
#include "keys/sealing/sealed_file.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

// One for each sector but the first.
absl::StatusOr<std::vector<Sealer>> SealersOfSpares(const v1::MakeKeyRequest& request) {
  const int spares = std::max(static_cast<int>(request.spec().sectors()), 1) - 1;
  const int given = request.spares_size();
  if (given != spares && (given != 1 || spares == 0)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the first sector stays on the server, and ", spares,
        " are spare; they need one recipient for all or one for each, and not ", given));
  }
  std::vector<Sealer> sealers;
  for (int i = 0; i < spares; ++i) {
    KG_ASSIGN_OR_RETURN(Sealer sealer, SealerFor(request.spares(i % given)));
    sealers.push_back(std::move(sealer));
  }
  return sealers;
}

// `holders` has the recipients' fingerprints.
absl::StatusOr<v1::MakeKeyResponse> SealSpares(const GeneratedKey& key,
                                               const std::vector<Sealer>& sealers,
                                               std::vector<std::string> holders,
                                               const std::string& caller,
                                               const std::optional<KeyPair>& issuer) {
  holders.push_back(issuer->public_half().fingerprint());
  holders = HoldersOf(std::move(holders), /*caller_has_seeds=*/false);
  v1::MakeKeyResponse response;
  std::vector<EnvelopeAndOrigin> files;
  for (size_t sector = 1; sector < key.sectors.size(); ++sector) {
    const Sealer& sealer = sealers.at(sector - 1);
    KG_ASSIGN_OR_RETURN(const Bytes sealed,
                        sealer.Seal(EncodeKeyFile(key.sectors[sector]).Reveal()));
    v1::Envelope& envelope = *response.add_spares();
    envelope.set_protection(v1::Envelope::PROTECTION_CMS);
    envelope.set_content(AsText(sealed));
    envelope.set_suffix(absl::StrCat(".sector-", sector, ".key"));
    files.push_back({AsBytes(envelope.content()),
                     {sealer.recipient().fingerprint(), PublicKeyOf(key.key()), envelope.suffix(),
                      caller, holders}});
  }
  KG_ASSIGN_OR_RETURN(const std::vector<Bytes> trailers, MakeTrailers(files, issuer));
  for (int i = 0; i < response.spares_size(); ++i) {
    response.mutable_spares(i)->set_trailer(AsText(trailers.at(i)));
  }
  return response;
}

absl::StatusOr<Job> JobForHeldKey(const v1::MakeKeyRequest& request) {
  const v1::KeySpec& spec = request.spec();
  KG_ASSIGN_OR_RETURN(Job job, Job::Take(spec));
  KG_RETURN_IF_ERROR(CheckAllKnown(request));
  KG_RETURN_IF_ERROR(CheckHeldKeyName(request.name()));
  KG_RETURN_IF_ERROR(CheckCanBeHeld(job.order.params));
  if (job.order.count != 1 || job.order.seeds.has_value() || spec.portable() ||
      !spec.recipients().empty() || (!spec.format().empty() && spec.format() != kOwnFormat)) {
    return absl::InvalidArgumentError(
        "a held key is one key in Keygrove's own format, from fresh seeds, and is not portable");
  }
  return job;
}

// For a caller that did not get to store them.
absl::StatusOr<v1::MakeKeyResponse> SparesAgain(Call& call, const HeldKey& key) {
  const KeyEntry entry = key.entry();
  v1::MakeKeyResponse response;
  if (!response.ParseFromString(entry.spares)) {
    return absl::InternalError("the stored spares are damaged");
  }
  *response.mutable_key() = key.Describe();
  // A restored server may have delivered them since.
  if (response.key().state() != v1::HeldKey::STATE_ACTIVE) {
    return absl::FailedPreconditionError(response.key().reason());
  }
  call.Note("fingerprint", Fingerprint(entry.public_key));
  KG_RETURN_IF_ERROR(call.Allow());
  return response;
}

}  // namespace

absl::Status CheckCanBeHeld(const ParameterSet& params) {
  if (!RowOf(params).is_experimental) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(params.name, " is experimental, and a server holds only keys of standard sets"));
}

absl::StatusOr<v1::MakeKeyResponse> MakeHeldKey(Call& call, const v1::MakeKeyRequest& request,
                                                Operations& operations, HeldKeys& keys) {
  KG_ASSIGN_OR_RETURN(Job job, JobForHeldKey(request));
  KG_ASSIGN_OR_RETURN(const std::vector<Sealer> sealers, SealersOfSpares(request));
  std::vector<std::string> recipients;
  recipients.reserve(sealers.size());
  for (const Sealer& sealer : sealers) recipients.push_back(sealer.recipient().fingerprint());
  call.Note("key", request.name());
  call.Note("params", job.order.params.name);
  call.Note("recipients", recipients);
  KG_RETURN_IF_ERROR(call.PermitKeys({job.order.params.name, 1, false, recipients}));

  const std::string asker =
      absl::StrCat(Sha256Hex(AsBytes(request.SerializeAsString())), " ", call.caller());
  if (const auto made = keys.Find(request.name());
      made.ok() && (*made)->entry().spares_for == asker) {
    return SparesAgain(call, **made);
  }
  KG_RETURN_IF_ERROR(keys.CheckHasRoomFor(request.name()));

  v1::MakeKeyResponse response;
  const auto keep = [&](Generation& work, const Needs& /*needs*/) -> absl::Status {
    KG_ASSIGN_OR_RETURN(GeneratedKey key, TakeFirstKey(work, [&](double /*fraction*/) {
                          return call.CheckGoesOn();
                        }));
    KG_ASSIGN_OR_RETURN(response,
                        SealSpares(key, sealers, recipients, call.caller(), operations.issuer()));
    KeyEntry entry = {.name = request.name(), .spares = response.SerializeAsString()};
    if (!sealers.empty()) entry.spares_for = asker;
    const auto record = [&, fingerprint = Fingerprint(PublicKeyOf(key.key()))] {
      KG_RETURN_IF_ERROR(call.Authorize());
      call.Note("fingerprint", fingerprint);
      call.Note("backend", key.backend);
      return call.RecordEvent("made");
    };
    const SignatureIndex first = key.key().range.first;
    KG_ASSIGN_OR_RETURN(
        const std::shared_ptr<HeldKey> held,
        keys.Add(std::move(entry), {std::move(key.sectors.front()), first, std::nullopt}, record));
    *response.mutable_key() = held->Describe();
    return absl::OkStatus();
  };
  KG_RETURN_IF_ERROR(operations.RunTransient(
      call.caller(), call.grant(), job, [&] { return call.Allow(); }, keep));
  return response;
}

}  // namespace keygrove
