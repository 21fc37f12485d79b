#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/layers/reduce_kernels.h>

namespace neuma::nn {

/// The sum, mean, largest or smallest value along one axis: 0 is time, and -1 the channels. The
/// axis goes, unless `keep` leaves it with a size of 1, or it is the only one. An empty axis gives
/// zero.
class Reduce : public Operation {
 public:
  struct Settings {
    Reduction reduction;
    int axis;
    bool keep;
  } settings;

  explicit Reduce(Reduction reduction, int axis = -1, bool keep = false)
      : settings{reduction, axis, keep} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  bool keeps_time() const override { return settings.axis != 0; }
  bool is_causal() const override { return keeps_time(); }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
