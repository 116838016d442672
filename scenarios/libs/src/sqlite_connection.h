#ifndef DETSIM_SCENARIOS_LIBS_SQLITE_CONNECTION_H_
#define DETSIM_SCENARIOS_LIBS_SQLITE_CONNECTION_H_

#include <sqlite3.h>

#include <string>
#include <string_view>

#include "detsim/sim.h"

namespace detsim {

// Any error fails the run.
class SqliteConnection {
 public:
  SqliteConnection(Sim& sim, std::string_view synchronous) : sim_(sim) {
    constexpr int kPatienceMillis = 600'000;
    // The statistics take a global lock, and so two steps, at each allocation. Only a process's
    // first call has an effect.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    // One thread uses it.
    Require(sqlite3_open_v2("/bank.db", &db_,
                            SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                            nullptr));
    sqlite3_busy_timeout(db_, kPatienceMillis);
    Execute(Concat("PRAGMA synchronous = ", synchronous));
  }
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection() { sqlite3_close(db_); }

  // Gives the first value of the last row, if there is one.
  std::string Execute(const std::string& sql) {
    const auto keep = [](void* text, int /*columns*/, char** values, char** /*names*/) {
      *static_cast<std::string*>(text) = values[0] != nullptr ? values[0] : "NULL";
      return 0;
    };
    std::string value;
    Require(sqlite3_exec(db_, sql.c_str(), keep, &value, nullptr));
    return value;
  }

 private:
  void Require(int code) {
    if (code != SQLITE_OK) sim_.Fail("database-is-intact", sqlite3_errmsg(db_));
  }

  Sim& sim_;
  sqlite3* db_ = nullptr;
};

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_LIBS_SQLITE_CONNECTION_H_
