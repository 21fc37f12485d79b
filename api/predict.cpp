#include <neuma/api/command.h>
#include <neuma/api/playlists.h>
#include <neuma/base/files.h>
#include <neuma/base/ranking.h>
#include <neuma/base/table.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace neuma::api {
namespace {

bool gives_tags(const nn::ModelFile& model) {
  const Json* features = model.info.find("features");
  return features != nullptr && train::task_of(*features) == train::Task::tags;
}

/// Hands on predictions as they come: to the result, and to a table if there is one.
class PredictionWriter {
 public:
  PredictionWriter(const Call& call, const nn::ModelFile& model, const std::string& table_path)
      : result_(call.result),
        timeline_(call.flags.flag("timeline")),
        labels_files_(!recipe_of(model).reads(".csv")),
        has_tags_(gives_tags(model)),
        labels_(model.info[has_tags_ ? "targets" : "labels"].strings()),
        names_(labels_) {
    if (labels_.empty()) names_ = model.info["targets"].strings();
    if (!table_path.empty()) table_.emplace(table_path);
    if (result_.scores) result_.value_names = names_;
  }

  const std::vector<std::string>& labels() const { return labels_; }

  /// Its tags, or its one label.
  std::vector<std::string> labels_of(const Prediction& prediction) const {
    return has_tags_ ? train::tags_of(prediction.scores, labels_) : std::vector{prediction.label};
  }

  void add(const Prediction& prediction) {
    if (prediction.scores.size() != names_.size())
      fail("the model gives ", counted(prediction.scores.size(), "score"), " for ",
           counted(names_.size(), "name"));
    if (table_) add_rows(prediction);
    if (std::optional<std::vector<double>>& all = result_.scores) {
      all->insert(all->end(), prediction.precise.begin(), prediction.precise.end());
      if (prediction.precise.empty())
        all->insert(all->end(), prediction.scores.begin(), prediction.scores.end());
    } else if (result_.as_json) {
      result_.add(as_json(prediction));
    } else if (!table_) {
      result_.add_text(as_text(prediction));
    }
  }

  void finish() {
    if (table_ && has_header_) table_->finish();
  }

 private:
  std::string label_of(std::span<const float> scores) const {
    return labels_.empty() || has_tags_ ? "" : labels_[nn::argmax(scores)];
  }

  /// A label, or tags as `--labels` reads them. Empty for numbers, and without evidence.
  std::string answer(const std::string& label, std::span<const float> scores) const {
    if (!has_tags_ || std::isnan(scores[0])) return label;
    const std::vector<std::string> tags = train::tags_of(scores, labels_);
    return tags.empty() ? "none" : join(tags, ";");
  }

  Json with_tags(Json row, std::span<const float> scores) const {
    if (has_tags_) row.set("tags", Json::array(train::tags_of(scores, labels_)));
    return row;
  }

  Json scores_json(std::span<const float> scores, std::span<const double> precise = {}) const {
    Json object = Json::object();
    for (std::size_t i = 0; i < scores.size(); ++i)
      object.set(names_[i], precise.empty() ? Json(scores[i]) : Json(precise[i]));
    return object;
  }

  Json as_json(const Prediction& prediction) const {
    Json row = Json::object({{"file", prediction.file},
                             {"label", prediction.label.empty() ? Json() : Json(prediction.label)},
                             {"scores", scores_json(prediction.scores, prediction.precise)},
                             {"unfamiliar", Json()}});
    row = with_tags(std::move(row), prediction.scores);
    for (const Json::Member& more : prediction.more.members()) row.set(more.key, more.value);
    if (!prediction.key.members().empty()) row.set("key", prediction.key);
    if (!timeline_) return row;
    Json blocks = Json::array();
    for (const auto& [start, scores] : prediction.timeline) {
      blocks.push(with_tags(
          Json::object(
              {{"start", start}, {"label", label_of(scores)}, {"scores", scores_json(scores)}}),
          scores));
    }
    row.set("timeline", std::move(blocks));
    return row;
  }

  /// The scores that text shows: all of a few labels; of many, the best three, and every given tag.
  std::vector<std::size_t> shown(std::span<const float> scores) const {
    constexpr std::size_t few = 5, best = 3;
    if (labels_.size() > few) {
      const std::size_t tags = has_tags_ ? train::tags_of(scores, labels_).size() : 0;
      return largest_first(scores, std::max(best, tags));
    }
    std::vector<std::size_t> all(scores.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  std::string scores_text(std::string label, std::span<const float> scores,
                          std::span<const double> precise = {}) const {
    std::vector<std::string> items;
    label = answer(label, scores);
    if (label.empty() && !labels_.empty()) return "no label, too little evidence";
    if (labels_files_ && std::isnan(scores[0])) return "no number, too little evidence";
    for (const std::size_t i : shown(scores))
      items.push_back(cat(names_[i], ' ',
                          !precise.empty()  ? cat(precise[i])
                          : labels_.empty() ? cat(scores[i])
                                            : fixed(scores[i], 3)));
    if (items.size() < scores.size()) items.emplace_back("...");
    return printable(labels_.empty() ? join(items, ", ")
                                     : cat(label, "  (", join(items, ", "), ')'));
  }

  std::string as_text(const Prediction& prediction) const {
    std::string text = prediction.file;
    for (const auto& [name, cell] : prediction.key.members())
      text += cat(", ", name, ' ', cell.string());
    text = cat(printable(text), ": ",
               scores_text(prediction.label, prediction.scores, prediction.precise));
    for (const auto& [key, value] : prediction.more.members()) {
      if (value.is_null() || value == Json(false)) continue;
      text += cat("  ", key, value == Json(true) ? "" : ' ' + value.dump());
    }
    const std::vector<Prediction::Block>& blocks = prediction.timeline;
    bool is_fine = false;  // Whether blocks follow each other within a second.
    for (std::size_t i = 1; timeline_ && i < blocks.size(); ++i)
      is_fine = is_fine || blocks[i].start < blocks[i - 1].start + 1;
    for (std::size_t i = 0; timeline_ && i < blocks.size(); ++i) {
      const auto tenths = static_cast<long>(10 * blocks[i].start), seconds = tenths / 10;
      text += cat('\n', pad_left(cat(seconds / 60), 5), ':', seconds % 60 / 10, seconds % 10,
                  is_fine ? cat('.', tenths % 10) : "", "  ",
                  scores_text(label_of(blocks[i].scores), blocks[i].scores));
    }
    return text + '\n';
  }

  void add_header(const Prediction& first) {
    for (const Json::Member& key : first.key.members()) keys_.push_back(key.key);
    for (const Json::Member& more : first.more.members()) more_.push_back(more.key);
    // With any model, a later file may have too little evidence.
    if (labels_files_ && first.more.find("unfamiliar") == nullptr) more_.emplace_back("unfamiliar");
    table_->add("file").add(keys_);
    if (timeline_) table_->add("start");
    if (!labels_.empty()) table_->add(has_tags_ ? "tags" : "label");
    for (const std::string& name : names_) table_->add(labels_.empty() ? name : "score_" + name);
    table_->add(more_).end_row();
    has_header_ = true;
  }

  void add_rows(const Prediction& prediction) {
    if (!has_header_) add_header(prediction);
    const std::vector<Prediction::Block> whole = {{0, prediction.scores}};
    const bool by_block = timeline_ && !prediction.timeline.empty();
    for (const auto& [start, scores] : by_block ? prediction.timeline : whole) {
      table_->add(prediction.file);
      for (const std::string& name : keys_) {
        const Json* cell = prediction.key.find(name);
        table_->add(cell != nullptr ? cell->string() : "");
      }
      if (timeline_) table_->add(start);
      if (!labels_.empty())
        table_->add(answer(by_block ? label_of(scores) : prediction.label, scores));
      if (prediction.precise.empty()) table_->add(scores);
      for (const double value : prediction.precise) table_->add(value);
      for (const std::string& name : more_) {
        const Json* value = prediction.more.find(name);
        table_->add(value == nullptr || value->is_null() ? "" : value->dump());
      }
      table_->end_row();
    }
  }

  Result& result_;
  bool timeline_, labels_files_, has_tags_;
  std::vector<std::string> labels_, names_;
  std::vector<std::string> keys_, more_;  // The table's columns before and after the scores.
  std::optional<TableWriter> table_;
  bool has_header_ = false;
};

/// Predicted numbers come after little more than the rows' names, where data has its inputs too.
bool holds_predicted_numbers(const std::string& path, const nn::ModelFile& model) {
  constexpr std::size_t most_other_columns = 2;
  if (!model.info["labels"].items().empty()) return false;
  const std::vector<std::string> targets = model.info["targets"].strings();
  const std::vector<std::string> columns = Table::read(path).columns();
  return columns[0] == "file" && columns.back() == targets.back() &&
         columns.size() <= targets.size() + most_other_columns;
}

void run_predict(const Call& call) {
  const nn::ModelFile model = call.load_model(call.arguments[0]);
  const Recipe& recipe = *at_place(call.arguments[0], [&] { return &recipe_of(model); });
  const Run run{settings_for(recipe)};
  // A model with nothing to predict refuses any input, and its recipe says what it is for.
  if (model.info["labels"].items().empty() && model.info.find("targets") == nullptr)
    as_misuse([&] { at_place(call.arguments[0], [&] { recipe.predict(model, "", run); }); });
  const std::string output = call.flags.text("output");
  const auto is_earlier_result = [&] { return holds_predicted_numbers(output, model); };
  PredictionWriter writer(
      call, model, is_table_path(output) ? call.output("output", {}, is_earlier_result) : "");
  const std::vector<train::LabelledFile> files =
      call.files(std::span(call.arguments).subspan(1), recipe.endings());
  std::optional<Playlists> playlists;
  if (call.flags.is_given("output") && !is_table_path(output)) {
    if (!is_playlist_path(output) && !file_ending(output).empty() && !is_folder(output))
      misuse(output, ": expected a name that ends in .tsv, .csv or .m3u, or a folder");
    if (writer.labels().empty()) misuse("playlists need a model with labels");
    playlists.emplace(output, writer.labels());
  }

  std::vector<LazyVector<Prediction>> results(files.size());
  const auto use = [&](std::size_t i) {
    for (const Prediction& prediction : std::exchange(results[i], {})) {
      writer.add(prediction);
      if (playlists && !playlists->add(prediction, writer.labels_of(prediction))) {
        call.result.failed(prediction.file,
                           prediction.file + ": a playlist cannot hold a name with a line break");
      }
    }
  };
  train::for_each_file(
      files, call.result,
      [&](std::size_t i) { results[i] = recipe.predict(model, files[i].path, run); }, use);
  writer.finish();
  if (playlists) playlists->write(call.result);
}

}  // namespace

Command predict_command() {
  return {"predict",
          "MODEL PATH...",
          "Labels files, with a score for each label.",
          "predict genre music",
          {output_flag("OUT",
                       "write a .tsv or .csv table; or an M3U playlist for each label and for "
                       "unfamiliar files, as "
                       "NAME-LABEL.m3u for NAME.m3u, or in the folder OUT"),
           Setting::flag("timeline", "also score each block of a long recording")},
          run_predict};
}

}  // namespace neuma::api
