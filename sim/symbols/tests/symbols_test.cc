#include "detsim/internal/symbols.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <link.h>

#include <cstdint>
#include <sstream>
#include <string>

namespace detsim::internal {

// "program+0x1a2b", for the call of this function.
[[gnu::noinline]] std::string PlaceOfCaller() {
  const char* const call = static_cast<const char*>(__builtin_return_address(0)) - 1;
  Dl_info info;
  void* module = nullptr;
  dladdr1(call, &info, &module, RTLD_DL_LINKMAP);
  std::ostringstream place;
  place << "program+0x" << std::hex
        << reinterpret_cast<std::uintptr_t>(call) - static_cast<link_map*>(module)->l_addr;
  return place.str();
}

// Its symbol has an ABI tag, which older versions of abseil cannot read.
[[gnu::noinline]] std::string ReturningAString() { return PlaceOfCaller() + "\n"; }

namespace {

#line 700 "a_header.h"
template <int kNumber>
std::string InATemplate() {
  return PlaceOfCaller();
}

#line 50 "/usr/include/a_system_header.h"
[[gnu::always_inline]] inline std::string InASystemHeader() { return PlaceOfCaller(); }

#line 100 "caller.cc"
std::string InALambda() {
  return [] { return InASystemHeader(); }();
}
#line 45 "symbols_test.cc"

std::string Named(std::string text) {
  NameSourceLines(text);
  return text;
}

TEST(SourceLines, OfATemplateAreInItsHeader) {
  EXPECT_EQ(Named("at " + InATemplate<1>() + ", and (" + InATemplate<2>() + ")"),
            "at a_header.h:702, and (a_header.h:702)");
}

TEST(SourceLines, OfInlinedSystemCodeAreItsCallers) {
  EXPECT_EQ(Named(InALambda()), "caller.cc:101");
}

TEST(SourceLines, OfAFrameComeWithItsFunction) {
  EXPECT_THAT(Named("first\n  in " + InATemplate<1>() + "\nlast in " + InATemplate<2>()),
              testing::MatchesRegex("first\n  in [^\n]*InATemplate[^\n]*  a_header.h:702\n(.*\n)?"
                                    "last in a_header.h:702"));
}

TEST(SourceLines, OfAFrameHaveNoMangledName) {
  EXPECT_THAT(Named("\nin " + ReturningAString()),
              testing::HasSubstr("in detsim::internal::ReturningAString"));
}

TEST(SymbolPositions, LeadBackToTheirOffsets) {
  const std::uintptr_t offset = std::stoull(InATemplate<1>().substr(sizeof "program"), nullptr, 16);
  SymbolPosition position = SymbolPositionOf(kExecutableModule, offset).value();
  EXPECT_EQ(OffsetOf(kExecutableModule, position), offset);
  ++position.namesake;
  EXPECT_EQ(OffsetOf(kExecutableModule, position), std::nullopt);
}

TEST(SourceLines, LeaveOtherTextAlone) {
  for (const char* text : {"base+0x10", "+0x1", "program+0x", "program+0xffffffffffffffffff",
                           "program+0xfffffffff", "libc.so.6+0x27000"}) {
    EXPECT_EQ(Named(text), text);
  }
}

TEST(Functions, AreNamedAndListed) {
  EXPECT_THAT(FunctionAt(reinterpret_cast<const void*>(&IsSystemLibrary)),
              ::testing::StartsWith("detsim::internal::IsSystemLibrary("));
  int matches = 0;
  ForEachFunctionOfExecutable([&](std::string_view name, std::uintptr_t, std::uintptr_t size) {
    matches += name.starts_with("_ZN6detsim8internal15IsSystemLibrary") && size > 0 ? 1 : 0;
  });
  EXPECT_GE(matches, 1);  // The compiler may split off its cold part.
}

TEST(SystemLibraries, AreKnownByWholeFolderNames) {
  EXPECT_TRUE(IsSystemLibrary("/lib/x86_64-linux-gnu/libc.so.6"));
  EXPECT_TRUE(IsSystemLibrary("/opt/toolchain/lib/libstdc++.so.6"));
  for (const char* path : {"/library/x.so", "/usr/libexec/x.so", "linux-port/x.so", ""}) {
    EXPECT_FALSE(IsSystemLibrary(path)) << path;
  }
}

}  // namespace
}  // namespace detsim::internal
