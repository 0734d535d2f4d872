// The objects that the runtime has given out, by the pointer that the program holds for each.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace keygrove::simulated {

// Thread-safe.
template <class T>
class Handles {
 public:
  void Add(const void* handle, std::shared_ptr<T> object) {
    const std::scoped_lock lock(mutex_);
    objects_[handle] = std::move(object);
  }

  // Null for a handle that was never given out, or has been removed.
  std::shared_ptr<T> Find(const void* handle) const {
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  // The one with the highest handle that is not above `pointer`.
  std::shared_ptr<T> FindAtOrBelow(const void* pointer) const {
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.lower_bound(pointer);
    return found == objects_.end() ? nullptr : found->second;
  }

  bool Remove(const void* handle) {
    const std::scoped_lock lock(mutex_);
    return objects_.erase(handle) == 1;
  }

  size_t size() const {
    const std::scoped_lock lock(mutex_);
    return objects_.size();
  }

 private:
  mutable std::mutex mutex_;
  std::map<const void*, std::shared_ptr<T>, std::greater<>> objects_;
};

}  // namespace keygrove::simulated
