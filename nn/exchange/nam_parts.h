// What the readers of a .nam file's networks share.
#pragma once

#include <neuma/base/error.h>
#include <neuma/nn/exchange/assembly.h>

namespace neuma::nn::nam {

using Value = Graph::Value;

inline constexpr std::size_t most_channels = 512;

/// A model's flat list of weights, which its layers take from in turn.
class WeightList {
 public:
  explicit WeightList(const Json& list);
  std::vector<float> take(std::size_t count);
  void check_all_taken() const;

 private:
  std::vector<float> values_;
  std::size_t taken_ = 0;
};

/// Null if the key is missing or its value is null.
const Json* given(const Json& object, std::string_view key);
/// A whole number from 1 to `most`. Without a `usual` value, the key must be there.
std::size_t size_at(const Json& object, std::string_view key, std::size_t usual = 0,
                    std::size_t most = most_channels);
std::size_t size_from(const Json& number, std::string_view name, std::size_t most);
/// Refuses other keys, which may stand for a feature that we lack, unless their values are null.
void check_keys(const Json& object, std::initializer_list<std::string_view> known);

/// These add a network to `net`, and return its output.
Value add_model(Assembly& net, const Json& model, Value input);
Value add_wavenet(Assembly& net, const Json& config, WeightList& weights, Value input);
/// `activation` is a name, or an object with "type" and settings.
Value add_activation(Assembly& net, const Json& activation, Value x);

}  // namespace neuma::nn::nam
