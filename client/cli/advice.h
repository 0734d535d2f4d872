// What the command tells its user to do about each cause of an error.
#pragma once

#include <array>

#include "base/cause.h"

namespace keygrove {

inline constexpr auto kCommandAdvice = std::to_array<Advice>({
    {Cause::kNeedsPassphrase, "give --passphrase-file"},
    {Cause::kNeedsMark, "name that mark's folder with --state-dir"},
    {Cause::kNotItsMark,
     "name the right folder with --state-dir, or if the mark is lost, run `keygrove advance "
     "--replace-lost-mark`"},
    {Cause::kBehindMark, "use that one, or `keygrove advance --to $0`"},
    {Cause::kCannotBeBound, "leave out --state-dir here, and give it to `keygrove unseal`"},
    {Cause::kKeyIsCopy, "if no other copy will ever sign, run `keygrove adopt $0`"},
    {Cause::kMarkIsCopy,
     "if the folder was only moved, run `keygrove adopt --state-dir $0`, and after a restore, "
     "`keygrove advance --replace-lost-mark`"},
    {Cause::kNoGuard, "name a folder for the marks with --state-dir or KEYGROVE_STATE_DIR"},
    {Cause::kNeedsIndex, "give --to with an index that no copy can have reached, $0 or more"},
    {Cause::kNeedsTarget, "say where with --to"},
    {Cause::kGivesUpAll, "to do so, add --give-up-all"},
    {Cause::kCannotRename, "to open it anyway, add --keep"},
    {Cause::kNotItsMessage, "to sign it anyway, add --any-message"},
    {Cause::kHeldKeyIsRestored, "a keeper does that with `keygrove keys --adopt $0 --to INDEX`"},
    {Cause::kExperimental, "to make it anyway, add --experimental"},
    {Cause::kNeedsScheme, "add --scheme xmss or --scheme xmssmt, or name the private key instead"},
    {Cause::kNeedsSet, "name that with --params, such as $0"},
    {Cause::kNumbersClaimed, "choose another --out or --first-number"},
    {Cause::kNumbersTaken, "choose another --out, or add to it with --first-number $0"},
    {Cause::kTooManyThreads, "raise the limit on processes"},
    {Cause::kNeedsIdentity, "give --identity DIR, as `keygroved add-caller` makes it"},
    {Cause::kNeedsIssuer, "give the same --issuer"},
    {Cause::kNeedsPublicKey, "name its public key with --pub"},
    {Cause::kNeedsRecipient, "fill in the column, or give --recipient"},
    {Cause::kRowNeedsSet, "fill in the column, or give --params"},
    {Cause::kRowChanged, "restore the row, or use --replace"},
    {Cause::kLookalike,
     "restore the ids that a spreadsheet or `export` has changed or, if these are other devices, "
     "add --distinct-ids"},
    {Cause::kOpenAmongSealed, "give --recipient or, to mix the two kinds, add --unsealed"},
    {Cause::kKeyIsLost,
     "if the key is lost, `keygrove provision --replace` gives the device a new one"},
    {Cause::kNotVouchedFor,
     "if you know that the fleet's folder holds only your own keys, add --adopt $0"},
    {Cause::kReplacedAlready, "for yet another, add --supersedes $0"},
    {Cause::kNeedsTrust,
     "name its issuer's public key with --trust or, to take it unchecked, add --trust-anyone"},
    {Cause::kFleetIsCopy, "if this is now its only copy, run `keygrove adopt --fleet $0`"},
    {Cause::kNeedsWorkerTrust, "name the workers with --trust-worker, or add --trust-any-worker"},
    {Cause::kMaybeTitle, "if it is a title, start it with \"# \""},
    {Cause::kFormulaId, "use --to spreadsheet or, to write it as it is, add --plain-ids"},
    {Cause::kNeedsIdColumn, "if the list has a header, name its ids' column with --id-column $0"},
    {Cause::kColumnsTooLarge, "name fewer with --keep-column, or add --no-columns"},
    {Cause::kRecipientNotKept, "name it with --recipient"},
    {Cause::kPartTooLarge, "give `provision` a --part-size within the policy's max_batch"},
    {Cause::kMaybeWrongStation,
     "name this station's public key with --recipient or, to take the key for someone else, add "
     "--any-recipient"},
});

}  // namespace keygrove
