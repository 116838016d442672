#include "detsim/internal/disk/sparse_bytes.h"

#include <algorithm>
#include <random>
#include <string>

#include "gtest/gtest.h"

namespace detsim::internal {
namespace {

TEST(SparseBytes, ReadsAsAStringDoes) {
  std::mt19937 random(1);
  // Most offsets lie close to the edge of a block.
  const auto draw = [&] {
    return random() % 4 * kBlockBytes + random() % 3 * (kBlockBytes / 2 - 1);
  };
  SparseBytes sparse;
  std::string plain;
  for (int turn = 0; turn < 2000; ++turn) {
    const std::uint64_t offset = draw() + random() % 4;
    if (random() % 2 == 0) {
      sparse.Resize(offset);
      plain.resize(offset);
    } else {
      const std::string bytes(1 + draw() / 2, static_cast<char>('a' + turn % 26));
      const std::uint64_t blocks =
          sparse.blocks().size() + sparse.MissingBlocks(offset, bytes.size());
      sparse.Write(offset, bytes);
      plain.resize(std::max(plain.size(), offset + bytes.size()));
      plain.replace(offset, bytes.size(), bytes);
      ASSERT_EQ(sparse.blocks().size(), blocks);
    }
    const std::uint64_t from = std::min(draw(), plain.size());
    ASSERT_EQ(sparse.Copy(from, offset), plain.substr(from, offset));
    ASSERT_LE(sparse.NextData(from), plain.find_first_not_of('\0', from));
    ASSERT_EQ(sparse.size(), plain.size());
  }
}

}  // namespace
}  // namespace detsim::internal
