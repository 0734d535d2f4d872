// The interpreter refuses what it does not know, and stops a kernel that misuses memory.
#include "tests/simulated_card/interpreter/decoder.h"
#include "tests/simulated_card/sample_machine.h"

namespace keygrove::simulated {
namespace {

absl::Status DecodeOne(const std::string& text) {
  return Decode("/*0000*/ " + text, /*registers=*/8).status();
}

TEST(Decoder, NoPartOfAnInstructionIsIgnored) {
  EXPECT_OK(DecodeOne("@!P0 IADD3 R1, -R2.reuse, 0x1, RZ"));
  EXPECT_OK(DecodeOne("LDG.E.64 R6, desc[UR4][R2.64+0x8]"));
  for (const char* text :
       {"FADD R1, R2, R3", "IADD3.SAT R1, R2, 0x1, RZ", "IADD3 R1, R2, 0x1", "MOV R1, R2, R3",
        "IADD3 R1, |R2|, 0x1, RZ", "IADD3 R1, R2.H1, 0x1, RZ",
        "LOP3.LUT R1, -R2, R3, RZ, 0x3c, !PT", "LOP3.LUT R1, R2, R3, RZ, 0x3c, P0", "@Q0 EXIT",
        "S2R R0, SR_TID.Y", "BAR.SYNC 0x1", "LDG.E.64 R7, [R2.64]", "MOV R8, RZ"}) {
    EXPECT_THAT(DecodeOne(text), IsError(absl::StatusCode::kUnimplemented, text));
  }
}

TEST(Decoder, AListingWithAGapIsRefused) {
  EXPECT_THAT(Decode("/*0000*/ NOP\n/*0020*/ EXIT", 8),
              IsError(absl::StatusCode::kInvalidArgument, "missing"));
}

TEST(Cycles, ATimingComesFromTheMnemonicAndTheControlBits) {
  const uint64_t code[] = {
      0, uint64_t{5} << 41 | uint64_t{2} << 46 | uint64_t{7} << 49 | uint64_t{9} << 52};
  const std::string_view bytes(reinterpret_cast<const char*>(code), sizeof(code));
  const Timing load = Timing::Of(" /*0000*/ @P0 LDG.E R1, [R2.64]", bytes);
  EXPECT_EQ(std::tuple(load.unit, load.stall, load.writes, load.reads, load.awaits, load.latency),
            std::tuple(Timing::kOther, 5, 2, 7, 9, 270));
  EXPECT_EQ(Timing::Of("/*0000*/ LOP3.LUT R1", bytes).unit, Timing::kLogic);
  EXPECT_EQ(Timing::Of("/*0000*/ IMAD.WIDE R2", bytes).busy, 4);
}

TEST(Cycles, WarpsFillEachOthersStallsUntilAUnitIsFull) {
  const std::vector<Timing> chain(100, {.unit = Timing::kLogic, .busy = 2, .stall = 4});
  Trace trace(chain.size());
  std::iota(trace.begin(), trace.end(), 0);
  EXPECT_EQ(CyclesOf(chain, trace, 1), 397);
  EXPECT_EQ(CyclesOf(chain, trace, 2), 399);
  EXPECT_EQ(CyclesOf(chain, trace, 4), 799);
  // Nine blocks on the busier multiprocessor: two waves of four, and one more.
  EXPECT_EQ(CyclesOfLaunch(chain, trace, {17, 4, 2, 4}), 2 * 799 + 397);
}

TEST(Cycles, AResultIsAwaitedOnlyThroughItsScoreboard) {
  const Timing load = {.latency = 270, .writes = 3};
  EXPECT_EQ(CyclesOf({load, Timing{.awaits = 1 << 3}}, {0, 1}, 1), 271);
  EXPECT_EQ(CyclesOf({load, Timing{.awaits = 1 << 2}}, {0, 1}, 1), 2);
}

class Kernels : public SampleMachine {
 protected:
  template <class... Arguments>
  void Run(Arguments... arguments) {
    CHECK_EQ(Launch(arguments...), cudaSuccess);
    CHECK_EQ(Await(), cudaSuccess);
  }
};

TEST_F(Kernels, AnAccessPastAnAllocationStops) {
  ASSERT_EQ(Upload(first_), cudaSuccess);
  Run(CopyKernel(), first_, second_);
  EXPECT_STOPS(Run(CopyKernel(), first_ + 1, second_), "thread 127 reads .* out of bounds.*Copy");
  EXPECT_STOPS(Run(CopyKernel(), first_, second_ - 1), "thread 0 writes .* out of bounds");
}

TEST_F(Kernels, AMisalignedAccessStops) {
  ASSERT_EQ(Upload(first_), cudaSuccess);
  EXPECT_STOPS(Run(CopyKernel(), reinterpret_cast<char*>(first_) + 2, second_, 1, 1), "misaligned");
}

TEST_F(Kernels, ReadingWhatNothingWroteStops) {
  ASSERT_EQ(cudaMemsetAsync(first_, 0, kBytes - 1, stream_), cudaSuccess);
  EXPECT_STOPS(Run(CopyKernel(), first_, second_), "thread 127 reads .* nothing has written");
}

TEST_F(Kernels, FreedMemoryAndAnotherCardsAreOutOfBounds) {
  ASSERT_EQ(Upload(first_), cudaSuccess);
  ASSERT_EQ(cudaFree(second_), cudaSuccess);
  EXPECT_STOPS(Run(CopyKernel(), first_, second_), "out of bounds");
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  uint32_t* foreign = NewArray(cudaMalloc);
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  EXPECT_STOPS(Run(CopyKernel(), first_, foreign), "out of bounds");
}

TEST_F(Kernels, SharedMemoryIsCheckedToo) {
  Run(SharedKernel(), kWords - 1, first_);
  EXPECT_THAT(Fetch(first_), testing::Each(kWords - 1));
  EXPECT_STOPS(Run(SharedKernel(), kWords, first_), "shared memory .* nothing has written");
  EXPECT_STOPS(Run(SharedKernel(), 2 * kWords, first_), "shared memory .* out of bounds");
}

TEST_F(Kernels, WarpsWaitForEachOtherAtABarrierAndOnlyThere) {
  std::vector<uint32_t> reversed(kWords);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.number != 90 && !HasCodeFor(kCode, architecture)) continue;
    Boot(Fault::kNone, architecture.number);
    EXPECT_STOPS(Run(ReverseKernel(/*with_barrier=*/false), first_, second_),
                 "nothing has written");
    Run(ReverseKernel(/*with_barrier=*/true), first_, second_);
    EXPECT_EQ(Fetch(second_), reversed) << architecture.number;
  }
}

TEST_F(Kernels, ABlockMayEndInPartOfAWarp) {
  ASSERT_EQ(Upload(first_), cudaSuccess);
  ASSERT_EQ(cudaMemsetAsync(second_, 0, kBytes, stream_), cudaSuccess);
  Run(CopyKernel(), first_, second_, 2, 35);
  const std::vector<uint32_t> words = Fetch(second_);
  EXPECT_EQ(words[69], 1069);
  EXPECT_EQ(words[70], 0);
}

}  // namespace
}  // namespace keygrove::simulated
