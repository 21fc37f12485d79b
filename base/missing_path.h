#pragma once

#include <neuma/base/error.h>
#include <neuma/base/files.h>

namespace neuma {

/// There is no such file or folder.
class MissingPath : public Error {
 public:
  MissingPath(const std::string& path, std::string_view cause)
      : Error(cat(path, ": ", cause)), path_(path) {}

  /// To end the message with: a name like the missing one, if its folder has any. That lists the
  /// folder, so it is not for each of thousands of paths.
  std::string hint() const { return path_suggestion(path_); }

 private:
  std::string path_;
};

}  // namespace neuma
