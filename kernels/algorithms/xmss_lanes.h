// XMSS leaves and nodes (RFC 8391, SP 800-208), one to a lane. algorithms.h describes the
// interface.
#pragma once

#include <cstdint>

#include "kernels/core/tree_input.h"
#include "kernels/hash/hash_variants.h"
#include "kernels/hash/inline.h"
#include "kernels/hash/lane_bytes.h"
#include "kernels/hash/message.h"
#include "schemes/core/tree.h"

namespace keygrove {

template <class HashType, int kN>
class XmssLanes {
 public:
  using Hash = HashType;
  using Lanes = typename Hash::Lanes;
  using Word = typename Lanes::Word;
  using Value = LaneBytes<Hash, kN>;

  // Whether it is also for WOTS-BR and WOTS+C. The latter has no chains for a checksum.
  static constexpr bool kHasCounters = kN == 32 && Hash::kBlockBytes == 64;

  static bool Computes(const LeafParams& params) {
    if (params.n != kN || params.log_w != 4) return false;
    if (params.scheme == Scheme::kWotsBr || params.scheme == Scheme::kWotsC) {
      return kHasCounters && params.derivation == Derivation::kStandard &&
             params.chains == (params.scheme == Scheme::kWotsC ? 2 * kN : kChains);
    }
    return params.scheme == Scheme::kXmss && params.chains == kChains &&
           (params.derivation == Derivation::kStandard ||
            (params.derivation == Derivation::kLeafSeed && kN != 24));
  }

  template <class TreeOfLane>
  KG_INLINE explicit XmssLanes(const TreeOfLane& tree) {
    KG_ROLLED
    for (int lane = 0; lane < Lanes::kLanes; ++lane) trees_[lane] = tree(lane);
    PutDomain(prf_, kPrfDomain);
    PutSeedAndAddress<kDomainSize>(prf_);
    prf_midstate_ = prf_.template Advance<kPrfAddress + kType>(EmptyMidstate<Hash>());
    keygen_ = StartKeygen();
  }

  static constexpr int kFirstStep = 0;
  KG_INLINE Value ChainStart(const LeafParams& params, Word leaf, Word chain) const {
    if constexpr (kN != 24) {  // The 192-bit sets were defined together with PRF_keygen.
      if (params.derivation == Derivation::kLeafSeed) return SecretFromLeafSeed(leaf, chain);
    }
    return SecretFromKeygen(leaf, chain);
  }

  KG_INLINE Value ChainEnd(const LeafParams& params, Word leaf, int chain) const {
    const Word chains = Lanes::Splat(chain);
    return Walk(leaf, chains, ChainStart(params, leaf, chains), kFirstStep, kChainSteps);
  }

  // Algorithm 2.
  KG_INLINE Value Walk(Word leaf, Word chain, Value value, int from, int to) const {
    auto address = prf_;
    address.template PutInteger<kPrfAddress + kLeaf, 4>(leaf);
    address.template PutInteger<kPrfAddress + kChainOrLevel, 4>(chain);
    const auto address_midstate =
        address.template Advance<kPrfAddress + kStepOrIndex>(prf_midstate_);
    Message<Hash, kDomainSize + 2 * kN> f;
    PutDomain(f, kFDomain);
    const auto f_midstate = f.template Advance<kDomainSize>(EmptyMidstate<Hash>());

    KG_ROLLED
    for (int step = from; step < to; ++step) {
      if constexpr (requires { Hash::BeginStep(); }) Hash::BeginStep();
      Value key;
      Value mask;
      // One copy of the PRF for both keeps the loop within the instruction cache.
      KG_ROLLED
      for (int key_and_mask = 0; key_and_mask < 2; ++key_and_mask) {
        if constexpr (requires { Hash::kNeedsShortLoops; }) KG_HIDE_VALUE(key_and_mask);
        auto prf = address;
        prf.template PutUniform<kPrfAddress + kStepOrIndex + 3, 1>(step);
        prf.template PutUniform<kPrfAddress + kKeyAndMask + 3, 1>(key_and_mask);
        key = mask;
        mask = prf.template DigestInline<kN>(address_midstate);
      }
      auto message = f;
      message.template Put<kDomainSize>(key);
      message.template Put<kDomainSize + kN>(value ^ mask);
      value = message.template DigestInline<kN>(f_midstate);
    }
    return value;
  }

  // With SHA-2 and n = 32 or 64, the PRF's last block holds only the address.
  static constexpr bool kWalksAbreast = kN != 24 && requires { requires Hash::kSharesSchedules; };

  // A whole chain, where the four quarters of the lanes differ only in their seeds. That block's
  // schedule is then the same in each, so each quarter computes another one of the next four.
  KG_INLINE Value WalkAbreast(Word leaf, Word chain, Value value) const {
    static_assert(kPrfAddress == Hash::kBlockBytes);
    constexpr int kQuarter = Lanes::kLanes / kKeysAbreast;
    const Word odd_step = Gather<Lanes>([](uint32_t lane) { return lane / kQuarter / 2; });
    const Word is_mask = Gather<Lanes>([](uint32_t lane) { return lane / kQuarter % 2; });
    auto address = prf_;
    address.template PutInteger<kPrfAddress + kLeaf, 4>(leaf);
    address.template PutInteger<kPrfAddress + kChainOrLevel, 4>(chain);
    const auto midstate = address.template Advance<kPrfAddress + kStepOrIndex>(prf_midstate_);
    address.template PutInteger<kPrfAddress + kKeyAndMask, 4>(is_mask);
    Message<Hash, kDomainSize + 2 * kN> f;
    PutDomain(f, kFDomain);
    const auto f_midstate = f.template Advance<kDomainSize>(EmptyMidstate<Hash>());

    typename Hash::Schedule schedule;
    KG_ROLLED
    for (int step = 0; step < kChainSteps; ++step) {
      if (step % 2 == 0) {
        auto prf = address;
        prf.template PutInteger<kPrfAddress + kStepOrIndex, 4>(Lanes::Splat(step) | odd_step);
        Hash::Expand(prf.words + Block<Hash>::kWords, schedule);
      }
      typename Hash::State key_and_mask[2];
      Hash::template ResumeShared<kStepOrIndex>(midstate.chaining, midstate.begun, schedule,
                                                step % 2 * 2, key_and_mask);
      auto message = f;
      message.template Put<kDomainSize>(Value::FromDigest(key_and_mask[0]));
      message.template Put<kDomainSize + kN>(value ^ Value::FromDigest(key_and_mask[1]));
      value = message.template DigestInline<kN>(f_midstate);
    }
    return value;
  }

  // A chain has two PRF calls in each of its steps.
  static constexpr int kPrfsInChain = 30;

  // A whole chain, where the threads of a GPU's warp differ only in their seeds. Each expands the
  // schedule of one PRF call for all. The schedules follow from the address, so they are public.
  template <class Warp>
  KG_INLINE Value WalkInWarp(Word leaf, Word chain, Value value, const Warp& warp) const {
    static_assert(kPrfAddress == Hash::kBlockBytes && kPrfsInChain == 2 * kChainSteps);
    auto address = prf_;
    address.template PutInteger<kPrfAddress + kLeaf, 4>(leaf);
    address.template PutInteger<kPrfAddress + kChainOrLevel, 4>(chain);
    const auto midstate = address.template Advance<kPrfAddress + kStepOrIndex>(prf_midstate_);
    if (warp.thread() < kPrfsInChain) {
      address.template PutUniform<kPrfAddress + kStepOrIndex, 4>(warp.thread() / 2);
      address.template PutUniform<kPrfAddress + kKeyAndMask, 4>(warp.thread() % 2);
      Hash::Expand(address.words + Block<Hash>::kWords, warp.ToWrite(warp.thread()));
    }
    warp.Sync();

    Message<Hash, kDomainSize + 2 * kN> f;
    PutDomain(f, kFDomain);
    const auto f_midstate = f.template Advance<kDomainSize>(EmptyMidstate<Hash>());
    KG_ROLLED
    for (int step = 0; step < kChainSteps; ++step) {
      if constexpr (requires { Hash::BeginStep(); }) Hash::BeginStep();
      Value key;
      Value mask;
      KG_ROLLED
      for (int key_and_mask = 0; key_and_mask < 2; ++key_and_mask) {
        key = mask;
        mask = Value::FromDigest(Hash::template ResumeExpanded<kStepOrIndex>(
            midstate.chaining, midstate.begun, warp.ToRead(2 * step + key_and_mask)));
      }
      auto message = f;
      message.template Put<kDomainSize>(key);
      message.template Put<kDomainSize + kN>(value ^ mask);
      value = message.template DigestInline<kN>(f_midstate);
    }
    warp.Sync();  // The next chain overwrites the schedules.
    return value;
  }

  // Algorithm 8, taking chain ends as they come: a node waits on the stack for its right sibling.
  template <class IndexOfLane, class EndOfChain>
  KG_INLINE Value Leaf(const LeafParams& params, const IndexOfLane& leaf,
                       const EndOfChain& chain_end) const {
    const int chains = kHasCounters ? params.chains : kChains;
    const auto address = LTreeAddress(Gather<Lanes>(leaf));
    Value waiting[kLTreeHeight];
    Value node;
    KG_ROLLED
    for (int chain = 0; chain < chains; ++chain) {
      node = chain_end(chain);
      KG_ROLLED
      for (int level = 0; level < kLTreeHeight; ++level) {
        if ((chain >> level) % 2 == 1) {
          node = RandHash(address, level, Lanes::Splat(chain >> (level + 1)), waiting[level], node);
        } else if (chain != chains - 1) {  // The last node has no sibling to wait for: it rises.
          waiting[level] = node;
          break;
        }
      }
    }
    return node;
  }

  // Algorithm 9.
  template <class IndexOfLane>
  KG_INLINE Value Parent(uint32_t level, const IndexOfLane& index, const Value& left,
                         const Value& right) const {
    auto address = prf_;
    address.template PutUniform<kPrfAddress + kType, 4>(kHashTreeType);
    return RandHash(address, level - 1, Gather<Lanes>(index), left, right);
  }

  // One node of algorithm 8, for when there are too few leaves to fill the lanes.
  KG_INLINE Value LTreeParent(Word leaf, uint32_t level, Word index, const Value& left,
                              const Value& right) const {
    return RandHash(LTreeAddress(leaf), level - 1, index, left, right);
  }

  // H_msg of a whole input, with each lane's `trial` added into the end of the randomizer.
  KG_INLINE static Value TrialDigest(const uint8_t* input, uint32_t size, Word trial) {
    return HashVariants<Hash, kN, kDomainSize + kN - 4>(input, size, trial);
  }

 private:
  static constexpr int kChains = 2 * kN + 3;
  static constexpr int kChainSteps = 15;
  static constexpr int kLTreeHeight = 32 - __builtin_clz(kChains);

  // SP 800-208, section 5: the 192-bit sets have a short domain prefix.
  static constexpr int kDomainSize = kN == 24 ? 4 : kN;
  static constexpr uint32_t kFDomain = 0;
  static constexpr uint32_t kHDomain = 1;
  static constexpr uint32_t kPrfDomain = 3;
  static constexpr uint32_t kKeygenDomain = 4;

  // Offsets in an address (section 2.5), and its types besides 0, the one-time key.
  static constexpr int kType = 12;
  static constexpr int kLeaf = 16;
  static constexpr int kChainOrLevel = 20;
  static constexpr int kStepOrIndex = 24;
  static constexpr int kKeyAndMask = 28;
  static constexpr int kAddressSize = 32;
  static constexpr uint32_t kLTreeType = 1;
  static constexpr uint32_t kHashTreeType = 2;

  static constexpr int kPrfAddress = kDomainSize + kN;
  static constexpr int kKeygenAddress = kDomainSize + 2 * kN;
  using PrfMessage = Message<Hash, kPrfAddress + kAddressSize>;

  struct Keygen {
    Message<Hash, kKeygenAddress + kAddressSize> message;
    Midstate<Hash, kKeygenAddress + kType> midstate;
  };

  template <class AnyMessage>
  KG_INLINE static void PutDomain(AnyMessage& message, uint32_t domain) {
    message.template PutUniform<kDomainSize - 1, 1>(domain);
  }

  // The part of an address that is the same for a whole tree.
  KG_INLINE LaneBytes<Hash, kType> TreeAddress() const {
    return LaneBytes<Hash, kType>::Load([&](int lane) { return trees_[lane]->address; });
  }

  template <int kAt, class AnyMessage>
  KG_INLINE void PutSeedAndAddress(AnyMessage& message) const {
    message.template Put<kAt>(Value::Load([&](int lane) { return trees_[lane]->public_seed; }));
    message.template Put<kAt + kN>(TreeAddress());
  }

  KG_INLINE Keygen StartKeygen() const {
    Keygen keygen;
    PutDomain(keygen.message, kKeygenDomain);
    keygen.message.template Put<kDomainSize>(
        Value::Load([&](int lane) { return trees_[lane]->secret_seed; }));
    PutSeedAndAddress<kDomainSize + kN>(keygen.message);
    keygen.midstate =
        keygen.message.template Advance<kKeygenAddress + kType>(EmptyMidstate<Hash>());
    return keygen;
  }

  // PRF_keygen: SP 800-208, section 7.2.1.
  KG_INLINE Value SecretFromKeygen(Word leaf, Word chain) const {
    // A GPU thread has too few registers to keep a 512-bit set's midstate through a chain.
    constexpr bool kStartAfresh = Lanes::kLanes == 1 && kN == 64;
    Keygen keygen = kStartAfresh ? StartKeygen() : keygen_;
    keygen.message.template PutInteger<kKeygenAddress + kLeaf, 4>(leaf);
    keygen.message.template PutInteger<kKeygenAddress + kChainOrLevel, 4>(chain);
    return keygen.message.template Digest<kN>(keygen.midstate);
  }

  // PRF(PRF(SK_SEED, the leaf's address), chain). One copy of the hash serves both.
  KG_INLINE Value SecretFromLeafSeed(Word leaf, Word chain) const {
    Value key = Value::Load([&](int lane) { return trees_[lane]->secret_seed; });
    KG_ROLLED
    for (int round = 0; round < 2; ++round) {
      PrfMessage message;
      PutDomain(message, kPrfDomain);
      message.template Put<kDomainSize>(key);
      if (round == 0) {
        message.template Put<kPrfAddress>(TreeAddress());
        message.template PutInteger<kPrfAddress + kLeaf, 4>(leaf);
      } else {
        message.template PutInteger<kPrfAddress + kAddressSize - 4, 4>(chain);
      }
      key = message.template Digest<kN>(EmptyMidstate<Hash>());
    }
    return key;
  }

  KG_INLINE PrfMessage LTreeAddress(Word leaf) const {
    auto address = prf_;
    address.template PutUniform<kPrfAddress + kType, 4>(kLTreeType);
    address.template PutInteger<kPrfAddress + kLeaf, 4>(leaf);
    return address;
  }

  KG_INLINE Value Prf(PrfMessage address, uint32_t key_and_mask) const {
    address.template PutUniform<kPrfAddress + kKeyAndMask, 4>(key_and_mask);
    return address.template Digest<kN>(prf_midstate_);
  }

  // Algorithm 7. `level` is the children's and `index` the parent's.
  KG_INLINE Value RandHash(PrfMessage address, uint32_t level, Word index, const Value& left,
                           const Value& right) const {
    address.template PutUniform<kPrfAddress + kChainOrLevel, 4>(level);
    address.template PutInteger<kPrfAddress + kStepOrIndex, 4>(index);
    Message<Hash, kDomainSize + 3 * kN> message;
    PutDomain(message, kHDomain);
    // Each turn masks the second child and swaps the two. With the right child first, and one copy
    // of the PRF for both, the 512-bit sets just fit the registers of a GPU thread.
    Value first = left;
    Value second = right;
    KG_ROLLED
    for (uint32_t mask = 2; mask > 0; --mask) {
      const Value masked = second ^ Prf(address, mask);
      second = first;
      first = masked;
    }
    message.template Put<kDomainSize + 2 * kN>(second);
    message.template Put<kDomainSize + kN>(first);
    message.template Put<kDomainSize>(Prf(address, 0));
    return message.template Digest<kN>(EmptyMidstate<Hash>());
  }

  const TreeInput* trees_[Lanes::kLanes] = {};
  // Both messages are filled up to the address's type.
  PrfMessage prf_;
  Midstate<Hash, kPrfAddress + kType> prf_midstate_;
  Keygen keygen_;
};

}  // namespace keygrove
