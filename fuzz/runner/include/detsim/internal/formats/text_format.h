// Files in protobuf's text format that begin with `format_version: N`.

#ifndef DETSIM_INTERNAL_FORMATS_TEXT_FORMAT_H_
#define DETSIM_INTERNAL_FORMATS_TEXT_FORMAT_H_

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace detsim::runner {

inline constexpr int kDeepestNesting = 64;

struct FileFormat {
  const char* name;  // "replay file"
  std::uint32_t version;
};

// Every error begins with "PATH:LINE: ". `lines`, if given, learns where each field stood.
absl::Status ParseTextFile(const FileFormat& format, const std::string& path, std::string_view text,
                           google::protobuf::Message& message,
                           google::protobuf::TextFormat::ParseInfoTree* lines = nullptr);

std::string PrintTextFormat(const google::protobuf::Message& message);

absl::Status ErrorAtLine(const std::string& path, std::int64_t line, std::string_view cause);
// For a file that lacks its last field, as one that was cut off does.
absl::Status MissingEndError(const std::string& path, std::string_view text,
                             std::string_view field);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_TEXT_FORMAT_H_
