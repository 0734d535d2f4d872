// `keygrove gen`, `params`, `devices`, `inspect` and `bench`, as real processes.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files/file_io.h"
#include "keys/private/key_file.h"
#include "keys/private/key_folder.h"
#include "tests/support/child.h"
#include "tests/support/signing.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

using std::filesystem::exists;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;

class Cli : public testing::Test {
 protected:
  Words Gen(const std::string& params, const Words& more = {}) const {
    Words words = {"gen", "--params", params, "--out", out_};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  // Returns how many keys there are, which must be whole and numbered from zero.
  size_t CheckFolder() const {
    const size_t count = NamesIn(out_).size() / 2;
    EXPECT_EQ(NamesIn(out_).size(), 2 * count);
    for (size_t i = 0; i < count; ++i) {
      const std::string stem = out_ + "/" + KeyName(i);
      EXPECT_EQ(AsText(PublicKeyOf(ReadKey(stem + ".key").key)), Slurp(stem + ".pub"));
    }
    return count;
  }

  ScratchFolder scratch_;
  std::string out_ = scratch_ / "keys";
};

TEST_F(Cli, GenWritesKeysAndInspectDescribesThem) {
  const Outcome outcome =
      Keygrove(Gen("lms_sha256_m24_h5/lmots_sha256_n24_w2", {"--count", "3", "--json"}));
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_EQ(CheckFolder(), 3);
  const std::string public_key = ToHex(AsBytes(Slurp(out_ + "/key-000002.pub")));
  EXPECT_THAT(ReadJsonLines(outcome.out).at(2),
              IsSupersetOf(Fields{
                  {"name", "key-000002"}, {"params", kSmallSet}, {"public_key", public_key}}));

  const Outcome inspected = Keygrove({"inspect", out_ + "/key-000002.key", "--json"});
  EXPECT_THAT(inspected.out, HasSubstr(R"("next_index":"0","remaining":"32")"));
  for (const Outcome& each :
       {inspected, Keygrove({"inspect", out_ + "/key-000002.pub", "--json"})}) {
    EXPECT_THAT(ReadJsonLines(each.out).at(0),
                IsSupersetOf(Fields{{"params", kSmallSet}, {"public_key", public_key}}));
  }
}

TEST_F(Cli, ASeedFileGivesThePlainSchemesKeyAndIsNeverPrinted) {
  const std::string secret(48, 'e');
  Spit(scratch_ / "seeds", std::string(32, '1') + "\n" + secret + "\n");
  const Outcome outcome = Keygrove(
      Gen(kSmallSet, {"--seed-file", scratch_ / "seeds", "--bds-k", "5", "--verify", "full"}));
  ASSERT_THAT(outcome, Succeeds());
  const PrivateKey key = ReadKey(out_ + "/key-000000.key").key;
  EXPECT_EQ(ToHex(key.seeds.Reveal()), std::string(32, '1') + secret);
  EXPECT_TRUE(MatchesSequentialRun(key));
  EXPECT_THAT(outcome.out + outcome.err + Keygrove({"inspect", out_ + "/key-000000.key"}).out,
              Not(HasSubstr("eeeeeeee")));
}

TEST_F(Cli, AKeyIsNeverOverwritten) {
  ASSERT_THAT(Keygrove(Gen(kSmallSet)), Succeeds());
  const std::string before = Slurp(out_ + "/key-000000.key");
  EXPECT_THAT(Keygrove(Gen(kEndlessSet)), Exits(2, "--first-number 1"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--first-number", "1"})), Succeeds());
  EXPECT_EQ(Slurp(out_ + "/key-000000.key"), before);
  EXPECT_EQ(CheckFolder(), 2);
}

TEST_F(Cli, BadUsageExits2AndCreatesNothing) {
  EXPECT_THAT(Keygrove(Gen("XMSS-SHA2_16_265")), Exits(2, "XMSS-SHA2_16_256"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--count", "0"})), Exits(2, "from 1 to"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--count", "-1"})), Exits(2, "from 1 to"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--backend", "fpga"})), Exits(2, "--backend"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--bds-k", "6"})), Exits(2, "takes 2 to 5"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--seed-file", scratch_ / "none"})),
              Exits(2, "cannot read"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--server", "localhost:1"})), Exits(2, "--identity"));
  EXPECT_THAT(Keygrove({"gen", "--params", kSmallSet}), Exits(2, "--out is required"));
  EXPECT_THAT(Keygrove({"inspect", kKeygrove}), Exits(2, kKeygrove));
  EXPECT_THAT(Keygrove({}), Exits(2, "Generate keys"));
  EXPECT_THAT(Keygrove({"generate"}), Exits(2, "generate"));
  EXPECT_FALSE(exists(out_));
  Spit(out_, "a file");
  EXPECT_THAT(Keygrove(Gen(kEndlessSet)), Exits(2, "Not a directory"));
}

TEST_F(Cli, DryRunGivesTimeAndSizesAndWritesNothing) {
  const Outcome outcome =
      Keygrove(Gen("XMSS-SHA2_20_256", {"--dry-run", "--json", "--count", "010"}));
  const Fields estimate = ReadJsonLines(outcome.out).at(0);
  EXPECT_THAT(estimate, IsSupersetOf(Fields{{"count", "10"},
                                            {"signatures", "1048576"},
                                            {"public_key_bytes", "68"},
                                            {"signature_bytes", "2820"}}));
  EXPECT_GT(std::stod(estimate.at("seconds")), 0.1);
  EXPECT_FALSE(exists(out_));
}

TEST_F(Cli, ParamsListsEverySet) {
  const std::vector<Fields> sets = ReadJsonLines(Keygrove({"params", "--json"}).out);
  EXPECT_EQ(sets.size(), AllParameterSets().size());
  EXPECT_THAT(sets, Contains(IsSupersetOf(Fields{{"name", "LMS_SHA256_M32_H10/LMOTS_SHA256_N32_W8"},
                                                 {"signature_bytes", "1456"}})));
}

TEST_F(Cli, ANamedBackendIsUsedOrRefusedAsDevicesSays) {
  const std::vector<Fields> devices = ReadJsonLines(Keygrove({"devices", "--json"}).out);
  ASSERT_GE(devices.size(), 6);
  for (const Fields& device : devices) {
    std::filesystem::remove_all(out_);
    const Outcome outcome = Keygrove(Gen(kSmallSet, {"--backend", device.at("backend"), "--json"}));
    if (device.at("available") == "true") {
      EXPECT_THAT(ReadJsonLines(outcome.out).at(0),
                  Contains(Pair("backend", device.at("backend"))));
    } else {
      EXPECT_THAT(outcome, Exits(5, device.at("reason")));
    }
  }
}

TEST_F(Cli, ThreadsFollowTheAffinityMask) {
  const Outcome outcome = Keygrove(Gen(kSmallSet, {"--dry-run", "--json"}), [] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
  });
  EXPECT_EQ(ReadJsonLines(outcome.out).at(0).at("threads"), "1");
}

TEST_F(Cli, CtrlCLeavesExactlyTheKeysThatItReported) {
  Words words = Gen(kSmallSet, {"--count", "1000000", "--json"});
  words.insert(words.begin(), kKeygrove);
  Child child(words);
  ASSERT_TRUE(Eventually([&] { return exists(out_ + "/key-000020.key"); }));
  child.Signal(SIGINT);
  const Outcome outcome = child.Wait();
  const size_t count = CheckFolder();
  EXPECT_THAT(outcome, Exits(-SIGINT, absl::StrCat("interrupted; ", count, " of 1000000 keys")));
  EXPECT_EQ(ReadJsonLines(outcome.out).size(), count);
}

TEST_F(Cli, AFileThatDoesNotFitLeavesNoPartialKey) {
  const Outcome outcome = Keygrove(Gen(kSmallSet), [] {
    const rlimit limit = {300, 300};
    setrlimit(RLIMIT_FSIZE, &limit);
  });
  EXPECT_THAT(outcome, Exits(5, "0 of 1 key written"));
  EXPECT_EQ(CheckFolder(), 0);
}

TEST_F(Cli, OnlyATerminalGetsAProgressBar) {
  const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_EQ(unlockpt(terminal.get()), 0);
  const Descriptor screen(open(ptsname(terminal.get()), O_WRONLY | O_NOCTTY));
  ASSERT_THAT(Keygrove(Gen(kSmallSet), [&] { dup2(screen.get(), STDERR_FILENO); }), Succeeds());
  std::string shown(4096, '\0');
  ASSERT_GT(read(terminal.get(), shown.data(), shown.size()), 0);
  EXPECT_THAT(shown, testing::ContainsRegex(R"(\[[# ]+\] +[0-9]+%  .* left)"));
  EXPECT_THAT(Keygrove(Gen(kSmallSet, {"--first-number", "1"})).err, Not(HasSubstr("\r")));
}

TEST_F(Cli, BenchMeasuresComparesAndDraws) {
  const Words bench = {"bench", "--json", "--params", kSmallSet, "--backend", "portable"};
  const Outcome one = Keygrove(bench + Words{"--threads", "1"});
  const Fields row = ReadJsonLines(one.out).at(0);
  for (const char* figure : {"keys_per_second", "delivered_keys_per_second", "latency_seconds",
                             "compressions_per_second", "share_of_ceiling"}) {
    EXPECT_GT(std::stod(row.at(figure)), 0) << figure;
  }
  Spit(scratch_ / "a.json", one.out);
  Spit(scratch_ / "<b>.json",
       absl::StrReplaceAll(
           one.out, {{"\"threads\":1", "\"threads\":8"}, {R"("version":")", R"("version":"9)"}}));
  const Words compare = {"bench", "--compare", scratch_ / "a.json", scratch_ / "<b>.json", "--svg"};
  EXPECT_THAT(Keygrove(compare + Words{scratch_ / "chart.svg"}),
              testing::AllOf(Exits(0, "versions differ"), Exits(0, "threads differ: 1, 8")));
  EXPECT_THAT(Slurp(scratch_ / "chart.svg"), HasSubstr("&lt;b&gt;.json"));
  EXPECT_THAT(Keygrove(compare + Words{scratch_ / "a.json"}), Exits(2, "exists"));
  EXPECT_THAT(Keygrove({"bench", "--compare", scratch_ / "chart.svg"}), Exits(2, "not the output"));
  EXPECT_THAT(Keygrove({"bench", "-p", "LMS_SHAKE_M32_H25/LMOTS_SHAKE_N32_W8", "--backend",
                        "portable", "--threads", "1"}),
              Exits(2, "over a minute"));
}

TEST_F(Cli, BashCompletesCommandsAndFlags) {
  const std::string script =
      Keygrove({"completions", "bash"}).out +
      "COMP_WORDS=(keygrove prov); COMP_CWORD=1; _keygrove; echo ${COMPREPLY[0]}\n"
      "COMP_WORDS=(keygrove sign --fa); COMP_CWORD=2; _keygrove; echo ${COMPREPLY[0]}";
  EXPECT_EQ(Child({"bash", "-c", script}).Wait().out, "provision\n--fast-verify\n");
}

}  // namespace
}  // namespace keygrove
