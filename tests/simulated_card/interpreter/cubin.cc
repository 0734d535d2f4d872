#include "tests/simulated_card/interpreter/cubin.h"

#include <cstring>
#include <utility>

#include "tests/simulated_card/interpreter/stop.h"

namespace keygrove::simulated {
namespace {

template <class T>
T ValueAt(std::string_view bytes, size_t offset) {
  if (offset + sizeof(T) > bytes.size()) Stop("a cubin is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// The records of a .nv.info section. `cuobjdump -elf` prints them by these names, after EIATTR_.
enum class Attribute : uint8_t {
  kMaxThreads = 0x05,
  kParamCbank = 0x0a,
  kMinStackSize = 0x12,
  kKparamInfo = 0x17,
  kRegcount = 0x2f,
};

// A record is a format, an attribute and two bytes. In one format those give the size of a value
// that follows, and only such records matter here.
std::vector<std::pair<Attribute, std::string_view>> RecordsIn(std::string_view section) {
  constexpr uint8_t kValueFollows = 4;
  std::vector<std::pair<Attribute, std::string_view>> records;
  for (size_t at = 0; at < section.size(); at += 4) {
    if (ValueAt<uint8_t>(section, at) != kValueFollows) continue;
    const auto size = ValueAt<uint16_t>(section, at + 2);
    records.emplace_back(ValueAt<Attribute>(section, at + 1), section.substr(at + 4, size));
    at += size;
  }
  return records;
}

}  // namespace

Cubin::Cubin(std::string file) : file_(std::move(file)) {
  const auto header = ValueAt<Elf64_Ehdr>(file_, 0);
  const auto section = [&](size_t index) {
    return ValueAt<Elf64_Shdr>(file_, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const size_t names = section(header.e_shstrndx).sh_offset;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    sections_[&file_.at(names + section(index).sh_name)] = section(index);
  }
}

std::string_view Cubin::Contents(const std::string& section) const {
  const auto found = sections_.find(section);
  if (found == sections_.end()) return {};
  return std::string_view(file_).substr(found->second.sh_offset, found->second.sh_size);
}

Elf64_Sym Cubin::Symbol(size_t index) const {
  return ValueAt<Elf64_Sym>(Contents(".symtab"), index * sizeof(Elf64_Sym));
}

KernelFacts Cubin::FactsOf(const std::string& kernel) const {
  KernelFacts facts;
  for (const auto& [attribute, value] : RecordsIn(Contents(".nv.info"))) {
    if (attribute != Attribute::kRegcount && attribute != Attribute::kMinStackSize) continue;
    if (&Contents(".strtab").at(Symbol(ValueAt<uint32_t>(value, 0)).st_name) != kernel) continue;
    (attribute == Attribute::kRegcount ? facts.registers : facts.stack_bytes) =
        ValueAt<uint32_t>(value, 4);
  }
  for (const auto& [attribute, value] : RecordsIn(Contents(".nv.info." + kernel))) {
    if (attribute == Attribute::kMaxThreads) facts.most_threads = ValueAt<uint32_t>(value, 0);
    if (attribute == Attribute::kParamCbank) facts.first_parameter = ValueAt<uint16_t>(value, 4);
    if (attribute == Attribute::kKparamInfo) {
      const size_t ordinal = ValueAt<uint16_t>(value, 4);
      if (facts.parameters.size() <= ordinal) facts.parameters.resize(ordinal + 1);
      facts.parameters[ordinal] = {ValueAt<uint16_t>(value, 6), ValueAt<uint32_t>(value, 8) >> 18};
    }
  }
  if (const auto shared = sections_.find(".nv.shared." + kernel); shared != sections_.end()) {
    facts.shared_bytes = shared->second.sh_size;
  }
  facts.literals = Contents(".nv.constant2." + kernel);
  return facts;
}

std::string Cubin::AddressesOfVariables(uint64_t first_address) const {
  std::string bank(Contents(".nv.constant4"));
  const auto relocate = [&](const auto& entry, int64_t addend) {
    const Elf64_Sym symbol = Symbol(ELF64_R_SYM(entry.r_info));
    const auto section = ValueAt<Elf64_Shdr>(
        file_, ValueAt<Elf64_Ehdr>(file_, 0).e_shoff + symbol.st_shndx * sizeof(Elf64_Shdr));
    if (&file_[section.sh_offset] != Variables().data() || section.sh_type != SHT_PROGBITS) {
      Stop("only __device__ variables with an initial value are simulated");
    }
    const uint64_t address = first_address + symbol.st_value + addend;
    bank.replace(entry.r_offset, sizeof(address), reinterpret_cast<const char*>(&address),
                 sizeof(address));
  };
  // The older cards' relocations have no addend.
  const std::string_view plain = Contents(".rel.nv.constant4");
  for (size_t at = 0; at < plain.size(); at += sizeof(Elf64_Rel)) {
    relocate(ValueAt<Elf64_Rel>(plain, at), 0);
  }
  const std::string_view with_addends = Contents(".rela.nv.constant4");
  for (size_t at = 0; at < with_addends.size(); at += sizeof(Elf64_Rela)) {
    const auto entry = ValueAt<Elf64_Rela>(with_addends, at);
    relocate(entry, entry.r_addend);
  }
  return bank;
}

}  // namespace keygrove::simulated
