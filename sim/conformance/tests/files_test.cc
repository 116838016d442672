#include <array>

#include "conformance.h"

namespace detsim {
namespace {

DETSIM_CONFORMS(Files, AreWrittenAndReadAtAnyOffset) {
  File file = *env.disk().Open("file", OpenMode::kCreateNew);
  EXPECT_OK(file.Append("abc"));
  EXPECT_OK(file.WriteAt(5, "xy"));
  EXPECT_OK(file.WriteAt(1, "B"));
  EXPECT_OK(file.Append("z"));
  EXPECT_OK(file.Sync());
  EXPECT_EQ(*env.disk().ReadFile("/file"), std::string("aBc\0\0xyz", 8));
  char buffer[4];
  EXPECT_EQ(*file.ReadAt(6, buffer), 2);
  EXPECT_EQ(*file.ReadAt(99, buffer), 0);
  EXPECT_OK(file.Truncate(1));
  EXPECT_OK(file.Truncate(2));
  EXPECT_EQ(*file.ReadAll(), std::string("a\0", 2));
  EXPECT_OK(env.disk().WriteFile("file", Noise(70'000)));
  EXPECT_TRUE(*file.ReadAll() == Noise(70'000));
}

DETSIM_CONFORMS(Files, RefuseWhatTheirModeForbids) {
  const Disk disk = env.disk();
  EXPECT_CODE(disk.Open("file", OpenMode::kWrite), kNotFound);
  EXPECT_CODE(disk.Open("", OpenMode::kCreate), kNotFound);
  EXPECT_CODE(disk.Open(std::string_view("a\0b", 3), OpenMode::kCreate), kInvalidArgument);
  EXPECT_CODE(disk.Open(std::string(256, 'x'), OpenMode::kCreate), kInvalidArgument);
  EXPECT_OK(disk.WriteFile("file", "text"));
  EXPECT_CODE(disk.Open("file", OpenMode::kCreateNew), kAlreadyExists);
  File file = *disk.Open("file", OpenMode::kRead);
  EXPECT_CODE(file.Append("x"), kFailedPrecondition);
  EXPECT_CODE(file.Truncate(0), kFailedPrecondition);
  file.Close();
  EXPECT_CODE(file.ReadAll(), kFailedPrecondition);
  EXPECT_EQ(*disk.Open("file", OpenMode::kCreate)->ReadAll(), "text");
}

DETSIM_CONFORMS(Files, StayUsableWhenRenamedReplacedOrRemoved) {
  const Disk disk = env.disk();
  File first = *disk.Open("a", OpenMode::kCreate);
  File second = *disk.Open("b", OpenMode::kCreate);
  EXPECT_OK(disk.Rename("a", "b"));
  EXPECT_EQ(disk.Stat("b")->inode, first.Stat()->inode);
  EXPECT_NE(disk.Stat("b")->inode, second.Stat()->inode);
  EXPECT_OK(disk.Remove("b"));
  EXPECT_OK(disk.SyncDirectory("/"));
  EXPECT_THAT(*disk.List("/"), ElementsAre());
  for (File* const file : {&first, &second}) {
    EXPECT_OK(file->Append("still here"));
    EXPECT_EQ(*file->ReadAll(), "still here");
  }
}

DETSIM_CONFORMS(Files, HaveSharedAndExclusiveLocks) {
  File first = *env.disk().Open("lock", OpenMode::kCreate);
  File second = *env.disk().Open("lock", OpenMode::kCreate);
  EXPECT_OK(first.TryLock(LockMode::kShared));
  EXPECT_OK(second.TryLock(LockMode::kShared));
  EXPECT_CODE(second.TryLock(), kUnavailable);
  EXPECT_OK(first.Unlock());
  EXPECT_OK(second.TryLock());
  EXPECT_CODE(first.TryLock(LockMode::kShared), kUnavailable);
  second.Close();
  EXPECT_OK(first.TryLock());
}

DETSIM_CONFORMS(Files, AreNotInterruptible) {
  env.WithTimeout(0s, [&] { EXPECT_OK(env.disk().WriteFile("file", "text")); });
}

// Does one call, picked by `bits`, and gives the call and its result in words.
std::string RandomDiskCall(Disk disk, std::uint64_t bits) {
  constexpr std::array kPaths = {"a", "b", "c", "a/a", "a/b", "/b//a", "a/a/a", "b/./b", "a/../c"};
  const auto draw = [&bits](std::uint64_t bound) {
    return std::exchange(bits, bits / bound) % bound;
  };
  const std::string path = kPaths.at(draw(kPaths.size()));
  const std::string other = kPaths.at(draw(kPaths.size()));
  const auto word = [&](const char* call, const absl::Status& status,
                        std::string_view result = "") {
    return Concat(call, " ", path, " ", other, ": ", status, " ", result);
  };
  switch (draw(8)) {
    case 0:
      return word("create directory", disk.CreateDirectory(path));
    case 1:
      return word("remove", disk.Remove(path));
    case 2:
      return word("rename", disk.Rename(path, other));
    case 3:
      return word("sync directory", disk.SyncDirectory(path));
    case 4: {
      const auto names = disk.List(path);
      return word("list", names.status(), names.ok() ? ::testing::PrintToString(*names) : "");
    }
    case 5: {
      const auto info = disk.Stat(path);
      return word("stat", info.status(), info.ok() ? Concat(info->is_directory, info->size) : "");
    }
    case 6: {
      auto file = disk.Open(path, static_cast<OpenMode>(draw(5)));
      return word("write", file.ok() ? file->WriteAt(draw(9), other) : file.status());
    }
    default: {
      const auto bytes = disk.ReadFile(path);
      return word("read", bytes.status(), bytes.value_or(""));
    }
  }
}

TEST(BothDisks, AnswerRandomCallsAlike) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::vector<std::string> simulated;
    std::vector<std::string> real;
    const auto calls_into = [seed](std::vector<std::string>& answers) {
      return [seed, &answers](Env& env) {
        for (std::uint64_t i = 0; i < 150; ++i) {
          answers.push_back(RandomDiskCall(env.disk(), internal::Scramble(seed << 16 | i)));
        }
      };
    };
    RunSimulated(calls_into(simulated));
    RunReal(calls_into(real));
    for (std::size_t i = 0; i < real.size(); ++i) ASSERT_EQ(simulated.at(i), real[i]) << seed;
  }
}

}  // namespace
}  // namespace detsim
