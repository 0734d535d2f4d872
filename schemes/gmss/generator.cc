#include "schemes/gmss/generator.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "absl/log/check.h"
#include "schemes/core/plain_hash.h"

namespace keygrove {
namespace {

class Generator {
 public:
  void Start(ByteView state) { std::ranges::copy(state, state_.value.bytes); }
  ByteView state() const { return ValueOf(state_.value, kGmssHashSize); }

  // Outputs the state's hash, and adds that and one to the state. Both are little-endian.
  ByteView Step() {
    hash_.Start();
    hash_.Add(state());
    hash_.Finish(output_.value);
    uint64_t sum = 1;
    for (int at = 0; at < kGmssHashSize; at += 4, sum >>= 32) {
      for (const Node* term : {&state_.value, &output_.value}) {
        uint32_t word = 0;
        std::memcpy(&word, term->bytes + at, sizeof(word));
        sum += word;
      }
      std::memcpy(state_.value.bytes + at, &sum, 4);
    }
    return ValueOf(output_.value, kGmssHashSize);
  }

 private:
  PlainHash hash_ = {HashFunction::kSha256, kGmssHashSize};
  Wiped<Node> state_;
  Wiped<Node> output_;
};

uint64_t PlaceOfEntry(ByteView states, size_t entry) {
  return ReadBigEndian(states.subspan(entry * kStateEntrySize, 4));
}

void PutEntry(SecretBytes& states, size_t entry, uint64_t place, ByteView state) {
  uint8_t* start = &states.RevealMutable()[entry * kStateEntrySize];
  std::ranges::copy(state, std::ranges::copy(BigEndian(place, 4), start).out);
}

}  // namespace

// The first output is discarded.
SecretBytes FirstState(ByteView random) {
  Generator generator;
  generator.Start(random);
  generator.Step();
  SecretBytes states(kStateEntrySize);
  PutEntry(states, 0, 0, generator.state());
  return states;
}

std::vector<uint64_t> PlacesOf(ByteView states) {
  std::vector<uint64_t> places(states.size() / kStateEntrySize);
  for (size_t i = 0; i < places.size(); ++i) places[i] = PlaceOfEntry(states, i);
  return places;
}

SecretBytes StatesAt(ByteView states, absl::Span<const uint64_t> places, uint64_t origin) {
  SecretBytes result(places.size() * kStateEntrySize);
  const auto entries = std::views::iota(0, static_cast<int>(states.size() / kStateEntrySize));
  Generator generator;
  uint64_t reached = 0;
  for (size_t i = 0; i < places.size(); ++i) {
    const auto not_later =
        std::ranges::partition_point(
            entries, [&](int entry) { return PlaceOfEntry(states, entry) <= places[i]; }) -
        entries.begin();
    CHECK_GT(not_later, 0) << "that leaf is spent";
    if (const uint64_t nearest = PlaceOfEntry(states, not_later - 1); i == 0 || nearest > reached) {
      generator.Start(states.subspan(not_later * kStateEntrySize - kGmssHashSize, kGmssHashSize));
      reached = nearest;
    }
    for (; reached < places[i]; ++reached) generator.Step();
    PutEntry(result, i, reached - origin, generator.state());
  }
  return result;
}

SecretBytes LeafSeeds(ByteView states, uint64_t first, size_t count) {
  return Outputs(StatesAt(states, {first}).Reveal().last(kGmssHashSize), count);
}

SecretBytes Outputs(ByteView state, size_t count) {
  Generator generator;
  generator.Start(state);
  SecretBytes outputs(count * kGmssHashSize);
  uint8_t* end = outputs.RevealMutable().data();
  for (size_t i = 0; i < count; ++i) end = std::ranges::copy(generator.Step(), end).out;
  return outputs;
}

}  // namespace keygrove
