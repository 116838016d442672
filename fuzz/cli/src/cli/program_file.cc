#include "cli/program_file.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(path, std::ios::binary) {
    const std::vector<Elf64_Ehdr> header = Read<Elf64_Ehdr>(0, 1);
    if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return;
    if (header[0].e_machine != EM_X86_64) return;
    segments_ = Read<Elf64_Phdr>(header[0].e_phoff, header[0].e_phnum);
  }

  bool readable() const { return file_.is_open(); }
  bool native() const { return !segments_.empty(); }

  std::string Text(std::uint64_t offset, std::uint64_t size) {
    const std::vector<char> bytes = Read<char>(offset, size);
    return {bytes.begin(), bytes.end()};
  }

  const Elf64_Phdr* Segment(Elf64_Word type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found != segments_.end() ? &*found : nullptr;
  }

  // The names of the libraries and symbols that the loader deals with.
  std::string DynamicNames() {
    const Elf64_Phdr* const dynamic = Segment(PT_DYNAMIC);
    if (dynamic == nullptr) return "";
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    for (const Elf64_Dyn& entry :
         Read<Elf64_Dyn>(dynamic->p_offset, dynamic->p_filesz / sizeof(Elf64_Dyn))) {
      if (entry.d_tag == DT_STRTAB) address = entry.d_un.d_ptr;
      if (entry.d_tag == DT_STRSZ) size = entry.d_un.d_val;
    }
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
      return Text(segment.p_offset + address - segment.p_vaddr, size);
    }
    return "";
  }

 private:
  // Empty if the file is too short.
  template <class T>
  std::vector<T> Read(std::uint64_t offset, std::uint64_t count) {
    constexpr std::uint64_t kMaxBytes = std::uint64_t{256} << 20;
    if (count > kMaxBytes / sizeof(T)) return {};
    std::vector<T> items(count);
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(items.data()),
               static_cast<std::streamsize>(count * sizeof(T)));
    return file_ ? items : std::vector<T>();
  }

  std::ifstream file_;
  std::vector<Elf64_Phdr> segments_;
};

bool IsRunnable(const std::string& path) {
  struct stat info = {};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && access(path.c_str(), X_OK) == 0;
}

// The loader ignores LD_PRELOAD for these.
bool GainsPrivileges(const std::string& path) {
  struct stat info = {};
  return (stat(path.c_str(), &info) == 0 && (info.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

// Null if nothing is wrong with it.
const char* ObjectionTo(const std::string& path) {
  ElfFile file(path);
  if (!file.readable()) return "it cannot be read";
  if (file.Text(0, 2) == "#!") return "it is a script; name its interpreter as the program";
  if (file.Text(0, SELFMAG) != ELFMAG || !file.native()) return "it is not an x86-64 ELF program";
  const Elf64_Phdr* const loader = file.Segment(PT_INTERP);
  if (loader == nullptr) return "it is statically linked; link it dynamically, without -static";
  if (GainsPrivileges(path)) return "it is set-user-ID or set-group-ID, or has capabilities";
  const std::string names = file.DynamicNames();
  if (!absl::StrContains(file.Text(loader->p_offset, loader->p_filesz), "ld-linux-x86-64") ||
      !absl::StrContains(names, "__libc_start_main")) {
    return "it does not start through the GNU C library";
  }
  for (const char* runtime : {"libasan.so", "libtsan.so", "liblsan.so", "__interceptor_malloc"}) {
    if (absl::StrContains(names, runtime)) {
      return "it is linked with a sanitizer's run-time library; link it without -fsanitize";
    }
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<std::string> FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (IsRunnable(name)) return name;
    return absl::InvalidArgumentError(
        Concat("cannot run ", name, ": ",
               access(name.c_str(), F_OK) == 0 ? "it is not an executable file" : "no such file"));
  }
  const char* const search = getenv("PATH");
  for (const auto folder : absl::StrSplit(search != nullptr ? search : "", ':')) {
    std::string path = Concat(folder.empty() ? "." : std::string(folder), "/", name);
    if (IsRunnable(path)) return path;
  }
  return absl::InvalidArgumentError(
      Concat("cannot run '", name, "': no such program is on the PATH",
             IsRunnable(name) ? Concat("; did you mean ./", name, "?") : ""));
}

absl::Status CheckProgram(const std::string& path) {
  const char* const objection = ObjectionTo(path);
  if (objection == nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(Concat("cannot simulate ", path, ": ", objection));
}

}  // namespace detsim::runner
