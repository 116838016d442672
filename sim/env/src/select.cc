#include "detsim/select.h"

#include <cstdint>
#include <vector>

#include "detsim/status_macros.h"

namespace detsim {

absl::StatusOr<std::size_t> Select(Env& env, std::span<const Source> sources, Duration timeout,
                                   const Label& label, Location where) {
  std::vector<internal::Watched> watched;
  watched.reserve(sources.size());
  for (const Source& source : sources) watched.push_back(source.watched_);

  for (const internal::Watched& each : watched) {
    if (each.flag != nullptr) ++each.flag->watchers;
  }
  absl::StatusOr<std::vector<std::size_t>> ready =
      internal::SelectAccess::AwaitAny(env, watched, After(env.Now(), timeout), label, where);
  for (const internal::Watched& each : watched) {
    if (each.flag != nullptr) --each.flag->watchers;
  }
  DETSIM_RETURN_IF_ERROR(ready.status());
  if (ready->size() == 1) return ready->front();

  const auto describe = [&](std::uint32_t choice) {
    return Concat("source ", (*ready)[choice], " was taken before source ", ready->front());
  };
  return (*ready)[env.Choose(label, static_cast<std::uint32_t>(ready->size()), describe, where)];
}

}  // namespace detsim
