// The installed program, which is the server if its file's name says so, and otherwise the command.
#include <filesystem>
#include <system_error>

extern "C" int KeygroveMain(int argc, char** argv);
extern "C" int KeygrovedMain(int argc, char** argv);

int main(int argc, char** argv) {
  // The file's own name holds through a symbolic link of any name, which argv[0] does not.
  std::error_code error;
  std::filesystem::path file = std::filesystem::read_symlink("/proc/self/exe", error);
  if (!file.filename().string().starts_with("keygrove") && argc > 0) file = argv[0];
  return file.filename().string().starts_with("keygroved") ? KeygrovedMain(argc, argv)
                                                           : KeygroveMain(argc, argv);
}
