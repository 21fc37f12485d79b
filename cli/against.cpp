#include <neuma/base/table.h>
#include <neuma/cli/against.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/comparison.h>

namespace neuma::cli {
namespace {

corpus::NoteCounts count_notes(const Call& call, std::span<const std::string> paths) {
  const std::vector<train::LabelledFile> files =
      train::list_files(paths, midi::file_endings, call.console);
  for (const train::LabelledFile& file : files) call.protect(file.path);
  corpus::NoteCounts counts;
  counts.add_files(files, call.console, call.flags.flag("strict"));
  if (counts.notes == 0) fail(join(paths, ", "), ": there are no pitched notes to compare");
  return counts;
}

void write_tests(const std::string& path, const corpus::Comparison& comparison) {
  TableWriter out(path);
  out.row("table", "kind", "notes_a", "notes_b", "z", "p");
  for (const corpus::ShareTests& table : comparison.tables) {
    for (const corpus::ShareTests::Kind& kind : table.kinds)
      out.row(table.name, kind.name, kind.a, kind.b, kind.z, kind.p);
  }
  out.finish();
}

}  // namespace

void run_against(const Call& call) {
  for (const std::string_view flag :
       {"labels", "where", "sort", "top", "columns", "duplicates", "by", "model"}) {
    if (call.flags.is_given(flag)) misuse("--", flag, " does not apply with --against");
  }
  const std::string output = call.output("output", {".tsv", ".csv"});
  const std::string report = call.report();
  const std::string other = call.flags.text("against");
  corpus::NoteCounts first = count_notes(call, call.arguments);
  const corpus::Comparison comparison(std::move(first), count_notes(call, {&other, 1}));
  if (!output.empty()) write_tests(output, comparison);
  if (!report.empty()) comparison.page(join(call.arguments, ", "), other).save(report);
  call.console.json ? call.console.line(comparison.json()) : call.console(comparison.text());
}

}  // namespace neuma::cli
