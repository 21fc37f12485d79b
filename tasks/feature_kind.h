#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/base/image.h>
#include <neuma/nn/tensor.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/settings.h>

namespace neuma {

/// What `neuma features KIND` computes: rows of numbers for each file.
class FeatureKind {
 public:
  /// Takes any number of whole rows.
  using Sink = FunctionRef<void(std::span<const float>)>;

  virtual ~FeatureKind() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view summary() const = 0;
  virtual std::span<const std::string_view> endings() const = 0;
  virtual std::vector<Setting> settings() const { return {}; }

  virtual std::vector<std::string> columns(const Settings& settings) const = 0;
  /// The shape of a row in a .npy file.
  virtual nn::Shape row_shape(const Settings& settings) const { return {columns(settings).size()}; }
  /// Hands over the input's rows as they are found. Many threads call it at once.
  virtual void extract(const Content& input, const Settings& settings, Sink sink) const = 0;
  /// A picture of one file's rows. By default they run to the right, and columns upwards.
  virtual Image picture(std::span<const float> rows, const Settings& settings) const {
    return heat_map(rows, columns(settings).size());
  }
};

}  // namespace neuma
