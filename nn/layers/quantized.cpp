#include <neuma/base/error.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/quantized.h>

namespace neuma::nn {
namespace {

constexpr std::string_view quantized_kinds[] = {
    "quantized_input",   "quantized_add",     "quantized_globalmax", "quantized_globalavg",
    "quantized_maxpool", "quantized_avgpool", "quantized_depthwise", "quantized_conv"};

const std::uint8_t* bytes_at(const float* words) {
  return reinterpret_cast<const std::uint8_t*>(words);
}

Results results_of(const Pass& pass, const Quantized::Settings& s) {
  return {pass.weights[0], pass.weights[1], pass.output.data, s.filters, s.output};
}

/// The sizes of a pass's windows, and their places in `Pass::saved`: the steps under a window, its
/// taps, a row of padding and the widened windows.
struct ByteWindows {
  Window along, across;
  std::size_t channels, height, row_bytes;  // Of the input.
  std::size_t taps, pairs;
  std::size_t taps_at, padding_at, widened_at, size;

  [[gnu::noinline]] ByteWindows(const Pass& pass, const Quantized::Settings& s)
      : along(s.window(0)), across(s.window(1)) {
    constexpr std::size_t tap_size = sizeof(Tap) / sizeof(float);
    const bool is_plane = s.dimensions == Dimensions::two && pass.input().shape->rank() == 2;
    channels = is_plane ? 1 : s.channels;
    height = is_plane ? s.channels : pass.input().spatial;
    row_bytes = is_plane ? 1 : round_up(channels, 4);
    taps = along.width * across.width;
    pairs = s.operation == Quantized::Operation::convolution ? divide_up(taps * channels, 2) : 0;
    taps_at = along.width * tap_size;
    padding_at = taps_at + (taps + 1) * tap_size;
    widened_at = padding_at + words_for(channels);
    size = widened_at + pairs * (pass.output.rows() < quantized_tile ? 1 : quantized_tile);
  }

  /// Points the taps at the rows of the window at height h, in the given steps.
  [[gnu::noinline]] void aim(Tap* tap, const Tap* steps, std::size_t h,
                             const std::uint8_t* padding) const {
    const std::size_t first = across.source(h, 0) * row_bytes, skip = across.dilation * row_bytes;
    const std::size_t width = across.width, step_bytes = height * row_bytes;
    const Tap* const end = steps + along.width;
    do {
      const std::uint8_t* const step = steps->row;
      const std::size_t limit = step != nullptr ? step_bytes : 0;
      const Tap* const last = tap + width;
      std::size_t place = first;  // Before the start, it has wrapped round.
      do {
        tap->row = place < limit ? step + place : padding;
        place += skip;
      } while (++tap != last);
    } while (++steps != end);
  }
};

}  // namespace

Window Quantized::Settings::window(std::size_t axis) const {
  return Convolution::Settings{dimensions, false, filters, width, stride, dilation, padding, 1}
      .window(axis);
}

[[gnu::cold]] std::optional<Quantized::Operation> Quantized::operation_named(
    std::string_view kind) {
  for (std::size_t n = 0; n < std::size(quantized_kinds); ++n) {
    if (kind == quantized_kinds[n]) return static_cast<Operation>(n);
  }
  return std::nullopt;
}

std::string_view Quantized::kind() const {
  return quantized_kinds[static_cast<int>(settings.operation)];
}

[[gnu::cold]] void Quantized::fields(Fields& fields) {
  Settings& s = settings;
  fields.implied("operation", s.operation);
  fields.count("channels", s.channels);
  fields.count("filters", s.filters);
  fields.count("zero_point", s.zero_point);
  fields.choice("output", s.output, {"bytes", "floats", "rectified", "unscaled"});
  if (s.operation == Operation::add) fields.integers("shares", s.shares);
  if (s.operation < Operation::max_pool) return;
  fields.choice("dimensions", s.dimensions, {"one", "two"});
  fields.integers("width", s.width);
  fields.integers("stride", s.stride);
  fields.integers("dilation", s.dilation);
  fields.choice("padding", s.padding, {"same", "valid", "causal"});
}

std::size_t Quantized::output_time(std::size_t time) const {
  return settings.window(0).output_size(time);
}

bool Quantized::is_causal() const {
  return settings.padding != Padding::same || settings.width[0] == 1;
}

[[gnu::cold]] Shape Quantized::build(std::span<const Shape> inputs,
                                     std::vector<Parameter>& parameters) const {
  const Settings& s = settings;
  const bool mixes = s.operation == Operation::convolution;
  check_size("channels", s.channels);
  check_size("filters", s.filters);
  check_sizes("width", s.width, s.dimensions);
  check_sizes("stride", s.stride, s.dimensions);
  check_sizes("dilation", s.dilation, s.dimensions);

  Shape x = inputs[0];
  const bool fits =
      x.back() == (s.operation == Operation::input ? s.channels : words_for(s.channels));
  const bool is_plane = mixes && s.dimensions == Dimensions::two && x.rank() == 2;
  const Window along = s.window(0), across = s.window(1);
  const Shape matrix{s.filters, mixes && !is_plane ? s.channels : 1, along.width, across.width};
  if (!fits || inputs.size() != s.shares.size() || inputs.size() > 2 || inputs.back() != x ||
      (!mixes && s.filters != s.channels) || s.zero_point > 255 ||
      (s.output == Stored::unscaled && s.operation != Operation::max_pool) ||
      matrix.elements() / s.filters > most_quantized_terms)
    fail("its settings do not fit the shape ", x.text());

  if (is_plane) x = {x[0], s.channels, 1};
  if (s.operation >= Operation::max_pool && x.is_sequence()) {
    x = windowed_shape({&x, 1}, s.dimensions, along, across);
  } else if (s.operation >= Operation::global_max) {
    x = {1};
  }
  if (s.operation >= Operation::depthwise) {
    // As several matrices of two filters each, it has the layout of kernels/quantized.h.
    parameters.push_back({.name = "weight",
                          .shape = matrix,
                          .kind = Parameter::Kind::int8,
                          .groups = PairedLayout{.filters = s.filters}.panels()});
  } else {
    parameters.push_back({"weight", {s.filters}});
  }
  parameters.push_back({"bias", {s.filters}});
  const bool in_floats = s.output == Stored::floats || s.output == Stored::rectified;
  return x.with_back(in_floats ? s.filters : words_for(s.filters));
}

[[gnu::cold]] Needs Quantized::needs(const Pass& pass) const {
  if (settings.operation < Operation::global_max) return {};
  if (settings.operation < Operation::max_pool)
    return {.state = 2 * pass.output.batch * settings.filters};
  const ByteWindows w(pass, settings);
  return {.saved = w.size, .state = Patches(pass, w.along, {}).state_size()};
}

void Quantized::quantize(const Pass& pass, const Settings& s) {
  const Matrix x = pass.input().matrix();
  Results y = results_of(pass, s);
  for (std::size_t i = 0; i < x.rows; ++i) quantize_row(y, x.row(i));
}

void Quantized::add(const Pass& pass, const Settings& s) {
  const Matrix a = pass.input().matrix(), b = pass.inputs.back().matrix();
  const int b_share = pass.inputs.size() > 1 ? s.shares[1] : 0;
  Results y = results_of(pass, s);
  for (std::size_t i = 0; i < a.rows; ++i)
    add_rows(y, bytes_at(a.row(i)), s.shares[0], bytes_at(b.row(i)), b_share);
}

void Quantized::pool_all(const Pass& pass, const Settings& s) {
  const Values& x = pass.input();
  Results y = results_of(pass, s);
  for (std::size_t b = 0; b < x.batch; ++b) {
    const bool streams = pass.state != nullptr;
    pool_rows(y, s.operation == Operation::global_max, bytes_at(x.at(b, 0)),
              x.length(b) * x.spatial, streams ? pass.state + 2 * b * s.filters : nullptr,
              streams ? pass.position * x.spatial : 0, static_cast<std::uint8_t>(s.zero_point));
  }
}

void Quantized::slide(const Pass& pass, const Settings& s,
                      void (*kernel)(Results&, const Tap*, std::size_t)) {
  const ByteWindows w(pass, s);
  const Patches patches(pass, w.along, {});
  Tap* const steps = reinterpret_cast<Tap*>(pass.saved);
  Tap* const taps = reinterpret_cast<Tap*>(pass.saved + w.taps_at);
  Word* const widened = reinterpret_cast<Word*>(pass.saved + w.widened_at);
  const std::uint8_t* const padding = taps[w.taps].row = bytes_at(pass.saved + w.padding_at);
  const auto fill_with_zeros = [&](float* words, std::size_t count) {
    __builtin_memset(words, static_cast<int>(s.zero_point), count * sizeof(float));
  };
  fill_with_zeros(pass.saved + w.padding_at, words_for(w.channels));
  if (pass.state != nullptr && pass.position == 0)
    fill_with_zeros(pass.state, patches.state_size());

  const Values& output = pass.output;
  const std::size_t in_tiles = output.rows() / quantized_tile * quantized_tile;
  Results y = results_of(pass, s);
  for (std::size_t i = 0, row = 0; i < output.batch * output.time; ++i) {
    patches.for_taps(pass.input(), i / output.time, i % output.time,
                     [&](std::size_t k, const Reach& r) { steps[k].row = bytes_at(r.x.data); });
    for (std::size_t h = 0; h < output.spatial; ++h, ++row) {
      w.aim(taps, steps, h, padding);
      if (kernel != nullptr) {
        kernel(y, taps, w.taps);
      } else if (row < in_tiles) {
        widen_window(widened + row % quantized_tile, quantized_tile, taps, w.taps, w.channels);
        if ((row + 1) % quantized_tile == 0) multiply_tile(y, widened, w.pairs);
      } else {
        widen_window(widened, 1, taps, w.taps, w.channels);
        multiply_window(y, widened, w.pairs);
      }
    }
  }
  patches.remember();
}

void Quantized::forward(const Pass& pass) const {
  check_lengths(pass.input(), pass.inputs.back());
  run(pass, settings);
}

[[gnu::cold]] void Quantized::backward(const Pass& /*pass*/, Backward& /*gradients*/) const {
  fail("8-bit activations have no gradient");
}

}  // namespace neuma::nn
