#include <neuma/cli/inspect_report.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/genre/recording_page.h>
#include <neuma/tasks/shipped.h>

namespace neuma::cli {
namespace {

/// From the lines "  key: value".
train::Figure model_table(const std::vector<std::string>& lines) {
  train::TextRows rows;
  for (const std::string& line : lines) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos) rows.push_back({line.substr(0, colon), line.substr(colon + 2)});
  }
  return train::table_figure("The model's record", {"key", "value"}, rows, true);
}

}  // namespace

InspectReport::InspectReport(const Call& call) : call_(call), path_(call.report()) {
  if (!call.flags.is_given("model")) return;
  if (path_.empty()) misuse("--model needs --report, which shows the model's outputs");
  const std::string name = call.flags.text("model");
  nn::ModelFile model = load_model(name);
  const std::string_view recipe = at_place(name, [&] { return recipe_of(model).name(); });
  if (!recipe.starts_with("genre") && !recipe.starts_with("melody")) {
    misuse(name, ": expected a genre or melody model, found one of the recipe ", recipe);
  }
  (recipe.starts_with("genre") ? audio_model_ : melody_model_) = std::move(model);
}

void InspectReport::add_recording(const std::string& file, double seconds) {
  if (!audio_model_) audio_model_ = load_model("genre");
  try {
    genre::add_recording(page_, file);
    genre::add_outputs(page_, file, seconds, recipe_of(*audio_model_), *audio_model_);
  } catch (const Error& error) {  // A readable file may still be too short or silent to analyse.
    page_.paragraph(error.what());
    call_.console.note(error.what());
  }
}

void InspectReport::add(const Json& facts, std::string_view text) {
  if (path_.empty() || ++files_ > most_files) return;
  const std::string file = facts["file"].string();
  page_.heading(file);
  const std::vector<std::string> lines = split(text, '\n');
  page_.paragraph(lines[0]);
  const Json* repairs = facts.find("repairs");
  if (repairs == nullptr) return page_.add(model_table(lines));
  if (!repairs->items().empty()) page_.paragraph("Repaired: " + join(repairs->strings(), "; "));
  if (facts.find("ppq") == nullptr) return add_recording(file, facts["seconds"].number());
  if (!melody_model_) melody_model_ = load_model("melody");
  corpus::add_piece(page_, midi::read(file), melody::Finder(*melody_model_));
}

void InspectReport::finish() {
  if (files_ == 0) return;  // An earlier page stays as it is.
  if (files_ > most_files) {
    const std::string note = cat("the report shows the first ", most_files, " of ", files_,
                                 " files; analyze and map report on whole collections");
    page_.paragraph(cat('(', note, ')'));
    call_.console.note(note);
  }
  page_.save(path_);
}

}  // namespace neuma::cli
