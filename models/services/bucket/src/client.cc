#include "detsim/bucket/client.h"

#include <chrono>
#include <utility>

#include "methods.h"

namespace detsim::bucket {
namespace {

constexpr Duration kTimeout = std::chrono::seconds(5);

CallOptions OptionsFor(const Label& label, const std::string& name, bool writes) {
  return {.timeout = kTimeout, .label = label, .object = ObjectNamed(name), .writes = writes};
}

WriteRequest WriteOf(WriteRequest::Kind kind, std::string name) {
  WriteRequest write;
  write.set_kind(kind);
  write.set_name(std::move(name));
  return write;
}

ReadRequest ReadOf(const std::string& name) {
  ReadRequest read;
  read.set_name(name);
  return read;
}

}  // namespace

WriteRequest Put(std::string name, std::string data) {
  WriteRequest write = WriteOf(WriteRequest::PUT, std::move(name));
  write.set_data(std::move(data));
  return write;
}

WriteRequest Copy(std::string source, std::string name) {
  WriteRequest write = WriteOf(WriteRequest::COPY, std::move(name));
  write.set_source(std::move(source));
  return write;
}

WriteRequest Delete(std::string name) { return WriteOf(WriteRequest::DELETE, std::move(name)); }

WriteRequest SetHold(std::string name, bool held) {
  return WriteOf(held ? WriteRequest::HOLD : WriteRequest::CLEAR, std::move(name));
}

WriteRequest Touch(std::string name) { return WriteOf(WriteRequest::TOUCH, std::move(name)); }

bool IsTransient(const absl::Status& status) {
  return !status.ok() && (absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
                          absl::IsDeadlineExceeded(status));
}

absl::Status Client::Stat(const Label& label, const std::string& name, Metadata& metadata,
                          Location where) const {
  return rpc_.CallInto(metadata, kStatMethod, ReadOf(name),
                       OptionsFor(label, name, /*writes=*/false), where);
}

absl::Status Client::Get(const Label& label, const std::string& name, Content& content,
                         Location where) const {
  return rpc_.CallInto(content, kGetMethod, ReadOf(name), OptionsFor(label, name, /*writes=*/false),
                       where);
}

absl::Status Client::List(const Label& label, const ListRequest& request, Page& page,
                          Location where) const {
  return rpc_.CallInto(page, kListMethod, request,
                       OptionsFor(label, request.prefix(), /*writes=*/false), where);
}

absl::Status Client::Execute(const Label& label, const WriteRequest& write, Location where) const {
  return rpc_.Call(kWriteMethod, write, OptionsFor(label, write.name(), /*writes=*/true), where)
      .status();
}

}  // namespace detsim::bucket
