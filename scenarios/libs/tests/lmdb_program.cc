// Threads add to a counter in LMDB, which is then opened again.

#include <lmdb.h>

#include <cstring>
#include <thread>

#include "require.h"

namespace {

MDB_env* Open(unsigned flags) {
  MDB_env* database = nullptr;
  REQUIRE(mdb_env_create(&database) == 0);
  REQUIRE(mdb_env_open(database, "counter.mdb", MDB_NOSUBDIR | flags, 0600) == 0);
  return database;
}

// Gives the sum.
int Add(MDB_env* database, int amount) {
  MDB_txn* transaction = nullptr;
  MDB_dbi table = 0;
  REQUIRE(mdb_txn_begin(database, nullptr, amount == 0 ? MDB_RDONLY : 0, &transaction) == 0);
  REQUIRE(mdb_dbi_open(transaction, nullptr, 0, &table) == 0);
  char name = 'n';
  MDB_val key = {1, &name};
  MDB_val value = {};
  int sum = 0;
  if (mdb_get(transaction, table, &key, &value) == 0) std::memcpy(&sum, value.mv_data, sizeof sum);
  sum += amount;
  value = {sizeof sum, &sum};
  if (amount != 0) REQUIRE(mdb_put(transaction, table, &key, &value, 0) == 0);
  REQUIRE(mdb_txn_commit(transaction) == 0);
  return sum;
}

}  // namespace

int main() {
  int expected = 0;
  for (const unsigned flags : {0U, unsigned{MDB_WRITEMAP}, 0U}) {
    MDB_env* const database = Open(flags);
    REQUIRE(Add(database, 0) == expected);
    {
      const std::jthread first(Add, database, 1);
      const std::jthread second(Add, database, 2);
      const std::jthread reader([&] { REQUIRE(Add(database, 0) >= expected); });
    }
    expected += 3;
    mdb_env_close(database);
  }
}
