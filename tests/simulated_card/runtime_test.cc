// The rules that the simulated runtime holds a program to, and its faults.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <thread>

#include "tests/simulated_card/runtime/calls.h"
#include "tests/simulated_card/runtime/properties.h"
#include "tests/simulated_card/sample_machine.h"

namespace keygrove::simulated {
namespace {

// For a statement that must still be running after it has had time to say why.
#define EXPECT_BLOCKS(statement, reason) \
  EXPECT_EXIT((alarm(2), statement), testing::KilledBySignal(SIGALRM), reason)

using Runtime = SampleMachine;

TEST_F(Runtime, NothingRunsUntilTheHostHasWaited) {
  ASSERT_EQ(cudaMemsetAsync(first_, 0, kBytes, stream_), cudaSuccess);
  ASSERT_EQ(Download(first_), cudaSuccess);
  EXPECT_EQ(cudaStreamQuery(stream_), cudaErrorNotReady);
  EXPECT_EQ(host_[0], 1000);
  EXPECT_EQ(Await(), cudaSuccess);
  EXPECT_EQ(host_[0], 0);
}

TEST_F(Runtime, PinnedMemoryIsReadLateButArgumentsAtTheLaunch) {
  ASSERT_EQ(Upload(first_), cudaSuccess);
  host_[0] = 7;
  void* arguments[] = {static_cast<void*>(&first_), static_cast<void*>(&second_)};
  ASSERT_EQ(cudaLaunchKernel(CopyKernel(), dim3(1), dim3(kWords), arguments, 0, stream_),
            cudaSuccess);
  first_ = nullptr;
  EXPECT_EQ(Fetch(second_)[0], 7);
}

TEST_F(Runtime, AnEventWaitsForTheWorkBeforeItAndNoMore) {
  cudaEvent_t event = NewEvent();
  EXPECT_EQ(cudaEventQuery(event), cudaSuccess);
  ASSERT_EQ(cudaMemsetAsync(first_, 1, kBytes, stream_), cudaSuccess);
  ASSERT_EQ(cudaMemsetAsync(second_, 2, kBytes, stream_), cudaSuccess);
  ASSERT_EQ(Download(first_), cudaSuccess);
  ASSERT_EQ(cudaEventRecord(event, stream_), cudaSuccess);
  ASSERT_EQ(Download(second_), cudaSuccess);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(PollUntilReady(cudaEventQuery, event), cudaSuccess);
  EXPECT_EQ(host_[0], 0x01010101);

  ASSERT_EQ(cudaEventRecord(event, stream_), cudaSuccess);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(PollUntilReady(cudaEventQuery, event), cudaSuccess);
  EXPECT_EQ(host_[0], 0x02020202);
}

TEST_F(Runtime, OnlyFinishedEventsThatKeepTimeGiveATime) {
  cudaEvent_t start = NewEvent();
  cudaEvent_t end = NewEvent();
  cudaEvent_t untimed = NewEvent(cudaEventDisableTiming);
  float milliseconds = 0;
  ASSERT_EQ(cudaEventRecord(start, stream_), cudaSuccess);
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
  ASSERT_EQ(Await(), cudaSuccess);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  ASSERT_EQ(cudaEventRecord(untimed, stream_), cudaSuccess);
  ASSERT_EQ(cudaEventRecord(end, stream_), cudaSuccess);
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
  ASSERT_EQ(Await(), cudaSuccess);
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaSuccess);
  EXPECT_GE(milliseconds, 5);
}

TEST_F(Runtime, EachThreadHasItsOwnCurrentCard) {
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(Launch(CopyKernel(), first_, second_), cudaErrorInvalidResourceHandle);
  std::thread([&] { EXPECT_EQ(Launch(CopyKernel(), first_, second_), cudaSuccess); }).join();
}

TEST_F(Runtime, AnotherCardsStreamEventOrMemoryIsRefused) {
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(cudaEventRecord(NewEvent(), stream_), cudaErrorInvalidResourceHandle);
  EXPECT_STOPS(Upload(first_), "another card's stream");
  stream_ = NewStream();
  EXPECT_STOPS(Upload(first_), "not its card's");
}

TEST_F(Runtime, ACopyNeedsPinnedMemoryAndMustFit) {
  std::vector<uint32_t> pageable(kWords);
  EXPECT_STOPS(cudaMemcpyAsync(first_, pageable.data(), kBytes, cudaMemcpyHostToDevice, stream_),
               "not pinned");
  EXPECT_STOPS(cudaMemcpyAsync(host_ + 1, first_, kBytes, cudaMemcpyDeviceToHost, stream_),
               "not pinned");
  EXPECT_EQ(Upload(first_ + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(first_, 0, kBytes + 1, stream_), cudaErrorInvalidValue);
  EXPECT_STOPS(Fetch(first_), "a copy .* nothing has written");
}

TEST_F(Runtime, TheHostCannotTouchDeviceMemory) {
  EXPECT_DEATH(*static_cast<volatile uint32_t*>(first_) = 0, "");
}

TEST_F(Runtime, ALaunchMustFitTheCardAndTheKernel) {
  EXPECT_EQ(Launch(CopyKernel(), first_, second_, 0, 32), cudaErrorInvalidConfiguration);
  EXPECT_EQ(Launch(CopyKernel(), first_, second_, 1U << 31, 32), cudaErrorInvalidConfiguration);
  EXPECT_EQ(Launch(CopyKernel(), first_, second_, 1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(Launch(CopyKernel(), first_, second_, 1, 1025), cudaErrorInvalidConfiguration);
  EXPECT_EQ(Launch(CopyKernel(), first_, second_, 1, kSampleBlockSize + 1),
            cudaErrorLaunchOutOfResources);
  EXPECT_EQ(Launch(host_, first_, second_), cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Runtime, RegistersAndSharedMemoryLimitTheResidentBlocks) {
  int blocks = 0;
  ASSERT_EQ(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, CopyKernel(), 128, 0),
            cudaSuccess);
  EXPECT_EQ(blocks, 2048 / 128);

  const cudaDeviceProp& card = Machine::Get().CurrentCard().properties();
  Kernel kernel = *Machine::Get().FindKernel(CopyKernel());
  kernel.facts.most_threads = 1024;
  kernel.facts.registers = 128;
  EXPECT_EQ(ResidentBlocks(card, kernel, 128), 4);
  EXPECT_EQ(ResidentBlocks(card, kernel, 1024), 0);
  kernel.facts.shared_bytes = 50 << 10;
  EXPECT_EQ(ResidentBlocks(card, kernel, 128), 0);
}

TEST_F(Runtime, AFreeWaitsForTheWholeCard) {
  ASSERT_EQ(cudaMemsetAsync(first_, 0, kBytes, stream_), cudaSuccess);
  ASSERT_EQ(Download(first_), cudaSuccess);
  ASSERT_EQ(cudaStreamDestroy(stream_), cudaSuccess);
  EXPECT_EQ(host_[0], 1000);
  EXPECT_EQ(cudaFree(second_), cudaSuccess);
  EXPECT_EQ(host_[0], 0);
}

TEST_F(Runtime, WhatIsLeftIsCountedAndNothingIsReleasedTwice) {
  cudaEvent_t event = NewEvent();
  EXPECT_EQ(Machine::Get().Leftovers(),
            "streams: 1, events: 1, device allocations: 2, pinned allocations: 1");
  EXPECT_EQ(cudaFree(host_), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(first_), cudaErrorInvalidValue);
  EXPECT_THAT((std::vector{cudaFree(first_), cudaFree(second_), cudaFreeHost(host_),
                           cudaStreamDestroy(stream_), cudaEventDestroy(event)}),
              testing::Each(cudaSuccess));
  EXPECT_EQ(Machine::Get().Leftovers(), "");
  EXPECT_EQ(cudaFree(first_), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(host_), cudaErrorInvalidValue);
  EXPECT_STOPS(cudaStreamQuery(stream_), "does not exist");
  EXPECT_STOPS(cudaEventQuery(event), "does not exist");
}

TEST_F(Runtime, TheExitWaitsForACallThatIsStuck) {
  const auto exit_beside_a_call = [](std::chrono::milliseconds length) {
    std::latch has_begun(1);
    std::thread([&has_begun, length] {
      OnMachine([&](Machine&) {
        has_begun.count_down();
        std::this_thread::sleep_for(length);
        return cudaSuccess;
      });
    }).detach();
    has_begun.wait();
    std::exit(0);
  };
  EXPECT_EXIT(exit_beside_a_call(std::chrono::milliseconds(50)), testing::ExitedWithCode(0), "");
  EXPECT_BLOCKS(exit_beside_a_call(std::chrono::hours(1)), "the exit waits");
}

class Faults : public SampleMachine {
 protected:
  // Copies the host's array through the card, and awaits that.
  cudaError_t RunBatch(bool as_self_test) const {
    const absl::Span<uint8_t> seed(reinterpret_cast<uint8_t*>(host_ + 1), 32);
    std::iota(seed.begin(), seed.end(), 1);
    if (!as_self_test) std::ranges::reverse(seed);
    CHECK_EQ(Upload(first_), cudaSuccess);
    CHECK_EQ(Launch(CopyKernel(), first_, second_), cudaSuccess);
    CHECK_EQ(Download(second_), cudaSuccess);
    return Await();
  }
  void BootAndPassTheSelfTest(Fault fault) {
    Boot(fault);
    CHECK_EQ(RunBatch(/*as_self_test=*/true), cudaSuccess);
    CHECK_EQ(host_[0], 1000U);
  }
};

TEST_F(Faults, TheDriverFailsOrBlocksAtItsFirstCall) {
  int count = 0;
  Restart(Fault::kInitError);
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorSystemNotReady);
  Restart(Fault::kInitBlocks);
  EXPECT_BLOCKS(cudaGetDeviceCount(&count), "starting the driver blocks");
}

TEST_F(Faults, APassingErrorComesOnceAndOnlyOnTheFaultyCard) {
  Restart(Fault::kBusyOnce);
  EXPECT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(cudaSetDevice(0), cudaErrorDevicesUnavailable);
  EXPECT_EQ(cudaSetDevice(0), cudaSuccess);
  Restart(Fault::kOomOnce);
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, 1), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&memory, 1), cudaSuccess);
}

TEST_F(Faults, ResultsAreWrongAlwaysOrOnlyOutsideSelfTests) {
  Boot(Fault::kWrong);
  ASSERT_EQ(RunBatch(/*as_self_test=*/true), cudaSuccess);
  EXPECT_NE(host_[0], 1000);
  BootAndPassTheSelfTest(Fault::kWrongLater);
  ASSERT_EQ(RunBatch(/*as_self_test=*/false), cudaSuccess);
  EXPECT_EQ(host_[0], 1001);
  ASSERT_EQ(RunBatch(/*as_self_test=*/true), cudaSuccess);
  EXPECT_EQ(host_[0], 1001);
}

TEST_F(Faults, ACrashStaysWithItsCard) {
  BootAndPassTheSelfTest(Fault::kSticky);
  EXPECT_EQ(RunBatch(/*as_self_test=*/false), cudaErrorIllegalAddress);
  void* memory = nullptr;
  EXPECT_THAT((std::vector{Await(), Upload(first_), cudaMalloc(&memory, 1), cudaFree(first_)}),
              testing::Each(cudaErrorIllegalAddress));
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(cudaMalloc(&memory, 1), cudaSuccess);
}

TEST_F(Faults, AHungCardNeverFinishesAndBlocksAFree) {
  BootAndPassTheSelfTest(Fault::kHang);
  EXPECT_EQ(RunBatch(/*as_self_test=*/false), cudaErrorNotReady);
  EXPECT_BLOCKS(cudaFreeHost(host_), "freeing memory of a hung card blocks");
}

TEST_F(Faults, ALaunchBlocksAfterTheSelfTest) {
  BootAndPassTheSelfTest(Fault::kLaunchBlocks);
  EXPECT_BLOCKS(RunBatch(/*as_self_test=*/false), "cudaLaunchKernel blocks");
}

}  // namespace
}  // namespace keygrove::simulated
