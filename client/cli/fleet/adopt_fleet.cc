#include "client/cli/fleet/adopt_fleet.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cli/output.h"
#include "fleet/handout/adopt.h"

namespace keygrove {

absl::Status RunAdoptFleet(const std::string& folder, bool json) {
  KG_ASSIGN_OR_RETURN(const AdoptedFleet adopted, AdoptFleet(folder));
  for (const std::string& id : adopted.forgotten_devices) {
    Warn(absl::StrCat("device \"", Shown(id), "\" has taken a key that this manifest lacks"));
  }
  PrintRecord({{"fleet", folder},
               {"keys", adopted.keys},
               {"taken", adopted.taken},
               {"records_restored", adopted.records_restored},
               {"copies_removed", adopted.copies_removed}},
              json);
  return absl::OkStatus();
}

}  // namespace keygrove
