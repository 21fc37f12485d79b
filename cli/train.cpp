#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/base/version.h>
#include <neuma/cli/command.h>
#include <neuma/cli/seeds.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/outcome_page.h>
#include <neuma/tasks/outputs.h>
#include <neuma/tasks/reproduction.h>
#include <neuma/train/checkpoint.h>
#include <neuma/train/fit.h>

namespace neuma::cli {
namespace {

std::vector<Variant> recipes() {
  std::vector<Variant> variants;
  for (const Recipe* recipe : all_recipes())
    variants.push_back({recipe->name(), recipe->summary(), settings_for(*recipe).declared()});
  return variants;
}

void write_history(const std::string& path, const std::vector<train::History>& histories) {
  TableWriter table(path);
  table.row("fit", "epoch", "loss", "accuracy", "validation_loss", "validation_accuracy", "rate");
  for (std::size_t fit = 0; fit < histories.size(); ++fit) {
    std::size_t number = 0;
    for (const train::Epoch& e : histories[fit].epochs)
      table.row(fit + 1, ++number, e.loss, e.accuracy, e.validation_loss, e.validation_accuracy,
                e.rate);
  }
  table.finish();
}

void print_outcome(const Call& call, const Recipe& recipe, const Outcome& outcome) {
  Console& console = call.console;
  if (console.json) {
    Json summary = outcome.evaluation ? outcome.evaluation->figures : Json::object();
    summary.set("recipe", recipe.name());
    summary.set("protocol", outcome.protocol);
    if (outcome.same_recordings)
      summary.set("same_recordings_accuracy", outcome.same_recordings->accuracy);
    return console.line(summary);
  }
  if (outcome.model) {
    for (const nn::ModelFile::NamedPart& part : outcome.model->parts()) {
      const auto* network = dynamic_cast<const nn::Model*>(part.predictor.get());
      if (network == nullptr) continue;
      console(network->summary() + '\n');
      break;
    }
    if (!console.histories.empty()) console(console.histories.back().text() + '\n');
    if (const std::string about = recipe.describe(*outcome.model); !about.empty())
      console(about + '\n');
  }
  console(outcome.evaluation ? cat(outcome.protocol, ":\n", outcome.evaluation->text)
                             : without_score(outcome) + '\n');
  if (outcome.model && call.flags.is_given("output"))
    console(cat("saved ", printable(call.flags.text("output")), '\n'));
}

/// Where a training keeps its state. A device such as /dev/null has no place beside it for that.
std::string checkpoint_path(const Call& call, const std::string& model_path) {
  if (model_path.empty() || status_of(model_path).kind == FileStatus::Kind::other) return "";
  std::string path = model_path + ".checkpoint";
  as_misuse([&] { check_output(path); });
  const bool resumes = call.flags.flag("resume");
  if (exists(path) && !resumes && !call.flags.flag("restart"))
    misuse(
        path,
        ": this holds an unfinished training; go on with --resume, or discard it with --restart");
  if (!exists(path) && resumes)
    call.console.note(path + " is not there, so training starts from the beginning");
  return path;
}

void run_train(const Call& call) {
  const Settings& flags = call.flags;
  const bool has_folds = flags.is_given("folds");
  const bool repeats = flags.count("seeds") > 1;
  if (repeats && flags.real("test-share") == 0)
    misuse("--seeds needs a score, and --test-share 0 gives none");
  if (!flags.is_given("output") && (!(has_folds || repeats) || flags.flag("resume")))
    misuse("train needs -o MODEL, the file to save the model in");
  if (has_folds + flags.is_given("test") + flags.is_given("test-share") > 1)
    misuse("--folds, --test and --test-share each decide the split; give one");
  if (flags.flag("resume") && flags.flag("restart")) misuse("give --resume or --restart, not both");
  const std::string model_path = call.model_output();
  const std::string state_path = checkpoint_path(call, model_path);
  const std::string history_path = call.output("history", {".tsv", ".csv"});
  const std::string report_path = call.report();

  const Recipe& recipe = recipe_named(call.arguments[0]);
  const bool resumes = flags.flag("resume") && exists(state_path);
  const Experiment experiment(
      recipe, call.arguments[1],
      {resumes ? settings_to_resume(flags, state_path, call.console) : flags, &call.console});
  for (const train::Dataset* data : {&experiment.data(), &experiment.separate_test()}) {
    for (const train::Source& source : data->sources) call.protect(source.path);
  }

  std::optional<train::Checkpoint> checkpoint;
  if (!state_path.empty()) {
    if (flags.flag("restart")) remove_file(state_path);
    call.console.checkpoint =
        &checkpoint.emplace(state_path, experiment.record(), flags.flag("resume"));
  }
  Outcome outcome;
  try {
    outcome = experiment.train(!model_path.empty());
  } catch (const train::Interrupted& stop) {
    throw train::Interrupted(
        cat(stop.what(), "; the same call with --resume goes on from ", state_path));
  }

  if (outcome.model && !model_path.empty()) {
    outcome.model->info.set("release", release);
    if (flags.is_given("credit")) outcome.model->info.set("credit", flags.text("credit"));
    if (flags.flag("half")) outcome.model->info.set("half", true);
    outcome.model->save(model_path,
                        flags.flag("half") ? nn::Precision::half : nn::Precision::single);
  }
  if (checkpoint) checkpoint->remove();
  call.console.checkpoint = nullptr;
  if (!history_path.empty()) write_history(history_path, call.console.histories);
  print_outcome(call, recipe, outcome);
  if (!report_path.empty()) {
    train::Page page(cat(recipe.name(), ", trained on ", call.arguments[1]));
    add_outcome(page, outcome, call.console.histories, call.console.last_smote);
    outcome.training.without_evidence = experiment.data().without_evidence;
    add_unfamiliar(page, recipe, outcome);
    page.save(report_path);
  }
  if (repeats) print_spread(call, recipe, outcome);
}

}  // namespace

Command train_command() {
  return {
      "train",
      "RECIPE DATA",
      "Trains a model, and scores it on held-out data.",
      "train genre-mlp music -o mlp.safetensors",
      {output_flag("MODEL", "where to save the model; optional with --folds or --seeds"),
       Setting::count("seeds", 1,
                      "train with N seeds, for the mean and spread; saves the first model", 1,
                      1000),
       Setting::flag("resume", "go on from MODEL.checkpoint, which an interrupted run leaves"),
       Setting::flag("restart", "discard that checkpoint, and start from the beginning"),
       Setting::text("history", "TABLE", "write the loss of each epoch"), report_flag,
       Setting::text("credit", "TEXT", "the data's source and terms, to be saved with the model"),
       Setting::flag("half", "store networks in half precision")},
      run_train,
      recipes};
}

}  // namespace neuma::cli
