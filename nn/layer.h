// What a layer is. docs/extending.md shows how to write one.
#pragma once

#include <neuma/nn/pass.h>
#include <neuma/nn/tensor.h>

#include <concepts>
#include <memory>
#include <string_view>
#include <vector>

namespace neuma::nn {

/// An array of weights, as a layer declares it.
struct Parameter {
  enum class Kind {
    plain,     // Held as in the file.
    matrix,    // [outputs, inputs] or [outputs, inputs, taps] in the file; held packed, as
               // (taps x inputs) x outputs.
    measured,  // Plain, and set by the layer itself rather than by the optimizer.
    int8       // What `Graph::with_int8` makes of a matrix.
  };

  std::string name;
  Shape shape;  // As in the file, and in PyTorch.
  Kind kind = Kind::plain;
  /// Initial values are uniform within `spread` of `centre`, or of `pattern(shape, i)`.
  float spread = 0, centre = 0;
  float (*pattern)(const Shape& shape, std::size_t i) = nullptr;

  /// The floats that it takes in memory, a multiple of 16.
  std::size_t stored_size() const;
  /// Between the file's layout and memory's.
  void store(std::span<const float> values, float* memory) const;
  Tensor fetch(const float* memory) const;
};

/// 1 / sqrt(inputs): the spread that keeps a weighted sum near the size of its terms.
float spread_for(std::size_t inputs);

/// The floats of working memory that a layer needs for a pass.
struct Needs {
  std::size_t saved = 0;    // `Pass::saved`
  std::size_t scratch = 0;  // `Backward::scratch`
  std::size_t state = 0;    // `Pass::state`
};

/// The gradients around one call of a layer.
class Backward {
 public:
  Values output;                   // The gradient of the loss by the layer's output.
  std::span<const Values> inputs;  // To overwrite. `data` is null where nothing needs it.
  float* scratch = nullptr;

  const Values& input() const { return inputs[0]; }

  /// Where to add the gradient of the layer's `n`th parameter.
  virtual float* gradient(std::size_t n) = 0;
  /// Hands over the gradients of y = x W + b, where W is parameter n and b the next: x^T dy, and
  /// the sum of dy's rows. Once `backward` has returned, the engine stores the product or feeds it
  /// straight to the optimizer.
  virtual void affine(std::size_t n, ConstMatrix x, ConstMatrix dy) = 0;
  /// A `measured` parameter, to change; null when only the gradient is wanted.
  virtual float* measured(std::size_t n) = 0;

 protected:
  ~Backward() = default;
};

/// Visits a layer's settings, to write them to a model file or to read them from one or from text.
class Fields {
 public:
  virtual void count(std::string_view name, std::size_t& value) = 0;
  virtual void real(std::string_view name, float& value) = 0;
  virtual void flag(std::string_view name, bool& value) = 0;
  /// `words` names the values of the enumeration, in order.
  template <class Enumeration>
  void choice(std::string_view name, Enumeration& value,
              std::initializer_list<std::string_view> words) {
    value = static_cast<Enumeration>(word(name, static_cast<std::size_t>(value), words));
  }

 protected:
  ~Fields() = default;
  virtual std::size_t word(std::string_view name, std::size_t value,
                           std::span<const std::string_view> words) = 0;
};

/// A layer holds settings only: weights belong to the model, and values to whoever runs it.
class Layer {
 public:
  virtual ~Layer() = default;

  /// Its name in model files and in `parse_layers`.
  virtual std::string_view kind() const = 0;
  virtual void fields(Fields& /*fields*/) {}

  /// Checks the shapes of one sample of each input, [channels] or [time, channels], declares the
  /// weights, and returns the shape of the output.
  virtual Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const = 0;
  /// The steps that come out of a sequence of `time` steps.
  virtual std::size_t output_time(std::size_t time) const { return time; }
  /// `pass` has sizes, but no memory yet. Smaller sizes must not need more.
  virtual Needs needs(const Pass& /*pass*/) const { return {}; }
  /// False if an output depends on later steps, so that the layer cannot run in a stream.
  virtual bool is_causal() const { return true; }
  /// True if the output may overwrite the first input, and the input's gradient the output's.
  virtual bool works_in_place(bool /*training*/) const { return false; }
  /// False lets the next layer overwrite this one's output during training.
  virtual bool backward_reads_output() const { return true; }
  /// True if `forward` reads its matrices only through `affine`, so that they may have 8 bits.
  virtual bool takes_int8() const { return false; }
  /// True if its input numbers symbols, and so must not be standardised.
  virtual bool takes_symbols() const { return false; }

  virtual void forward(const Pass& pass) const = 0;
  virtual void backward(const Pass& pass, Backward& gradients) const = 0;

 protected:
  Layer() = default;
  Layer(const Layer&) = default;
  Layer& operator=(const Layer&) = default;
};

/// For `build`: the only input, which for `one_sequence` must be [time, channels].
const Shape& one_input(std::span<const Shape> inputs);
const Shape& one_sequence(std::span<const Shape> inputs);
/// For `build`: checks a setting that counts something, and one that is a probability below 1.
void check_size(std::string_view name, std::size_t value);
void check_rate(std::string_view name, float value);

/// Holds any layer as a value, so that layers can be listed: `{Dense(300), Sigmoid()}`.
class AnyLayer {
 public:
  template <std::derived_from<Layer> Kind>
  AnyLayer(const Kind& layer)
      : layer_(new Kind(layer)), clone_([](const Layer& other) -> Layer* {
          return new Kind(static_cast<const Kind&>(other));
        }) {}
  AnyLayer(const AnyLayer& other) : layer_(other.clone_(*other)), clone_(other.clone_) {}
  AnyLayer(AnyLayer&&) noexcept = default;
  AnyLayer& operator=(const AnyLayer& other) { return *this = AnyLayer(other); }
  AnyLayer& operator=(AnyLayer&&) noexcept = default;

  Layer* operator->() { return layer_.get(); }
  const Layer* operator->() const { return layer_.get(); }
  const Layer& operator*() const { return *layer_; }

 private:
  std::unique_ptr<Layer> layer_;
  Layer* (*clone_)(const Layer&);
};

using Layers = std::vector<AnyLayer>;

}  // namespace neuma::nn
