// The machine code of a program's kernels for one architecture, as machine_code.bzl extracts it.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "tests/simulated_card/interpreter/architecture.h"
#include "tests/simulated_card/interpreter/cubin.h"
#include "tests/simulated_card/interpreter/cycles.h"
#include "tests/simulated_card/interpreter/instruction.h"

namespace keygrove::simulated {

// In a listing, this and a kernel's symbol make the line before its instructions.
inline constexpr std::string_view kHeading = "Function : ";

struct Kernel {
  std::string name;  // Demangled.
  const Architecture& architecture;
  const Cubin& cubin;
  KernelFacts facts;
  Program program;
  std::vector<Timing> timings;  // Of each instruction.
};

std::string Demangled(const std::string& symbol);

// Whether `folder` has any code for this architecture.
bool HasCodeFor(const std::filesystem::path& folder, const Architecture& architecture);

// Thread-safe. A kernel is decoded when it is first asked for.
class KernelLibrary {
 public:
  KernelLibrary(const std::filesystem::path& folder, const Architecture& architecture);

  // Stops the process if the kernel is missing, or has an unknown instruction.
  const Kernel& Load(const std::string& symbol);

 private:
  struct Object {
    Cubin cubin;
    std::string listing;
  };

  const Architecture& architecture_;
  std::deque<Object> objects_;
  std::mutex mutex_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace keygrove::simulated
