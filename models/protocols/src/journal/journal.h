#ifndef DETSIM_JOURNAL_JOURNAL_H_
#define DETSIM_JOURNAL_JOURNAL_H_

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"

namespace detsim {

// A process's append-only file of checksummed records. After an error, the process must exit.
class Journal {
 public:
  explicit Journal(Env& env) : disk_(env.disk()) {}

  // Gives the records up to the first that is torn, and makes them durable. They are copied to a
  // new file for that, since what a failed sync covered can be read but will never reach the disk.
  absl::StatusOr<std::vector<std::string>> Recover();

  absl::Status Append(const google::protobuf::Message& record, const Label& label,
                      Location where = Location::current());
  absl::Status Sync(const Label& label, Location where = Location::current()) {
    return file_.Sync(label, where);
  }

 private:
  Disk disk_;
  File file_;
};

}  // namespace detsim

#endif  // DETSIM_JOURNAL_JOURNAL_H_
