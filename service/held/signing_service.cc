#include "service/held/signing_service.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "keygrove/v1/signing_service.grpc.pb.h"
#include "keys/public/link.h"
#include "rpc/grpc_status.h"
#include "service/held/making.h"
#include "service/held/signing_desk.h"

namespace keygrove {
namespace {

bool MaySee(const Call& call, const std::string& key) {
  return call.grant().keeper || call.grant().sign.contains(key);
}

absl::Status NoteName(Call& call, const std::string& name) {
  KG_RETURN_IF_ERROR(CheckHeldKeyName(name));
  call.Note("key", name);
  return absl::OkStatus();
}

class SigningService final : public v1::SigningService::Service {
 public:
  SigningService(Gate& gate, HeldKeys& keys, Operations& operations, AuditLog& audit,
                 DiskRoom& disk, const Limits& limits, KeyPair intake)
      : gate_(gate),
        keys_(keys),
        operations_(operations),
        desk_(keys, audit, disk, operations.admission(), limits),
        intake_(std::move(intake)) {}

  grpc::Status Sign(grpc::ServerContext* context, grpc::ServerReader<v1::SignRequest>* reader,
                    v1::SignResponse* response) override {
    return Answer(context, "Sign", *response, [&](Call& call) {
      return desk_.Serve(call, [&](v1::SignRequest& next) { return reader->Read(&next); });
    });
  }

  grpc::Status ListKeys(grpc::ServerContext* context, const v1::ListKeysRequest* /*request*/,
                        v1::ListKeysResponse* response) override {
    return Answer(context, "ListKeys", *response,
                  [&](Call& call) -> absl::StatusOr<v1::ListKeysResponse> {
                    KG_RETURN_IF_ERROR(call.Allow());
                    v1::ListKeysResponse list;
                    for (v1::HeldKey& key : keys_.DescribeAll()) {
                      if (MaySee(call, key.name())) *list.add_keys() = std::move(key);
                    }
                    return list;
                  });
  }

  grpc::Status GetKey(grpc::ServerContext* context, const v1::GetKeyRequest* request,
                      v1::GetKeyResponse* response) override {
    return Answer(context, "GetKey", *response, [&](Call& call) { return Show(call, *request); });
  }

  grpc::Status MakeKey(grpc::ServerContext* context, const v1::MakeKeyRequest* request,
                       v1::MakeKeyResponse* response) override {
    return Answer(context, "MakeKey", *response,
                  [&](Call& call) { return MakeHeldKey(call, *request, operations_, keys_); });
  }

  grpc::Status GetIntake(grpc::ServerContext* context, const v1::GetIntakeRequest* /*request*/,
                         v1::Recipient* response) override {
    return Answer(context, "GetIntake", *response,
                  [&](Call& call) -> absl::StatusOr<v1::Recipient> {
                    KG_RETURN_IF_ERROR(call.Allow());
                    v1::Recipient recipient;
                    recipient.set_public_key(AsText(intake_.public_half().der()));
                    return recipient;
                  });
  }

  grpc::Status ImportKey(grpc::ServerContext* context, const v1::ImportKeyRequest* request,
                         v1::HeldKey* response) override {
    return Answer(context, "ImportKey", *response,
                  [&](Call& call) { return Import(call, *request); });
  }

  grpc::Status ChangeKey(grpc::ServerContext* context, const v1::ChangeKeyRequest* request,
                         v1::HeldKey* response) override {
    return Answer(context, "ChangeKey", *response, [&](Call& call) -> absl::StatusOr<v1::HeldKey> {
      KG_RETURN_IF_ERROR(CheckAllKnown(*request));
      KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> key, FindAndNote(call, request->name()));
      KG_RETURN_IF_ERROR(Change(call, *key, *request));
      return key->Describe();
    });
  }

  grpc::Status DestroyKey(grpc::ServerContext* context, const v1::DestroyKeyRequest* request,
                          v1::HeldKey* response) override {
    return Answer(context, "DestroyKey", *response, [&](Call& call) -> absl::StatusOr<v1::HeldKey> {
      KG_RETURN_IF_ERROR(CheckAllKnown(*request));
      KG_RETURN_IF_ERROR(FindAndNote(call, request->name()).status());
      return keys_.Destroy(request->name(), [&] { return call.Allow(); });
    });
  }

 private:
  template <class Response>
  grpc::Status Answer(grpc::ServerContext* context, std::string_view method, Response& response,
                      const auto& handler) {
    return ToGrpc(gate_.Serve(*context, method, [&](Call& call) -> absl::Status {
      KG_ASSIGN_OR_RETURN(response, handler(call));
      return absl::OkStatus();
    }));
  }

  absl::StatusOr<std::shared_ptr<HeldKey>> FindAndNote(Call& call, const std::string& name) {
    KG_RETURN_IF_ERROR(NoteName(call, name));
    KG_ASSIGN_OR_RETURN(std::shared_ptr<HeldKey> key, keys_.Find(name));
    call.Note("fingerprint", Fingerprint(key->entry().public_key));
    return key;
  }

  absl::StatusOr<v1::GetKeyResponse> Show(Call& call, const v1::GetKeyRequest& request) {
    KG_RETURN_IF_ERROR(NoteName(call, request.name()));
    if (!call.grant().keeper) KG_RETURN_IF_ERROR(call.PermitSigning(request.name()).status());
    KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> key, keys_.Find(request.name()));
    KG_RETURN_IF_ERROR(call.Allow());
    v1::GetKeyResponse response;
    if (!request.signature().empty()) {
      KG_ASSIGN_OR_RETURN(const bool is_own, key->SeemsToHaveSigned(AsBytes(request.signature())));
      response.set_seems_own(is_own);
    }
    *response.mutable_key() = key->Describe();
    return response;
  }

  absl::StatusOr<v1::HeldKey> Import(Call& call, const v1::ImportKeyRequest& request) {
    KG_RETURN_IF_ERROR(CheckAllKnown(request));
    KG_RETURN_IF_ERROR(NoteName(call, request.name()));
    const absl::StatusOr<SecretBytes> file = Unseal(intake_, AsBytes(request.envelope()));
    if (!file.ok()) {
      return absl::InvalidArgumentError(
          "the key is not sealed to this server, which may have restarted; try again");
    }
    KG_ASSIGN_OR_RETURN(const StoredKey stored, DecodeKeyFile(file->Reveal()));
    const PrivateKey& key = stored.key;
    if (stored.locked_seeds.has_value() || !key.mark_id.empty() || request.move().empty() ||
        !CheckRequestId(request.move()).ok()) {
      return absl::InvalidArgumentError(
          "a key must come without a passphrase or a mark, and with the name of its move");
    }
    KG_RETURN_IF_ERROR(CheckCanBeHeld(key.params));
    call.Note("params", key.params.name);
    call.Note("fingerprint", Fingerprint(PublicKeyOf(key)));
    call.Note("next_index", stored.spent.ToDecimal());
    call.Note("end_index", key.range.end.ToDecimal());
    KG_RETURN_IF_ERROR(call.PermitKeys({.params = key.params.name, .count = 1, .recipients = {}}));
    KG_ASSIGN_OR_RETURN(const std::shared_ptr<HeldKey> held,
                        keys_.Add({.name = request.name(), .move = request.move()}, stored,
                                  [&] { return call.Allow(); }));
    return held->Describe();
  }

  absl::Status Change(Call& call, HeldKey& key, const v1::ChangeKeyRequest& request) {
    const auto allow = [&] { return call.Allow(); };
    const auto note = [&](const std::string& change) { call.Note("change", change); };
    if (request.has_disabled()) {
      note(request.disabled() ? "disable" : "enable");
      return key.SetDisabled(request.disabled(), allow);
    }
    if (request.has_adopt()) {
      note("adopt");
      KG_RETURN_IF_ERROR(CheckAllKnown(request.adopt()));
      KG_ASSIGN_OR_RETURN(const auto index, SignatureIndex::FromDecimal(request.adopt().index()));
      call.Note("next_index", index.ToDecimal());
      call.Note("distrust_callers", request.adopt().distrust_callers());
      return key.Adopt(index, request.adopt().distrust_callers(), allow);
    }
    if (!request.arrived().empty()) {
      note("arrived");
      return keys_.Arrive(request.name(), request.arrived(), allow);
    }
    if (!request.spares_stored()) return absl::InvalidArgumentError("the request names no change");
    note("spares_stored");
    KG_RETURN_IF_ERROR(allow());
    return key.Amend([](KeyEntry& entry) { entry.spares = entry.spares_for = ""; });
  }

  Gate& gate_;
  HeldKeys& keys_;
  Operations& operations_;
  SigningDesk desk_;
  const KeyPair intake_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<grpc::Service>> MakeSigningService(Gate& gate, HeldKeys& keys,
                                                                  Operations& operations,
                                                                  AuditLog& audit, DiskRoom& disk,
                                                                  const Limits& limits) {
  KG_ASSIGN_OR_RETURN(KeyPair intake, KeyPair::Generate(KeyUse::kRecipient));
  return std::make_unique<SigningService>(gate, keys, operations, audit, disk, limits,
                                          std::move(intake));
}

}  // namespace keygrove
