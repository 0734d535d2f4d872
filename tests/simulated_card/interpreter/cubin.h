// Reads a cubin, the ELF file with one object's code for one card.
#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keygrove::simulated {

struct KernelFacts {
  struct Parameter {
    uint32_t offset = 0;  // From `first_parameter`.
    uint32_t size = 0;
  };

  uint32_t registers = 0;
  uint32_t stack_bytes = 0;
  uint32_t shared_bytes = 0;     // See Architecture::FirstSharedAddress.
  uint32_t most_threads = 1024;  // In a block; __launch_bounds__ lowers it.
  uint32_t first_parameter = 0;  // An offset in constant bank 0.
  std::vector<Parameter> parameters;
  std::string literals;  // Constant bank 2, which has the numbers that fit no instruction.
};

class Cubin {
 public:
  explicit Cubin(std::string file);

  KernelFacts FactsOf(const std::string& kernel) const;

  std::string_view CodeOf(const std::string& kernel) const { return Contents(".text." + kernel); }

  // The first values of the __device__ variables, which the driver puts into global memory.
  std::string_view Variables() const { return Contents(".nv.global.init"); }
  // Constant bank 3, which has the __constant__ variables.
  std::string_view Constants() const { return Contents(".nv.constant3"); }
  // Constant bank 4, which has the address of each __device__ variable.
  std::string AddressesOfVariables(uint64_t first_address) const;

 private:
  // Empty if there is no such section.
  std::string_view Contents(const std::string& section) const;
  Elf64_Sym Symbol(size_t index) const;

  std::string file_;
  std::map<std::string, Elf64_Shdr> sections_;
};

}  // namespace keygrove::simulated
