#include <neuma/api/result.h>

namespace neuma::api {

Json Result::history_columns() const {
  using train::Epoch;
  Json fits = Json::array(), numbers = Json::array();
  for (std::size_t fit = 0; fit < histories.size(); ++fit) {
    for (std::size_t epoch = 0; epoch < histories[fit].epochs.size(); ++epoch) {
      fits.push(fit + 1);
      numbers.push(epoch + 1);
    }
  }
  Json columns = Json::object({{"fit", fits}, {"epoch", numbers}});
  for (const auto& [name, field] : {std::pair("loss", &Epoch::loss),
                                    {"accuracy", &Epoch::accuracy},
                                    {"validation_loss", &Epoch::validation_loss},
                                    {"validation_accuracy", &Epoch::validation_accuracy},
                                    {"rate", &Epoch::learning_rate}}) {
    Json column = Json::array();
    for (const train::History& history : histories) {
      for (const Epoch& epoch : history.epochs) column.push(epoch.*field);
    }
    columns.set(name, std::move(column));
  }
  return columns;
}

}  // namespace neuma::api
