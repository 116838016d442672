#ifndef DETSIM_CASSANDRA_DECODER_H_
#define DETSIM_CASSANDRA_DECODER_H_

#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "detsim/cassandra/client.h"

namespace detsim::cassandra {

// Turns the rows that Client::Fetch gives into records. A poll mostly gets the answer that it got
// before, so the last few are remembered. Any number of one process's tasks may share it.
template <class Record>
class Decoder {
 public:
  // `decode` must depend on nothing but its row.
  explicit Decoder(Record (*decode)(const Row&)) : decode_(decode) {}

  std::vector<Record> Decode(const Rows& answer) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [text, records] : recent_) {
      if (text == answer.rows()) return records;
    }
    std::vector<Record> records;
    for (const Row& row : RowsIn(answer)) records.push_back(decode_(row));
    if (recent_.size() == kAnswersKept) recent_.pop_back();
    recent_.emplace_front(answer.rows(), records);
    return records;
  }

 private:
  static constexpr std::size_t kAnswersKept = 6;

  Record (*decode_)(const Row&);
  mutable std::mutex mutex_;  // Never held across a wait.
  mutable std::deque<std::pair<std::string, std::vector<Record>>> recent_;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_DECODER_H_
