// What the fleet's tests share: a list, an issuer, and the commands that use them.
#pragma once

#include "absl/strings/str_cat.h"
#include "keys/sealing/sealed_file.h"
#include "tests/support/daemon.h"

namespace keygrove {

class FleetCommands : public Daemon {
 protected:
  FleetCommands() {
    CHECK_EQ(Keygrove({"issuer", "--out", scratch_ / "issuer"}).exit_code, 0);
    CHECK_OK(recipient_.WritePublic(scratch_ / "recipient.pub"));
  }

  void List(int devices) const {
    std::string text = "device_id\n";
    for (int i = 0; i < devices; ++i) absl::StrAppend(&text, "D", i, "\n");
    Spit(list_, text);
  }
  Words Command(const Words& more = {}) const {
    return Words{"provision", "--devices", list_,    "--params", kSmallSet,
                 "--out",     out_,        "--json", "--issuer", scratch_ / "issuer.key"} +
           more;
  }
  Fields Provision(const Words& more = {}) const {
    const Outcome outcome = Keygrove(Command(more));
    CHECK_EQ(outcome.exit_code, 0) << outcome.err;
    return ReadJsonLines(outcome.out).at(0);
  }
  Outcome Check(const Words& more = {}) const {
    return Keygrove(Words{"check", out_, "--trust", scratch_ / "issuer.pub"} + more);
  }
  std::vector<Fields> Manifest() const { return ReadJsonLines(Slurp(manifest_)); }
  std::string FileOfLine(size_t line) const {
    return out_ + "/" + Manifest().at(line).at("key_file");
  }

  // Each file in the fleet's folder, with its content.
  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(out_)) {
      if (entry.is_regular_file()) files[entry.path()] = Slurp(entry.path());
    }
    return files;
  }

  void ExpectOneKeyEach(size_t devices) const {
    EXPECT_THAT(Check(), Succeeds());
    std::set<std::string> ids;
    for (const Fields& line : Manifest()) {
      ASSERT_TRUE(ids.insert(line.at("device_id")).second);
      std::string file = Slurp(out_ + "/" + line.at("key_file"));
      if (!line.at("recipient").empty()) {
        file = AsText(
            Must(OpenSealedFile(AsBytes(file), recipient_, Trust::Anyone())).content.Reveal());
      }
      ASSERT_EQ(ToHex(PublicKeyOf(Must(DecodeKeyFile(AsBytes(file))).key)), line.at("public_key"));
    }
    EXPECT_EQ(ids.size(), devices);
  }

  const std::string list_ = scratch_ / "devices.csv";
  const std::string manifest_ = out_ + "/manifest.jsonl";
  const Words sealed_ = {"--recipient", scratch_ / "recipient.pub"};
  const Words any_worker_ = {"--trust-any-worker"};
  const Words as_issuer_ = {"--worker-key", scratch_ / "issuer.key"};
};

}  // namespace keygrove
