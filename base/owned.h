// Ownership of the objects of OpenSSL and other C libraries.
#pragma once

#include <memory>

namespace keygrove {

template <auto kFree>
struct FreeWith {
  template <class T>
  void operator()(T* object) const {
    kFree(object);
  }
};

template <class T, auto kFree>
using Owned = std::unique_ptr<T, FreeWith<kFree>>;

}  // namespace keygrove
