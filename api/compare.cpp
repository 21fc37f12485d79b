#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/train/paired_test.h>

namespace neuma::api {
namespace {

constexpr double significance = 0.05;

std::string p_text(double p) { return p < 0.001 ? "< 0.001" : fixed(p, 3); }

void run_compare(const Call& call) {
  const std::string &first = call.arguments[0], &second = call.arguments[1];
  for (const std::string& path : call.arguments) {
    if (file_ending(path) == ".safetensors")
      misuse(path, ": this is a model; compare takes the tables that `predictions` writes");
  }
  const train::Predictions ours = train::Predictions::read(first);
  const train::PairedResult result = train::paired_test(
      ours, train::Predictions::read(second),
      {first, second, call.flags.flag("common"), call.flags.count("resamples"), &call.result});

  Json figures = Json::object();
  std::vector<std::vector<std::string>> rows = {{"", "A", "B", "B - A", "95% interval", "p"}};
  for (const auto& [name, a, b, interval, p] : result.figures) {
    const Json ends = interval ? Json::array(std::vector{interval->low, interval->high}) : Json();
    figures.set(
        name,
        Json::object({{"a", a}, {"b", b}, {"difference", b - a}, {"interval", ends}, {"p", p}}));
    rows.push_back({name, figure_text(a), figure_text(b), figure_text(b - a),
                    interval ? interval_text(ends) : "-", p_text(p)});
  }

  const train::PairedResult::Figure& headline = result.figures[0];
  const bool differ = headline.p < significance,
             second_leads =
                 (headline.second < headline.first) == train::is_better_lower(headline.name);
  const std::string verdict =
      differ ? cat(second_leads ? 'B' : 'A', " has the better ", headline.name, ", at the 5% level")
      : headline.interval ? cat("no difference in ", headline.name, " is shown at the 5% level")
                          : "so few groups cannot show a difference at the 5% level";
  Json record = figures[headline.name];
  record.set("figure", headline.name);
  record.set("better", differ ? Json(second_leads ? second : first) : Json());
  record.set("tested", result.cases);
  record.set("groups", result.groups);
  record.set("figures", figures);
  call.result.give(record, cat("A: ", printable(first), "\nB: ", printable(second), "\n\n",
                               aligned(rows), '\n', counted(result.cases, "pair"), " in ",
                               counted(result.groups, "group"), ": ", verdict, '\n'));
}

}  // namespace

Command compare_command() {
  return {"compare",
          "A B",
          "Tests whether one of two tables of --predictions is the better.",
          "compare svm.csv forest.csv",
          {Setting::flag("common", "leave out the files that only one of the tables has"),
           Setting::count("resamples", 10'000, "draws for the test and the interval", 100, 1e6)},
          run_compare};
}

}  // namespace neuma::api
