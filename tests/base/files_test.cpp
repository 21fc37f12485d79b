#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/tests/support/support.h>

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>

using namespace neuma;

TEST_CASE("a write that is not committed leaves the old file and nothing else") {
  const test::TemporaryFolder folder;
  const std::string path = folder.write("model", "old");
  OutputFile(path).write("new");
  check_writable(path);
  CHECK(read_file(path, 10) == "old");
  CHECK(list_folder(folder.path()).size() == 1);
}

#if defined(O_TMPFILE)
TEST_CASE("an unfinished file has no name, so that Ctrl-C leaves nothing behind") {
  const test::TemporaryFolder folder;
  const int probe = open(folder.path().c_str(), O_TMPFILE | O_WRONLY, 0600);
  const bool has_unnamed_files = close(probe) == 0;
  OutputFile file(folder / "table");
  file.write("rows");
  CHECK(list_folder(folder.path()).empty() == has_unnamed_files);
  file.commit();
  CHECK(list_folder(folder.path()) == std::vector<std::string>{"table"});
}
#endif

TEST_CASE("writing through a link changes its target") {
  const test::TemporaryFolder folder;
  const std::string path = folder.write("real", "old");
  REQUIRE(symlink("real", (folder / "link").c_str()) == 0);
  write_file(folder / "link", "new");
  CHECK(read_file(path, 3) == "new");
  CHECK(same_file(path, folder / "link"));
}

TEST_CASE("file errors name the path and the cause") {
  const test::TemporaryFolder folder;
  CHECK(test::fails_with("no/x: cannot write (No such", [&] { check_writable(folder / "no/x"); }));
  CHECK(test::fails_with("Is a directory", [&] { check_writable(folder.path()); }));
  CHECK(test::fails_with("Is a directory", [&] { read_file(folder.path(), 10); }));
  CHECK(test::fails_with("larger than", [&] { read_file(folder.write("big", "12345"), 4); }));
}

TEST_CASE("a search takes endings in any case, skips strays and survives a loop") {
  const test::TemporaryFolder folder;
  for (const char* name : {"b/2.WAV", "a/1.wav", "a/._1.wav", "a/cover.jpg"})
    folder.write(name, "");
  REQUIRE(symlink("..", (folder / "b/loop").c_str()) == 0);
  constexpr std::string_view endings[] = {".wav"};
  const FoundFiles found = find_files(folder.path(), endings);
  CHECK(found.paths == std::vector{folder / "a/1.wav", folder / "b/2.WAV"});
  CHECK(found.skipped == 3);
}

TEST_CASE("a title that starts with a dot is not hidden") {
  CHECK(is_hidden(".git"));
  CHECK_FALSE(is_hidden(".38 Special"));
  CHECK_FALSE(is_hidden("... Baby One More Time.mid"));
}

TEST_CASE("a process gets its arguments as they are") {
  Process echo({"echo", "$HOME; *"});
  std::string output(64, ' ');
  output.resize(echo.read(output));
  CHECK(output == "$HOME; *\n");
  CHECK(echo.finish().succeeded);
  CHECK_FALSE(Process::is_on_path("neuma-no-such-program"));
}

TEST_CASE("a signal handler of the host does not cut a program's output short") {
  struct sigaction interrupting = {}, usual = {};  // Without SA_RESTART, as Python's handlers are.
  interrupting.sa_handler = [](int /*signal*/) {};
  REQUIRE(sigaction(SIGALRM, &interrupting, &usual) == 0);
  const itimerval often = {{0, 2000}, {0, 2000}}, never = {};
  Process slow({"sh", "-c", "printf a; sleep 0.1; printf b"});
  std::string output(8, ' ');
  REQUIRE(setitimer(ITIMER_REAL, &often, nullptr) == 0);
  CHECK_NOTHROW(output.resize(slow.read(output)));
  setitimer(ITIMER_REAL, &never, nullptr);
  sigaction(SIGALRM, &usual, nullptr);
  CHECK(output == "ab");
  CHECK(slow.finish().succeeded);
}
