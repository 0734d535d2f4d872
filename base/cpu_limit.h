// How many threads this process can keep busy.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace keygrove {

// The CPUs in the affinity mask, capped by the cgroup quota.
int UsableCpuCount();

// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, rounded up.
// `root` stands for "/".
std::optional<int> CgroupCpuLimit(const std::filesystem::path& root);

std::string CpuModelName();

}  // namespace keygrove
