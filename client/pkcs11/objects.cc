// "Object management functions". The keygrove command makes and removes keys, and the module none.
#include "base/status_macros.h"
#include "client/pkcs11/token.h"

namespace keygrove::pkcs11 {
namespace {

absl::StatusOr<Object> ObjectAt(const Token& token, CK_OBJECT_HANDLE handle) {
  std::optional<Object> object = token.FindObject(handle);
  if (!object.has_value()) return Failure(CKR_OBJECT_HANDLE_INVALID);
  return *std::move(object);
}

// No object is modifiable, copyable or destroyable.
CK_RV Prohibit(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE object) {
  return WithSession(session, [&](Token& token, Session&) {
    KG_RETURN_IF_ERROR(ObjectAt(token, object).status());
    return Failure(CKR_ACTION_PROHIBITED);
  });
}

// The five cases of "C_GetAttributeValue". An error ends the call, but a code does not.
absl::StatusOr<CK_RV> FillIn(CK_ATTRIBUTE& wanted, const Object& object, const Pin& pin) {
  const CK_ULONG capacity = std::exchange(wanted.ulValueLen, CK_UNAVAILABLE_INFORMATION);
  if (object.IsSensitive(wanted.type)) return CKR_ATTRIBUTE_SENSITIVE;
  const std::optional<size_t> size = object.AttributeSize(wanted.type);
  if (!size.has_value()) return CKR_ATTRIBUTE_TYPE_INVALID;
  if (wanted.pValue != nullptr) {
    if (capacity < *size) return CKR_BUFFER_TOO_SMALL;
    KG_ASSIGN_OR_RETURN(const std::optional<Bytes> value, object.Attribute(wanted.type, pin));
    std::ranges::copy(*value, static_cast<CK_BYTE*>(wanted.pValue));
  }
  wanted.ulValueLen = *size;
  return CKR_OK;
}

// What an application searches for.
class Template {
 public:
  static absl::StatusOr<Template> From(const CK_ATTRIBUTE* attributes, CK_ULONG count) {
    KG_ASSIGN_OR_RETURN(const auto given, ItemsAt(attributes, count));
    Template wanted;
    for (const CK_ATTRIBUTE& attribute : given) {
      KG_ASSIGN_OR_RETURN(
          const ByteView value,
          ItemsAt(static_cast<const CK_BYTE*>(attribute.pValue), attribute.ulValueLen));
      // A key is opened only once it matches in all else.
      wanted.terms_.insert(OpensKey(attribute.type) ? wanted.terms_.end() : wanted.terms_.begin(),
                           {attribute.type, value});
    }
    return wanted;
  }

  absl::StatusOr<bool> Matches(const Object& object, const Pin& pin) const {
    for (const auto& [type, value] : terms_) {
      KG_ASSIGN_OR_RETURN(const std::optional<Bytes> own, object.Attribute(type, pin));
      if (!own.has_value() || *own != value) return false;
    }
    return true;
  }

  // A file that cannot be read must not look like a key that is absent. Neither should it put the
  // other keys out of reach, so it does not matter once a search by identifier has found its key.
  absl::Status CheckMissesNothing(const Listing& listing, bool has_found) const {
    std::optional<std::string_view> label;
    for (const auto& [type, value] : terms_) {
      if (has_found && (type == CKA_ID || type == CKA_UNIQUE_ID)) return absl::OkStatus();
      if (type == CKA_CLASS && !IsClassOfKeys(value)) return absl::OkStatus();
      if (type == CKA_LABEL) label = AsText(value);
    }
    return listing.CheckIsComplete(label);
  }

 private:
  static bool IsClassOfKeys(ByteView value) {
    return std::ranges::any_of(kObjectClasses, [&](const CK_OBJECT_CLASS& each) {
      return value == ByteView(reinterpret_cast<const CK_BYTE*>(&each), sizeof(each));
    });
  }

  std::deque<std::pair<CK_ATTRIBUTE_TYPE, ByteView>> terms_;
};

absl::StatusOr<std::deque<CK_OBJECT_HANDLE>> Search(Token& token, const Template& wanted) {
  KG_ASSIGN_OR_RETURN(const auto listing, token.List());
  const Pin pin = token.pin();
  std::deque<CK_OBJECT_HANDLE> found;
  for (const std::shared_ptr<const Key>& key : listing->Keys()) {
    for (const CK_OBJECT_CLASS object_class : kObjectClasses) {
      const Object object = {key, object_class};
      if (object.IsPrivate() && pin == nullptr) continue;
      KG_ASSIGN_OR_RETURN(const bool matches, wanted.Matches(object, pin));
      if (!matches) continue;
      if (const auto handle = token.HandleOf(object)) found.push_back(*handle);
    }
  }
  KG_RETURN_IF_ERROR(wanted.CheckMissesNothing(*listing, !found.empty()));
  return found;
}

}  // namespace

KG_CRYPTOKI C_CopyObject(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object, CK_ATTRIBUTE*, CK_ULONG,
                         CK_OBJECT_HANDLE*) {
  return Prohibit(handle, object);
}

KG_CRYPTOKI C_DestroyObject(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object) {
  return Prohibit(handle, object);
}

KG_CRYPTOKI C_SetAttributeValue(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object, CK_ATTRIBUTE*,
                                CK_ULONG) {
  return Prohibit(handle, object);
}

KG_CRYPTOKI C_GetObjectSize(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object, CK_ULONG* size) {
  return WithSession(handle, [&](Token& token, Session&) {
    KG_RETURN_IF_ERROR(Required(size));
    KG_RETURN_IF_ERROR(ObjectAt(token, object).status());
    *size = CK_UNAVAILABLE_INFORMATION;
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_GetAttributeValue(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE object,
                                CK_ATTRIBUTE* attributes, CK_ULONG count) {
  return WithSession(handle, [&](Token& token, Session&) -> absl::Status {
    KG_ASSIGN_OR_RETURN(const auto wanted, ItemsAt(attributes, count));
    KG_ASSIGN_OR_RETURN(const Object found, ObjectAt(token, object));
    absl::Status status;
    for (CK_ATTRIBUTE& attribute : wanted) {
      KG_ASSIGN_OR_RETURN(const CK_RV code, FillIn(attribute, found, token.pin()));
      if (code != CKR_OK) status.Update(Failure(code));
    }
    return status;
  });
}

KG_CRYPTOKI C_FindObjectsInit(CK_SESSION_HANDLE handle, CK_ATTRIBUTE* attributes, CK_ULONG count) {
  return WithSession(handle, [&](Token& token, Session& session) -> absl::Status {
    if (session.search.has_value()) return Failure(CKR_OPERATION_ACTIVE);
    KG_ASSIGN_OR_RETURN(const Template wanted, Template::From(attributes, count));
    KG_ASSIGN_OR_RETURN(session.search, Search(token, wanted));
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_FindObjects(CK_SESSION_HANDLE handle, CK_OBJECT_HANDLE* objects, CK_ULONG capacity,
                          CK_ULONG* count) {
  return WithSession(handle, [&](Token&, Session& session) {
    if (!session.search.has_value()) return Failure(CKR_OPERATION_NOT_INITIALIZED);
    KG_RETURN_IF_ERROR(Required(objects));
    KG_RETURN_IF_ERROR(Required(count));
    for (*count = 0; *count < capacity && !session.search->empty(); session.search->pop_front()) {
      objects[(*count)++] = session.search->front();
    }
    return absl::OkStatus();
  });
}

KG_CRYPTOKI C_FindObjectsFinal(CK_SESSION_HANDLE handle) {
  return WithSession(handle,
                     [&](Token&, Session& session) { return TakeActive(session.search).status(); });
}

}  // namespace keygrove::pkcs11
