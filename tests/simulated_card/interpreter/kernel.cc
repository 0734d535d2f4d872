#include "tests/simulated_card/interpreter/kernel.h"

#include <cxxabi.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/simulated_card/interpreter/decoder.h"
#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {
namespace {

std::vector<std::filesystem::path> CubinsIn(const std::filesystem::path& folder,
                                            const Architecture& architecture) {
  std::vector<std::filesystem::path> cubins;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, no_folder)) {
    if (entry.path().string().ends_with(absl::StrCat(".sm_", architecture.number, ".cubin"))) {
      cubins.push_back(entry.path());
    }
  }
  return cubins;
}

std::string WholeFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::string contents(file ? static_cast<size_t>(file.tellg()) : 0, '\0');
  if (!file.seekg(0).read(contents.data(), std::ssize(contents))) {
    Stop(absl::StrCat("cannot read ", path.string()));
  }
  return contents;
}

std::vector<Timing> TimingsOf(std::string_view listing, std::string_view code) {
  std::vector<Timing> timings;
  for (const std::string_view line : absl::StrSplit(listing, '\n', absl::SkipWhitespace())) {
    timings.push_back(
        Timing::Of(line, code.substr(timings.size() * kInstructionBytes, kInstructionBytes)));
  }
  return timings;
}

}  // namespace

std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return name == nullptr ? symbol : absl::StrReplaceAll(name.get(), {{"keygrove::", ""}});
}

bool HasCodeFor(const std::filesystem::path& folder, const Architecture& architecture) {
  return !CubinsIn(folder, architecture).empty();
}

KernelLibrary::KernelLibrary(const std::filesystem::path& folder, const Architecture& architecture)
    : architecture_(architecture) {
  for (std::filesystem::path& path : CubinsIn(folder, architecture)) {
    Cubin cubin(WholeFile(path));
    objects_.push_back({std::move(cubin), WholeFile(path.replace_extension(".sass"))});
  }
  if (objects_.empty()) {
    Stop(absl::StrCat(folder.string(), " has no machine code for sm_", architecture.number));
  }
}

const Kernel& KernelLibrary::Load(const std::string& symbol) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = kernels_.find(symbol); known != kernels_.end()) return known->second;
  const std::string heading = absl::StrCat(kHeading, symbol, "\n");
  for (const Object& object : objects_) {
    const size_t start = object.listing.find(heading);
    if (start == std::string::npos) continue;
    const std::string_view rest = std::string_view(object.listing).substr(start + heading.size());
    const KernelFacts facts = object.cubin.FactsOf(symbol);
    const std::string_view listing = rest.substr(0, rest.find(kHeading));
    absl::StatusOr<Program> program = Decode(listing, facts.registers);
    if (!program.ok()) {
      Stop(absl::StrCat(Demangled(symbol), " for sm_", architecture_.number, ": ",
                        program.status().message()));
    }
    Kernel kernel = {Demangled(symbol),   architecture_,
                     object.cubin,        facts,
                     *std::move(program), TimingsOf(listing, object.cubin.CodeOf(symbol))};
    return kernels_.emplace(symbol, std::move(kernel)).first->second;
  }
  Stop(absl::StrCat("there is no machine code for ", Demangled(symbol)));
}

}  // namespace keygrove::simulated
