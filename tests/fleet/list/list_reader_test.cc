// Every row of a device list gets a key or is named in a refusal, and nothing else gets one.
#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "fleet/list/list_reader.h"
#include "fleet/provision/device_list.h"
#include "tests/support/child.h"
#include "tests/support/vectors.h"

namespace keygrove {
namespace {

class ListRows : public testing::Test {
 protected:
  using Cases = std::vector<std::pair<std::string, std::string>>;

  // The ids with spaces between them, or "refused: " and why.
  std::string Read(const std::string& content, const ListLimits& limits = {}) const {
    Spit(list_, content);
    const absl::StatusOr<DeviceList> list = DeviceList::Read({list_, kSmallSet, {}, "", 0, limits});
    if (absl::IsInvalidArgument(list.status())) {
      return absl::StrCat("refused: ", list.status().message());
    }
    CHECK_OK(list.status());
    Words ids;
    CHECK_OK(list->ForEachPart([&](const v1::FleetPart& part) {
      for (const v1::FleetDevice& device : part.devices()) ids.push_back(device.id());
      return absl::OkStatus();
    }));
    return absl::StrJoin(ids, " ");
  }

  // With each separator and, in turn, each encoding and line ending.
  static Words Spellings(const std::string& text) {
    const auto with = [&](const char* separator, const char* ending) {
      return absl::StrReplaceAll(text,
                                 {{",", text.starts_with('{') ? "," : separator}, {"\n", ending}});
    };
    return {text, "\xef\xbb\xbf" + with(";", "\r\n"), InUtf16(with("\t", "\r\n"), false),
            InUtf16(with("|", "\r"), true)};
  }

  void ExpectRefused(const Cases& cases) const {
    for (const auto& [text, message] : cases) {
      for (const std::string& file : Spellings(text)) {
        EXPECT_THAT(Read(file), testing::HasSubstr(message)) << absl::CHexEscape(file);
      }
    }
  }

  void ExpectRead(const Cases& cases) const {
    for (const auto& [text, ids] : cases) {
      for (const std::string& file : Spellings(text)) {
        EXPECT_EQ(Read(file), ids) << absl::CHexEscape(file);
      }
    }
  }

  Outcome ProvisionFrom(const std::string& shell_command) const {
    return Child({"sh", "-c",
                  absl::StrCat(shell_command, " | ", kKeygrove, " provision --devices - -p ",
                               kSmallSet, " -o ", out_)})
        .Wait();
  }

  void ShuffleHeaderAndRows(int rounds) const;

  ScratchFolder scratch_;
  const std::string list_ = scratch_ / "list";
  const std::string out_ = scratch_ / "fleet";
};

TEST_F(ListRows, RowsAboveTheHeaderAreNamed) {
  const std::string above = ": it is above the header";
  ExpectRefused({
      {"b-1,x\nb-2,y\ndevice_id,site\ne-1,z\n", "line 2" + above},
      {"b-1\ndevice_id\ne-1\n", "line 1" + above},
      {"0017\n\ndevice_id\nunit-9\n", "line 1" + above},
      {"b-1,\ndevice_id,site\ne-1,z\ne-2,\n", "line 1" + above},
      {"Bench unit\ndevice_id\ngw-001\n", "line 1" + above},
      {"Atlas\nLab 7: spare\ndevice_id\ngw-001\n", "line 2" + above},
      {"alpha\ndevice_id\nomega\n", "line 1" + above},
      {"alpha\ndevice_id\ne-1\n", "line 1" + above},
      {"Bay 1\ndevice_id\nUnit 2\n", "line 1" + above},
      {"Bay 1\nBay 2\ndevice_id\ne-1\n", "line 2" + above},
      {"Front door,x\ndevice_id,site\ne-1,z\n", "line 1" + above},
      {"Batch 7\n\nb-1,x\ndevice_id,site\ne-1,z\n", "line 3" + above},
      {"serial,site\nb-1,x\ndevice_id,site\ne-1,z\n", "line 2" + above},
      {"\",b-1\nnote,device_id\nok,e-1\n", "line 1" + above},
      {"North,b-1\ndevice_id,site,note\ne-1,z,\n", "line 1" + above},
      {"b-1;far end\ndevice_id,site\ne-1,z\n", "line 1" + above},
      {",recipient\ndevice_id,\ne-1,line.pub\n", "line 1" + above},
  });
}

TEST_F(ListRows, AnotherHeaderAmongTheRowsIsNamed) {
  const std::string second = "line 3: it is a second header";
  const std::string maybe = "line 3: it could be a second header";
  ExpectRefused({
      {"device_id,slot\nb-1,s1\nslot,device_id\ns2,e-1\n", second},
      {"device_id,slot\nb-1,s1\nslot,serial\ns2,e-1\n", maybe},
      {"device_id,slot\nb-1,s1\nNummer,slot\ne-1,s2\n", maybe},
      {"device_id,slot\nb-1,s1\ndevice_id,params\ne-1,XMSS-SHA2_10_256\n", second},
      {"device_id,slot\nb-1,s1\nBatch 8\ndevice_id,slot\ne-1,s2\n", "line 3: this could be an id"},
  });
  EXPECT_THAT(Read("device_id,slot\nb-1,s1\ne-1;s2\n"),
              testing::HasSubstr("line 3: it seems to use another separator"));
  EXPECT_THAT(Read("b-1\n{\"device_id\": \"e-1\"}\n"), testing::HasSubstr("line 2: it is JSON"));
}

TEST_F(ListRows, RowsAddedInAnotherEncodingAreNamed) {
  for (const bool big_endian : {false, true}) {
    const auto utf16 = [&](const char* text) { return InUtf16(text, big_endian); };
    for (const std::string& file :
         {utf16("device_id\r\n\r\n") + "gw-001\r\ngw-002\r\n", utf16("b-1\nb-2\n") + "gw-001",
          utf16("device_id,site\nb-1,x\n") + "gw-001,yy\n" + utf16("b-2,z\n")}) {
      EXPECT_THAT(Read(file), testing::HasSubstr("line 3: it seems to be in another encoding"));
    }
    EXPECT_THAT(Read("device_id\nb-1\n" + utf16("b-2\n")), testing::HasSubstr("line 3: device_id"));
    // Each of these characters is two ASCII bytes too.
    EXPECT_EQ(Read(utf16("\u4e0a\u6d77\u6d77\n\u6d77\u6d77\u6d77\n")),
              "\u4e0a\u6d77\u6d77 \u6d77\u6d77\u6d77");
  }
}

TEST_F(ListRows, AStrayQuoteHidesNoRow) {
  ExpectRefused({
      {"device_id,note\nb-1,\"x\nb-2,\nb-3,\"y z\"\n", "line 2: text follows the end of a quote"},
      {"device_id,note\nb-1,\"x\nb-2,5\"\n", "line 2: a quote that opens here takes in line 3"},
      {"device_id,note\nb-1,\"\nb-2,\"\n", "line 2: a quote that opens here takes in line 3"},
      {"device_id,note\nb-1,\"x\nBench unit,5\nb-2\"\n", "takes in line 3"},
      {"note,device_id\n\"x,b-1\n5\",b-2\n", "line 2: a quote that opens here takes in line 2"},
      {"device_id,note\nb-1,\"x\nb-2,\"\"\n", "line 2: a quote that opens here is never closed"},
      {"device_id\n\"b\"-1\n", "line 2: text follows the end of a quote"},
  });
}

TEST_F(ListRows, WhatIsNoDeviceGetsNoKey) {
  const std::string header = "line 1: this could be a header or an id";
  Cases cases = {
      {"BOARD_DEVICEID\nb-1\n", header},
      {"Unit ID\nb-1\n", header},
      {"device_id,n\nb-1,1\nTotal,1\n", "line 3: it looks like a total"},
      {"device_id\n---------\nb-1\n(1 rows)\n", "line 4: it looks like a total"},
      {"device_id\nb-1\n# the end\n", "line 3: it looks like a total"},
      {"<html>\n<p>Sign in</p>\n", "line 1: this is from a web page"},
      {"\n<h1>Gone</h1>\n", "line 2: this is from a web page"},
      {"404: Not Found", "line 1: this is from a web page"},
      {"device_id\nb-1\n<!DOCTYPE html>\n", "line 3: this is from a web page"},
      {"device_id\nb-1\u2028b-2\n", "holds a line break"},
      {"device_id\n\u00c5-1\nA\u030a-1\n", "is already on line 2"},
      {"{\"device_id\": \"\ud55c\"}\n{\"device_id\": \"\\u1112\\u1161\\u11ab\"}\n",
       "is already on line 1"},
  };
  for (const char* value : {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#SPILL!", "#NV", "#\u00a1VALOR!",
                            "#\u041d/\u0414", "#####", "Err:502"}) {
    const std::string message =
        absl::StrCat("line 2: device_id \"", value, "\" is a spreadsheet's");
    cases.emplace_back(absl::StrCat("site,device_id\nx,", value, "\n"), message);
    cases.emplace_back(absl::StrCat("{\"device_id\": 1}\n{\"device_id\": \"", value, "\"}"),
                       message);
  }
  ExpectRefused(cases);
}

TEST_F(ListRows, AColumnThatNearlyNamesOneThatCountsIsNeverIgnored) {
  const auto expect_near = [&](const std::string& name, const std::string& meant) {
    const std::string message = absl::StrCat("\"", name, "\" nearly names the column ", meant);
    ExpectRefused({{absl::StrCat("device_id,", name, "\nb-1,x\n"), "line 1: " + message},
                   {absl::StrCat("{\"device_id\": 1}\n{\"device_id\": 2, \"", name, R"(": "x"})"),
                    "line 2: " + message},
                   {absl::StrCat(R"({"device_id": 1, "key": {")", name, R"(": 1}})"), message}});
  };
  for (const char* name : {"recipients", "recipient_file", "Key Recipient", "recepient",
                           "reciepent", "recipentKey", "rcpt", "seal_to", "r\u00e9cipient"}) {
    expect_near(name, "recipient");
  }
  for (const char* name :
       {"param", "param_set", "Parameter", "lmsParams", "parms", "prams", "parmas", "paramters",
        "Param\u00e8tres", "\uff50\uff41\uff52\uff41\uff4d\uff53"}) {
    expect_near(name, "params");
  }
}

TEST_F(ListRows, AJsonObjectHidesNoSecondValue) {
  const std::string twice = "line 1: two of its fields mean the same";
  ExpectRefused({
      {R"({"device_id": "a", "device_id": "b"})", twice},
      {R"({"device_id": "a", "Device ID": "b"})", twice},
      {R"({"device_id": "a", "recipient": "line.pub", "recipient": null})", twice},
      {R"({"device_id": ["a", "b"]})", "line 1: device_id, params and recipient each take one"},
      {R"({"device_id": 1.10})", "line 1: reading its number would change it"},
      {std::string(R"({"device_id": "a"})") + '\0' + R"({"device_id": "b"})",
       "line 1: it is not one JSON object"},
  });
}

TEST_F(ListRows, TitlesRepeatedHeadersNotesAndOtherColumnsGoOnWorking) {
  Cases cases = {
      {"device_id,site\nb-1,x\ndevice_id,site\nb-2,y\n", "b-1 b-2"},
      {"device_id,note\nb-1,\"checked,twice\nfine\nlike b-9\"\nb-2,\"big\" lid\n", "b-1 b-2"},
      {"device_id,note\nb-1,\"it replaces\nb-9, which broke\"\n", "b-1"},
      {"device_id,recipe,Recipe Name,receipt,parts,perimeter,grams,region\nb-1,,,,,,,\n", "b-1"},
      {"device_id\n#12\n#A7\n# 13\nNULL\n<b>\nname\n", "#12 #A7 # 13 NULL <b> name"},
      {"deadbeef\n0badf00d\n12345678\n", "deadbeef 0badf00d 12345678"},
      {"Bench unit\ngw-1\ngw-2\n", "Bench unit gw-1 gw-2"},
      {"# Batch 7\ndevice_id\nb-1\n", "b-1"},
      {"Batch 7\nslot,device_id\n,b-1\n", "b-1"},
      {"'device_id\n'007\n''a\nb-1\n", "007 'a b-1"},
      {"device_id\n'007\n", "'007"},
      {"alpha\nbeta\ngamma\n", "alpha beta gamma"},
      {"cafe\u0301-1\ncafe-1\n", "cafe\u0301-1 cafe-1"},
      {R"({"device_id": 1.5, "site": {"device_id": [true], "recipe": 1.10}})", "1.5"},
  };
  for (const char* title : {"Inventory", "devices", "Batch 7,,", "Devices for batch 7, May",
                            "Acme Corp\nDevice list\n", "Exported:,2031-05-01\nCount:,2", "# b-0,x",
                            "\"Line 2\"\n,,", "Batch 7,Line 2", "\u8bbe\u59072031"}) {
    cases.emplace_back(absl::StrCat(title, "\ndevice_id,site,note\nb-1,x,a\n2,y,b\n"), "b-1 2");
  }
  ExpectRead(cases);
}

void ListRows::ShuffleHeaderAndRows(int rounds) const {
  std::mt19937 random(13);
  constexpr std::array kPrefixes = {"", "cam-", "SN", "Unit ", "00:1b:", "\u8bbe\u5907"};
  constexpr std::array kNotes = {"ok", "", "\"a\nb\"", "\"spare", "5\"", "\"new lid\"", "\""};
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string prefix = kPrefixes[random() % kPrefixes.size()];
    const bool is_id_first = random() % 2 == 0;
    const auto line = [&](const std::string& id, const std::string& note) {
      return is_id_first ? absl::StrCat(id, ",", note, "\n") : absl::StrCat(note, ",", id, "\n");
    };
    const size_t header_at = random() % 2 == 0 ? 0 : random() % 5;
    Words notes(4);
    for (std::string& note : notes) {
      note = random() % 2 == 0 ? "ok" : kNotes[random() % kNotes.size()];
    }
    const bool all_rows_have_notes =
        header_at < notes.size() && std::count(notes.begin() + header_at, notes.end(), "") == 0;
    Words ids;
    Words lines;
    for (size_t i = 0; i < notes.size(); ++i) {
      const std::string id = absl::StrCat(prefix, 10 + i);
      lines.push_back(line(id, notes[i]));
      // A line with fewer filled cells than every row is what a spreadsheet writes for a title.
      const bool is_title = i < header_at && notes[i].empty() && all_rows_have_notes;
      if (!is_title) ids.push_back(id);
    }
    lines.insert(lines.begin() + header_at, line("device_id", "note"));
    const std::string file = Spellings(absl::StrJoin(lines, ""))[random() % 4];
    const std::string result = Read(file);
    if (result.starts_with("refused: ")) continue;
    ++accepted;
    ASSERT_EQ(result, absl::StrJoin(ids, " ")) << absl::CHexEscape(file);
  }
  EXPECT_GT(accepted, rounds / 10);
}

TEST_F(ListRows, NoShuffleOfHeaderAndRowsLosesOneSilently) {
  ShuffleHeaderAndRows(kSanitized ? 200 : 1000);
}

TEST_F(ListRows, ReadingStopsOnceTheFaultsFillTheMessage) {
  for (const char* row : {"b-1\n", "{\"device_id\": \"b-1\"}\n"}) {
    Spit(list_, absl::StrJoin(Words(1000, row), ""));
    ListProblems problems(list_);
    int rows = 0;
    ASSERT_OK(ReadList(list_, {}, problems, [&](const ListRow& each) {
                ++rows;
                problems.Add(each.line, "it is costly to describe");
                return absl::OkStatus();
              }).status());
    EXPECT_EQ(rows, 21);
    EXPECT_THAT(problems.status().message(), testing::EndsWith("its first 20 faults"));
  }
}

// Each takes minutes if its work grows with the square of its size, or is done for every row.
TEST_F(ListRows, LongFaultyListsAreRefusedQuickly) {
  const std::clock_t start = std::clock();
  const auto repeated = [](const std::string& text, int times) {
    return absl::StrJoin(Words(times, text), "");
  };
  EXPECT_THAT(Read("device_id,note\na,\"x\n" + repeated("b,\"\"\n", 200'000)),
              testing::HasSubstr("never closed"));
  EXPECT_THAT(Read(std::string(400'000, ' ') + "x" + std::string(400'000, '"')),
              testing::HasSubstr("longer than 256 bytes"));
  std::string unknown = "device_id,params\n";
  for (int i = 0; i < 200'000; ++i) absl::StrAppend(&unknown, i, ",", kSmallSet, i, "\n");
  EXPECT_THAT(Read(unknown), testing::HasSubstr("line 21: unknown parameter set"));
  EXPECT_LT((std::clock() - start) / CLOCKS_PER_SEC, 30);
}

TEST_F(ListRows, EachLimitHoldsExactly) {
  const ListLimits limits = {3, 4, 40};
  EXPECT_EQ(Read("device_id\n1\n\n\n\n2\n3\n", limits), "1 2 3");
  EXPECT_THAT(Read("1\n2\n3\n4\n", limits),
              testing::HasSubstr("line 4: a list holds up to 3 devices"));
  EXPECT_THAT(Read("device_id\n1\n\n\n\n\n2\n", limits),
              testing::HasSubstr("line 7: a list may go on for up to 4 lines"));
  EXPECT_EQ(Read(std::string(40, '1'), limits), std::string(40, '1'));
  EXPECT_THAT(Read(std::string(41, '1'), limits), testing::HasSubstr("up to 40 bytes"));
}

TEST_F(ListRows, EndlessInputIsRefusedAtAStatedSize) {
  EXPECT_THAT(ProvisionFrom("yes"), Exits(2, "its first 20 faults"));
  EXPECT_THAT(ProvisionFrom("cat /dev/zero"), Exits(2, "line 1: it is longer than 1 MiB"));
  EXPECT_THAT(ProvisionFrom("{ echo '\"'; yes some text; }"), Exits(2, "not closed within 1 MiB"));
  if (!kSanitized) {
    EXPECT_THAT(ProvisionFrom("yes ''"), Exits(2, "up to 2000000 lines without a device"));
  }
  EXPECT_FALSE(std::filesystem::exists(out_));
}

using FullListRows = ListRows;
TEST_F(FullListRows, NoneOfManyShufflesLosesARowSilently) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  ShuffleHeaderAndRows(30'000);
}

TEST_F(FullListRows, EndlessIdsAndHeadersAreRefusedAtAStatedSize) {
  if (!FullRun()) GTEST_SKIP() << "only under tools/test --full";
  EXPECT_THAT(ProvisionFrom("seq inf"), Exits(2, "up to 10000000 devices"));
  EXPECT_THAT(ProvisionFrom("yes device_id"), Exits(2, "up to 2000000 lines without a device"));
  EXPECT_FALSE(std::filesystem::exists(out_));
}

TEST_F(ListRows, TheSharedListsAreRefusedWithTheirLine) {
  if (!std::filesystem::exists(SharedPath("inputs/stray-quote.csv"))) {
    GTEST_SKIP() << "the shared folder has no device lists";
  }
  for (const auto& [name, message] :
       Cases{{"header-sorted-in.csv", "line 3: it is above"},
             {"joined-other-header.csv", "line 4: it is above"},
             {"joined-columns-swapped.csv", "line 4: it is a second"},
             {"stray-quote.csv", "line 2: text follows"},
             {"header-as-id.csv", "line 1: this could be a header"},
             {"column-recipients.csv", "line 1: \"recipients\" nearly"},
             {"column-param-set.csv", "line 1: \"param_set\" nearly"},
             {"id-spreadsheet-error.csv", "line 3: device_id \"#N/A\""},
             {"error-page.csv", "line 1: this is from a web page"},
             {"id-nfc-and-nfd.csv", "already on line 2"}}) {
    ExpectRefused({{Slurp(SharedPath("inputs/" + name)), message}});
  }
  EXPECT_THAT(ProvisionFrom("sh " + SharedPath("inputs/long-open-quote.sh") + " 80000"),
              Exits(2, "line 2: a quote"));
  EXPECT_THAT(ProvisionFrom("sh " + SharedPath("inputs/long-unknown-set.sh") + " 20000"),
              Exits(2, "line 2: unknown parameter set"));
  EXPECT_FALSE(std::filesystem::exists(out_));
}

}  // namespace
}  // namespace keygrove
