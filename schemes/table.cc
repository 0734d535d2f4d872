#include "schemes/table.h"

#include "absl/log/log.h"
#include "schemes/gmss/rules.h"
#include "schemes/gmss/sets.h"
#include "schemes/gmss/wire.h"
#include "schemes/k2sn/rules.h"
#include "schemes/k2sn/sets.h"
#include "schemes/k2sn/wire.h"
#include "schemes/lms/rules.h"
#include "schemes/lms/sets.h"
#include "schemes/lms/wire.h"
#include "schemes/slhdsa/haraka.h"
#include "schemes/slhdsa/rules.h"
#include "schemes/slhdsa/sets.h"
#include "schemes/slhdsa/wire.h"
#include "schemes/state/forward_secure.h"
#include "schemes/state/kept_row.h"
#include "schemes/xmss/counter_sets.h"
#include "schemes/xmss/rules.h"
#include "schemes/xmss/sets.h"
#include "schemes/xmss/wire.h"

namespace keygrove {

// The identifiers are those of RFC 9802 and RFC 9708. SLH-DSA has one for each set.
absl::Span<const SchemeRow> SchemeTable() {
  static const auto* const kTable = new std::vector<SchemeRow>{
      {.scheme = Scheme::kXmss,
       .title = "XMSS and XMSS^MT",
       .aliases = {{"xmss", "1.3.6.1.5.5.7.6.34", "0.4.0.127.0.15.1.1.13.0"},
                   {"xmssmt", "1.3.6.1.5.5.7.6.35", "0.4.0.127.0.15.1.1.14.0"}},
       .sets = &XmssSets(),
       .tree = &XmssTreeRules(),
       .ots = &WotsPlusRules(),
       .wire = &XmssWire(),
       .state = &BdsTraversal(),
       .has_leaf_seeds = &XmssHasLeafSeeds,
       .has_trials = true},
      {.scheme = Scheme::kLms,
       .title = "LMS and HSS",
       .aliases = {{"lms", "1.2.840.113549.1.9.16.3.17"}, {"hss", "1.2.840.113549.1.9.16.3.17"}},
       .sets = &LmsSets(),
       .tree = &LmsTreeRules(),
       .ots = &LmOtsRules(),
       .wire = &LmsWire(),
       .state = &BdsTraversal(),
       .joined_levels = kMaxHssLevels},
      {.scheme = Scheme::kSlhDsa,
       .title = "SLH-DSA",
       .aliases = {{"slh-dsa"}},
       .sets = &SlhDsaSets(),
       .tree = &SlhDsaTreeRules(),
       .ots = &SlhDsaChainRules(),
       .wire = &SlhDsaWire(),
       .state = &KeptRow()},
      {.scheme = Scheme::kWotsBr,
       .title = "XMSS with WOTS-BR",
       .aliases = {{"xmss-br"}},
       .sets = &WotsBrSets(),
       .tree = &XmssTreeRules(),
       .ots = &WotsBrRules(),
       .wire = &WotsBrWire(),
       .state = &BdsTraversal(),
       .has_trials = true,
       .is_experimental = true,
       .has_counter = true},
      {.scheme = Scheme::kWotsC,
       .title = "XMSS with WOTS+C",
       .aliases = {{"xmss-c"}},
       .sets = &WotsCSets(),
       .tree = &XmssTreeRules(),
       .ots = &WotsCRules(),
       .wire = &WotsCWire(),
       .state = &BdsTraversal(),
       .is_experimental = true,
       .family = &kWotsCFamily,
       .has_counter = true},
      {.scheme = Scheme::kGmss,
       .title = "MSS and GMSS",
       .aliases = {{"mss"}, {"gmss"}},
       .sets = &GmssSets(),
       .tree = &GmssTreeRules(),
       .ots = &GmssOtsRules(),
       .wire = &GmssWire(),
       .state = &ForwardSecure(),
       .is_experimental = true,
       .family = &kGmssFamily},
      {.scheme = Scheme::kSphincs,
       .title = "SPHINCS+ with Haraka",
       .aliases = {{"sphincs+"}},
       .sets = &HarakaSets(),
       .tree = &SlhDsaTreeRules(),
       .ots = &SlhDsaChainRules(),
       .wire = &SphincsWire(),
       .state = &KeptRow(),
       .is_experimental = true,
       .check_cpu = &CheckCpuHasAes},
      {.scheme = Scheme::kK2sn,
       .title = "K2SN-MSS",
       .aliases = {{"k2sn-mss"}},
       .sets = &K2snSets(),
       .tree = &K2snTreeRules(),
       .ots = &KsnOtsRules(),
       .wire = &K2snWire(),
       .state = &BdsTraversal(),
       .is_experimental = true,
       .family = &kK2snFamily,
       .warning = "Do not protect anything with it: its signatures are malleable, and forging one "
                  "takes far less work than its paper claims"},
  };
  return *kTable;
}

const SchemeRow& RowOf(Scheme scheme) {
  for (const SchemeRow& row : SchemeTable()) {
    if (row.scheme == scheme) return row;
  }
  LOG(FATAL) << "scheme " << static_cast<int>(scheme) << " is not in the scheme table";
}

std::vector<std::string> SchemeNames() {
  std::vector<std::string> names;
  for (const SchemeRow& row : SchemeTable()) {
    for (const SchemeAlias& alias : row.aliases) names.emplace_back(alias.name);
  }
  return names;
}

}  // namespace keygrove
