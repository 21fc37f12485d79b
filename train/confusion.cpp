#include <neuma/base/error.h>
#include <neuma/base/ratio.h>
#include <neuma/train/confusion.h>

#include <algorithm>

namespace neuma::train {
namespace {

constexpr std::size_t most_labels = 4096;
constexpr std::size_t most_columns = 20;

}  // namespace

Confusion::Confusion(std::vector<std::string> labels) : labels_(std::move(labels)) {
  if (labels_.size() > most_labels)
    fail("there are ", labels_.size(), " labels; the limit is ", most_labels);
  counts_.resize(labels_.size() * (labels_.size() + 1));
}

void Confusion::add(int label, int predicted) {
  if (label < 0) return;
  ++counts_.at(label * (labels_.size() + 1) + (predicted < 0 ? labels_.size() : predicted));
  ++total_;
}

std::size_t Confusion::support(std::size_t label) const {
  std::size_t sum = 0;
  for (std::size_t predicted = 0; predicted <= labels_.size(); ++predicted)
    sum += count(label, predicted);
  return sum;
}

std::size_t Confusion::chosen(std::size_t label) const {
  std::size_t sum = 0;
  for (std::size_t truth = 0; truth < labels_.size(); ++truth) sum += count(truth, label);
  return sum;
}

double Confusion::accuracy() const {
  std::size_t right = 0;
  for (std::size_t label = 0; label < labels_.size(); ++label) right += count(label, label);
  return ratio(right, total_);
}

double Confusion::precision(std::size_t label) const {
  return ratio(count(label, label), chosen(label));
}
double Confusion::recall(std::size_t label) const {
  return ratio(count(label, label), support(label));
}
double Confusion::f1(std::size_t label) const {
  return ratio(2 * count(label, label), support(label) + chosen(label));
}

double Confusion::macro_f1() const {
  double sum = 0;
  double occurring = 0;
  for (std::size_t label = 0; label < labels_.size(); ++label) {
    sum += f1(label);
    occurring += support(label) + chosen(label) > 0 ? 1 : 0;
  }
  return sum / std::max(occurring, 1.0);
}

std::string Confusion::text() const {
  constexpr std::string_view corner = "true \\ predicted";
  std::vector<std::string> names;
  std::size_t first_width = corner.size();
  for (const std::string& label : labels_)
    first_width = std::max(first_width, width_of(names.emplace_back(printable(label))));
  if (chosen(labels_.size()) > 0) names.emplace_back("(none)");
  const std::size_t columns = labels_.size() <= most_columns ? names.size() : 0;
  const auto cell = [&](std::size_t column, std::string_view content) {
    return "  " + pad_left(content, std::max<std::size_t>(width_of(names[column]), 5));
  };

  std::string table = pad_right(corner, first_width);
  for (std::size_t column = 0; column < columns; ++column) table += cell(column, names[column]);
  table += "    precision  recall     F1\n";
  for (std::size_t label = 0; label < labels_.size(); ++label) {
    table += pad_right(names[label], first_width);
    for (std::size_t column = 0; column < columns; ++column)
      table += cell(column, cat(count(label, column)));
    table += cat(pad_left(fixed(precision(label), 3), 13), pad_left(fixed(recall(label), 3), 8),
                 pad_left(fixed(f1(label), 3), 7), '\n');
  }
  return table;
}

}  // namespace neuma::train
