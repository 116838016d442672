#include "shrink/lives.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "shrink/simplicity.h"

namespace detsim::internal {
namespace {

// "db#3/writer" is {"db", 3, "/writer"}.
struct PathInLife {
  explicit PathInLife(const std::string& path) {
    const std::size_t slash = std::min(path.find('/'), path.size());
    const std::size_t mark = std::min(path.find('#'), slash);
    node = path.substr(0, mark);
    life = mark < slash ? std::strtoull(path.c_str() + mark + 1, nullptr, 10) : 1;
    rest = path.substr(slash);
  }

  std::string node;
  std::uint64_t life;
  std::string rest;
};

// Without the lives of `last.node` from `first` to `last.life`.
Plan WithoutLives(Plan plan, std::uint64_t first, const PathInLife& last) {
  std::erase_if(plan.deviations, [&](const proto::Deviation& deviation) {
    const PathInLife path(deviation.task());
    return path.node == last.node && path.life >= first && path.life <= last.life;
  });
  const auto renumbered = [&](const std::string& text) {
    const PathInLife path(text);
    if (path.node != last.node || path.life <= last.life) return text;
    const std::uint64_t life = path.life - (last.life - first + 1);
    return Concat(path.node, life > 1 ? Concat("#", life) : "", path.rest);
  };
  for (proto::Deviation& deviation : plan.deviations) {
    deviation.set_task(renumbered(deviation.task()));
    deviation.set_other_task(renumbered(deviation.other_task()));
  }
  return plan;
}

}  // namespace

void RemoveLives(ShrinkSession& session) {
  for (std::size_t i = session.best().deviations.size(); i-- > 0 && !session.over();) {
    if (i >= session.best().deviations.size()) continue;
    const proto::Deviation& ending = session.best().deviations[i];
    if ((TraitsOf(ending).flags & KindTraits::kFatal) == 0) continue;
    const PathInLife last(ending.task());
    if (session.Try(WithoutLives(session.best(), 1, last)) || last.life == 1) continue;
    session.Try(WithoutLives(session.best(), last.life, last));
  }
}

}  // namespace detsim::internal
