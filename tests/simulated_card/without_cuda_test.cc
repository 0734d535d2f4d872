// Bazel passes over this folder's other tests in a build without CUDA. This puts that on record.
#include <gtest/gtest.h>

TEST(SimulatedCard, AllItsTests) { GTEST_SKIP() << "this build has no CUDA"; }
