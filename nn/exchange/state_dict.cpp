#include <neuma/base/error.h>
#include <neuma/nn/exchange/state_dict.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neuma::nn {
namespace {

constexpr std::size_t most_tensors = 1024;
constexpr std::uint64_t most_bytes = std::uint64_t{1} << 31;
constexpr std::string_view parametrized = "parametrizations.";

void untie(Safetensors& file) {
  if (file.metadata.is_null()) return;
  std::uint64_t bytes = 0;
  for (const Json::Member& entry : file.metadata.members()) {
    if (file.arrays.all().size() > most_tensors) return;
    const Array* kept = file.arrays.find(entry.value.string());
    if (kept == nullptr || file.arrays.find(entry.key) != nullptr) continue;
    if ((bytes += kept->bytes.size()) > most_bytes)
      fail("tied tensors are past the limit of 2 GiB");
    file.arrays.add({entry.key, kept->type, kept->shape, kept->bytes});
  }
}

/// Removes a tensor, and returns its values. A scalar comes out with the shape [1].
Tensor take(Arrays& arrays, const std::string& name) {
  for (Array& array : arrays.all()) {
    if (array.name == name && array.shape.rank() == 0) array.shape = {1};
  }
  const Array* array = arrays.find(name);
  Tensor values = arrays.floats(name, array != nullptr ? array->shape : Shape());
  std::erase_if(arrays.all(), [&](const Array& each) { return each.name == name; });
  return values;
}

/// A tensor as a matrix, with a row for each place along one axis.
struct Rows {
  std::size_t count = 1, run = 1;  // `run` values of one row lie side by side.

  Rows() = default;
  Rows(const Shape& shape, std::size_t axis)
      : count(shape[axis]),
        run(Shape(std::span(shape.begin() + axis + 1, shape.end())).elements()) {}
  std::size_t row(std::size_t i) const { return i / run % count; }
  std::size_t column(std::size_t i) const { return i / (run * count) * run + i % run; }
};

/// w = g v / |v|, with a norm for each value of g, whose shape shows PyTorch's `dim`. Salimans and
/// Kingma, "Weight Normalization".
Tensor weight_norm(Tensor v, const Tensor& g) {
  Rows rows;
  for (std::size_t axis = 0; axis < v.shape().rank() && g.size() > 1; ++axis) {
    if (g.shape()[axis] == g.size()) rows = Rows(v.shape(), axis);
  }
  if (rows.count != g.size())
    fail("the shapes ", g.shape().text(), " and ", v.shape().text(), " do not match");
  std::vector<double> squares(g.size());
  for (std::size_t i = 0; i < v.size(); ++i) squares[rows.row(i)] += double{v[i]} * v[i];
  for (std::size_t i = 0; i < v.size(); ++i)
    v[i] = static_cast<float>(v[i] * (g[rows.row(i)] / std::sqrt(squares[rows.row(i)])));
  return v;
}

/// w / (u . W v), for the singular vectors that training left. Miyato and others, "Spectral
/// Normalization for Generative Adversarial Networks". The file does not say which axis gives W its
/// rows: it is the first that fits, unless u points along W v only for a later one.
Tensor spectral_norm(Tensor w, const Tensor& u, const Tensor& v) {
  double sigma = 0, best = -1;
  for (std::size_t axis = 0; axis < w.shape().rank(); ++axis) {
    const Rows rows(w.shape(), axis);
    if (rows.count != u.size() || u.size() * v.size() != w.size()) continue;
    std::vector<double> wv(u.size());
    for (std::size_t i = 0; i < w.size(); ++i) wv[rows.row(i)] += double{w[i]} * v[rows.column(i)];
    const double dot = std::inner_product(wv.begin(), wv.end(), u.begin(), 0.0);
    const double cosine =
        dot / std::sqrt(std::inner_product(wv.begin(), wv.end(), wv.begin(), 0.0));
    if (sigma != 0 && !(cosine > std::max(best, 0.999))) continue;
    sigma = dot;
    best = cosine;
  }
  if (sigma == 0) fail("its singular vectors do not fit the shape ", w.shape().text());
  for (float& value : w) value = static_cast<float>(value / sigma);
  return w;
}

Tensor pruned(Tensor w, const Tensor& mask) {
  if (mask.shape() != w.shape()) fail("its mask has another shape, ", mask.shape().text());
  for (std::size_t i = 0; i < w.size(); ++i) w[i] *= mask[i];
  return w;
}

/// If `name` is the leading piece of a weight, replaces all its pieces by the weight.
void join_pieces(Arrays& arrays, const std::string& name) {
  // Hooks add to the weight's name: "0.weight_g". A parametrization moves it:
  // "0.parametrizations.weight.original0".
  const std::size_t moved = name.find(parametrized);
  const std::size_t cut = name.rfind(moved == std::string::npos ? '_' : '.');
  if (cut == std::string::npos) return;
  const std::string stem = name.substr(0, cut), ending = name.substr(cut);
  std::string weight = stem;
  if (const std::size_t at = weight.find(parametrized); at != std::string::npos)
    weight.erase(at, parametrized.size());
  const auto has = [&](const char* piece) { return arrays.find(stem + piece) != nullptr; };
  const auto piece = [&](const char* end) { return take(arrays, stem + end); };

  at_place(weight, [&] {
    if (ending == "_g") arrays.add(weight, weight_norm(piece("_v"), piece("_g")));
    if (ending == ".original0")
      arrays.add(weight, weight_norm(piece(".original1"), piece(".original0")));
    if (ending == "_orig" && has("_mask")) {
      arrays.add(weight, pruned(piece("_orig"), piece("_mask")));
    } else if (ending == "_orig") {
      arrays.add(weight, spectral_norm(piece("_orig"), piece("_u"), piece("_v")));
    }
    if (ending == ".original" && has(".0._u"))
      arrays.add(weight, spectral_norm(piece(".original"), piece(".0._u"), piece(".0._v")));
  });
}

}  // namespace

Arrays plain_weights(Safetensors state_dict) {
  untie(state_dict);
  Arrays& arrays = state_dict.arrays;
  if (arrays.all().size() > most_tensors)
    fail(arrays.all().size(), " tensors are past the limit of ", most_tensors);
  std::vector<std::string> names;
  for (const Array& array : arrays.all()) names.push_back(array.name);
  for (const std::string& name : names) join_pieces(arrays, name);
  for (const Array& array : arrays.all()) {
    if (array.name.find(parametrized) == std::string::npos) continue;
    fail("tensor ", array.name, " is of a parametrization other than weight_norm and spectral_norm",
         "; call torch.nn.utils.parametrize.remove_parametrizations before saving");
  }
  return std::move(arrays);
}

}  // namespace neuma::nn
