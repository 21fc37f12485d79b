#pragma once

#include <neuma/base/json.h>
#include <neuma/midi/score.h>
#include <neuma/nn/model_file.h>
#include <neuma/train/monitor.h>

#include <optional>

namespace neuma::train {
struct Predictions;
}

namespace neuma::api {

/// A row of the table of the setting `history`. Fits and epochs count from 1.
struct HistoryRow : train::Epoch {
  std::size_t fit = 0, epoch = 0;
};

/// An object with an array for each column.
Json history_columns(std::span<const HistoryRow> rows);

/// What a command gives, besides the files that it writes. It comes file by file and gathers here.
/// A face may override the functions, to show progress or to pass results on in bounded memory.
struct Result : train::Monitor {
  bool as_json = true;  // Whether the command gives records, or text for people.
  bool is_kept = true;  // If not, a model or music needs a file to go to.

  std::vector<Json> records;  // An input that failed has the keys "file" and "error".
  std::vector<std::string> notes;
  std::vector<float> values;  // Of `features`, row by row.
  nn::Shape row_shape;
  std::vector<std::string> value_names;  // Of a row of `values` or `scores`.
  /// If a face sets it, `predict` puts its scores here, row by row, and gives no records.
  std::optional<std::vector<double>> scores;
  std::string text;
  std::optional<nn::ModelFile> model;                     // Of `train` and `import`.
  std::vector<train::History> histories;                  // Of each `fit` of `train`.
  std::shared_ptr<const train::Predictions> predictions;  // Of `train` and `eval`.
  std::optional<train::Oversampling> last_smote;
  std::optional<midi::Score> music;  // Of `harmonize` and `continue`.

  virtual void add(const Json& record) { records.push_back(record); }
  /// Rows that belong to the next record, which will start with the keys of `start`.
  virtual void add_values(const Json& /*start*/, std::span<const float> rows,
                          std::size_t /*columns*/) {
    values.insert(values.end(), rows.begin(), rows.end());
  }
  virtual void add_text(std::string_view lines) { text += lines; }
  /// Text that is a row of a table, so that a result can be the sink of a `TableWriter`.
  virtual void operator()(std::string_view row) { add_text(row); }
  /// The table of the setting `history`, as an object with an array for each column.
  Json history_columns() const;
  /// The one of them that `as_json` asks for.
  void give(const Json& record, std::string_view lines) { as_json ? add(record) : add_text(lines); }

  void note(std::string_view message) override { notes.emplace_back(message); }
  void failed(const std::string& path, std::string_view message) override {
    if (message.starts_with(path + ": ")) message.remove_prefix(path.size() + 2);
    add(Json::object({{"file", path}, {"error", message}}));
  }
  void oversampled(const train::Oversampling& counts) override { last_smote = counts; }
  void fit_ended(const train::History* history) override {
    if (history != nullptr) histories.push_back(*history);
  }
};

}  // namespace neuma::api
