#include "table.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace detsim::cassandra {

// Where a range lies among the rows.
class Table::Bounds {
 public:
  explicit Bounds(const Range& range)
      : query_(range.query),
        only_(range.only),
        first_token_(query_.partition
                         ? TokenOf(*query_.partition)
                         : query_.after_token.value_or(std::numeric_limits<Token>::min())) {}

  // No row of the range comes before this.
  Position first() const {
    if (!query_.partition) return {first_token_, {}, {}};
    return {first_token_, *query_.partition, only_.value_or(query_.after.value_or(""))};
  }

  bool EndsBefore(const Entry& entry) const {
    if (!query_.partition) return query_.until_token && entry.token > *query_.until_token;
    if (entry.token != first_token_ || entry.row.partition() != *query_.partition) return true;
    const std::optional<std::string_view>& last = only_ ? only_ : query_.until;
    return last && entry.row.clustering() > *last;
  }

  bool StartsAfter(const Entry& entry) const {
    if (entry.token != first_token_) return entry.token < first_token_;
    if (only_) return entry.row.clustering() < *only_;
    if (!query_.partition && !query_.after_token) return false;
    return query_.after ? entry.row.clustering() <= *query_.after : !query_.partition;
  }

 private:
  const Query& query_;
  std::optional<std::string_view> only_;
  Token first_token_;
};

void Table::Apply(const Mutation& mutation, WriteTime time, Timestamp now, ChangeVisitor changed) {
  const Token token = TokenOf(mutation.partition());
  const Position position{token, mutation.partition(), mutation.clustering()};
  auto entry = rows_.lower_bound(position);
  if (entry == rows_.end() || position < InScanOrder::Of(*entry)) {
    const auto buried = buried_.find(position);
    entry = buried != buried_.end()
                ? rows_.insert(entry, buried_.extract(buried))
                : rows_.insert(entry, {token, {mutation.partition(), mutation.clustering()}});
  }
  Change change{&*entry, std::exchange(entry->row, entry->row.With(mutation, time, now)), now};
  if (change.before.LooksLike(entry->row)) {
    changed(change.before, entry->row);
    return Bury(*entry);
  }
  changes_.push_front(std::move(change));
  changed(changes_.front().before, entry->row);
  if (changes_.size() <= kChangesKept) return;
  const Entry& forgotten = *changes_.back().entry;
  changes_.pop_back();
  Bury(forgotten);
}

void Table::Bury(const Entry& entry) {
  if (entry.row.live() || std::ranges::count(changes_, &entry, &Change::entry) > 0) return;
  buried_.insert(rows_.extract(entry));
}

Timestamp Table::NextBallot(const std::string& partition, Timestamp timestamp) {
  Timestamp& ballot = ballots_[partition];
  ballot = std::max(ballot + 1, timestamp);
  return ballot;
}

void Table::Scan(const Range& range, Timestamp now, ReplicaLag lag, Visitor visit) const {
  const Bounds bounds(range);
  const Changes recent = lag.missed == 0 ? Changes() : RecentChanges(range, lag.since);
  Row scratch;
  std::uint32_t visited = 0;
  for (auto entry = rows_.lower_bound(bounds.first());
       entry != rows_.end() && !bounds.EndsBefore(*entry); ++entry) {
    if (bounds.StartsAfter(*entry)) continue;
    const StoredRow* version = &entry->row;
    for (std::size_t age = 0; age < recent.size(); ++age) {
      const bool missed = (lag.missed >> age & 1) != 0;
      if (missed && recent[age]->entry == &*entry) version = &recent[age]->before;
    }
    const Row* const row = version->View(now, scratch);
    if (row == nullptr) continue;
    visit(*row);
    if (++visited == range.query.limit || range.only) return;
  }
}

Table::Changes Table::RecentChanges(const Range& range, Timestamp since) const {
  const Bounds bounds(range);
  Changes recent;
  for (const Change& change : changes_) {
    if (change.applied < since || recent.size() == ReplicaLag::kMaxChanges) break;
    if (!bounds.StartsAfter(*change.entry) && !bounds.EndsBefore(*change.entry)) {
      recent.push_back(&change);
    }
  }
  return recent;
}

}  // namespace detsim::cassandra
