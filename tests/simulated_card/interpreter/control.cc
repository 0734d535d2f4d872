// The instructions that branch, wait, or ask where a thread is.
#include <bit>

#include "tests/simulated_card/interpreter/forms.h"
#include "tests/simulated_card/interpreter/warp.h"

namespace keygrove::simulated {
namespace {

void DoNothing(const Instruction& /*in*/, Warp& /*warp*/) {}

void Branch(const Instruction& in, Warp& warp) {
  warp.Jump(warp.active() & warp[in.inputs[0]], in.numbers[0]);
}

// The caller has left the address in a register, so a call is just a branch.
void Return(const Instruction& in, Warp& warp) {
  const Lanes& addresses = warp[in.sources[0]];
  for (LaneMask left = warp.active(); left != 0;) {
    const uint32_t address = addresses[std::countr_zero(left)];
    const LaneMask alike = left & LanesWhere([&](int lane) { return addresses[lane] == address; });
    warp.Jump(alike, address);
    left &= ~alike;
  }
}

void ExitThreads(const Instruction& /*in*/, Warp& warp) { warp.Exit(warp.active()); }

void SetBarrier(const Instruction& in, Warp& warp) { warp.members(in.numbers[0]) = warp.active(); }
void ClearBarrier(const Instruction& in, Warp& warp) { warp.members(in.numbers[0]) = 0; }
void LeaveBarrier(const Instruction& in, Warp& warp) {
  warp.members(in.numbers[0]) &= ~(warp.active() & warp[in.inputs[0]]);
}
void Converge(const Instruction& in, Warp& warp) { warp.Wait(warp.active(), in.numbers[0]); }
void Synchronize(const Instruction& in, Warp& warp) { warp.Wait(warp.active(), in.mode); }

void Vote(const Instruction& in, Warp& warp) {
  const LaneMask ballot = warp.present() & warp[in.inputs[0]];
  warp.Write(in.destination, [&](int) { return ballot; });
}

void ThreadIndex(const Instruction& in, Warp& warp) {
  warp.Write(in.destination, [&](int lane) { return warp.first_thread() + lane; });
}

void BlockIndex(const Instruction& in, Warp& warp) {
  warp.Write(in.destination, [&](int) { return warp.block().index; });
}

// A launch without clusters has each block in a cluster of its own.
void BlockInCluster(const Instruction& in, Warp& warp) {
  warp.Write(in.destination, [](int) { return 0; });
}

}  // namespace

std::vector<Form> ControlForms() {
  std::vector<Form> forms = {
      {"NOP", "", DoNothing},
      {"YIELD", "", DoNothing},
      {"BRA", "n", Branch},
      {"BRA", "p n", Branch},
      {"BRA.U", "n", Branch},
      {"BRA.U", "p n", Branch},
      {"CALL.REL.NOINC", "n", Branch},
      {"RET.REL.NODEC", "a 0x0", Return},
      {"EXIT", "", ExitThreads},
      {"BMOV.32.CLEAR", "RZ b", ClearBarrier},
      {"WARPSYNC", "0xffffffff", Synchronize, Warp::kWarpBarrier},
      {"WARPSYNC.ALL", "", Synchronize, Warp::kWarpBarrier},
      {"BAR.SYNC", "0x0", Synchronize, Warp::kBlockBarrier},
      {"BAR.SYNC.DEFER_BLOCKING", "0x0", Synchronize, Warp::kBlockBarrier},
      {"VOTE.ANY", "d PT p", Vote},
      {"VOTEU.ANY", "d PT p", Vote},
      {"S2R", "d SR_TID.X", ThreadIndex},
      {"S2R", "d SR_CTAID.X", BlockIndex},
      {"S2UR", "d SR_CTAID.X", BlockIndex},
      {"S2R", "d SR_CgaCtaId", BlockInCluster},
      {"S2UR", "d SR_CgaCtaId", BlockInCluster},
  };
  // These hints say how sure the compiler is that the lanes meet again.
  for (const std::string hint : {"", ".RECONVERGENT", ".RELIABLE"}) {
    forms.push_back({"BSSY" + hint, "b n", SetBarrier});
    forms.push_back({"BREAK" + hint, "b", LeaveBarrier});
    forms.push_back({"BREAK" + hint, "p b", LeaveBarrier});
    forms.push_back({"BSYNC" + hint, "b", Converge});
  }
  return forms;
}

}  // namespace keygrove::simulated
