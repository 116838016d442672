// The part of a file system that decides what is on the platter.

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "detsim/internal/disk/file_system.h"
#include "detsim/text.h"

namespace detsim::internal {
namespace {

// Changes to one name become durable in order, so that no file ends up with two names.
class NameSet {
 public:
  bool Touches(const Change& change) const {
    return std::ranges::any_of(change.edits, [this](const Change::Edit& edit) {
      return edit.directory != nullptr && names_.contains({edit.directory->number, edit.name});
    });
  }
  void Add(const Change& change) {
    for (const Change::Edit& edit : change.edits) {
      if (edit.directory != nullptr) names_.emplace(edit.directory->number, edit.name);
    }
  }
  bool empty() const { return names_.empty(); }

 private:
  std::set<std::pair<std::uint64_t, std::string>> names_;
};

// See TORN_WRITE in trace.proto.
bool SectorSurvives(const Outcome& outcome, std::uint64_t sector) {
  const auto first_lost = static_cast<std::uint64_t>(outcome.amount);
  const auto shape = static_cast<TearShape>(outcome.detail);
  if (sector <= first_lost || shape <= TearShape::kFileSize) return sector < first_lost;
  return shape == TearShape::kOtherSectors || Scramble(Mix(outcome.detail, sector)) % 2 == 0;
}

void PersistWrite(const Change& change, const Outcome& outcome) {
  SparseBytes& durable = change.file->durable_data;
  const std::uint64_t start = change.offset / kSectorBytes * kSectorBytes;
  if (outcome.kind == Kind::kPlain) return durable.Write(start, change.image);
  if (static_cast<TearShape>(outcome.detail) != TearShape::kNothing) {
    durable.Resize(std::max(durable.size(), start + change.image.size()));
  }
  for (std::uint64_t sector = 0; sector < change.sectors(); ++sector) {
    if (!SectorSurvives(outcome, sector)) continue;
    const std::uint64_t skip = sector * kSectorBytes;
    durable.Write(start + skip, std::string_view(change.image).substr(skip, kSectorBytes));
  }
}

void Persist(const Change& change, const Outcome& outcome = {}) {
  if (change.type == Change::Type::kWrite) return PersistWrite(change, outcome);
  if (change.type == Change::Type::kTruncate) {
    return change.file->durable_data.Resize(change.offset);
  }
  for (const Change::Edit& edit : change.edits) {
    if (edit.inode != nullptr) {
      edit.directory->durable_entries[edit.name] = edit.inode;
    } else if (edit.directory != nullptr) {
      edit.directory->durable_entries.erase(edit.name);
    }
  }
}

std::string DescribeChange(const Change& change) {
  if (change.type == Change::Type::kNames) return change.description;
  if (change.type == Change::Type::kTruncate) {
    return Concat("resizing of ", change.file->path, " to ", change.offset, " bytes");
  }
  return DescribeAccess({"write to", change.file->path, change.offset, change.length});
}

std::string DescribeTear(const Change& change, const Outcome& outcome) {
  const std::uint64_t sector = change.offset / kSectorBytes + outcome.amount;
  const std::uint64_t from = std::max(change.offset, sector * kSectorBytes);
  switch (static_cast<TearShape>(outcome.detail)) {
    case TearShape::kNothing:
      return Concat("nothing from ", from, " on was written");
    case TearShape::kFileSize:
      return Concat("from ", from, " on, it holds old bytes or zeros");
    case TearShape::kOtherSectors:
      return Concat("the sector at ", from, " holds old bytes or zeros");
  }
  return Concat("the sector at ", from, " and some later ones hold old bytes or zeros");
}

}  // namespace

static_assert(KindsWith(KindTraits::kAtPowerLoss) == SetOf(Kind::kLostChange, Kind::kTornWrite),
              "LossesOf, DescribeLoss and LosePower must handle each fault of a power loss");

KindSet LossesOf(const Change& change) {
  const bool can_tear = change.sectors() > 1 || change.extends;
  return SetOf(Kind::kLostChange) | (can_tear ? SetOf(Kind::kTornWrite) : 0);
}

std::string DescribeLoss(std::string_view node, const Change& change, const Outcome& outcome) {
  const std::string what = Concat(node, "'s unsynced ", DescribeChange(change));
  const std::string label = Concat("  (", change.author.label.text(), ")");
  if (outcome.kind == Kind::kTornWrite) {
    return Concat("tore  ", what, ": ", DescribeTear(change, outcome), label);
  }
  return Concat("lost  ", what, outcome.detail == 0 ? "" : ", and every later unsynced change",
                label);
}

void FileSystem::Sync(Inode& inode, std::uint64_t last) {
  if (!inode.directory) SyncData(inode, last);
  if (inode.directory || options.journaled) SyncNames(options.journaled ? nullptr : &inode, last);
}

void FileSystem::SyncAll(std::uint64_t last) {
  for (auto next = unsynced_files_.begin(); next != unsynced_files_.end();) {
    if (const InodePtr file = (next++)->second.lock()) SyncData(*file, last);
  }
  SyncNames(nullptr, last);
}

void FileSystem::SyncData(Inode& file, std::uint64_t last) {
  const auto later = std::ranges::upper_bound(file.unsynced, last, {}, &Change::number);
  std::for_each(file.unsynced.begin(), later, [](const Change& change) { Persist(change); });
  file.unsynced.erase(file.unsynced.begin(), later);
  if (file.unsynced.empty()) unsynced_files_.erase(file.number);
}

void FileSystem::ForgetWrites(Inode& file, std::uint64_t last) {
  // The size belongs to the inode, which the next sync still writes.
  for (Change& change : file.unsynced) {
    if (change.number > last || !change.extends) continue;
    change = {.type = Change::Type::kTruncate,
              .author = change.author,
              .number = change.number,
              .file = &file,
              .offset = change.offset + change.length};
  }
  std::erase_if(file.unsynced, [last](const Change& change) {
    return change.number <= last && change.type == Change::Type::kWrite;
  });
}

void FileSystem::SyncNames(const Inode* directory, std::uint64_t last) {
  NameSet needed;
  std::vector<Change> due;
  std::vector<Change> rest;
  for (Change& change : std::views::reverse(unsynced_names_)) {
    const bool asked = directory == nullptr || change.edits[0].directory.get() == directory ||
                       change.edits[1].directory.get() == directory;
    const bool is_due = change.number <= last && (asked || needed.Touches(change));
    if (is_due) needed.Add(change);
    (is_due ? due : rest).push_back(std::move(change));
  }
  for (const Change& change : std::views::reverse(due)) Persist(change);
  std::ranges::reverse(rest);
  unsynced_names_ = std::move(rest);
}

void FileSystem::LosePower(absl::FunctionRef<Outcome(const Change&)> fate) {
  std::vector<InodePtr> files;
  std::vector<const Change*> changes;
  changes.reserve(unsynced_names_.size());
  for (const Change& change : unsynced_names_) changes.push_back(&change);
  for (const auto& [number, weak] : std::exchange(unsynced_files_, {})) {
    if (weak.expired()) continue;
    for (const Change& change : files.emplace_back(weak)->unsynced) changes.push_back(&change);
  }
  std::ranges::sort(changes, {}, &Change::number);

  NameSet lost;
  for (const Change* const change : changes) {
    const bool doomed =
        change->file == nullptr && (options.journaled ? !lost.empty() : lost.Touches(*change));
    const Outcome outcome = doomed ? Outcome{Kind::kLostChange} : fate(*change);
    if (outcome.kind != Kind::kLostChange) {
      Persist(*change, outcome);
    } else if (outcome.detail == 0) {
      lost.Add(*change);
    } else {
      break;
    }
  }
  for (const InodePtr& file : files) file->unsynced.clear();
  unsynced_names_.clear();
  used_ = 0;
  std::set<const Inode*> seen;
  Remount(*root_, seen);
}

void FileSystem::Remount(Inode& inode, std::set<const Inode*>& seen) {
  if (!seen.insert(&inode).second) {
    ++inode.links;
    return;
  }
  inode.links = 1;
  inode.data = inode.durable_data;
  inode.entries = inode.durable_entries;
  inode.reserved = std::min(inode.reserved, inode.data.size());
  used_ += SpaceOf(inode);
  for (const auto& [name, child] : inode.entries) {
    child->path = Concat(&inode == root_.get() ? "" : inode.path, "/", name);
    Remount(*child, seen);
  }
}

}  // namespace detsim::internal
