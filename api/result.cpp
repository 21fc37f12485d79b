#include <neuma/api/result.h>

namespace neuma::api {

Json history_columns(std::span<const HistoryRow> rows) {
  Json columns = Json::object();
  const auto add = [&](std::string_view name, auto field) {
    Json column = Json::array();
    for (const HistoryRow& row : rows) column.push(row.*field);
    columns.set(name, std::move(column));
  };
  add("fit", &HistoryRow::fit);
  add("epoch", &HistoryRow::epoch);
  add("loss", &HistoryRow::loss);
  add("accuracy", &HistoryRow::accuracy);
  add("validation_loss", &HistoryRow::validation_loss);
  add("validation_accuracy", &HistoryRow::validation_accuracy);
  add("rate", &HistoryRow::learning_rate);
  return columns;
}

Json Result::history_columns() const {
  std::vector<HistoryRow> rows;
  for (std::size_t fit = 0; fit < histories.size(); ++fit) {
    for (std::size_t epoch = 0; epoch < histories[fit].epochs.size(); ++epoch)
      rows.push_back({histories[fit].epochs[epoch], fit + 1, epoch + 1});
  }
  return api::history_columns(rows);
}

}  // namespace neuma::api
