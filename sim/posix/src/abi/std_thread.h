// What a std::thread runs. All have the same start routine, and the library has no public way from
// its argument to the function. That is an object with virtual functions, laid out as the Itanium
// C++ ABI says, of a class for each type of callable.

#ifndef DETSIM_POSIX_ABI_STD_THREAD_H_
#define DETSIM_POSIX_ABI_STD_THREAD_H_

#include <malloc.h>

#include <cstring>
#include <span>
#include <typeinfo>

#include "absl/functional/function_ref.h"

namespace detsim::internal::posix {

// The function if the thread was given a pointer to one, and otherwise the class's virtual table.
inline const void* CallableOfStdThread(void* argument,
                                       absl::FunctionRef<bool(const void*)> is_code) {
  const std::span words(static_cast<const void* const*>(argument),
                        malloc_usable_size(argument) / sizeof(void*));
  const auto* const type = static_cast<const std::type_info* const*>(words[0])[-1];
  // With -fno-rtti there is none. The name is that of std::tuple<Result (*)(...), ...>.
  if (type != nullptr && std::strstr(type->name(), "St5tupleIJPF") != nullptr) {
    for (const void* const word : words.subspan(1)) {
      if (is_code(word)) return word;
    }
  }
  return words[0];
}

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_ABI_STD_THREAD_H_
