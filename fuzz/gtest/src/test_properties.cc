#include "test_properties.h"

#include <gtest/gtest.h>

#include <string>

namespace detsim::runner {

void TestProperties::Publish() const {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  if (result.test_property_count() == 0) return;
  std::string text;
  for (int i = 0; i < result.test_property_count(); ++i) {
    const testing::TestProperty& property = result.GetTestProperty(i);
    const std::string entry = std::string(property.key()) + '\0' + property.value() + '\0';
    if (text.size() + entry.size() < kMaxBytes) text += entry;
  }
  const std::uint64_t slot = ++memory_->taken % memory_->slots.size();
  text.push_back('\0');
  text.copy(memory_->slots[slot].data(), text.size());
  memory_->latest = slot;
}

void TestProperties::RecordInThisProcess() const {
  for (const char* next = memory_->slots[memory_->latest].data(); *next != '\0';) {
    const std::string key = next;
    const std::string value = next + key.size() + 1;
    testing::Test::RecordProperty(key, value);
    next += key.size() + value.size() + 2;
  }
}

}  // namespace detsim::runner
