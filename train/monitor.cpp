#include <neuma/base/text.h>
#include <neuma/train/monitor.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {

Monitor& Monitor::silent() {
  static Monitor monitor;
  return monitor;
}

std::string History::text(std::size_t rows) const {
  if (epochs.empty()) return "";
  constexpr std::pair<std::string_view, double Epoch::*> columns[] = {
      {"loss", &Epoch::loss},
      {"accuracy", &Epoch::accuracy},
      {"val. loss", &Epoch::validation_loss},
      {"val. acc.", &Epoch::validation_accuracy}};
  double largest = 1e-30;
  for (const Epoch& epoch : epochs) largest = std::max(largest, epoch.loss);

  std::string table = "epoch";
  for (const auto& [name, field] : columns)
    table += std::isnan(epochs[0].*field) ? "" : pad_left(name, 11);
  rows = std::clamp<std::size_t>(rows, 1, epochs.size());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t n = rows == 1 ? epochs.size() - 1 : row * (epochs.size() - 1) / (rows - 1);
    table += '\n' + pad_left(cat(n + 1), 5);
    for (const auto& [name, field] : columns)
      table += std::isnan(epochs[0].*field) ? "" : pad_left(fixed(epochs[n].*field, 4), 11);
    table +=
        "  " + std::string(
                   static_cast<std::size_t>(std::max(0.0, 1 + 39 * epochs[n].loss / largest)), '#');
  }
  return table + '\n';
}

}  // namespace neuma::train
