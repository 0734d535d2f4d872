// CardDriver on the CUDA runtime, which is linked statically and looks for the driver on first use.
#include <cuda_runtime_api.h>

#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "kernels/core/backend.h"
#include "kernels/cuda/device/kernels.h"
#include "kernels/cuda/driver.h"

namespace keygrove {
namespace {

absl::Status Check(cudaError_t error, std::string_view action) {
  if (error == cudaSuccess) return absl::OkStatus();
  // Another program may hold the card or its memory for a while. Neither harms the context.
  const bool may_pass = error == cudaErrorMemoryAllocation || error == cudaErrorDevicesUnavailable;
  return {may_pass ? absl::StatusCode::kAborted : absl::StatusCode::kUnavailable,
          absl::StrCat("could not ", action, ": ", cudaGetErrorString(error))};
}

// The runtime's current card belongs to the calling thread, and any worker may call.
absl::Status Select(int card) { return Check(cudaSetDevice(card), "open the card"); }

class CudaStream final : public CardStream {
 public:
  CudaStream(int card, cudaStream_t stream) : card_(card), stream_(stream) {}

  ~CudaStream() override {
    Select(card_).IgnoreError();
    for (void* memory : device_) cudaFree(memory);
    for (void* memory : pinned_) cudaFreeHost(memory);
    for (cudaEvent_t mark : marks_) cudaEventDestroy(mark);
    cudaStreamDestroy(stream_);
  }

  absl::Status MakeMarks() {
    while (marks_.size() < kMarks) {
      cudaEvent_t event = nullptr;
      KG_RETURN_IF_ERROR(
          Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event"));
      marks_.push_back(event);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<void*> Allocate(Memory memory, size_t size) override {
    KG_RETURN_IF_ERROR(Select(card_));
    void* address = nullptr;
    if (memory == Memory::kDevice) {
      KG_RETURN_IF_ERROR(Check(cudaMalloc(&address, size), "allocate device memory"));
      device_.push_back(address);
    } else {
      KG_RETURN_IF_ERROR(Check(cudaMallocHost(&address, size), "allocate pinned memory"));
      pinned_.push_back(address);
    }
    return address;
  }

  absl::Status CopyToDevice(void* device, const void* pinned, size_t size) override {
    KG_RETURN_IF_ERROR(Select(card_));
    return Check(cudaMemcpyAsync(device, pinned, size, cudaMemcpyHostToDevice, stream_),
                 "copy to the card");
  }

  absl::Status CopyToHost(void* pinned, const void* device, size_t size) override {
    KG_RETURN_IF_ERROR(Select(card_));
    return Check(cudaMemcpyAsync(pinned, device, size, cudaMemcpyDeviceToHost, stream_),
                 "copy from the card");
  }

  absl::Status Zero(void* device, size_t size) override {
    KG_RETURN_IF_ERROR(Select(card_));
    return Check(cudaMemsetAsync(device, 0, size, stream_), "wipe device memory");
  }

  absl::Status Launch(KernelKind kind, const LaunchArgs& args) override {
    const DeviceKernel kernel = FindDeviceKernel(kind, args.params, args.variant);
    if (kernel.function == nullptr) return NoKernel();
    KG_RETURN_IF_ERROR(Select(card_));
    LaunchArgs copy = args;
    void* arguments[] = {&copy};
    const dim3 grid((args.threads + kernel.block_size - 1) / kernel.block_size);
    return Check(cudaLaunchKernel(kernel.function, grid, dim3(kernel.block_size), arguments,
                                  /*sharedMem=*/0, stream_),
                 "launch a kernel");
  }

  absl::Status SetMark(int mark) override {
    KG_RETURN_IF_ERROR(Select(card_));
    return Check(cudaEventRecord(marks_.at(mark), stream_), "record an event");
  }

  absl::StatusOr<bool> HasPassed(int mark) override {
    KG_RETURN_IF_ERROR(Select(card_));
    const cudaError_t state = cudaEventQuery(marks_.at(mark));
    if (state == cudaErrorNotReady) return false;
    KG_RETURN_IF_ERROR(Check(state, "run a kernel"));
    return true;
  }

 private:
  const int card_;
  cudaStream_t stream_;
  std::vector<cudaEvent_t> marks_;
  std::vector<void*> device_;
  std::vector<void*> pinned_;
};

std::string IdentityOf(const cudaDeviceProp& card) {
  const std::string hex = absl::BytesToHexString({card.uuid.bytes, sizeof(card.uuid.bytes)});
  return absl::StrFormat("GPU-%s-%s-%s-%s-%s at PCI %04x:%02x:%02x.0", hex.substr(0, 8),
                         hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4), hex.substr(20),
                         card.pciDomainID, card.pciBusID, card.pciDeviceID);
}

class CudaDriver final : public CardDriver {
 public:
  int Version() override {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
  }

  absl::StatusOr<int> CountCards() override {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorNoDevice) return 0;
    KG_RETURN_IF_ERROR(Check(error, "list the cards"));
    return count;
  }

  absl::StatusOr<CardFacts> Describe(int card) override {
    cudaDeviceProp properties = {};
    KG_RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, card), "query the card"));
    return CardFacts{properties.name, 10 * properties.major + properties.minor,
                     IdentityOf(properties)};
  }

  absl::StatusOr<uint32_t> ResidentThreads(int card, KernelKind kind, const LeafParams& params,
                                           uint32_t variant) override {
    const DeviceKernel kernel = FindDeviceKernel(kind, params, variant);
    if (kernel.function == nullptr) return 0;
    KG_RETURN_IF_ERROR(Select(card));
    int processors = 0;
    int blocks = 0;
    KG_RETURN_IF_ERROR(
        Check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card),
              "query the card"));
    KG_RETURN_IF_ERROR(Check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                                 &blocks, kernel.function, static_cast<int>(kernel.block_size), 0),
                             "load a kernel"));
    if (blocks == 0) return absl::UnavailableError("a block of threads does not fit the card");
    return static_cast<uint32_t>(processors * blocks) * kernel.block_size;
  }

  absl::StatusOr<std::unique_ptr<CardStream>> OpenStream(int card) override {
    KG_RETURN_IF_ERROR(Select(card));
    cudaStream_t stream = nullptr;
    KG_RETURN_IF_ERROR(
        Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream"));
    auto opened = std::make_unique<CudaStream>(card, stream);
    KG_RETURN_IF_ERROR(opened->MakeMarks());
    return opened;
  }
};

}  // namespace

absl::StatusOr<std::shared_ptr<CardDriver>> OpenCudaDriver() {
  return std::make_shared<CudaDriver>();
}

}  // namespace keygrove
