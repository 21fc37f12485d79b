// What a layer is. docs/extending.md shows how to write one.
#pragma once

#include <neuma/nn/kernels/vector.h>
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
    plain,   // Held as in the file.
    matrix,  // [outputs, inputs, taps...] in the file; held packed, (taps x inputs) x outputs.
    buffer,  // Plain, and set by the layer rather than by the optimizer, as a running mean is.
    int8,    // A quantized matrix, from `Graph::with_int8`.
    half     // A matrix of 16-bit floats, from `Model::narrow`.
  };

  std::string name;
  Shape shape;  // As in the file, and in PyTorch.
  Kind kind = Kind::plain;
  /// Initial values are uniform within `spread` of `centre`, or of `pattern(shape, i)`.
  float spread = 0, centre = 0;
  float (*pattern)(const Shape& shape, std::size_t i) = nullptr;
  /// A matrix may be several, one after another, and the file may have its inputs first.
  std::size_t groups = 1;
  bool transposed = false;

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
  /// A `buffer`, to change; null when only the gradient is wanted.
  virtual float* buffer(std::size_t n) = 0;

 protected:
  ~Backward() = default;
};

/// A setting with a whole number for each axis, such as `{3, 5}`, or one number for all.
class Integers {
 public:
  constexpr Integers() = default;
  constexpr Integers(std::integral auto value) { push(value); }
  constexpr Integers(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push(value);
  }
  /// What does not fit is kept out of every setting's range, for `build` to refuse.
  constexpr void push(std::int64_t value) {
    if (size_ == Shape::most_dimensions) return;
    values_[size_++] = value == static_cast<int>(value) ? static_cast<int>(value) : INT32_MAX;
  }
  std::size_t size() const { return size_; }
  int operator[](std::size_t axis) const { return values_[size_ == 1 ? 0 : axis]; }
  const int* begin() const { return values_; }
  const int* end() const { return values_ + size_; }

 private:
  int values_[Shape::most_dimensions] = {};
  std::size_t size_ = 0;
};

/// Visits a layer's settings, to write them to a model file or to firmware, or to read them.
class Fields {
 public:
  virtual void count(std::string_view name, std::size_t& value) = 0;
  virtual void real(std::string_view name, float& value) = 0;
  virtual void flag(std::string_view name, bool& value) = 0;
  virtual void integer(std::string_view name, int& value) = 0;
  virtual void integers(std::string_view name, Integers& values) = 0;
  /// `words` names the values of the enumeration, in order.
  template <class Enumeration>
  void choice(std::string_view name, Enumeration& value,
              std::initializer_list<std::string_view> words) {
    value = static_cast<Enumeration>(word(name, static_cast<std::size_t>(value), words));
  }
  /// A count that model files leave out while it is 1.
  virtual void optional_count(std::string_view name, std::size_t& value) { count(name, value); }
  /// A choice that the layer's `kind` stands for, which only firmware needs.
  template <class Enumeration>
  void implied(std::string_view name, Enumeration value) {
    implied_word(name, static_cast<std::size_t>(value));
  }

 protected:
  ~Fields() = default;
  virtual std::size_t word(std::string_view name, std::size_t value,
                           std::span<const std::string_view> words) = 0;
  virtual void implied_word(std::string_view /*name*/, std::size_t /*value*/) {}
};

/// All of a layer but its backward pass. It holds settings only: weights belong to the model, and
/// values to whoever runs it.
///
/// To go into firmware, it has its forward pass in a static function: `run(pass)` or, if it has
/// fields, `run(pass, settings)`, where the struct `Settings` has a member for each, in order.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Its name in model files and in `parse_layers`.
  virtual std::string_view kind() const = 0;
  virtual void fields(Fields& /*fields*/) {}

  /// Checks the shapes of one sample of each input, [channels] or [time, ..., channels], declares
  /// the weights, and returns the shape of the output.
  virtual Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const = 0;
  /// The steps that come out of a sequence of `time` steps.
  virtual std::size_t output_time(std::size_t time) const { return time; }
  /// False if the output's first axis is something other than the input's time.
  virtual bool keeps_time() const { return true; }
  /// `pass` has sizes, but no memory yet. Smaller sizes must not need more.
  virtual Needs needs(const Pass& /*pass*/) const { return {}; }
  /// False if an output depends on later steps, so that the layer cannot run in a stream.
  virtual bool is_causal() const { return true; }
  /// For a layer with state: true if it takes many steps at once and, in training, many samples.
  /// Otherwise a stream gives it one step of one sample.
  virtual bool takes_blocks(bool /*training*/) const { return false; }
  /// True if the output may overwrite the first input, and the input's gradient the output's.
  virtual bool works_in_place(bool /*training*/) const { return false; }
  /// False lets the next layer overwrite this one's output during training.
  virtual bool backward_reads_output() const { return true; }
  /// True if `forward` reads its matrices only through `affine`, so that they may have 8 or 16
  /// bits.
  virtual bool takes_int8() const { return false; }
  /// True if its input numbers symbols, and so must not be standardised.
  virtual bool takes_symbols() const { return false; }

  virtual void forward(const Pass& pass) const = 0;

 protected:
  Operation() = default;
  Operation(const Operation&) = default;
  Operation& operator=(const Operation&) = default;
};

/// A backward pass. That of a layer in the list of layers.h is not virtual: the trainer finds it
/// through the list, so a program that never trains links none of them.
class Differentiable {
 public:
  virtual void backward(const Pass& pass, Backward& gradients) const = 0;

 protected:
  ~Differentiable() = default;
};

/// What a layer of your own derives from.
class Layer : public Operation, public Differentiable {};

/// For `build`: the only input, which for `one_sequence` must be [time, channels].
const Shape& one_input(std::span<const Shape> inputs);
const Shape& one_sequence(std::span<const Shape> inputs);
/// For `build`: checks a setting that counts something, and one that is a probability below 1.
void check_size(std::string_view name, std::size_t value);
void check_rate(std::string_view name, float value);
/// For `forward`: checks that sequences which are joined step by step have equal lengths.
void check_lengths(const Values& a, const Values& b);
/// Sets the steps past each sequence's length to zero.
inline void clear_padding(const Values& x) {
  for (std::size_t b = 0; x.lengths != nullptr && b < x.batch; ++b)
    clear(x.at(b, x.lengths[b]), (x.time - x.lengths[b]) * x.step_size());
}

class AnyLayer;
using Layers = std::vector<AnyLayer>;

/// Holds any layer as a value, so that layers can be listed: `{Dense(300), Sigmoid()}`.
class AnyLayer {
 public:
  template <std::derived_from<Operation> Kind>
  AnyLayer(const Kind& layer) : AnyLayer(layer, clone<Kind>, has_static_run<Kind>) {}
  AnyLayer(const AnyLayer& other);
  AnyLayer(AnyLayer&&) noexcept;
  AnyLayer& operator=(const AnyLayer& other) { return *this = AnyLayer(other); }
  AnyLayer& operator=(AnyLayer&&) noexcept;
  ~AnyLayer();

  Operation* operator->() { return layer_.get(); }
  const Operation* operator->() const { return layer_.get(); }
  const Operation& operator*() const { return *layer_; }
  template <class Kind>
  bool is() const {
    return as<Kind>() != nullptr;
  }
  /// Null unless the layer is of that type.
  template <class Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(layer_.get());
  }
  template <class Kind>
  Kind* as() {
    return dynamic_cast<Kind*>(layer_.get());
  }
  bool runs_in_firmware() const { return has_run_; }

  /// If there are any, each of these rows takes the input, and the layer joins their outputs. An
  /// empty row passes the input on.
  std::vector<Layers> branches;

 private:
  template <class Kind>
  static constexpr bool has_static_run = requires {
    &Kind::run;
  };
  template <class Kind>
  static Operation* clone(const Operation& layer) {
    return new Kind(static_cast<const Kind&>(layer));
  }
  using Clone = Operation* (*)(const Operation&);
  AnyLayer(const Operation& layer, Clone copier, bool has_run);

  std::unique_ptr<Operation> layer_;
  Clone clone_;
  bool has_run_;
};

}  // namespace neuma::nn
