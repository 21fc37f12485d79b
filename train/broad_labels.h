// Partial labels: files that are known only as "electronic" can teach a model of house and techno.
#pragma once

#include <neuma/train/dataset.h>

namespace neuma::train {

/// "electronic=house,techno"
struct BroadLabel {
  std::string name;
  std::vector<std::string> kinds;  // If there are none, its files have none of the other labels.
};

/// Any number of them, with semicolons between.
std::vector<BroadLabel> parse_broad_labels(std::string_view text);

/// Takes the broad labels out of the data's labels. Their samples are set aside as in open_set.h,
/// and have as `y` a 1 for each label that they may have.
void set_aside_broad_labels(Dataset& data, std::span<const BroadLabel> broad);

/// [samples, labels], with a 1 for a sample's label, or for each that it may have.
nn::Tensor possible_labels(const Dataset& data);

}  // namespace neuma::train
