#include "tests/support/testing.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "schemes/core/plain_hash.h"
#include "schemes/table.h"

namespace keygrove {
namespace {

// As PrepareProcess does it for the programs.
[[maybe_unused]] const int kOpenSslIsSetUp = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

// Each test runs as an account of its own, which has no marks and no issuers yet.
class NewAccounts : public testing::EmptyTestEventListener {
 public:
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    setenv("KEYGROVE_STATE_DIR", (home_.emplace() / "state").c_str(), 1);
  }
  void OnTestEnd(const testing::TestInfo& /*test*/) override { home_.reset(); }

 private:
  std::optional<ScratchFolder> home_;
};

[[maybe_unused]] const bool kHasNewAccounts = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new NewAccounts);
  return true;
}();

}  // namespace

bool FullRun() { return std::getenv("KEYGROVE_FULL") != nullptr; }

ParameterSet ToySet(const LeafParams& leaf, int height) { return {"toy", {{leaf, height}}}; }

std::string Identifier(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return text;
}

std::string Label(const LeafParams& params) {
  return Identifier(absl::StrCat(RowOf(params.scheme).aliases.front().name, "_",
                                 NameOf(params.hash), "_n", params.n, "_w", params.log_w,
                                 params.derivation == Derivation::kStandard ? "" : "_leaf_seed"));
}

std::string InUtf16(std::string_view utf8, bool big_endian) {
  std::string bytes;
  const std::filesystem::path converter(std::u8string(utf8.begin(), utf8.end()));
  for (const char16_t unit : u"\ufeff" + converter.u16string()) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

Bytes FromHex(std::string_view hex) {
  std::string bytes;
  CHECK(absl::HexStringToBytes(hex, &bytes));
  return {bytes.begin(), bytes.end()};
}

SecretBytes RandomSeeds(const TreeParams& params, std::mt19937& random) {
  SecretBytes seeds(TreeRulesFor(params).SeedSize(params));
  for (uint8_t& byte : seeds.RevealMutable()) byte = static_cast<uint8_t>(random());
  return seeds;
}

// Not under Bazel's TEST_TMPDIR, whose path is too long for a socket.
ScratchFolder::ScratchFolder() {
  std::string path = "/tmp/keygrove-test-XXXXXX";
  CHECK(mkdtemp(path.data()) != nullptr);
  path_ = path;
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

std::set<std::string> NamesIn(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

std::string Slurp(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  CHECK(file.is_open()) << path;
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void Spit(const std::string& path, std::string_view content) {
  CHECK(std::ofstream(path, std::ios::binary) << content) << path;
}

void PrintTo(const Node& node, std::ostream* out) { *out << ToHex(ValueOf(node, 12)) << "..."; }
void PrintTo(const LeafParams& params, std::ostream* out) { *out << Label(params); }

}  // namespace keygrove
