#ifndef DETSIM_REPORTS_JSON_WRITER_H_
#define DETSIM_REPORTS_JSON_WRITER_H_

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"

namespace detsim::reports {

// Builds indented JSON. Protobuf's own JSON would not do: it quotes 64-bit numbers.
//
//   json.Object([&] { json.Key("runs").Number(3); });
class JsonWriter {
 public:
  // Without `indented`, everything is on one line.
  explicit JsonWriter(bool indented = true) : indented_(indented) {}

  void Object(absl::FunctionRef<void()> members);
  void Array(absl::FunctionRef<void()> elements);
  JsonWriter& Key(std::string_view name);

  // Takes any bytes. The output is valid UTF-8, and inert in a CI log and an HTML script element.
  void String(std::string_view text);
  void Bool(bool value) { Literal(value ? "true" : "false"); }
  void Number(std::integral auto value) { Literal(std::to_string(value)); }
  // `text` must be a JSON value.
  void Literal(std::string_view text);

  template <class Range>
  void Strings(const Range& texts) {
    Array([&] {
      for (const auto& text : texts) String(text);
    });
  }

  template <class Map>
  void Numbers(const Map& numbers) {
    Object([&] {
      for (const auto& [name, number] : numbers) Key(name).Number(number);
    });
  }

  std::string Finish() && { return std::move(text_) + "\n"; }

 private:
  void BeginValue();
  void Nest(char open, char close, absl::FunctionRef<void()> contents);
  void NewLine();

  bool indented_;
  std::string text_;
  int depth_ = 0;
  bool empty_ = true;  // Nothing is in the innermost object or array yet.
  bool after_key_ = false;
};

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_JSON_WRITER_H_
