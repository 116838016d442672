// What is behind Client::GetAs and Client::ReadAs.

#ifndef DETSIM_CASSANDRA_DECODED_ROWS_H_
#define DETSIM_CASSANDRA_DECODED_ROWS_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "detsim/cassandra/row.h"

namespace detsim::cassandra {

template <auto kDecode>
using Decoded = std::invoke_result_t<decltype(kDecode), const Row&>;

// `text` is that of Rows::rows.
void ForEachRow(std::string_view text, absl::FunctionRef<void(const Row&)> visit);

// A poll mostly gets the answer that it got before, so the last few are kept decoded. Use the
// result before blocking.
template <auto kDecode>
const std::vector<Decoded<kDecode>>& DecodeRows(std::string_view text) {
  struct Answer {
    std::string text;
    std::vector<Decoded<kDecode>> values;
  };
  thread_local std::array<Answer, 6> recent;
  thread_local std::size_t misses = 0;
  for (const Answer& answer : recent) {
    if (answer.text == text) return answer.values;
  }
  Answer& answer = recent[misses++ % recent.size()];
  answer.text = text;
  answer.values.clear();
  ForEachRow(text, [&](const Row& row) { answer.values.push_back(kDecode(row)); });
  return answer.values;
}

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_DECODED_ROWS_H_
