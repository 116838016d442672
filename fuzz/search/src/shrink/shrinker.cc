#include "detsim/internal/shrink/shrinker.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>

#include "shrink/lives.h"
#include "shrink/message_edits.h"
#include "shrink/session.h"
#include "shrink/simplicity.h"

namespace detsim::internal {
namespace {

using proto::Deviation;

constexpr int kFreshSchedules = 6;
// Passes whose cost grows with the square of the list wait until it is this short.
constexpr std::size_t kShortList = 12;

std::vector<Deviation>& DeviationsOf(Plan& plan) { return plan.deviations; }
std::vector<Operation>& OperationsOf(Plan& plan) { return plan.workload.operations; }

template <class Edit>
Plan Edited(const ShrinkSession& session, Edit edit) {
  Plan candidate = session.best();
  edit(candidate);
  return candidate;
}

// Removes runs of the list, ever shorter ones, as in Zeller and Hildebrandt's delta debugging. It
// works from the back, where a removal cannot disturb what came before.
template <class Item>
void RemoveChunks(ShrinkSession& session, std::vector<Item>& (*list_of)(Plan&), int schedules = 0) {
  const auto length = [&] {
    Plan best = session.best();
    return list_of(best).size();
  };
  for (std::size_t chunk = schedules > 0 ? 1 : std::bit_ceil(length()); chunk > 0; chunk /= 2) {
    for (std::size_t end = length(); end > 0;) {
      const auto back_by = [&](std::size_t chunks) { return end - std::min(end, chunks * chunk); };
      const auto without = [&](std::size_t i) {
        return Edited(session, [&](Plan& plan) {
          std::vector<Item>& list = list_of(plan);
          list.erase(list.begin() + static_cast<std::ptrdiff_t>(back_by(i + 1)),
                     list.begin() + static_cast<std::ptrdiff_t>(back_by(i)));
        });
      };
      const auto adopted = session.TryInOrder((end + chunk - 1) / chunk, without, schedules);
      end = adopted ? std::min(back_by(*adopted + 1), length()) : 0;
    }
  }
}

void RemoveKinds(ShrinkSession& session) {
  for (const KindTraits& traits : kKinds) {
    const auto is_of_kind = [&](const Deviation& each) {
      return TraitsOf(each).kind == traits.kind;
    };
    if (std::ranges::count_if(session.best().deviations, is_of_kind) < 2) continue;
    session.Try(Edited(session, [&](Plan& plan) { std::erase_if(plan.deviations, is_of_kind); }));
  }
}

template <class Item>
void RemovePairsOf(ShrinkSession& session, std::vector<Item>& (*list_of)(Plan&), std::size_t most) {
  Plan best = session.best();
  if (list_of(best).size() > most) return;
  std::vector<Plan> candidates;
  for (std::ptrdiff_t j = 2; j < std::ssize(list_of(best)); ++j) {
    for (std::ptrdiff_t i = 0; i < j; ++i) {
      std::vector<Item>& list = list_of(candidates.emplace_back(best));
      list.erase(list.begin() + j);
      list.erase(list.begin() + i);
    }
  }
  session.TryInOrder(candidates);
}

// Some pairs cancel out, such as a stall and the reordering that makes up for it, or a deposit and
// its withdrawal.
void RemovePairs(ShrinkSession& session) {
  RemovePairsOf(session, DeviationsOf, kShortList);
  RemovePairsOf(session, OperationsOf, 2 * kShortList);
}

// One longer fault often does the work of several short ones in a row.
void MergeLengths(ShrinkSession& session) {
  const auto lasts = [](const Deviation& each) { return TraitsOf(each).unit == Unit::kDuration; };
  if (session.best().deviations.size() > kShortList) return;
  for (std::ptrdiff_t gone = std::ssize(session.best().deviations); gone-- > 0;) {
    std::vector<Plan> candidates;
    for (std::ptrdiff_t kept = 0; std::max(gone, kept) < std::ssize(session.best().deviations);
         ++kept) {
      Plan candidate = session.best();
      Deviation& longer = candidate.deviations[kept];
      if (kept == gone || !lasts(longer) || !lasts(candidate.deviations[gone])) continue;
      longer.set_amount(
          std::min(longer.amount() + candidate.deviations[gone].amount(), kLongestFault.count()));
      candidate.deviations.erase(candidate.deviations.begin() + gone);
      candidates.push_back(std::move(candidate));
    }
    session.TryInOrder(candidates);
  }
}

void SilenceNoise(ShrinkSession& session) {
  for (bool Noise::* stream : {&Noise::latency, &Noise::random}) {
    if (!(session.best().noise.*stream)) continue;
    session.Try(Edited(session, [&](Plan& plan) { plan.noise.*stream = false; }));
  }
}

// `message_in` gives a plan's pointer to the message.
template <class Select>
void SimplifyMessage(ShrinkSession& session, Grain grain, Select message_in) {
  Plan candidate = session.best();
  if (message_in(candidate) == nullptr) return;
  for (std::size_t first = 0;;) {
    candidate = session.best();
    std::vector<std::shared_ptr<const google::protobuf::Message>> edits;
    for (auto& edit : SimplerMessages(*message_in(candidate), grain))
      edits.push_back(std::move(edit));
    const auto adopted =
        session.TryInOrder(edits.size() - std::min(first, edits.size()), [&](std::size_t i) {
          return Edited(session, [&](Plan& plan) { message_in(plan) = edits[first + i]; });
        });
    if (!adopted) return;
    first += *adopted;
  }
}

void SimplifyMessages(ShrinkSession& session, Grain grain) {
  SimplifyMessage(session, grain, [](Plan& plan) -> auto& { return plan.workload.setup; });
  for (std::size_t i = 0; i < session.best().workload.operations.size(); ++i) {
    SimplifyMessage(session, grain,
                    [i](Plan& plan) -> auto& { return OperationsOf(plan)[i].body; });
  }
}

void SimplifyWorkload(ShrinkSession& session) {
  // Numbers that must stay in proportion can only shrink together.
  const auto halve_all = [](Plan& plan) {
    for (Operation& operation : OperationsOf(plan)) operation.body = Halved(*operation.body);
  };
  while (session.Try(Edited(session, halve_all))) {
  }
  SimplifyMessages(session, Grain::kCoarse);
}

// Comes last, since a number at the very edge of the failure leaves other edits no slack.
void BisectNumbers(ShrinkSession& session) {
  for (std::uint64_t version = UINT64_MAX; version != session.version();) {
    version = session.version();
    SimplifyMessages(session, Grain::kFine);
  }
}

// Edits of one deviation that leave it easier to understand.
std::vector<Deviation> MilderForms(const Deviation& deviation) {
  std::vector<Deviation> forms;
  const auto add = [&](Kind kind, std::int64_t amount, std::uint32_t occurrence) {
    Deviation& form = forms.emplace_back(deviation);
    form.set_kind(static_cast<Deviation::Kind>(kind));
    form.set_amount(amount);
    form.set_detail(0);
    form.set_occurrence(occurrence);
  };
  const KindTraits& traits = TraitsOf(deviation);
  const std::uint32_t visit = deviation.occurrence();
  for (const Kind milder : traits.milder) {
    if (milder == Kind::kPlain) continue;
    add(milder, TraitsOf(milder).unit == traits.unit ? deviation.amount() : 0, visit);
  }
  if (deviation.detail() != 0) add(traits.kind, deviation.amount(), visit);
  if (traits.kind == Kind::kChoice && deviation.amount() > 1) add(traits.kind, 1, visit);
  if (visit > 1 && deviation.detail() == 0) add(traits.kind, deviation.amount(), 1);
  return forms;
}

void SoftenDeviations(ShrinkSession& session) {
  for (std::size_t i = 0; i < session.best().deviations.size(); ++i) {
    const std::vector<Deviation> forms = MilderForms(session.best().deviations[i]);
    session.TryInOrder(forms.size(), [&](std::size_t form) {
      return Edited(session, [&](Plan& plan) { plan.deviations[i] = forms[form]; });
    });
  }
}

// Bisects each length among round numbers, so that it shows which timeout the fault must outlast.
void ShortenDeviations(ShrinkSession& session) {
  for (std::size_t i = 0; i < session.best().deviations.size(); ++i) {
    const Deviation deviation = session.best().deviations[i];
    const Unit unit = TraitsOf(deviation).unit;
    std::vector<std::int64_t> round;
    for (std::int64_t decade = unit == Unit::kDuration || unit == Unit::kOffset ? 1'000'000 : 1;
         decade < std::abs(deviation.amount()); decade *= 10) {
      for (const std::int64_t digit : {1, 2, 3, 5, 7}) {
        if (digit * decade < std::abs(deviation.amount())) round.push_back(digit * decade);
      }
    }
    const std::size_t count = session.best().deviations.size();
    for (std::size_t low = 0, high = round.size();
         low < high && session.best().deviations.size() == count;) {
      const std::size_t middle = low == 0 ? 0 : (low + high) / 2;
      const std::int64_t amount = deviation.amount() < 0 ? -round[middle] : round[middle];
      if (session.Try(
              Edited(session, [&](Plan& plan) { plan.deviations[i].set_amount(amount); }))) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
  }
}

// Moves a deviation to the previous visit of its site, or of the request that it stems from.
bool MoveToEarlierVisit(Deviation& deviation) {
  if (deviation.occurrence() > 1) {
    deviation.set_occurrence(deviation.occurrence() - 1);
    return true;
  }
  std::string& path = *deviation.mutable_task();
  const std::size_t mark = path.rfind('#');
  // The number after a node's name is its life, which operations do not change.
  if (mark == std::string::npos || mark < path.find('/')) return false;
  const std::size_t length = std::min(path.find('/', mark), path.size()) - mark;
  const auto visit = std::stoul(path.substr(mark + 1, length - 1));
  path.replace(mark, length, visit > 2 ? Concat("#", visit - 1) : "");
  return true;
}

// Removing an operation, or a fault that caused a retry, renumbers the visits that follow. So this
// removes one and moves the deviations along: all of them, or else any one.
template <class Item>
void RemoveAndRenumber(ShrinkSession& session, std::vector<Item>& (*list_of)(Plan&)) {
  if (session.best().deviations.size() > kShortList) return;
  Plan best = session.best();
  for (std::ptrdiff_t gone = std::ssize(list_of(best)); gone-- > 0;) {
    Plan shorter = session.best();
    if (gone >= std::ssize(list_of(shorter))) continue;
    list_of(shorter).erase(list_of(shorter).begin() + gone);
    const std::size_t count = shorter.deviations.size();
    std::vector<Plan> candidates;
    for (std::size_t moved = count + 1; moved-- > 0;) {
      Plan candidate = shorter;
      bool any = false;
      for (std::size_t i = 0; i < count; ++i) {
        if (moved == count || moved == i) any = MoveToEarlierVisit(candidate.deviations[i]) || any;
      }
      if (any) candidates.push_back(std::move(candidate));
    }
    session.TryInOrder(candidates);
  }
}

void RemoveWithRenumbering(ShrinkSession& session) {
  RemoveAndRenumber(session, DeviationsOf);
  RemoveAndRenumber(session, OperationsOf);
}

void RemoveWhatIsNeedless(ShrinkSession& session) {
  RemoveKinds(session);
  RemoveChunks(session, DeviationsOf);
  RemoveChunks(session, OperationsOf);
  SilenceNoise(session);
}

void RemoveUnderFreshSchedules(ShrinkSession& session) {
  if (session.best().deviations.size() <= 2 * kShortList) {
    RemoveChunks(session, DeviationsOf, kFreshSchedules);
  }
  if (session.best().workload.operations.size() <= 2 * kShortList) {
    RemoveChunks(session, OperationsOf, kFreshSchedules);
  }
}

// The cheapest and most rewarding first.
constexpr void (*kPasses[])(ShrinkSession&) = {
    RemoveWhatIsNeedless,  RemoveLives,      SoftenDeviations, MergeLengths,
    RemoveWithRenumbering, SimplifyWorkload, RemovePairs,      RemoveUnderFreshSchedules,
    ShortenDeviations,     BisectNumbers,
};

}  // namespace

Shrunk Shrink(const Subject& subject, Plan plan, Failure failure, const ShrinkOptions& options) {
  ShrinkSession session(subject, std::move(plan), std::move(failure), options);
  // Progress in any pass may have opened the way for the earlier ones.
  for (std::size_t pass = 0; pass < std::size(kPasses) && !session.over();) {
    const std::uint64_t version = session.version();
    kPasses[pass](session);
    pass = session.version() == version ? pass + 1 : 0;
  }
  return std::move(session).Finish();
}

Attempt AttemptInProcess(const Subject& subject, const Plan& plan, std::uint64_t nearby,
                         const Failure& sought) {
  Attempt attempt{.failure = ExecutePlan(subject, plan, {}, nearby).verdict.failure};
  if (!attempt.failure || attempt.failure->invariant != sought.invariant) return attempt;
  DeviationList recording;
  attempt.failure = ExecutePlan(subject, plan, {.recorder = &recording}, nearby).verdict.failure;
  attempt.deviations = std::move(recording.deviations);
  return attempt;
}

}  // namespace detsim::internal
