#include "detsim/internal/message_text.h"

#include <google/protobuf/struct.pb.h>
#include <gtest/gtest.h>

namespace detsim::internal {
namespace {

// Shrinking orders workloads by this text, so it must not vary with protobuf's version.
TEST(MessageText, IsOneFixedLineWithMapsSorted) {
  google::protobuf::Struct message;
  EXPECT_EQ(MessageText(message), "");
  auto& fields = *message.mutable_fields();
  fields["c"].set_string_value("\"é'\n");
  fields["a"].set_number_value(0.1);
  fields["b"].mutable_list_value()->add_values()->set_null_value(google::protobuf::NULL_VALUE);
  EXPECT_EQ(MessageText(message),
            R"(fields { key: "a" value { number_value: 0.1 } } )"
            R"(fields { key: "b" value { list_value { values { null_value: NULL_VALUE } } } } )"
            R"(fields { key: "c" value { string_value: "\"\303\251\'\n" } })");
}

}  // namespace
}  // namespace detsim::internal
