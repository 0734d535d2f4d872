#include "base/files/creation.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

namespace keygrove {
namespace {

// The folder that a new entry will be in, held open so that no link can lead elsewhere meanwhile.
struct Home {
  Home() = default;

  Descriptor folder;  // Not valid if the entry stays with whoever makes it.
  struct stat facts = {};

  // Where the file system refuses, as NFS may, the entry is no worse off than before.
  void Give(const Descriptor& entry) const {
    if (entry.valid()) std::ignore = fchown(entry.get(), facts.st_uid, facts.st_gid);
  }
};

Home HomeOf(int folder, const std::filesystem::path& name, Contents contents) {
  if (geteuid() != 0) return {};
  const std::filesystem::path parent = name.has_parent_path() ? name.parent_path() : ".";
  const mode_t shared = contents == Contents::kSecrets ? S_IRWXG | S_IRWXO : S_IWOTH;
  const auto is_anothers = [&](const struct stat& facts) {
    return facts.st_uid != 0 && (facts.st_mode & shared) == 0;
  };
  Home home;
  if (fstatat(folder, parent.c_str(), &home.facts, 0) != 0 || !is_anothers(home.facts)) return {};
  home.folder = OpenAt(folder, parent.c_str(), O_PATH | O_DIRECTORY);
  if (fstat(home.folder.get(), &home.facts) != 0 || !is_anothers(home.facts)) return {};
  return home;
}

}  // namespace

Descriptor CreateAt(int folder, const std::filesystem::path& name, int flags, mode_t mode,
                    Contents contents) {
  const Home home = HomeOf(folder, name, contents);
  if (!home.folder.valid()) return OpenAt(folder, name.c_str(), flags, mode);
  // Only a new file is handed over, and never one that a link leads to.
  const int only_new = (flags & O_CREAT) != 0 ? O_EXCL : 0;
  Descriptor file = OpenAt(home.folder.get(), name.filename().c_str(), flags | only_new, mode);
  if (!file.valid() && errno == EEXIST) return OpenAt(folder, name.c_str(), flags, mode);
  home.Give(file);
  return file;
}

int MakeFolder(const std::filesystem::path& path, mode_t mode, Contents contents) {
  const Home home = HomeOf(AT_FDCWD, path, contents);
  if (!home.folder.valid()) return mkdir(path.c_str(), mode);
  const std::filesystem::path name = path.filename();
  if (mkdirat(home.folder.get(), name.c_str(), mode) != 0) return -1;
  home.Give(OpenAt(home.folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  return 0;
}

}  // namespace keygrove
