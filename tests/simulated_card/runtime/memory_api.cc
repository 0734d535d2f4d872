// The runtime's calls that allocate, free and copy memory.
#include <cuda_runtime_api.h>

#include <bit>
#include <cstdlib>
#include <memory>

#include "tests/simulated_card/interpreter/stop.h"
#include "tests/simulated_card/runtime/calls.h"

namespace keygrove::simulated {
namespace {

uint64_t AddressOf(const void* pointer) { return std::bit_cast<uint64_t>(pointer); }

// The runtime would take these, and carry the bytes from one card to the other.
uint64_t AddressOn(const Card& card, const void* pointer) {
  if (&Machine::Get().CurrentCard() != &card) Stop("a copy goes to another card's stream");
  if (DeviceMemory::CardOf(AddressOf(pointer)) != card.number()) {
    Stop("a copy names memory that is not its card's");
  }
  return AddressOf(pointer);
}

// With pageable memory, the runtime's copy may wait for the stream, hung kernels included.
absl::Span<uint8_t> PinnedBytes(const void* pointer, size_t size) {
  const std::shared_ptr<PinnedMemory> memory = Machine::Get().pinned.FindAtOrBelow(pointer);
  const size_t offset = memory == nullptr ? 0 : AddressOf(pointer) - AddressOf(memory->bytes.get());
  if (memory == nullptr || size > memory->size || offset > memory->size - size) {
    Stop("a copy names host memory that is not pinned");
  }
  return {memory->bytes.get() + offset, size};
}

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-identifier-naming): the parameters have the names in the runtime's
// header.

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return OnCurrentCard([&](Card& card) {
    uint64_t address = 0;
    const cudaError_t error = card.Allocate(size, address);
    if (error == cudaSuccess) *devPtr = std::bit_cast<void*>(address);
    return error;
  });
}

cudaError_t cudaFree(void* devPtr) {
  if (devPtr == nullptr) return OnCurrentCard([](Card&) { return cudaSuccess; });
  return OnMachine([&](Machine& machine) {
    Card* card = machine.CardNumbered(DeviceMemory::CardOf(AddressOf(devPtr)));
    return card == nullptr ? cudaErrorInvalidValue : card->Free(AddressOf(devPtr));
  });
}

// NOLINTEND(readability-identifier-naming)

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return OnCurrentCard([&](Card& card) {
    constexpr size_t kPage = 4096;
    auto* bytes = static_cast<uint8_t*>(std::aligned_alloc(kPage, (size / kPage + 1) * kPage));
    if (bytes == nullptr) return cudaErrorMemoryAllocation;
    Machine::Get().pinned.Add(
        bytes, std::make_shared<PinnedMemory>(PinnedMemory{card, {bytes, &std::free}, size}));
    *ptr = bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return OnMachine([&](Machine& machine) {
    if (ptr == nullptr) return cudaSuccess;
    const std::shared_ptr<PinnedMemory> memory = machine.pinned.Find(ptr);
    if (memory == nullptr) return cudaErrorInvalidValue;
    const cudaError_t error = memory->card.Finish();
    if (error == cudaSuccess) machine.pinned.Remove(ptr);
    return error;
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return OnStream(stream, [&](Card& card, Stream& queue) {
    if (kind == cudaMemcpyHostToDevice) {
      return card.Upload(queue, AddressOn(card, dst), PinnedBytes(src, count));
    }
    if (kind != cudaMemcpyDeviceToHost) Stop("only copies to and from the host are simulated");
    return card.Download(queue, PinnedBytes(dst, count), AddressOn(card, src));
  });
}

// NOLINTNEXTLINE(readability-identifier-naming)
cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return OnStream(stream, [&](Card& card, Stream& queue) {
    return card.Fill(queue, AddressOn(card, devPtr), count, static_cast<uint8_t>(value));
  });
}

}  // extern "C"

}  // namespace keygrove::simulated
