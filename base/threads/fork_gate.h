// Keeps `fork` from copying the process while a thread may hold a lock that the child will need,
// such as OpenSSL's or that of a table's first use.
//
// A thread holds the gate while it computes or works on files, and `fork` waits until none does. So
// a thread must let go before it waits for another, or calls code that might.
#pragma once

namespace keygrove {

// For a library, as it is loaded. Until then the gate does nothing.
void StartForkGate();
bool HasForkGate();

// Holds the gate or lets go of it, and restores at its end what was before. To take the gate waits
// for a `fork` that is under way, so take it under no lock that a holder may want.
class ForkGate {
 public:
  static ForkGate Hold() { return ForkGate(true); }
  static ForkGate LetGo() { return ForkGate(false); }

  ForkGate(const ForkGate&) = delete;
  ~ForkGate();

 private:
  explicit ForkGate(bool holds);

  const bool held_before_;
};

}  // namespace keygrove
