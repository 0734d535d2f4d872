#include "client/remote/journal_key.h"

#include "tests/support/testing.h"

namespace keygrove {
namespace {

TEST(JournalKey, IsNoWeakerThanTheRequestsPassphrase) {
  const ScratchFolder journal;
  const Passphrase right{SecretBytes(AsBytes("right"))};
  const Passphrase wrong{SecretBytes(AsBytes("wrong"))};
  ASSERT_OK(MakeJournalKey(journal.path(), &right));
  ASSERT_THAT(NamesIn(journal.path()), testing::ElementsAre("recipient.locked"));
  EXPECT_THAT(Slurp(journal / "recipient.locked"), testing::HasSubstr(R"("log2_cost":17,)"));
  EXPECT_OK(ReadJournalKey(journal.path(), &right).status());
  EXPECT_THAT(ReadJournalKey(journal.path(), &wrong).status(),
              IsError(absl::StatusCode::kInvalidArgument, "passphrase is wrong"));
  EXPECT_FALSE(ReadJournalKey(journal.path(), nullptr).ok());
  ASSERT_OK(DestroyJournalKey(Must(Folder::Open(journal.path()))));
  EXPECT_THAT(NamesIn(journal.path()), testing::IsEmpty());
}

TEST(JournalKey, BothStoredFormsOpenUnderAPassphrase) {
  const Passphrase passphrase{SecretBytes(AsBytes("fixture"))};
  const ScratchFolder open;
  Spit(open / "recipient.pem", Slurp("tests/fixtures/recipient.key"));
  EXPECT_EQ(Must(ReadJournalKey(open.path(), &passphrase)).public_half().der(),
            Must(PublicHalf::Read("tests/fixtures/recipient.pub", KeyUse::kRecipient)).der());
  EXPECT_OK(ReadJournalKey("tests/fixtures/v1-journal-key", &passphrase).status());
}

}  // namespace
}  // namespace keygrove
