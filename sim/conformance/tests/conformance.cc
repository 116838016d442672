#include "conformance.h"

#include <cstdlib>
#include <stdexcept>

#include "detsim/real.h"
#include "detsim/sim.h"

namespace detsim {

void RunSimulated(const std::function<void(Env&)>& body) {
  Sim sim(/*noise_seed=*/1);
  sim.AddClient("node", body);
  const Verdict& verdict = sim.Run();
  if (verdict.failure) ADD_FAILURE() << verdict.failure->message;
}

void RunReal(const std::function<void(Env&)>& body) {
  const TemporaryDirectory directory;
  body(*MakeRealEnv(
            {.node_name = "node", .use_system_resolver = false, .directory = directory.path()})
            .value());
}

Code Interrupted(Env& env, const std::function<Code()>& call,
                 const std::function<void(Task&)>& interrupt) {
  Code code = Code::kUnknown;
  Task task = env.Spawn("blocked", [&] { code = call(); });
  EXPECT_OK(env.Sleep(kMoment));
  interrupt(task);
  EXPECT_OK(task.Join());
  return code;
}

std::string Noise(std::size_t size) {
  std::string bytes;
  for (std::uint64_t i = 0; bytes.size() < size; ++i) {
    const std::uint64_t word = internal::Scramble(i + 1);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

TemporaryDirectory::TemporaryDirectory() : path_(::testing::TempDir() + "detsim-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

}  // namespace detsim
