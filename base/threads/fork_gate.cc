#include "base/threads/fork_gate.h"

#include <openssl/crypto.h>
#include <pthread.h>

namespace keygrove {
namespace {

// Writers come first, or busy threads could keep a fork waiting for ever.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

pthread_rwlock_t fork_gate = kOpenGate;
bool has_fork_gate = false;
thread_local bool holds_fork_gate = false;

// Returns whether this thread held it before.
bool SetHolding(bool holds) {
  if (!has_fork_gate || holds == holds_fork_gate) return holds_fork_gate;
  // In this order, a signal handler that forks never waits for its own thread.
  if (holds) {
    holds_fork_gate = true;
    pthread_rwlock_rdlock(&fork_gate);
  } else {
    pthread_rwlock_unlock(&fork_gate);
    holds_fork_gate = false;
  }
  return !holds;
}

// OpenSSL takes a lock to forget a thread, and would do so outside the gate as the thread ends.
struct ThreadFarewell {
  ~ThreadFarewell() {
    const bool held_before = SetHolding(true);
    OPENSSL_thread_stop();
    SetHolding(held_before);
  }
};

}  // namespace

// Only a signal handler can fork on a thread that holds the gate.
void StartForkGate() {
  const auto before = [] {
    if (!holds_fork_gate) pthread_rwlock_wrlock(&fork_gate);
  };
  const auto in_parent = [] {
    if (!holds_fork_gate) pthread_rwlock_unlock(&fork_gate);
  };
  const auto in_child = [] {
    fork_gate = kOpenGate;
    if (holds_fork_gate) pthread_rwlock_rdlock(&fork_gate);
  };
  has_fork_gate = has_fork_gate || pthread_atfork(before, in_parent, in_child) == 0;
}

bool HasForkGate() { return has_fork_gate; }

ForkGate::ForkGate(bool holds) : held_before_(holds_fork_gate) {
  if (!has_fork_gate) return;
  thread_local const ThreadFarewell kFarewell;
  SetHolding(holds);
}

ForkGate::~ForkGate() { SetHolding(held_before_); }

}  // namespace keygrove
