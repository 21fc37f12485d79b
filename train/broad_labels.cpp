#include <neuma/base/error.h>
#include <neuma/base/text.h>
#include <neuma/train/broad_labels.h>
#include <neuma/train/folder.h>
#include <neuma/train/open_set.h>

#include <algorithm>

namespace neuma::train {

std::vector<BroadLabel> parse_broad_labels(std::string_view text) {
  std::vector<BroadLabel> all;
  for (const std::string& entry : split(text, ';')) {
    if (trim(entry).empty()) continue;
    const std::vector<std::string> sides = split(entry, '=');
    if (sides.size() != 2 || trim(sides[0]).empty() || trim(sides[1]).empty())
      fail("`broad` takes a label and its kinds, as electronic=house,techno; not \"", entry, '"');
    BroadLabel& label = all.emplace_back(BroadLabel{std::string(trim(sides[0]))});
    for (const std::string& kind : split(sides[1], ',')) label.kinds.emplace_back(trim(kind));
  }
  return all;
}

void set_aside_broad_labels(Dataset& data, std::span<const BroadLabel> broad) {
  if (!broad.empty() && data.labels.empty())
    fail("`broad` and `others` are for files with one label each, not for tags or numbers");
  const auto number_of = [&](const std::string& label) {
    const std::size_t number = find_label(data.labels, label);
    if (number == data.labels.size())
      fail("`broad` or `others` names \"", label, "\", which is none of the labels ",
           join(data.labels, ", "));
    return number;
  };
  std::vector<std::size_t> numbers;
  numbers.reserve(broad.size());
  for (const BroadLabel& label : broad) numbers.push_back(number_of(label.name));
  const std::vector<int> before = data.classes();
  for (const BroadLabel& label : broad)
    set_aside_as_others(data, data.labels[number_of(label.name)]);

  for (std::size_t n = 0; n < broad.size(); ++n) {
    std::vector<float> marks(data.labels.size());
    for (const std::string& kind : broad[n].kinds) marks[number_of(kind)] = 1;
    const std::span<const float> kept = data.keep(std::move(marks));
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i] == static_cast<int>(numbers[n])) data.samples.edit()[i].y = kept;
    }
  }
}

nn::Tensor possible_labels(const Dataset& data) {
  nn::Tensor marks({data.size(), data.labels.size()});
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Sample& sample = data.samples[i];
    if (sample.label == no_label) {
      std::ranges::copy(sample.y, &marks(i, 0));
    } else {
      marks(i, sample.label) = 1;
    }
  }
  return marks;
}

}  // namespace neuma::train
