#include "disk/wording.h"

#include "detsim/text.h"

namespace detsim::internal {
namespace {

std::string WordChange(const Change& change) {
  switch (change.type) {
    case Change::Type::kWrite:
      return WordAccess({"write to", change.file->path, change.offset, change.length});
    case Change::Type::kTruncate:
      return Concat("resizing of ", change.file->path, " to ", change.offset, " bytes");
    case Change::Type::kCreate:
      return Concat("creation of ", change.paths);
    case Change::Type::kRemove:
      return Concat("removal of ", change.paths);
    default:
      return Concat("renaming of ", change.paths);
  }
}

std::string WordTear(const Change& change, const Outcome& outcome) {
  const std::uint64_t sector = change.offset / kSectorBytes + outcome.amount;
  const std::uint64_t from = std::max(change.offset, sector * kSectorBytes);
  if (outcome.detail == 0) return Concat("nothing from ", from, " on was written");
  if (outcome.detail == 1) return Concat("from ", from, " on, it holds old bytes or zeros");
  return Concat("the sector at ", from,
                outcome.detail == 2 ? " holds" : " and some later ones hold",
                " old bytes or zeros");
}

}  // namespace

std::string WordAccess(const Access& access) {
  return Concat(access.action, " ", access.path,
                access.length == 0 ? "" : Concat(", ", access.length, " bytes at ", access.offset));
}

std::string WordDiskFault(std::string_view node, const Access& access, const Label& label,
                          const Outcome& outcome) {
  const std::string call = Concat(WordAccess(access), "  (", label.text(), ")");
  switch (outcome.kind) {
    case Kind::kDiskFull:
      return Concat("filled  ", node, "'s disk for ", Duration(outcome.amount),
                    outcome.detail == 0 ? ", before the " : ", during the ", call);
    case Kind::kCorruption:
      return Concat("corrupted  byte ", access.offset + outcome.amount, " of ", node, "'s ",
                    access.path, ", before the ", call);
    default:
      return Concat("failed  ", node, "'s ", call);
  }
}

std::string WordLoss(std::string_view node, const Change& change, const Outcome& outcome) {
  const std::string what = Concat(node, "'s unsynced ", WordChange(change));
  const std::string label = Concat("  (", change.author.label.text(), ")");
  if (outcome.kind == Kind::kTornWrite) {
    return Concat("tore  ", what, ": ", WordTear(change, outcome), label);
  }
  return Concat("lost  ", what, outcome.detail == 0 ? "" : ", and every later unsynced change",
                label);
}

}  // namespace detsim::internal
