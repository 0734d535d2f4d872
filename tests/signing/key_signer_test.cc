// The signer's rules, on stores in memory that have no lock, and on files.
#include "signing/key_signer.h"

#include <atomic>
#include <barrier>
#include <mutex>
#include <thread>

#include "base/cause.h"
#include "keys/marks/file_mark.h"
#include "signing/file_key_store.h"
#include "tests/support/signing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

// What outlives a signer. Stores count down `calls_until_fault`, and the one that reaches zero
// fails.
struct Memory {
  absl::Status Step() {
    return --calls_until_fault == 0 ? absl::UnavailableError("no store") : absl::OkStatus();
  }

  std::mutex mutex;
  std::map<std::string, std::string> keys;
  Mark mark;
  int calls_until_fault = 0;
};

class MemoryKeyStore final : public KeyStore {
 public:
  MemoryKeyStore(Memory& memory, std::string name) : memory_(memory), name_(std::move(name)) {}

  std::string Name() const override { return name_; }
  absl::StatusOr<SecretBytes> Read() override {
    const std::scoped_lock lock(memory_.mutex);
    return SecretBytes(AsBytes(memory_.keys.at(name_)));
  }
  absl::StatusOr<std::string> Stamp() override { return ""; }
  absl::Status Replace(const StampedContent& file, OldVersion /*old*/) override {
    const std::scoped_lock lock(memory_.mutex);
    KG_RETURN_IF_ERROR(memory_.Step());
    memory_.keys[name_] = AsText(file("").Reveal());
    return memory_.Step();
  }

 private:
  Memory& memory_;
  const std::string name_;
};

class MemoryMarkStore final : public MarkStore {
 public:
  explicit MemoryMarkStore(Memory& memory) : memory_(memory) {}

  std::string Place() const override { return "memory"; }
  absl::StatusOr<Mark> CompareAndSet(const Mark& from, const Mark& to) override {
    const std::scoped_lock lock(memory_.mutex);
    KG_RETURN_IF_ERROR(memory_.Step());
    Mark found = memory_.mark;
    if (found == from) memory_.mark = to;
    KG_RETURN_IF_ERROR(memory_.Step());
    return found;
  }

 private:
  Memory& memory_;
};

class KeyInMemory : public testing::Test {
 protected:
  KeyInMemory() { KeyInMemory::Put("key", FileOf(key_)); }

  virtual void Put(const std::string& name, const std::string& file) { memory_.keys[name] = file; }
  virtual std::string Get(const std::string& name) { return memory_.keys.at(name); }
  virtual std::unique_ptr<KeyStore> StoreOf(const std::string& name) {
    return std::make_unique<MemoryKeyStore>(memory_, name);
  }
  virtual absl::StatusOr<std::unique_ptr<MarkStore>> OpenMark(const PrivateKey& /*key*/,
                                                              MarkNeed /*need*/) {
    return std::make_unique<MemoryMarkStore>(memory_);
  }

  absl::StatusOr<std::unique_ptr<KeySigner>> Open(const std::string& name, bool has_mark = true) {
    KeyAccess access;
    access.guarding.uses_account = false;
    if (has_mark) access.guarding.open_mark = std::bind_front(&KeyInMemory::OpenMark, this);
    return KeySigner::Open(StoreOf(name), access);
  }

  absl::StatusOr<SignatureIndex> SignWith(KeySigner& signer) const {
    KG_ASSIGN_OR_RETURN(const SignedMessage result, signer.Sign(MessageIn(AsBytes("m"))));
    EXPECT_EQ(Must(PlainVerify(key_.public_key, result.signature, "m")), result.index);
    return result.index;
  }

  absl::StatusOr<SignatureIndex> SignOnce(const std::string& name, bool has_mark = true) {
    KG_ASSIGN_OR_RETURN(const std::unique_ptr<KeySigner> signer, Open(name, has_mark));
    return SignWith(*signer);
  }

  SignatureIndex Spent(const std::string& name) {
    return Must(DecodeKeyFile(AsBytes(Get(name)))).spent;
  }

  const PrivateKey key_ = NewKey(kSmallHss);
  Memory memory_;
};

// The parameter is true for files.
class KeyInAnyStore : public KeyInMemory, public testing::WithParamInterface<bool> {
 protected:
  KeyInAnyStore() { Spit(folder_ / "key", FileOf(key_)); }

  void Put(const std::string& name, const std::string& file) override {
    GetParam() ? Spit(folder_ / name, file) : KeyInMemory::Put(name, file);
  }
  std::string Get(const std::string& name) override {
    return GetParam() ? Slurp(folder_ / name) : KeyInMemory::Get(name);
  }
  std::unique_ptr<KeyStore> StoreOf(const std::string& name) override {
    if (!GetParam()) return KeyInMemory::StoreOf(name);
    return Must(OpenFileKeyStore(folder_ / name, key_.params, nullptr));
  }
  absl::StatusOr<std::unique_ptr<MarkStore>> OpenMark(const PrivateKey& key,
                                                      MarkNeed need) override {
    if (!GetParam()) return KeyInMemory::OpenMark(key, need);
    return OpenFileMark(folder_ / "marks", key, need, nullptr);
  }

  ScratchFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(, KeyInAnyStore, testing::Bool(),
                         [](const auto& info) { return info.param ? "Files" : "Memory"; });

TEST_P(KeyInAnyStore, TheIndexIsStoredBeforeTheSignatureIsReturned) {
  const auto signer = Must(Open("key"));
  for (uint64_t index = 0; index < 3; ++index) {
    EXPECT_EQ(Must(SignWith(*signer)), index);
    EXPECT_EQ(Spent("key"), index + 1);
    EXPECT_EQ(signer->mark()->index, index + 1);
  }
}

TEST_P(KeyInAnyStore, ACrashSkipsTheRestOfAReservedRange) {
  {
    const auto signer = Must(Open("key"));
    ASSERT_OK(signer->Bind());
    ASSERT_OK(signer->Reserve(40));
    const std::string stored = Get("key");
    for (uint64_t index = 0; index < 3; ++index) EXPECT_EQ(Must(SignWith(*signer)), index);
    EXPECT_EQ(Get("key"), stored);
    Put("crashed", stored);
  }
  EXPECT_EQ(Must(SignOnce("crashed")), 40);
}

TEST_P(KeyInAnyStore, AReservationStopsAtTheKeysEnd) {
  ASSERT_OK(Must(Open("key"))->Reserve(UINT64_MAX));
  EXPECT_EQ(Spent("key"), 1024);
  EXPECT_THAT(SignOnce("key"), IsError(kOutOfRange, "no signatures left"));
}

TEST_P(KeyInAnyStore, AnOlderCopyIsRefusedUntilItIsAdvanced) {
  ASSERT_OK(Must(Open("key"))->Bind());
  Put("backup", Get("key"));
  Must(SignOnce("key"));
  Must(SignOnce("key"));
  const absl::Status behind = SignOnce("backup").status();
  EXPECT_THAT(behind, IsError(kFailedPrecondition, "older copy"));
  EXPECT_THAT(MessageWithAdvice(behind, {{Cause::kBehindMark, "go to $0"}}),
              testing::EndsWith("; go to 2"));
  ASSERT_OK(Must(Open("backup"))->Advance(2));
  EXPECT_EQ(Must(SignOnce("backup")), 2);
  EXPECT_THAT(SignOnce("key"), IsError(kFailedPrecondition, "older copy"));
}

TEST_P(KeyInAnyStore, ABoundKeySignsOnlyWithItsOwnMark) {
  ASSERT_OK(Must(Open("key"))->Bind());
  EXPECT_EQ(Must(SignOnce("key")), 0);
  EXPECT_TRUE(HasCause(SignOnce("key", /*has_mark=*/false).status(), Cause::kNeedsMark));
  memory_.mark = {};
  std::filesystem::remove_all(folder_ / "marks");
  EXPECT_TRUE(HasCause(SignOnce("key").status(), Cause::kNotItsMark));
}

TEST_P(KeyInAnyStore, AdvanceMovesOnlyForwardNearOrFar) {
  const auto signer = Must(Open("key"));
  for (const uint64_t index : {2, 30, 511, 1023}) {
    ASSERT_OK(signer->Advance(index));
    EXPECT_EQ(Must(SignWith(*signer)), index);
    EXPECT_THAT(signer->Advance(index), IsError(kInvalidArgument, "only forward"));
  }
  EXPECT_THAT(signer->Advance(1025), IsError(kInvalidArgument, "ends at 1024"));
}

TEST_P(KeyInAnyStore, AdvanceToTheEndRetiresIt) {
  ASSERT_OK(Must(Open("key"))->Advance(1024));
  EXPECT_THAT(SignOnce("key"), IsError(kOutOfRange, "no signatures left"));
}

TEST_P(KeyInAnyStore, AdvanceNeverLetsALeafSignASecondRoot) {
  PrivateKey faulty = WithoutRows(key_);
  faulty.levels[1].bds.nodes.at({5, 0}).bytes[0] ^= 1;
  Put("key", FileOf(faulty));
  EXPECT_THAT(Must(Open("key"))->Advance(31), IsError(kInternal, "up to index 32"));
  ASSERT_OK(Must(Open("key"))->Advance(32));
  EXPECT_EQ(Must(SignOnce("key")), 32);
}

TEST_P(KeyInAnyStore, ACopyWithAnotherRootForASignedTreeSignsNothingInThatTree) {
  ASSERT_OK(Must(Open("key"))->Bind());
  const std::string secret = Get("key");
  ASSERT_OK(Must(Open("key"))->Advance(40));
  EXPECT_EQ(Must(SignOnce("key")), 40);
  Put("honest", secret);
  ASSERT_OK(Must(Open("honest"))->Advance(41));
  EXPECT_EQ(Must(SignOnce("honest")), 41);

  // As if the earlier copies had been struck by a fault.
  {
    const auto store = Must(OpenMark(key_, MarkNeed::kExisting));
    Mark mark = Must(ReadMark(*store));
    std::string roots = mark.signed_roots;
    roots.back() = roots.back() == '0' ? '1' : '0';
    ASSERT_OK(RaiseMark(*store, mark, mark.index, roots));
  }
  EXPECT_THAT(SignOnce("honest"), IsError(kInternal, "up to index 64"));
  Put("job", secret);
  EXPECT_THAT(Must(Open("job"))->Advance(42), IsError(kInternal, "another root"));
  EXPECT_EQ(Get("job"), secret);
  ASSERT_OK(Must(Open("job"))->Advance(64));
  EXPECT_EQ(Must(SignOnce("job")), 64);
}

TEST_F(KeyInMemory, AStoreWithoutStampsNeedsAMarkAndIsBoundToIt) {
  EXPECT_TRUE(HasCause(SignOnce("key", /*has_mark=*/false).status(), Cause::kNoGuard));
  EXPECT_EQ(Must(SignOnce("key")), 0);
  EXPECT_TRUE(HasCause(SignOnce("key", /*has_mark=*/false).status(), Cause::kNeedsMark));
}

TEST_F(KeyInMemory, NoFailureOfAStoreRepeatsAnIndex) {
  ASSERT_OK(Must(Open("key"))->Bind());
  std::set<SignatureIndex> seen;
  // Before and after the change, for the key and then for its mark.
  for (int step = 1; step <= 4; ++step) {
    {
      const auto signer = Must(Open("key"));
      memory_.calls_until_fault = step;
      EXPECT_THAT(SignWith(*signer), IsError(kUnavailable, "no store"));
      EXPECT_FALSE(SignWith(*signer).ok()) << "a signer goes on after a fault";
    }
    EXPECT_TRUE(seen.insert(Must(SignOnce("key"))).second);
  }
}

TEST_F(KeyInMemory, OfTwoOpenCopiesOnlyTheFirstToReserveSigns) {
  Put("copy", Get("key"));
  const auto first = Must(Open("key"));
  const auto second = Must(Open("copy"));
  ASSERT_OK(first->Reserve(5));
  EXPECT_THAT(second->Reserve(9), IsError(kFailedPrecondition, "another copy"));
  EXPECT_FALSE(SignWith(*second).ok());
  EXPECT_EQ(Must(SignWith(*first)), 0);
}

TEST_F(KeyInMemory, TwoCopiesThatRaceOnOneMarkYieldOneSignature) {
  ASSERT_OK(Must(Open("key"))->Bind());
  for (uint64_t index = 0; index < 40; ++index) {
    Put("copy", Get("key"));
    std::barrier both_are_open(2);
    std::atomic<int> signatures = 0;
    const auto race = [&](const std::string& name) {
      const auto signer = Must(Open(name));
      both_are_open.arrive_and_wait();
      const absl::StatusOr<SignatureIndex> result = SignWith(*signer);
      if (!result.ok()) {
        EXPECT_THAT(result, IsError(kFailedPrecondition, "another copy"));
        return;
      }
      EXPECT_EQ(*result, index);
      ++signatures;
    };
    std::thread other(race, "copy");
    race("key");
    other.join();
    ASSERT_EQ(signatures, 1);
  }
}

}  // namespace
}  // namespace keygrove
