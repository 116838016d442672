// A gRPC client and server on two nodes, through partitions and restarts. The method takes money,
// so no call may be executed twice. gRPC promises that, unless the channel is given a retry policy.

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/server_builder.h>

#include <set>
#include <string>
#include <thread>

#include "detsim/posix.h"
#include "detsim/scenario.h"

namespace detsim::grpc_scenario {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr int kCharges = 4;
constexpr char kRetryPolicy[] = R"({"methodConfig": [{"name": [{}], "retryPolicy": {
    "maxAttempts": 5, "initialBackoff": "0.1s", "maxBackoff": "1s", "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"]}}]})";

std::string TextOf(const grpc::ByteBuffer& message) {
  grpc::Slice slice;
  return message.DumpToSingleSlice(&slice).ok() ? std::string(slice.begin(), slice.end()) : "";
}

// Whether the one operation that is under way succeeds.
bool Await(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool succeeded = false;
  return queue.Next(&tag, &succeeded) && succeeded;
}

// `charged` stands for the books of a bank, which outlast the server.
void ServeCharges(Sim& sim, std::set<std::string>& charged) {
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("0.0.0.0:7000", grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) sim.Fail("server-starts", "it cannot listen");
  for (;;) {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter call(&context);
    service.RequestCall(&context, &call, queue.get(), queue.get(), &call);
    if (!Await(*queue)) continue;
    grpc::ByteBuffer request;
    call.Read(&request, &call);
    if (!Await(*queue)) continue;
    if (!charged.insert(TextOf(request)).second) {
      sim.Fail("at-most-once", Concat("'", TextOf(request), "' was executed twice"));
    }
    std::this_thread::sleep_for(milliseconds(20));
    call.WriteAndFinish(request, {}, grpc::Status::OK, &call);
    Await(*queue);
  }
}

bool Charge(Sim& sim, grpc::GenericStub& stub, const std::string& charge) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + seconds(5));
  context.set_wait_for_ready(true);
  const grpc::Slice text(charge);
  grpc::CompletionQueue queue;
  grpc::ByteBuffer reply;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, "/Bank/Charge", {&text, 1}, &queue);
  call->StartCall();
  call->Finish(&reply, &status, &context);
  Await(queue);
  sim.Sometimes("a call failed", !status.ok());
  if (status.ok() && TextOf(reply) != charge) {
    sim.Fail("reply-matches-request",
             Concat("'", charge, "' was answered by '", TextOf(reply), "'"));
  }
  return status.ok();
}

void MakeCharges(Sim& sim, bool retries) {
  grpc::ChannelArguments arguments;
  if (retries) arguments.SetServiceConfigJSON(kRetryPolicy);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel("server:7000", grpc::InsecureChannelCredentials(), arguments));
  for (int number = 1, succeeded = 0; succeeded < kCharges; ++number) {
    if (Charge(sim, stub, Concat("charge ", number))) ++succeeded;
    if (sim.Now() > seconds(300)) sim.Fail("calls-succeed", "the channel has not recovered");
  }
}

void Build(Sim& sim, const RunInput& input) {
  const bool retries = input.variant == "retry-policy";
  auto& charged = sim.Make<std::set<std::string>>();
  sim.AddNode("server", posix::Process([&sim, &charged] { ServeCharges(sim, charged); }));
  sim.AddClient("client", posix::Process([&sim, retries] { MakeCharges(sim, retries); }));
  sim.Allow((Partitions() | Delays() | Crashes("server") | PowerLosses("server")).UpTo(seconds(8)));
  sim.HealAfter(seconds(20));
}

const RegisterScenario kScenario({
    .name = "grpc",
    .summary = "A gRPC client and server, through partitions and restarts",
    .variants = {{"fixed", "reference", {}, "only gRPC's transparent retries"},
                 {"retry-policy",
                  "constructed",
                  {"at-most-once"},
                  "UNAVAILABLE is retried, though the method is not idempotent"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::grpc_scenario
