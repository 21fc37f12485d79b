#include <neuma/cli/seeds.h>

#include <cmath>

namespace neuma::cli {
namespace {

/// The first run has already said all there is to say about the files.
class ProgressOnly final : public train::Monitor {
 public:
  ProgressOnly(Console& console, std::uint64_t seed) : console_(console), seed_(seed) {}
  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override {
    console_.progress(cat("seed ", seed_, ": ", stage), done, total, detail);
  }

 private:
  Console& console_;
  std::uint64_t seed_;
};

struct Spread {
  double mean = 0, deviation = 0;  // The deviation is that of a sample: it divides by n - 1.

  Spread(const std::vector<Json>& runs, std::string_view figure) {
    const auto count = static_cast<double>(runs.size());
    for (const Json& run : runs) mean += run[figure].number();
    mean /= count;
    for (const Json& run : runs)
      deviation += (run[figure].number() - mean) * (run[figure].number() - mean);
    deviation = std::sqrt(deviation / (count - 1));
  }
};

bool all_have(const std::vector<Json>& runs, std::string_view figure) {
  bool all = true;
  for (const Json& run : runs)
    all = all && run.find(figure) != nullptr && run[figure].type() == Json::Type::number;
  return all;
}

}  // namespace

void print_spread(const Call& call, const Recipe& recipe, const Outcome& first) {
  const std::uint64_t seed = call.flags.count("seed"), count = call.flags.count("seeds");
  std::vector<Json> runs;
  for (std::uint64_t n = 0; n < count; ++n) {
    ProgressOnly monitor(call.console, seed + n);
    const Run run{Settings(call.flags).set("seed", cat(seed + n)), &monitor};
    const std::optional<train::Evaluation> evaluation =
        n == 0 ? first.evaluation
               : Experiment(recipe, call.arguments[1], run).train(false).evaluation;
    if (!evaluation) fail("--seeds needs a score, and nothing was held out");
    runs.push_back(evaluation->figures);
    runs.back().set("seed", seed + n);
    if (call.console.json && n > 0) call.console.line(runs.back());
  }

  Json summary = Json::object(), spreads = Json::object();
  std::string text = cat('\n', pad_right(cat("seeds ", seed, " to ", seed + count - 1), 22),
                         pad_left("mean", 12), pad_left("deviation", 12), '\n');
  for (const Json::Member& figure : first.evaluation->figures.members()) {
    if (!all_have(runs, figure.key)) continue;
    const Spread spread(runs, figure.key);
    summary.set(figure.key, spread.mean);
    spreads.set(figure.key, spread.deviation);
    text += cat(pad_right(figure.key, 22), pad_left(fixed(spread.mean, 4), 12),
                pad_left(fixed(spread.deviation, 4), 12), '\n');
  }
  summary.set("deviation", spreads);
  summary.set("seeds", count);
  summary.set("recipe", recipe.name());
  call.console.json ? call.console.line(summary) : call.console(text);
}

}  // namespace neuma::cli
