// OpenSSL's hashes, for the plain schemes. They share no code with the kernels.
#pragma once

#include <openssl/types.h>

#include <initializer_list>
#include <memory>
#include <string_view>

#include "schemes/core/node.h"

namespace keygrove {

std::string_view NameOf(HashFunction function);

// The rest of this file is only for SHA-2 and SHAKE.

// Compressions, or Keccak permutations, that hashing `size` bytes takes.
int BlocksFor(HashFunction function, int size);

// How many of them depend on the first `size` bytes alone.
int WholeBlocksIn(HashFunction function, int size);

// A hash cut to n bytes. Its state is wiped when it goes, or with the SpareContext.
class PlainHash {
  using Context = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

 public:
  // While one of these lives, its thread's hashes pass one context on in place of making their own.
  // That counts no references, for which many threads with short hashes would queue.
  class SpareContext {
   public:
    SpareContext();
    SpareContext(const SpareContext&) = delete;
    SpareContext& operator=(const SpareContext&) = delete;
    ~SpareContext();

   private:
    friend class PlainHash;

    SpareContext* outer_;
    Context context_;
  };

  PlainHash(HashFunction function, int n);
  PlainHash(PlainHash&&) = default;
  ~PlainHash();

  // From now on every hash starts with these bytes, which are hashed only once.
  void KeepPrefix(ByteView prefix);

  // The hash of the parts joined. `result` may be one of them.
  void Into(Node& result, std::initializer_list<ByteView> parts);
  Node Of(std::initializer_list<ByteView> parts);

  // The same, for parts that arrive one by one.
  void Start();
  void Add(ByteView part);
  void Finish(Node& result);

 private:
  const EVP_MD_CTX* fresh_;
  Context prefixed_;  // Unless it is null, `fresh_` points to it.
  Context context_;
  int n_;
  bool is_xof_;
};

}  // namespace keygrove
