// Takes the place of cuda_driver.cc under --config=cpu.
#include "kernels/cuda/driver.h"

namespace keygrove {

absl::StatusOr<std::shared_ptr<CardDriver>> OpenCudaDriver() {
  return absl::NotFoundError("this program was built without CUDA");
}

}  // namespace keygrove
