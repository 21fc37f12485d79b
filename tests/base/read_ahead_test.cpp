#include <neuma/base/read_ahead.h>
#include <neuma/tests/support/support.h>

using namespace neuma;

namespace {

struct Job : test::TemporaryFolder {
  /// What each file is given, in order, and the size of each group that was tried.
  void run(bool succeeds) {
    const auto convert = [&](std::span<const std::string> group) {
      groups.push_back(group.size());
      return succeeds ? std::vector(group.begin(), group.end()) : std::vector<std::string>();
    };
    ReadAhead ahead({paths.begin(), paths.end()});
    for (std::size_t i = 0; i < paths.size(); ++i)
      ahead.visit(i, [&] { given.push_back(ReadAhead::converted(paths[i], convert)); });
    CHECK(ReadAhead::converted(paths[0], convert).empty());
  }

  std::vector<std::string> paths, given;
  std::vector<std::size_t> groups;
};

TEST_CASE_FIXTURE(Job, "small files of one kind are converted together, and others alone") {
  paths = {write("large.mp3", std::string(3 << 20, 'x'))};
  for (int n = 0; n < 10; ++n) paths.push_back(write(cat(n, ".mp3"), "x"));
  paths.push_back(write("other.flac", "x"));
  run(true);
  CHECK(groups == std::vector<std::size_t>{8, 2});
  paths.front() = paths.back() = "";
  CHECK(given == paths);
}

TEST_CASE_FIXTURE(Job, "nothing is kept for a file that has had its visit") {
  paths.assign(4, write("a.mp3", "x"));
  ReadAhead ahead({paths.begin(), paths.end()});
  const auto convert = [&](std::span<const std::string> group) {
    // So does a thread that has run out of files of its own.
    ahead.visit(3, [&] {
      const auto none = [](std::span<const std::string>) { return std::vector<std::string>(); };
      CHECK(ReadAhead::converted(paths[3], none).empty());
    });
    return std::vector<std::string>(group.size(), "12345");
  };
  ahead.visit(0, [&] { CHECK(ReadAhead::converted(paths[0], convert) == "12345"); });
  CHECK(ahead.kept_bytes() == 10);
  ahead.visit(1, [] {});  // Whatever its ending says, it needs no conversion.
  ahead.visit(2, [&] { CHECK(ReadAhead::converted(paths[2], convert) == "12345"); });
  CHECK(ahead.kept_bytes() == 0);
}

TEST_CASE_FIXTURE(Job, "where every group fails, few are tried") {
  paths.assign(200, write("a.mp3", "x"));
  run(false);
  CHECK(groups.size() == 4);
  CHECK(given == std::vector<std::string>(200));
}

}  // namespace
