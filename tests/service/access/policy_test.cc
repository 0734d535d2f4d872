// The policy file.
#include "service/access/policy.h"

#include <google/protobuf/descriptor.h>

#include "keygrove/v1/fleet_service.pb.h"
#include "keygrove/v1/identity_service.pb.h"
#include "keygrove/v1/signing_service.pb.h"
#include "service/authority/policy_text.h"
#include "tests/support/testing.h"

namespace keygrove {
namespace {

using enum absl::StatusCode;

absl::StatusOr<Policy> WithRights(const std::string& lines) {
  return Policy::Parse("version = 1\n[callers.alice]\n" + lines);
}

TEST(Policy, EveryRpcHasAnEntry) {
  std::vector<std::string_view> rpcs;
  for (const auto* file :
       {v1::KeySpec::descriptor()->file(), v1::HeldKey::descriptor()->file(),
        v1::DeviceRecord::descriptor()->file(), v1::RenewRequest::descriptor()->file()}) {
    ASSERT_EQ(file->service_count(), 1);
    const google::protobuf::ServiceDescriptor& service = *file->service(0);
    for (int i = 0; i < service.method_count(); ++i) rpcs.push_back(service.method(i)->name());
  }
  EXPECT_THAT(Grant::Everything().methods, testing::UnorderedElementsAreArray(rpcs));
}

TEST(Policy, WhatIsNotGrantedIsDenied) {
  const Grant grant = Must(WithRights("")).callers.at("alice");
  EXPECT_FALSE(grant.AllowsMethod("Generate") || grant.AllowsParams(kSmallSet) ||
               grant.AllowsRecipient(std::string(64, 'a')) || grant.supply_seeds);
  EXPECT_EQ(grant.max_batch, 0);
  EXPECT_EQ(grant.compressions_per_day, 0);
}

TEST(Policy, ANewCallerMayGenerateFromFreshSeedsAndNoMore) {
  const Grant grant =
      Must(Policy::Parse(EmptyPolicyText() + NewCallerText("a b"))).callers.at("a b");
  EXPECT_TRUE(grant.AllowsMethod("Submit") && grant.AllowsParams(kSmallSet));
  EXPECT_FALSE(grant.AllowsMethod("Benchmark") || grant.supply_seeds);
}

TEST(Policy, KeepersAndSignersGetOnlyTheirOwnMethods) {
  const auto grant_of = [](const Role& role) {
    return Must(Policy::Parse(EmptyPolicyText() + NewCallerText("a", role))).callers.at("a");
  };
  const Allowances allowances = {{"boot.1", {.per_minute = 3, .total = 5}}, {"release", {}}};
  const Grant signer = grant_of({.sign = allowances});
  EXPECT_THAT(signer.methods, testing::UnorderedElementsAre("Sign", "ListKeys", "GetKey", "Renew"));
  EXPECT_EQ(signer.sign, allowances);
  EXPECT_THAT(grant_of({.keeper = true}).methods,
              testing::UnorderedElementsAre("ListKeys", "GetKey", "MakeKey", "GetIntake",
                                            "ImportKey", "ChangeKey", "Renew"));
  for (const char* wrong :
       {R"(methods = ["Sign"])", R"(methods = ["MakeKey"])", R"(sign = ["a"])", "sign.a = true",
        "sign.a.total = -1", "sign.a.rate = 1", R"(sign."*" = {})", "sign.boot.1 = {}"}) {
    EXPECT_FALSE(WithRights(wrong).ok()) << wrong;
  }
}

TEST(Policy, APatternStandsForOneLevel) {
  const Grant grant =
      Must(WithRights(R"(params = ["lms_sha256_m24_h5/*", "XMSS-*"])")).callers.at("alice");
  EXPECT_TRUE(grant.AllowsParams(kSmallSet) && grant.AllowsParams("XMSS-SHA2_10_256"));
  EXPECT_FALSE(grant.AllowsParams(kMediumSet) || grant.AllowsParams("XMSSMT-SHA2_20/2_256"));
  EXPECT_FALSE(grant.AllowsParams(std::string(kSmallSet) + "," + kEndlessSet));
}

TEST(Policy, AnyMistakeIsRefusedWithItsLine) {
  for (const char* line :
       {R"(method = ["Submit"])", R"(methods = ["submit"])", R"(methods = "Submit")",
        "methods = [1]", R"(params = ["XMSS-SHA3_*"])", R"(recipients = ["bob"])", "max_batch = -1",
        "max_batch = 1.5", R"(supply_seeds = "no")", "compressions_per_day = nan",
        R"(compressions_per_day = "9")", "[callers.alice]", "[other]", "max_batch 5"}) {
    EXPECT_THAT(WithRights(line), IsError(kInvalidArgument, "line 3")) << line;
  }
  EXPECT_THAT(Policy::Parse(""), IsError(kInvalidArgument, "version = 1"));
  EXPECT_THAT(Policy::Parse("version = 2"), IsError(kInvalidArgument, "version = 1"));
}

}  // namespace
}  // namespace keygrove
