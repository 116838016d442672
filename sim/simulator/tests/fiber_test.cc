// What the simulator relies on in Boost.Context's raw interface and in the C++ ABI's record of
// exceptions. If one of these fails with a new Boost or compiler, see src/tasks/context.cc.

#include "detsim/internal/tasks/fiber.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <exception>
#include <functional>
#include <utility>

namespace detsim::internal {
namespace {

class FiberTest : public ::testing::Test {
 protected:
  void Prepare(std::function<void()> body) {
    constexpr std::size_t kStackBytes = 1 << 20;
    body_ = std::move(body);
    const auto entry = [](void* test) { static_cast<FiberTest*>(test)->body_(); };
    ASSERT_TRUE(fiber_.Prepare(kStackBytes, entry, this));
  }
  void Enter() { thread_.SwitchTo(fiber_, ThreadState::OfThisThread()); }
  void Leave() { fiber_.SwitchTo(thread_, ThreadState::OfThisThread()); }
  void Discard() { fiber_.Discard(); }
  void TearDown() override { Discard(); }

 private:
  Fiber thread_;
  Fiber fiber_;
  std::function<void()> body_;
};

TEST_F(FiberTest, GoesOnWhereItLeft) {
  int turns = 0;
  Prepare([&] {
    for (int local = 1;; ++local) {
      turns = local;
      Leave();
    }
  });
  for (int turn = 1; turn <= 3; ++turn) {
    Enter();
    EXPECT_EQ(turns, turn) << "jump_fcontext must return the context that was left";
  }
}

TEST_F(FiberTest, HasItsOwnErrnoAndExceptions) {
  int caught = 0;
  Prepare([&] {
    try {
      throw 7;
    } catch (...) {
      errno = EIO;
      Leave();
      EXPECT_EQ(errno, EIO);
      try {
        throw;
      } catch (int value) {
        caught = value;
      }
    }
    Leave();
  });
  errno = EPERM;
  Enter();
  EXPECT_EQ(errno, EPERM);
  EXPECT_FALSE(std::current_exception()) << "exception state must be swapped exactly once";
  Enter();
  EXPECT_EQ(caught, 7);
}

TEST_F(FiberTest, IsReusedWithoutUnwinding) {
  struct Witness {
    ~Witness() { ADD_FAILURE() << "an abandoned stack must not be unwound"; }
  };
  int starts = 0;
  for (int life = 0; life < 2; ++life) {
    Prepare([&] {
      const Witness witness;
      ++starts;
      Leave();
    });
    Enter();
    Discard();
  }
  EXPECT_EQ(starts, 2);
}

}  // namespace
}  // namespace detsim::internal
