#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/explain/explanation.h>

namespace neuma::api {
namespace {

using explain::Explanation;

train::Dataset read_inputs(const Call& call, const nn::ModelFile& model,
                           std::span<const std::string> paths, const Run& run) {
  const Recipe& recipe = recipe_of(model);
  if (run.settings.is_given("labels") && paths.size() == 1 && is_folder(paths[0]) &&
      explain::subject_of(model) != Explainer::Subject::rows) {
    return explain::read_labelled(model, paths[0], run);
  }
  std::vector<train::LabelledFile> files = call.files(paths, recipe.endings());
  return files.empty() ? train::Dataset() : explain::read_samples(model, std::move(files), run);
}

Json list_or_null(const std::vector<float>& values) {
  return values.empty() ? Json() : Json::array(values);
}

void add_records(Result& result, const Explanation& e) {
  const Json features = Json::array(e.features);
  for (std::size_t file = 0; file < e.files.size(); ++file) {
    Json line = Json::object(
        {{"file", e.files[file]},
         {"label", e.regression ? Json() : Json(e.outputs[nn::argmax(e.scores.row(file))])},
         {"unfamiliar", e.unfamiliar[file]},
         {"features", features}});
    Json scores;
    Json base;
    Json shap;
    for (std::size_t output = 0; output < e.outputs.size(); ++output) {
      scores.set(e.outputs[output], e.scores(file, output));
      base.set(e.outputs[output], e.shap.base[output]);
      shap.set(e.outputs[output], Json::array(e.shap_of(file, output)));
    }
    line.set("scores", std::move(scores));
    line.set("base", std::move(base));
    line.set("shap", std::move(shap));
    result.add(line);
  }
  for (const std::string& file : e.without_evidence) {
    Json scores;
    for (const std::string& output : e.outputs) scores.set(output, 1.0F / e.outputs.size());
    result.add(Json::object(
        {{"file", file}, {"label", Json()}, {"unfamiliar", true}, {"scores", scores}}));
  }
  result.add(Json::object({{"files", e.files.size()},
                           {"unit", e.unit},
                           {"exact", e.exact},
                           {"features", features},
                           {"mean_abs_shap", Json::array(e.mean_sizes())},
                           {"gini", list_or_null(e.gini)},
                           {"permutation", list_or_null(e.permutation)}}));
}

void write_table(const std::string& path, const Explanation& e) {
  TableWriter table(path);
  table.row("file", "output", "score", "base", e.features);
  for (std::size_t file = 0; file < e.files.size(); ++file) {
    for (std::size_t output = 0; output < e.outputs.size(); ++output) {
      table.row(e.files[file], e.outputs[output], e.scores(file, output), e.shap.base[output],
                e.shap_of(file, output));
    }
  }
  table.finish();
}

void run_explain(const Call& call) {
  const std::string table = call.output("output", {".tsv", ".csv"});
  const std::string report = call.report();
  const nn::ModelFile model = call.load_model(call.arguments[0]);
  at_place(call.arguments[0], [&] { explain::subject_of(model); });
  const Run plain{settings_for(recipe_of(model)), &call.result};
  Run run = plain;
  run.settings.take_given(call.flags);

  const train::Dataset data = read_inputs(call, model, std::span(call.arguments).subspan(1), run);
  if (data.size() == 0 && data.without_evidence.empty()) return;  // Each failure has been reported.
  std::optional<train::Dataset> background;
  if (call.flags.is_given("background")) {
    const std::string path = call.flags.text("background");
    background = read_inputs(call, model, {&path, 1}, plain);
  }
  const Explanation explanation = explain::explain(
      model, data, run,
      {background ? &*background : nullptr, call.flags.count("orders"), call.flags.text("only")});
  call.result.as_json ? add_records(call.result, explanation)
                      : call.result.add_text(explain::text_of(explanation));
  if (!table.empty()) write_table(table, explanation);
  if (!report.empty()) explain::page_of(explanation).save(report);
}

}  // namespace

Command explain_command() {
  return {
      "explain",
      "MODEL PATH...",
      "Shows which features a model leans on, over a set or for one file.",
      "explain composer piece.mid --report why.html",
      {output_flag("TABLE", "write every SHAP value to a .tsv or .csv file"),
       Setting::text("report", "OUT.html", "write a page of charts"),
       Setting::text("only", "NAME",
                     "explain just the inputs whose names end so: \"row 7\", \"channel 4\""),
       labels_setting,
       Setting::text("background", "PATH", "compare with these files, not with the training data"),
       Setting::count("orders", 0,
                      "random orders for sampled SHAP values; 0 suits the size of the job", 0,
                      100'000),
       seed_setting("the same seed gives the same estimates")},
      run_explain};
}

}  // namespace neuma::api
