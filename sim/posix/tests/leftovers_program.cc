// Checks that a part of its process is as at the start, and then changes it. Its argument picks the
// part. Which pages it changes differs from seed to seed.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kPages = 64;
using Pages = std::array<std::array<char, kPage>, kPages>;

alignas(kPage) Pages zeros;
alignas(kPage) Pages from_file = {{{1}}};
thread_local int of_thread = 7;
char** arguments = nullptr;

std::size_t RandomBelow(std::size_t bound) { return std::random_device()() % bound; }

void Dirty(Pages& pages) {
  for (const auto& page : pages) CHECK(page.back() == 0);
  pages[RandomBelow(kPages)].back() = 1;
}

void ChangeGlobals() {
  Dirty(zeros);
  Dirty(from_file);
  CHECK(from_file[0][0]++ == 1 && of_thread++ == 7);
}

void ChangeTheCLibrary() {
  CHECK(std::getenv("LEFT_OVER") == nullptr && setenv("LEFT_OVER", "1", 1) == 0);
  CHECK(arguments[1][0]++ == 'l' && optind++ == 1);
}

void ChangeStacks() {
  std::vector<std::jthread> threads(RandomBelow(20));
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      char* const below = static_cast<char*>(__builtin_frame_address(0)) - 2 * sizeof(Pages);
      Dirty(*reinterpret_cast<Pages*>(below));
      CHECK(of_thread++ == 7);
    });
  }
}

void ChangeHeaps() {
  Dirty(*static_cast<Pages*>(std::calloc(1, sizeof(Pages) << RandomBelow(8))));
  Dirty(*static_cast<Pages*>(sbrk(sizeof(Pages))));
}

void AddMappings() {
  void* const place = reinterpret_cast<void*>(0x5000'0000'0000);
  CHECK(mmap(place, sizeof(Pages), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
        place);
  Dirty(*static_cast<Pages*>(place));
  CHECK(dlopen("libresolv.so.2", RTLD_NOW | RTLD_NOLOAD) == nullptr);
  CHECK(dlopen("libresolv.so.2", RTLD_NOW) != nullptr);
}

// Neither changes how much is mapped.
void ReplaceMappings() {
  Dirty(zeros);
  if (RandomBelow(2) == 0) {
    CHECK(mprotect(&zeros, sizeof zeros, PROT_READ) == 0);
  } else {
    CHECK(mmap(&zeros, sizeof zeros, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
               open(arguments[0], O_RDONLY), 0) == &zeros);
  }
}

// More than a snapshot has room for.
void ChangeMuch() {
  static std::array<Pages, 100> much;
  for (Pages& pages : much) {
    for (auto& page : pages) CHECK(page.back()++ == 0);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  arguments = argv;
  const std::map<std::string, void (*)()> parts = {
      {"globals", ChangeGlobals}, {"library", ChangeTheCLibrary}, {"stacks", ChangeStacks},
      {"heaps", ChangeHeaps},     {"added", AddMappings},         {"replaced", ReplaceMappings},
      {"much", ChangeMuch}};
  parts.at(argv[1])();
}
