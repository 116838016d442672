#include "detsim/label.h"

#include <mutex>
#include <string>

#include "absl/container/node_hash_map.h"

namespace detsim {

Label Label::Intern(std::string_view text) {
  static std::mutex mutex;
  static auto& texts = *new absl::node_hash_map<std::uint64_t, std::string>;
  const std::uint64_t hash = internal::HashName(text);
  const std::lock_guard lock(mutex);
  return {texts.try_emplace(hash, text).first->second, hash};
}

}  // namespace detsim
