// Waiting for several things at once, as an event loop does.
//
//   const absl::StatusOr<std::size_t> ready = Select(env, {jobs, socket}, next_tick - env.Now());
//   if (ready.ok() && *ready == 0) Run(jobs.TryReceive());

#ifndef DETSIM_SELECT_H_
#define DETSIM_SELECT_H_

#include <cstddef>
#include <initializer_list>
#include <span>

#include "absl/status/statusor.h"
#include "detsim/channel.h"
#include "detsim/env.h"

namespace detsim {

// Something to wait for. It only refers to its channel, socket, stream or listener.
class Source {
 public:
  // Each is ready when receiving, reading or accepting would not block. That includes an end, an
  // error and being closed.
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
  Source(Channel<T>& channel) : watched_{.flag = &channel.flag_} {}
  Source(Socket& socket) : watched_{.descriptor = &socket.descriptor_} {}
  Source(Stream& stream) : watched_{.descriptor = &stream.descriptor_} {}
  Source(Listener& listener) : watched_{.descriptor = &listener.descriptor_} {}
  // NOLINTEND(google-explicit-constructor)

  // Ready when Stream::WriteSome would not block.
  static Source Writable(Stream& stream) {
    Source source(stream);
    source.watched_.writes = true;
    return source;
  }

 private:
  friend absl::StatusOr<std::size_t> Select(Env&, std::span<const Source>, Duration, const Label&,
                                            Location);

  internal::Watched watched_;
};

// Blocks until one of the sources is ready, and gives its index. Fails with DEADLINE_EXCEEDED or
// CANCELLED. The sources must be of `env`, and outlive the call.
//
// Of several that are ready, none is starved, and a search may pick any. Nothing is taken from the
// source, and another task may get there first, so take from it with a timeout of zero.
absl::StatusOr<std::size_t> Select(Env& env, std::span<const Source> sources,
                                   Duration timeout = kForever, const Label& label = "select",
                                   Location where = Location::current());

inline absl::StatusOr<std::size_t> Select(Env& env, std::initializer_list<Source> sources,
                                          Duration timeout = kForever,
                                          const Label& label = "select",
                                          Location where = Location::current()) {
  return Select(env, std::span(sources.begin(), sources.size()), timeout, label, where);
}

}  // namespace detsim

#endif  // DETSIM_SELECT_H_
