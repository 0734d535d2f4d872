// Device lists as people save them.
#include "fleet/provision/device_list.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "fleet/manifest/manifest.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;
using Ids = std::vector<std::string>;
using testing::ElementsAre;

class Lists : public testing::Test {
 protected:
  absl::StatusOr<std::vector<v1::FleetPart>> Parts(const std::string& content,
                                                   bool long_parts = false) const {
    Spit(scratch_ / "list", content);
    ListOptions options = {scratch_ / "list", kSmallSet, {}, ""};
    options.long_parts = long_parts;
    const absl::StatusOr<DeviceList> list = DeviceList::Read(options);
    if (!list.ok()) return list.status();
    std::vector<v1::FleetPart> parts;
    CHECK_OK(list->ForEachPart([&](const v1::FleetPart& part) {
      parts.push_back(part);
      return absl::OkStatus();
    }));
    return parts;
  }

  Ids IdsIn(const std::string& content) const {
    const auto parts = Parts(content);
    if (!parts.ok()) return {parts.status().ToString()};
    Ids ids;
    for (const v1::FleetPart& part : *parts) {
      for (const v1::FleetDevice& device : part.devices()) ids.push_back(device.id());
    }
    return ids;
  }

  ScratchFolder scratch_;
};

TEST_F(Lists, APartIsLongOnlyIfThatIsAllowedAndItHasOneRecipient) {
  for (const char* name : {"a.pub", "b.pub"}) {
    ASSERT_OK(Must(KeyPair::Generate(KeyUse::kRecipient)).WritePublic(scratch_ / name));
  }
  // The first rows are sealed to one recipient, and the others to another.
  const auto sizes = [&](int first, int others, bool long_parts) {
    std::string text = "device_id,recipient\n";
    for (int row = 0; row < first + others; ++row) {
      absl::StrAppend(&text, "D", row, row < first ? ",a.pub\n" : ",b.pub\n");
    }
    std::vector<int> devices;
    for (const v1::FleetPart& part : Must(Parts(text, long_parts))) {
      devices.push_back(part.devices_size());
    }
    return devices;
  };
  EXPECT_THAT(sizes(600, 0, false), ElementsAre(512, 88));
  EXPECT_THAT(sizes(8200, 0, true), ElementsAre(8192, 8));
  EXPECT_THAT(sizes(512, 600, true), ElementsAre(512, 600));
  EXPECT_THAT(sizes(511, 601, true), ElementsAre(512, 600));
  EXPECT_THAT(sizes(600, 1, true), ElementsAre(600, 1));
}

TEST_F(Lists, EveryOrdinaryRespellingGivesTheSameDevices) {
  const Ids layouts = {
      "device_id\n007\nA-1\n12E4\n",
      "007\nA-1\n12E4\n",
      "\n\n  007 \n\n\"A-1\"\n12E4\n\n",
      "device_id,line\n007,1\nA-1,2\n12E4,3\n",
      "Line,Device ID,Note\n1,007,\"a, \"\"b\"\"\nc\"\n,,\n2,A-1,5\" wide\n3,12E4\n",
      "Batch 7,,\n,,\n\"DEVICE-ID\",\"x\",\n\"007\",\"1\",\n\"A-1\",\"2\",\n\"12E4\",\"3\",\n",
      "sep=,\ndeviceId , params\n=\"007\" , \n\"=\"\"A-1\"\"\",\n12E4\xc2\xa0,\n",
      ",device_id\n0,007\n,device_id\n1,A-1\n2,12E4\n",
  };
  Ids texts = {
      "{\"device_id\": \"007\"}\n\n{\"Device ID\": \"A-1\", \"x\": [1], \"params\": null}\n"
      "{\"device_id\": \"12E4\"}\n",
      "[\n  {\n    \"device_id\": \"007\"\n  },\n  \"A-1\", {\"device_id\": \"12E4\"}\n]\n"};
  for (const std::string& layout : layouts) {
    for (const char* separator : {",", ";", "\t", "|"}) {
      texts.push_back(absl::StrReplaceAll(layout, {{",", separator}}));
    }
  }
  for (const std::string& text : texts) {
    for (const char* ending : {"\n", "\r\n", "\r"}) {
      const std::string whole = absl::StrReplaceAll(text, {{"\n", ending}});
      for (const std::string& file :
           {whole, whole.substr(0, whole.size() - strlen(ending)), "\xef\xbb\xbf" + whole,
            InUtf16(whole, false), InUtf16(whole, true)}) {
        ASSERT_THAT(IdsIn(file), ElementsAre("007", "A-1", "12E4")) << absl::CHexEscape(file);
      }
    }
  }
}

TEST_F(Lists, ALongListInUtf16KeepsEveryCharacter) {
  Ids ids;
  std::string text;
  for (int i = 0; i < 20'000; ++i)
    text += ids.emplace_back(absl::StrCat("\xf0\x9f\x94\x91\xc3\xa4", i)) + "\r\n";
  EXPECT_TRUE(IdsIn(InUtf16(text, false)) == ids);
}

TEST_F(Lists, IdsStayText) {
  EXPECT_THAT(IdsIn("{0A-1B}\na\nA\n../x\n=1+1\n\"x,y\"\n"),
              ElementsAre("{0A-1B}", "a", "A", "../x", "=1+1", "x,y"));
  EXPECT_THAT(IdsIn("{\"device_id\": 12345678901234567}"), ElementsAre("12345678901234567"));
  std::set<std::string> names;
  for (const std::string& id :
       Ids{"a", "A", "../x", "__/x", "=1+1", "-rf", ".", std::string(256, 'x')}) {
    ManifestEntry entry;
    entry.device_id = id;
    EXPECT_THAT(entry.KeyFile().string(),
                testing::MatchesRegex("keys/[0-9a-f]{2}/[A-Za-z0-9_][A-Za-z0-9_-]{1,70}\\.key"));
    EXPECT_TRUE(names.insert(absl::AsciiStrToLower(entry.KeyFile().string())).second) << id;
  }
}

TEST_F(Lists, AFaultOrATrueAmbiguityIsNamedWithItsLine) {
  for (const auto& [content, message] : std::vector<std::pair<std::string, std::string>>{
           {"device_id\nA7\n\nB\nA7\n", "line 5: device_id \"A7\" is already on line 2"},
           {"device_id,x\nA,\"1\n2\"\n,3\n", "line 4: device_id is empty"},
           {"device_id\n1.23E+11\n", "line 2: device_id \"1.23E+11\" looks like a number"},
           {"device_id;x\n1,23E+11;\n", "line 2: device_id \"1,23E+11\" looks like a number"},
           {"device_id\nGer\xe4t\n", "line 2: device_id is in some other encoding"},
           {"device_id\n\"a\nb\"\n", R"(line 2: device_id "a\nb" holds a control)"},
           {"device_id\n\"a\nb\n", "line 2: a quote"},
           {"device_id\na,b\n", "line 2: it has more cells"},
           {"serial,name\n1,a\n", "line 1: it has several cells, but no line above it names"},
           {"Serial Number\n1\n", "line 1: this could be a header or an id"},
           {"device_id,Device ID\n1,2\n", "line 1: two of its columns"},
           {"device_id,params\na,XMSS-1\n", "line 2: unknown parameter set"},
           {"device_id,recipient\na,none.pub\n", "line 2: its recipient: cannot read"},
           {"{\"device_id\": \"a\"}\n{\"device_id\n", "line 2: it is not one JSON object"},
           {"[\n{\"device_id\": \"a\"},\n{\"device_id\": \"b\"}",
            "line 3: the array is never closed"},
           {"[\"a\"]\n[\"b\"]", "line 2: text follows the end of the array"},
           {"[\n\"a\"\n\"b\"]", "line 3: the array is not valid JSON here"},
           {"[\n\"a\",\n,\"b\"]", "line 3: the array is not valid JSON here"},
           {"[\n\"a\",\n[\"b\"]]", "line 3: device_id, params and recipient each take one"},
           {"[\"a\nb\"]", "line 1: the array is not valid JSON here"},
           {std::string("[\"a\"]\0[\"b\"]", 11), "line 1: text follows the end of the array"},
           {"[\n{\"device_id\": true},\n\"a\",\n\"a\"]", "line 4: device_id \"a\" is already on"},
           {"[\n{\"device_id\": \"a\"},\n1.50]", "line 3: reading its number would change it"},
           {"[\"a\",\n\"" + std::string(3 << 20, 'b'), "line 2: an element is longer than 1 MiB"},
           {"[\"a\",\n\"" + std::string(1 << 20, 'b') + "\"]", "line 2: an element is longer"},
           {"[]", "lists no device"},
           {"PK\x03\x04....", "save the sheet as CSV"},
           {"device_id\n", "lists no device"}}) {
    EXPECT_THAT(Parts(content), IsError(kInvalidArgument, message));
  }
}

TEST_F(Lists, RowsMayHaveTheirOwnParametersAndRecipients) {
  const KeyPair first = Must(KeyPair::Generate(KeyUse::kRecipient));
  const Bytes second = Must(KeyPair::Generate(KeyUse::kRecipient)).public_half().der();
  ASSERT_OK(first.WritePublic(scratch_ / "first.pub"));
  const std::string header = "device_id,Parameter Set,Recipient Key\n";
  const auto parts = Must(Parts(absl::StrCat(
      header, "a,,first.pub\nb,xmss-sha2_10_256,first.pub\nc,,", absl::Base64Escape(AsText(second)),
      "\nd,,\"", ToPem("PUBLIC KEY", second), "\"\n")));
  ASSERT_EQ(parts.size(), 2);
  EXPECT_THAT(parts[0].recipients(),
              ElementsAre(AsText(first.public_half().der()), AsText(second)));
  EXPECT_EQ(parts[0].devices(2).recipient(), 1);
  EXPECT_EQ(parts[1].params(), "XMSS-SHA2_10_256");
  EXPECT_THAT(Parts(header + "a,,first.pub\nb,,\n"),
              IsError(kInvalidArgument, "line 3: it has no recipient"));
}

}  // namespace
}  // namespace keygrove
