#include "shrink/message_edits.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

namespace detsim::internal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Messages = std::vector<std::unique_ptr<Message>>;

// A singular field, or one element of a repeated one.
struct FieldSlot {
  const FieldDescriptor* field;
  int index;  // Negative if singular.
};

std::vector<FieldSlot> SlotsOf(const Message& message) {
  const Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  std::vector<FieldSlot> slots;
  for (const FieldDescriptor* field : fields) {
    if (field->is_map()) continue;
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
    for (int index = count - 1; index >= (count > 0 ? 0 : -1); --index) {
      slots.push_back({field, index});
    }
  }
  return slots;
}

// Calls `use(value, set)` for a slot that holds no message, where `set(copy, value)` writes it.
template <class Use>
void WithScalar(const Message& message, const FieldSlot& slot, Use use) {
  const Reflection& r = *message.GetReflection();
  const FieldDescriptor* const field = slot.field;
  const int index = slot.index;
#define DETSIM_SCALAR_CASE(TYPE, Name)                                                        \
  case FieldDescriptor::CPPTYPE_##TYPE:                                                       \
    return use(                                                                               \
        index < 0 ? r.Get##Name(message, field) : r.GetRepeated##Name(message, field, index), \
        [&](Message& copy, auto value) {                                                      \
          index < 0 ? r.Set##Name(&copy, field, value)                                        \
                    : r.SetRepeated##Name(&copy, field, index, value);                        \
        });
  switch (field->cpp_type()) {
    DETSIM_SCALAR_CASE(INT32, Int32)
    DETSIM_SCALAR_CASE(INT64, Int64)
    DETSIM_SCALAR_CASE(UINT32, UInt32)
    DETSIM_SCALAR_CASE(UINT64, UInt64)
    DETSIM_SCALAR_CASE(DOUBLE, Double)
    DETSIM_SCALAR_CASE(FLOAT, Float)
    DETSIM_SCALAR_CASE(BOOL, Bool)
    DETSIM_SCALAR_CASE(ENUM, EnumValue)
    DETSIM_SCALAR_CASE(STRING, String)
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return;
  }
#undef DETSIM_SCALAR_CASE
}

const Message* ChildAt(const Message& message, const FieldSlot& slot) {
  if (slot.field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) return nullptr;
  const Reflection& reflection = *message.GetReflection();
  return slot.index < 0 ? &reflection.GetMessage(message, slot.field)
                        : &reflection.GetRepeatedMessage(message, slot.field, slot.index);
}

Message& MutableChildAt(Message& message, const FieldSlot& slot) {
  const Reflection& reflection = *message.GetReflection();
  return slot.index < 0 ? *reflection.MutableMessage(&message, slot.field)
                        : *reflection.MutableRepeatedMessage(&message, slot.field, slot.index);
}

template <class Value>
constexpr bool kIsWholeNumber = std::is_integral_v<Value> && !std::is_same_v<Value, bool>;

constexpr std::uint64_t kMaxSmallNumber = 16;

template <class Value>
std::uint64_t WeightOfScalar(const Value& value, Grain grain = Grain::kCoarse) {
  if constexpr (std::is_same_v<Value, std::string>) {
    return value.size();
  } else if constexpr (std::is_floating_point_v<Value>) {
    return value == 0 ? 0 : 1;
  } else {
    auto size = static_cast<std::uint64_t>(value);
    if constexpr (std::is_signed_v<Value>) size = value < 0 ? 0 - size : size;
    if (grain == Grain::kFine || size <= kMaxSmallNumber) return size;
    return kMaxSmallNumber + std::bit_width(size);
  }
}

// Zero, half, and one step nearer to zero, as far as each is lighter and new.
template <class Value>
std::vector<Value> LighterScalars(const Value& value) {
  std::vector<Value> values = {Value{}};
  if constexpr (std::is_same_v<Value, std::string>) {
    // A cut between two characters keeps the text valid UTF-8.
    std::size_t cut = value.size() / 2;
    while (cut > 0 && (static_cast<unsigned char>(value[cut]) & 0xc0) == 0x80) --cut;
    values.push_back(value.substr(0, cut));
  } else if constexpr (kIsWholeNumber<Value>) {
    const Value unit = value > 0 ? 1 : static_cast<Value>(-1);
    values.insert(values.end(), {unit, value / 2, value - unit});
  }
  std::vector<Value> lighter;
  for (const auto& candidate : values) {
    if (WeightOfScalar(candidate) < WeightOfScalar(value) &&
        std::ranges::count(lighter, candidate) == 0) {
      lighter.push_back(candidate);
    }
  }
  return lighter;
}

// Less a quarter, an eighth and so on down to 1. Taking each that works is a bisection.
template <class Value>
std::vector<Value> SlightlyLighterScalars(const Value& value) {
  std::vector<Value> lighter;
  if constexpr (kIsWholeNumber<Value>) {
    if (WeightOfScalar(value) <= kMaxSmallNumber) return lighter;
    for (Value step = value / 4; step != 0; step /= 2) lighter.push_back(value - step);
  }
  return lighter;
}

std::unique_ptr<Message> CopyOf(const Message& message) {
  std::unique_ptr<Message> copy(message.New());
  copy->CopyFrom(message);
  return copy;
}

void RemoveElement(Message& message, const FieldSlot& slot) {
  const Reflection& reflection = *message.GetReflection();
  for (int i = slot.index + 1; i < reflection.FieldSize(message, slot.field); ++i) {
    reflection.SwapElements(&message, slot.field, i - 1, i);
  }
  reflection.RemoveLast(&message, slot.field);
}

bool IsAllowedNumber(const FieldDescriptor& field, int number) {
  return field.enum_type() == nullptr || field.enum_type()->FindValueByNumber(number) != nullptr;
}

}  // namespace

absl::uint128 WeightOf(const Message& message, Grain grain) {
  constexpr std::uint64_t kElementWeight = 16;
  absl::uint128 weight = 0;
  for (const FieldSlot& slot : SlotsOf(message)) {
    if (slot.index >= 0) weight += kElementWeight;
    if (const Message* const child = ChildAt(message, slot)) weight += WeightOf(*child, grain);
    WithScalar(message, slot,
               [&](const auto& value, auto) { weight += WeightOfScalar(value, grain); });
  }
  return weight;
}

Messages SimplerMessages(const Message& message, Grain grain) {
  const bool coarse = grain == Grain::kCoarse;
  Messages simpler;
  for (const FieldSlot& slot : SlotsOf(message)) {
    if (coarse && slot.index >= 0) RemoveElement(*simpler.emplace_back(CopyOf(message)), slot);
    if (const Message* const child = ChildAt(message, slot)) {
      for (const auto& edited : SimplerMessages(*child, grain)) {
        MutableChildAt(*simpler.emplace_back(CopyOf(message)), slot).CopyFrom(*edited);
      }
    }
    WithScalar(message, slot, [&]<class Value>(const Value& value, auto set) {
      for (const auto& lighter : coarse ? LighterScalars(value) : SlightlyLighterScalars(value)) {
        if constexpr (std::is_same_v<Value, int>) {
          if (!IsAllowedNumber(*slot.field, lighter)) continue;
        }
        set(*simpler.emplace_back(CopyOf(message)), lighter);
      }
    });
  }
  return simpler;
}

std::unique_ptr<Message> Halved(const Message& message) {
  std::unique_ptr<Message> copy = CopyOf(message);
  for (const FieldSlot& slot : SlotsOf(message)) {
    if (const Message* const child = ChildAt(message, slot)) {
      MutableChildAt(*copy, slot).CopyFrom(*Halved(*child));
    }
    WithScalar(message, slot, [&]<class Value>(const Value& value, auto set) {
      if constexpr (kIsWholeNumber<Value>) {
        if (slot.field->enum_type() == nullptr && value / 2 != 0) set(*copy, value / 2);
      }
    });
  }
  return copy;
}

}  // namespace detsim::internal
