#include "tests/peers/peer.h"

// NOLINTNEXTLINE(bugprone-exception-escape): a library's exception should end the program.
int main(int argc, char** argv) { return peer::Main({argv + 1, argv + argc}); }
