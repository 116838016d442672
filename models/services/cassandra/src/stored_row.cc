#include "stored_row.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cell_text.h"

namespace detsim::cassandra {
namespace {

// After this long a tombstone is forgotten, and no longer shadows older writes.
constexpr Timestamp kTombstoneGrace = std::chrono::microseconds(std::chrono::days(10)).count();

// A tombstone that was loaded without a time is kept.
bool IsPurged(Timestamp died, Timestamp now) { return died > 0 && died <= now - kTombstoneGrace; }

}  // namespace

struct StoredRow::Cell {
  CellText text;
  Stamp stamp;

  bool dead() const { return text.value == kNullText; }
  bool Beats(const Cell& other) const {
    if (stamp.written == other.stamp.written && dead() != other.dead()) return dead();
    if (stamp.Rank() != other.stamp.Rank()) return stamp.Rank() > other.stamp.Rank();
    return Unescape(text.value) > Unescape(other.text.value);
  }
};

StoredRow::StoredRow(std::string_view partition, std::string_view clustering)
    : row_{.partition = std::string(partition), .clustering = std::string(clustering)} {}

StoredRow StoredRow::With(const Mutation& mutation, WriteTime time, Timestamp now) const {
  StoredRow next(partition(), clustering());
  next.marker_ = marker_;
  if (!IsPurged(deletion_.dies, now)) next.deletion_ = deletion_;
  const Stamp stamp{time.timestamp,
                    mutation.ttl_us() > 0 ? time.clock + mutation.ttl_us() : kAfterAll};
  if (mutation.kind() == Mutation::DELETE && stamp.written > next.deletion_.written) {
    next.deletion_ = {stamp.written, now};
  }
  if (mutation.kind() == Mutation::INSERT && stamp.Rank() > marker_.Rank()) next.marker_ = stamp;
  if (next.marker_.written <= next.deletion_.written) next.marker_ = {};

  CellList cells = CellsAt(now);
  std::string clock;
  for (std::string_view rest = mutation.set(); !rest.empty();) {
    Cell cell{TakeCell(rest), stamp};
    if (cell.dead()) cell.stamp.dies = now;
    if (cell.text.value == kNowText) {
      if (clock.empty()) clock = absl::StrCat(time.clock);
      cell.text.value = clock;
    }
    const auto old = std::ranges::find_if(
        cells, [&](const Cell& other) { return other.text.name == cell.text.name; });
    if (old == cells.end()) {
      cells.push_back(cell);
    } else if (cell.Beats(*old)) {
      *old = cell;
    }
  }
  next.SetCells(cells, now);
  return next;
}

bool StoredRow::LooksLike(const StoredRow& other) const {
  return live_ == other.live_ && first_expiry_ == other.first_expiry_ &&
         row_.cells.text() == other.row_.cells.text();
}

StoredRow::CellList StoredRow::CellsAt(Timestamp now) const {
  CellList cells;
  std::string_view rest = row_.cells.text();
  for (const Stamp& stamp : stamps_) {
    Cell cell{TakeCell(rest), stamp};
    if (stamp.dies <= now) cell.text.value = kNullText;
    if (!IsPurged(stamp.dies, now)) cells.push_back(cell);
  }
  return cells;
}

void StoredRow::SetCells(const CellList& cells, Timestamp now) {
  const auto note_live = [this](const Stamp& stamp) {
    live_ = true;
    first_expiry_ = std::min(first_expiry_, stamp.dies);
    row_.write_time = std::max(row_.write_time, stamp.written);
  };
  if (marker_.dies > now) note_live(marker_);
  std::size_t bytes = 0;
  for (const Cell& cell : cells) bytes += cell.text.name.size() + cell.text.value.size() + 2;
  std::string text;
  text.reserve(bytes);
  for (const Cell& cell : cells) {
    if (cell.stamp.written <= deletion_.written) continue;
    if (!text.empty()) text += ' ';
    ((text += cell.text.name) += '=') += cell.text.value;
    stamps_.push_back(cell.stamp);
    if (!cell.dead()) note_live(cell.stamp);
  }
  row_.cells = Cells::FromText(std::move(text));
}

const Row* StoredRow::ViewAfterExpiry(Timestamp now, Row& scratch) const {
  StoredRow aged = With(Mutation::default_instance(), {}, now);
  if (!aged.live_) return nullptr;
  scratch = std::move(aged.row_);
  return &scratch;
}

}  // namespace detsim::cassandra
