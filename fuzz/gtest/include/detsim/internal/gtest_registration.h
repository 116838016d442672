// The private names of GoogleTest that detsim uses. The public testing::RegisterTest would make the
// user's fixture, and call its SetUp, in the reporting process, but a fixture belongs to one run.
// The tests of SoundFixture in fuzz/tests/gtest/ fail if these names change their meaning.

#ifndef DETSIM_INTERNAL_GTEST_REGISTRATION_H_
#define DETSIM_INTERNAL_GTEST_REGISTRATION_H_

#include <gtest/gtest.h>

namespace detsim::internal {

// Adds a test to the suite of `Fixture`. `make` gives a testing::Test* of any other type.
template <class Fixture, class Make>
testing::TestInfo* RegisterInSuiteOf(const char* suite, const char* name, const char* file,
                                     int line, Make make) {
  struct Factory : testing::internal::TestFactoryBase {
    explicit Factory(Make function) : make_test(function) {}
    testing::Test* CreateTest() override { return make_test(); }

    Make make_test;
  };
  using SuiteApi = testing::internal::SuiteApiResolver<Fixture>;
  return testing::internal::MakeAndRegisterTestInfo(
      suite, name, nullptr, nullptr, testing::internal::CodeLocation(file, line),
      testing::internal::GetTypeId<Fixture>(), SuiteApi::GetSetUpCaseOrSuite(file, line),
      SuiteApi::GetTearDownCaseOrSuite(file, line), new Factory(make));
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_GTEST_REGISTRATION_H_
