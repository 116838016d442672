#include "decide/families.h"

#include <cstdint>

namespace detsim::internal {
namespace families {
namespace {

using enum Focus;
using enum Kind;
using enum Length;
using enum Placement;

constexpr KindSet kCuts = SetOf(kPartition, kOneWayPartition, kIsolation, kPeerIsolation);
constexpr KindSet kKills = KindsWith(KindTraits::kFatal);
constexpr KindSet kOfMessage = SetOf(kDrop, kDuplicate, kDelay);
constexpr KindSet kOfDisk = SetOf(kIoError, kFailedSync, kDiskFull, kCorruption);
constexpr KindSet kLate = SetOf(kDelay, kDuplicate);
constexpr KindSet kTwoWay = SetOf(kPartition, kPeerIsolation);

constexpr KindSet kAllKinds[] = {0};
constexpr KindSet kCutKinds[] = {kTwoWay, kTwoWay, kTwoWay, kTwoWay,
                                 kTwoWay, kCuts,   kCuts,   SetOf(kOneWayPartition, kIsolation)};
// A power loss covers most of what a crash does.
constexpr KindSet kKillKinds[] = {
    SetOf(kPowerLoss), SetOf(kPowerLoss), SetOf(kPowerLoss), SetOf(kPowerLoss), kKills,
    SetOf(kCrash)};
constexpr KindSet kMessageKinds[] = {
    kOfMessage, kOfMessage,        kOfMessage,        kLate,
    kLate,      SetOf(kDuplicate), SetOf(kDuplicate), SetOf(kDrop)};
constexpr KindSet kLateKinds[] = {SetOf(kDuplicate), SetOf(kDuplicate), kLate, kLate,
                                  SetOf(kDelay)};
constexpr KindSet kDiskKinds[] = {kOfDisk, SetOf(kFailedSync), SetOf(kIoError, kDiskFull)};

constexpr std::uint32_t kCutRates[] = {8, 8, 16, 32, 32, 64, 64, 128};
constexpr std::uint32_t kNodeRates[] = {8, 8, 16, 16, 32, 32, 64, 128, 256};
constexpr std::uint32_t kMessageRates[] = {2, 2, 4, 4, 8, 8, 16, 32};
constexpr std::uint32_t kSparseRates[] = {8, 16, 32, 32, 64, 128};
constexpr std::uint32_t kDiskRates[] = {4, 4, 16, 64};
constexpr std::uint32_t kChoiceRates[] = {8, 16, 32};

constexpr Placement kOutagePlaces[] = {kUniform,   kUniform,   kIdleSites, kAfterState, kAfterState,
                                       kRareSites, kRareSites, kHotSites,  kFewSites,   kVictim};
constexpr Placement kActionPlaces[] = {kUniform,   kUniform,  kIdleSites, kAfterState, kRareSites,
                                       kRareSites, kHotSites, kHotSites,  kFewSites};
constexpr Placement kRacePlaces[] = {kIdleSites, kRareSites, kRareSites,
                                     kHotSites,  kHotSites,  kFewSites};
constexpr Placement kCoupledPlaces[] = {kUniform, kUniform, kRareSites, kVictim};
constexpr Placement kChoicePlaces[] = {kRareSites, kHotSites, kHotSites};

constexpr Focus kNoFocus[] = {kAll};
constexpr Focus kCutFocuses[] = {kAll,      kAll,      kAll,      kRequests, kRequests,
                                 kRequests, kRequests, kRequests, kRequests, kReplies};
constexpr Focus kKillFocuses[] = {kAll, kAll, kAll, kRequests, kReplies, kReplies, kSteps};
constexpr Focus kMessageFocuses[] = {kAll, kAll, kAll, kAll, kAll, kRequests, kRequests, kReplies};

constexpr Length kAnyLength[] = {kAny};
constexpr Length kOutageLengths[] = {
    kFarPastTimeout, kFarPastTimeout, kPastTimeout,    kPastTimeout,  kPastTimeout,
    kNearTimeout,    kNearTimeout,    kNearAnyTimeout, kUpToTimeouts, kAny};
constexpr Length kHoldLengths[] = {kAny,          kFewLatencies, kFarPastTimeout, kNearAnyTimeout,
                                   kUpToTimeouts, kUpToTimeouts};
constexpr Length kJumpLengths[] = {kFarPastTimeout, kFarPastTimeout, kPastTimeout, kAny};

constexpr Probability Percent(std::uint32_t percent) { return kCertain * percent / 100; }

constexpr Family kChoices = {"choices",    SetOf(kChoice), Percent(50), kAllKinds,
                             kChoiceRates, kChoicePlaces,  kNoFocus,    kAnyLength};

// Where two would strike at one decision, the earlier does.
constexpr Family kStorm[] = {
    {"cuts", kCuts, Percent(75), kCutKinds, kCutRates, kOutagePlaces, kCutFocuses, kOutageLengths},
    {"kills", kKills, Percent(80), kKillKinds, kNodeRates, kOutagePlaces, kKillFocuses,
     kOutageLengths},
    {"pauses", SetOf(kPause), Percent(30), kAllKinds, kNodeRates, kOutagePlaces, kNoFocus,
     kOutageLengths},
    {"jumps", SetOf(kClockJump), Percent(60), kAllKinds, kSparseRates, kCoupledPlaces, kNoFocus,
     kJumpLengths},
    {"messages", kOfMessage, Percent(85), kMessageKinds, kMessageRates, kActionPlaces,
     kMessageFocuses, kHoldLengths},
    {"stalls", SetOf(kStall), Percent(50), kAllKinds, kSparseRates, kActionPlaces, kNoFocus,
     kHoldLengths},
    {"disk", kOfDisk, Percent(60), kDiskKinds, kDiskRates, kCoupledPlaces, kNoFocus, kHoldLengths},
    kChoices};

constexpr Family kRace[] = {{"late messages", kLate, Percent(85), kLateKinds, kSparseRates,
                             kRacePlaces, kMessageFocuses, kHoldLengths},
                            {"late tasks", SetOf(kStall), Percent(50), kAllKinds, kSparseRates,
                             kRacePlaces, kNoFocus, kHoldLengths},
                            kChoices};

}  // namespace
}  // namespace families

std::span<const Family> StormFamilies() { return families::kStorm; }
std::span<const Family> RaceFamilies() { return families::kRace; }

}  // namespace detsim::internal
