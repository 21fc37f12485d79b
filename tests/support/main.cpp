#define DOCTEST_CONFIG_IMPLEMENT
#include <neuma/tests/support/support.h>

#include <cstdio>

namespace {

/// Ends the run with one plain line of totals.
struct Totals : doctest::ConsoleReporter {
  using ConsoleReporter::ConsoleReporter;
  void test_run_end(const doctest::TestRunStats& run) override {
    ConsoleReporter::test_run_end(run);
    std::printf("%u passed, %u failed\n", run.numTestCasesPassingFilters - run.numTestCasesFailed,
                run.numTestCasesFailed);
  }
};

}  // namespace

REGISTER_REPORTER("totals", 1, Totals);

int main(int argc, char** argv) {
  doctest::Context context;
  context.setOption("reporters", "totals");
  context.applyCommandLine(argc, argv);
  return context.run();
}
