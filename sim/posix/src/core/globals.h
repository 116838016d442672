#ifndef DETSIM_POSIX_CORE_GLOBALS_H_
#define DETSIM_POSIX_CORE_GLOBALS_H_

#include <span>
#include <string>
#include <vector>

#include "core/modules.h"

namespace detsim::internal::posix {

// Gives each process its own globals of shared libraries, by copying them in and out as processes
// take turns. What their constructors allocated counts among them.
class LibraryGlobals {
 public:
  // The pieces that any process has changed, in the order in which that was seen. Those beyond its
  // end are as they were when Separate was called.
  using Image = std::string;

  // The executable, and the libraries that the harness runs on.
  static bool IsShared(const Module& module);

  // Until then, all globals are shared.
  void Separate();

  // Saves the libraries' state in the image that it came from, and loads `image`, which must live
  // until Restore.
  void Use(Image& image) {
    if (&image != in_use_) Swap(image);
  }
  void Restore();

  bool Contains(const void* address) const;

 private:
  struct Piece {
    std::span<char> bytes;
    const char* fresh;
  };

  void Swap(Image& image);

  std::vector<std::span<char>> segments_;
  std::string fresh_;
  // Most are never written to, and comparing those costs a fraction of copying them out and in.
  std::vector<Piece> unchanged_;
  std::vector<Piece> changed_;
  std::size_t changed_bytes_ = 0;
  Image outside_;
  Image* in_use_ = &outside_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_GLOBALS_H_
