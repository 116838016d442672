#include <gmock/gmock.h>

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "detsim/bucket/client.h"
#include "detsim/bucket/server.h"
#include "detsim/scenario.h"
#include "detsim/sim.h"

namespace detsim::bucket {
namespace {

using absl::StatusCode;
using std::chrono::hours;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Policy kHolding = {.retention = hours(24), .default_hold = true};
constexpr Policy kRetaining = {.retention = hours(24), .default_hold = false};

struct User {
  absl::Status Do(const WriteRequest& write) const { return client.Execute("write", write); }
  StatusCode Code(const WriteRequest& write) const { return Do(write).code(); }
  Metadata Stat(const std::string& name) const {
    Metadata metadata;
    EXPECT_EQ(client.Stat("stat", name, metadata), absl::OkStatus());
    return metadata;
  }
  std::string Get(const std::string& name) const {
    Content content;
    EXPECT_EQ(client.Get("get", name, content), absl::OkStatus());
    return content.data();
  }
  void Wait(Duration time) const { env.Sleep(time).IgnoreError(); }
  Page List(const std::string& prefix, const std::string& after, std::uint32_t limit) const {
    ListRequest request;
    request.set_prefix(prefix);
    request.set_after(after);
    request.set_limit(limit);
    Page page;
    EXPECT_EQ(client.List("list", request, page), absl::OkStatus());
    return page;
  }

  Env& env;
  Storage& storage;
  Client client;
};

void AddBucket(Sim& sim, const Policy& policy, const std::function<void(User&)>& use) {
  auto& storage = sim.Make<Storage>(policy);
  sim.AddNode("bucket", [&](Env& env) { Serve(env, storage).IgnoreError(); });
  sim.AddClient("user", [&storage, use](Env& env) {
    User user{env, storage, Client(env, "bucket")};
    use(user);
  });
}

void WithBucket(const Policy& policy, const std::function<void(User&)>& use) {
  Sim sim;
  AddBucket(sim, policy, use);
  const Verdict& verdict = sim.Run();
  EXPECT_FALSE(verdict.failure) << verdict.failure->message;
}

std::vector<std::string> NamesIn(const Page& page) {
  std::vector<std::string> names;
  for (const Metadata& object : page.objects()) names.push_back(object.name());
  return names;
}

TEST(Bucket, AHoldForbidsDeleteAndOverwriteForEverButNotReading) {
  WithBucket(kHolding, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    EXPECT_EQ(user.Code(Put("b", "two")), StatusCode::kOk);
    user.Wait(hours(10'000));
    EXPECT_THAT(user.Do(Delete("a")).ToString(), HasSubstr("403 objectUnderActiveHold"));
    EXPECT_EQ(user.Code(Put("a", "two")), StatusCode::kPermissionDenied);
    EXPECT_EQ(user.Code(Copy("b", "a")), StatusCode::kPermissionDenied);
    EXPECT_EQ(user.Get("a"), "one");
    EXPECT_TRUE(user.Stat("a").held());
    EXPECT_EQ(user.Stat("a").retained_until(), 0);
  });
}

TEST(Bucket, AnUnheldObjectIsRetainedFromItsCreation) {
  WithBucket(kRetaining, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    const Metadata metadata = user.Stat("a");
    EXPECT_FALSE(metadata.held());
    EXPECT_EQ(Duration(metadata.retained_until() - metadata.created()), hours(24));
    user.Wait(hours(23));
    EXPECT_THAT(user.Do(Delete("a")).ToString(), HasSubstr("403 retentionPolicyNotMet"));
    user.Wait(hours(1));
    EXPECT_EQ(user.Code(Put("a", "two")), StatusCode::kOk);
    EXPECT_EQ(user.Code(Delete("a")), StatusCode::kPermissionDenied) << "it is a new object";
  });
}

TEST(Bucket, RetentionRestartsAtEachReleaseButNotWhenAnUnheldObjectIsCleared) {
  WithBucket(kHolding, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    EXPECT_EQ(user.Code(SetHold("a", false)), StatusCode::kOk);
    user.Wait(hours(20));
    EXPECT_EQ(user.Code(SetHold("a", true)), StatusCode::kOk);
    EXPECT_EQ(user.Code(SetHold("a", false)), StatusCode::kOk);
    user.Wait(hours(23));
    EXPECT_EQ(user.Code(Delete("a")), StatusCode::kPermissionDenied);
    EXPECT_EQ(user.Code(SetHold("a", false)), StatusCode::kOk);
    user.Wait(hours(1));
    EXPECT_EQ(user.Code(Delete("a")), StatusCode::kOk);
  });
}

TEST(Bucket, ACopyHasItsSourcesContentAndItsOwnHold) {
  WithBucket(kRetaining, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    EXPECT_EQ(user.Code(SetHold("a", true)), StatusCode::kOk);
    EXPECT_EQ(user.Code(Copy("a", "b")), StatusCode::kOk);
    EXPECT_TRUE(user.Stat("a").held());
    EXPECT_FALSE(user.Stat("b").held());
    EXPECT_EQ(user.Stat("b").size(), 3);
    EXPECT_EQ(user.Stat("b").checksum(), ChecksumOf("one"));
  });
}

TEST(Bucket, AMissingObjectGives404) {
  WithBucket(kHolding, [](User& user) {
    for (const WriteRequest& write : {Delete("a"), SetHold("a", false), Copy("a", "b")}) {
      EXPECT_EQ(user.Code(write), StatusCode::kNotFound);
    }
    Content content;
    EXPECT_TRUE(absl::IsNotFound(user.client.Get("get", "a", content)));
    Metadata metadata;
    EXPECT_TRUE(absl::IsNotFound(user.client.Stat("stat", "b", metadata)));
  });
}

TEST(Bucket, AnExpiredOrMalformedWriteChangesNothing) {
  WithBucket(kHolding, [](User& user) {
    WriteRequest late = Put("a", "one");
    late.set_expires(ToWire(user.env.WallNow()));
    WriteRequest unknown = Put("a", "one");
    unknown.set_kind(static_cast<WriteRequest::Kind>(99));
    for (const WriteRequest& write : {late, unknown, Put("", "one")}) {
      EXPECT_EQ(user.Code(write), StatusCode::kInvalidArgument);
    }
    EXPECT_TRUE(user.storage.objects().empty());
    late.set_expires(ToWire(user.env.WallNow() + hours(1)));
    EXPECT_EQ(user.Code(late), StatusCode::kOk);
  });
}

TEST(Bucket, AHoldChangeCannotExpire) {
  WithBucket(kHolding, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    WriteRequest clear = SetHold("a", false);
    clear.set_expires(ToWire(user.env.WallNow() + hours(1)));
    EXPECT_EQ(user.Code(clear), StatusCode::kInvalidArgument);
  });
}

TEST(Bucket, AnyPatchEndsTheWritesThatWereMadeForTheOldMetageneration) {
  WithBucket(kHolding, [](User& user) {
    EXPECT_EQ(user.Code(Put("a", "one")), StatusCode::kOk);
    WriteRequest clear = SetHold("a", false);
    for (const WriteRequest& patch : {Touch("a"), SetHold("a", true)}) {
      clear.set_if_metageneration_match(user.Stat("a").metageneration());
      EXPECT_EQ(user.Code(patch), StatusCode::kOk);
      EXPECT_EQ(user.Code(clear), StatusCode::kFailedPrecondition);
      EXPECT_TRUE(user.Stat("a").held());
    }
    clear.set_if_metageneration_match(3);
    EXPECT_EQ(user.Code(clear), StatusCode::kOk);
  });
}

TEST(Bucket, AGenerationTellsAnObjectFromItsNamesakes) {
  WithBucket({.retention = {}, .default_hold = false}, [](User& user) {
    WriteRequest create = Put("a", "one");
    create.set_if_generation_match(0);
    EXPECT_EQ(user.Code(create), StatusCode::kOk);
    EXPECT_EQ(user.Code(create), StatusCode::kFailedPrecondition);
    WriteRequest remove = Delete("a");
    remove.set_if_generation_match(user.Stat("a").generation());
    EXPECT_EQ(user.Code(Put("a", "two")), StatusCode::kOk);
    EXPECT_EQ(user.Stat("a").metageneration(), 1);
    EXPECT_EQ(user.Code(remove), StatusCode::kFailedPrecondition);
  });
}

TEST(Bucket, PagesComeInNameOrderAndShareNoSnapshot) {
  WithBucket(kHolding, [](User& user) {
    for (const char* name : {"d/4", "e/1", "d/2", "c/1", "d/6"})
      user.Do(Put(name, "")).IgnoreError();
    const Page first = user.List("d/", "", 2);
    EXPECT_THAT(NamesIn(first), ElementsAre("d/2", "d/4"));
    EXPECT_TRUE(first.more());
    for (const char* name : {"d/3", "d/5"}) user.Do(Put(name, "")).IgnoreError();
    const Page second = user.List("d/", "d/4", 2);
    EXPECT_THAT(NamesIn(second), ElementsAre("d/5", "d/6"));
    EXPECT_FALSE(second.more());
  });
}

TEST(Bucket, APageHasAtMostAThousandObjects) {
  WithBucket(kHolding, [](User& user) {
    for (int i = 0; i <= 1000; ++i) user.Do(Put(Concat(i), "")).IgnoreError();
    for (const std::uint32_t limit : {0U, 5000U}) {
      EXPECT_EQ(user.List("", "", limit).objects_size(), 1000);
    }
  });
}

TEST(Bucket, ObserversSeeEachChangeOnce) {
  WithBucket(kHolding, [](User& user) {
    std::vector<Change::Kind> seen;
    user.storage.OnChange([&](const Change& change) { seen.push_back(change.kind); });
    for (const WriteRequest& write :
         {Put("a", ""), Put("a", ""), SetHold("a", true), SetHold("a", false), SetHold("a", true),
          SetHold("a", false)}) {
      user.Do(write).IgnoreError();
    }
    user.Wait(hours(24));
    user.Do(Delete("a")).IgnoreError();
    EXPECT_THAT(seen, ElementsAre(Change::kCreated, Change::kOverwriteRefused, Change::kReleased,
                                  Change::kHeld, Change::kReleased, Change::kDeleted));
  });
}

TEST(Bucket, ASearchFailsRequestsBothBeforeAndAfterTheyTakeEffect) {
  std::set<std::pair<StatusCode, bool>> writes;
  std::set<StatusCode> reads;
  for (std::uint64_t seed = 1; seed <= 2000; ++seed) {
    RunSeed(seed, [&](Sim& sim) {
      AddBucket(sim, kHolding, [&](User& user) {
        const absl::Status status = user.Do(Put("a", "one"));
        EXPECT_EQ(IsTransient(status), !status.ok() && !absl::IsUnauthenticated(status));
        writes.emplace(status.code(), user.storage.Find("a") != nullptr);
        Page page;
        reads.insert(user.client.List("list", {}, page).code());
      });
    });
  }
  EXPECT_THAT(writes, ElementsAre(std::pair(StatusCode::kOk, true),
                                  std::pair(StatusCode::kResourceExhausted, false),
                                  std::pair(StatusCode::kUnavailable, false),
                                  std::pair(StatusCode::kUnavailable, true),
                                  std::pair(StatusCode::kUnauthenticated, false)));
  EXPECT_THAT(reads, ElementsAre(StatusCode::kOk, StatusCode::kResourceExhausted,
                                 StatusCode::kUnavailable, StatusCode::kUnauthenticated));
}

}  // namespace
}  // namespace detsim::bucket
