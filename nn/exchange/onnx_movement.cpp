// Operators that make constants, or move values without arithmetic.
#include <neuma/nn/exchange/onnx_operators.h>
#include <neuma/nn/layers/embedding.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

Lazy list_of(Call& c, const auto& numbers, Type type, bool is_scalar = false) {
  c.type = type;
  return c.g.generated(is_scalar ? Ints() : Ints{std::ssize(numbers)}, [&](Int i) {
    return numbers.empty() ? 0 : static_cast<double>(numbers[i]);
  });
}

Lazy stored_value(Call& c) {
  const Attribute* value = c.find("value");
  if (value == nullptr || value->tensors.empty()) fail("its value must be numbers, and not sparse");
  Lazy y = c.read(value->tensors[0]);
  c.type = y.type;
  return y;
}

Lazy constant(Call& c) {
  for (const Attribute* a : c.attributes) {
    if (a->name.starts_with("value_int"))
      return list_of(c, a->integers, Type::whole, a->name == "value_int");
    if (a->name.starts_with("value_float"))
      return list_of(c, a->reals, Type::real, a->name == "value_float");
  }
  return stored_value(c);
}

Lazy constant_of_shape(Call& c) {
  c.type = Type::real;
  return (c.find("value") != nullptr ? c.g.reshaped(stored_value(c), {}) : 0.0)
      .broadcast_to(c.wholes(0));
}

Lazy shape(Call& c) {
  const Int rank = c[0].rank();
  const auto bound = [&](Int axis) {
    return std::clamp<Int>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Int first = bound(c.integer("start", 0)), end = bound(c.integer("end", rank));
  return list_of(c, part(c[0].shape, first, std::max(first, end)), Type::whole);
}

Lazy range(Call& c) {
  const double first = c.number(0), step = c.number(2);
  const double count = std::ceil((c.number(1) - first) / step);
  if (!(count < 0x1p31)) fail("it has no end");
  return c.g.generated({static_cast<Int>(std::max(count, 0.0))},
                       [&](Int i) { return first + static_cast<double>(i) * step; });
}

Lazy reshape(Call& c) {
  Ints sizes = c.wholes(1);
  for (Int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == 0 && c.integer("allowzero", 0) == 0) sizes[axis] = c[0].size(axis);
  }
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = 1;
    *rest = c[0].size() / std::max<Int>(size_of(sizes), 1);
  }
  return c.g.reshaped(c[0], sizes);
}

Lazy flatten(Call& c) {
  const Lazy& x = c[0];
  const Int given = c.integer("axis", 1), axis = given == x.rank() ? given : x.checked(given);
  return c.g.reshaped(x, {size_of(part(x.shape, 0, axis)), size_of(part(x.shape, axis, x.rank()))});
}

Lazy squeeze(Call& c) {
  const std::optional<Ints> axes = c.axes(c[0], 1);
  Ints sizes;
  for (Int axis = 0; axis < c[0].rank(); ++axis) {
    if (axes ? std::ranges::count(*axes, axis) == 0 : c[0].shape[axis] != 1)
      sizes.push_back(c[0].shape[axis]);
  }
  return c.g.reshaped(c[0], sizes);
}

Lazy unsqueeze(Call& c) {
  Lazy y = c[0];
  const Lazy like =
      Lazy().broadcast_to(Ints(y.rank() + c.list("axes", 1).value_or(Ints()).size(), 1));
  Ints axes = c.axes(like, 1).value_or(Ints());
  std::ranges::sort(axes);
  for (const Int axis : axes) y = y.with_axis(axis);
  return y;
}

Lazy transpose(Call& c) {
  const Ints order = counting(c[0].rank());
  return c[0].permuted(c.list("perm").value_or(Ints(order.rbegin(), order.rend())));
}

Lazy slice(Call& c) {
  Lazy y = c[0];
  const Ints starts = c.list("starts", 1).value_or(Ints()),
             ends = c.list("ends", 2).value_or(Ints());
  const Ints axes = c.axes(y, 3).value_or(counting(std::ssize(starts)));
  const Ints steps = c.list("steps", 4).value_or(Ints(starts.size(), 1));
  for (const Ints* each : {&ends, &axes, &steps}) {
    if (each->size() != starts.size()) fail("its starts, ends, axes and steps differ in number");
  }
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Int size = y.size(axes[i]), step = steps[i], back = step < 0 ? 1 : 0;
    if (step == 0) fail("a step is 0");
    const auto bound = [&](Int index, Int least) {
      return std::min(std::max(index < 0 ? index + size : index, least), size - back);
    };
    const Int first = bound(starts[i], 0), span = (bound(ends[i], -back) - first) * (1 - 2 * back);
    y = y.sliced(axes[i], first, span > 0 ? (span - 1) / std::abs(step) + 1 : 0, step);
  }
  return y;
}

Lazy split_up(Call& c) {
  const Int axis = c.integer("axis", 0), size = c[0].size(axis), count = std::ssize(c.output_names);
  const std::optional<Ints> sizes = c.list("split", 1);
  if (count == 0 || (sizes && std::ssize(*sizes) != count)) fail("it needs a size for each output");
  Int first = 0;
  for (Int n = 0; n < count; ++n) {
    const Int each = sizes ? (*sizes)[n] : std::min((size + count - 1) / count, size - first);
    c.more.push_back(c[0].sliced(axis, std::exchange(first, first + each), each));
  }
  Lazy y = c.more[0];
  c.more.erase(c.more.begin());
  return y;
}

Lazy tile(Call& c) {
  const Ints repeats = c.wholes(1);
  Lazy y = c[0];
  if (std::ssize(repeats) != y.rank()) fail("it needs a count for each axis");
  for (Int axis = 0; axis < y.rank(); ++axis) {
    Ints repeated = y.with_axis(axis).shape, sizes = y.shape;
    repeated[axis] = repeats[axis];
    sizes[axis] *= repeats[axis];
    y = c.g.reshaped(y.with_axis(axis).broadcast_to(repeated), sizes);
  }
  return y;
}

Lazy pad(Call& c) {
  Lazy y = c[0];
  const Ints pads = c.list("pads", 1).value_or(Ints());
  const Ints axes = c.axes(y, 3).value_or(counting(y.rank()));
  if (pads.size() != 2 * axes.size()) fail("it needs two sizes for each axis");
  const std::string_view mode = c.word("mode", {"constant", "reflect", "edge", "wrap"});
  const Lazy value = c.input_or(2, c.real("value", 0));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // A negative size cuts values off, before any are mirrored.
    const Int before = pads[i], after = pads[i + axes.size()];
    const Int total = size_of({y.size(axes[i]) + before + after});
    const Int size =
        std::max<Int>(y.size(axes[i]) + std::min<Int>(before, 0) + std::min<Int>(after, 0), 0);
    y = y.sliced(axes[i], std::max<Int>(-before, 0), size);
    const Int period = std::max<Int>(mode == "wrap" ? size : 2 * size - 2, 1);
    c.g.take(total);
    Ints indices(total);
    for (Int to = 0; to < total; ++to) {
      const Int from = to - std::max<Int>(before, 0), phase = (from % period + period) % period;
      indices[to] = mode == "constant" || size == 0 ? (from < size ? from : -1)
                    : mode == "edge"                ? std::clamp<Int>(from, 0, size - 1)
                    : phase < size                  ? phase
                                                    : period - phase;
    }
    y = c.g.taken(y, axes[i], indices, value.size() > 0 ? value.at(value.start) : Element());
  }
  return y;
}

Int wrapped(Int index, Int size) {
  if (index < -size || index >= size) fail("the index ", index, " is not below the size ", size);
  return index < 0 ? index + size : index;
}

/// For indices that are not known: an embedding, or a product with one-hot rows.
Lazy looked_up(Lowering& g, const Lazy& table, const Lazy& given) {
  const Int symbols = table.size(0), units = table.size(1);
  const Lazy index = g.add(given, g.multiply(g.less(given, 0.0), static_cast<double>(symbols)));
  if (table.is_known) {
    const Lazy column = index.with_axis(1);
    return g.layer(Embedding(symbols, units), {&column, 1}, {&table, 1}, {index.size(), units});
  }
  const Lazy all = g.generated({symbols}, [](Int i) { return static_cast<double>(i); });
  return g.matmul(g.equal(index.with_axis(1), all), table);
}

Lazy gather(Call& c) {
  const Lazy& x = c[0];
  const Int axis = x.checked(c.integer("axis", 0)), size = x.shape[axis];
  const Ints before = part(x.shape, 0, axis), after = part(x.shape, axis + 1, x.rank());
  const Ints shape = before + c[1].shape + after;
  if (!c.g.simplified(c[1]).is_known) {
    const Lazy table = c.g.reshaped(x.moved(axis, 0), {size, size_of(before + after)});
    const Lazy rows = looked_up(c.g, table, c.g.reshaped(c[1], {c[1].size()}));
    return c.g.reshaped(c.g.reshaped(rows, Ints{c[1].size()} + before + after).moved(0, axis),
                        shape);
  }
  Ints indices = c.wholes(1);
  for (Int& index : indices) index = wrapped(index, size);
  return c.g.reshaped(c.g.taken(x, axis, indices), shape);
}

/// The row-major places in the first input that the second names, and the shape that they have.
std::pair<Ints, Ints> named_places(Call& c) {
  const Lazy &x = c[0], &given = c[1];
  const Ints indices = c.wholes(1), steps = dense_steps(x.shape);
  Ints places;
  if (c.name.ends_with("Elements")) {
    const Int along = x.checked(c.integer("axis", 0));
    const Ints own = dense_steps(given.shape);
    if (given.rank() != x.rank()) fail("its indices must have the rank of its data");
    for (Int i = 0; i < std::ssize(indices); ++i) {
      Int& place = places.emplace_back();
      for (Int axis = 0; axis < x.rank(); ++axis) {
        const Int index = axis == along ? indices[i] : i / own[axis] % given.shape[axis];
        place += wrapped(index, x.shape[axis]) * steps[axis];
      }
    }
    return {places, given.shape};
  }
  const Int batch = c.integer("batch_dims", 0), depth = given.size(-1);
  if (batch < 0 || batch >= given.rank() || batch + depth > x.rank() ||
      part(x.shape, 0, batch) != part(given.shape, 0, batch))
    fail("the indices ", text_of(given.shape), " do not fit the shape ", text_of(x.shape));
  const Ints outer = part(given.shape, 0, given.rank() - 1);
  const Ints inner = part(x.shape, batch + depth, x.rank());
  const Int run = size_of(inner), each = size_of(part(outer, batch, std::ssize(outer)));
  c.g.take(size_of(outer + inner));
  for (Int n = 0, count = run > 0 ? size_of(outer) : 0; n < count; ++n) {
    Int first = batch > 0 ? n / each * steps[batch - 1] : 0;
    for (Int k = 0; k < depth; ++k)
      first += wrapped(indices[n * depth + k], x.shape[batch + k]) * steps[batch + k];
    for (Int i = 0; i < run; ++i) places.push_back(first + i);
  }
  return {places, outer + inner};
}

Lazy gather_places(Call& c) {
  const auto [places, shape] = named_places(c);
  return c.g.reshaped(c.g.taken(c.g.reshaped(c[0], {c[0].size()}), 0, places), shape);
}

Lazy scatter(Call& c) {
  Ints places, shape;
  std::tie(places, shape) = named_places(c);
  const std::string_view how = c.word("reduction", {"none", "add", "mul", "max", "min", "mean"});
  const Formula formula = how == "add" || how == "mean" ? Formula::add
                          : how == "mul"                ? Formula::multiply
                          : how == "max"                ? Formula::maximum
                                                        : Formula::minimum;
  std::vector<Element> values = c.g.flat(c[0]);
  const std::vector<Element> updates = c.g.flat(c[2].broadcast_to(shape));
  // Round r takes the rth update of each place.
  std::vector<Ints> rounds(1);
  Ints seen(how == "none" ? 0 : values.size());
  for (Int i = 0; i < std::ssize(places); ++i) {
    if (how == "none") {
      values[places[i]] = updates[i];
      continue;
    }
    if (seen[places[i]] == std::ssize(rounds)) rounds.emplace_back();
    rounds[seen[places[i]]++].push_back(i);
  }
  for (const Ints& round : rounds) {
    const Ints size = {std::ssize(round)};
    const std::vector<Element> results = c.g.flat(
        c.g.map(formula, c.g.generated(size, [&](Int i) { return values[places[round[i]]]; }),
                c.g.generated(size, [&](Int i) { return updates[round[i]]; })));
    for (Int i = 0; i < size[0]; ++i) values[places[round[i]]] = results[i];
  }
  Lazy y(c[0].shape, std::move(values));
  if (how != "mean") return y;
  const Lazy mean = c.g.divide(
      y, c.g.generated(y.shape, [&](Int i) { return static_cast<double>(seen[i] + 1); }));
  return c[0].type == Type::real ? mean : rounded_down(c.g, mean);
}

Lazy move_blocks(Call& c) {
  const Int size = c.integer("blocksize", 0);
  if (c[0].rank() != 4 || size < 1) fail("it needs four axes and a block size");
  const Int n = c[0].shape[0], k = c[0].shape[1], h = c[0].shape[2], w = c[0].shape[3];
  const bool blocks_first = c.word("mode", {"DCR", "CRD"}) == "DCR";
  if (c.name == "SpaceToDepth") {
    const Lazy y = c.g.reshaped(c[0], {n, k, h / size, size, w / size, size})
                       .permuted(blocks_first ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4});
    return c.g.reshaped(y, {n, k * size * size, h / size, w / size});
  }
  const Int kept = k / size / size;
  const Lazy y = blocks_first ? c.g.reshaped(c[0], {n, size, size, kept, h, w}).moved(3, 1)
                              : c.g.reshaped(c[0], {n, kept, size, size, h, w});
  return c.g.reshaped(y.permuted({0, 1, 4, 2, 5, 3}), {n, kept, h * size, w * size});
}

Lazy triangle(Call& c) {
  const Int columns = c[0].size(-1), k = c.has(1) ? c.whole(1) : 0;
  const Int side = c.integer("upper", 1) != 0 ? 1 : -1;
  const Lazy keeps = c.g.generated({c[0].size(-2), columns}, [&](Int i) {
    return side * (i % columns - i / columns - k) >= 0 ? 1.0 : 0.0;
  });
  return c.g.where(keeps, c[0], 0.0);
}

Lazy dropout_off(Call& c) {
  if (c.has(2) && c.number(2) != 0 && (!c.has(1) || c.number(1) != 0))
    fail("it is in training mode; export the model after `eval()`");
  c.more = {Lazy(1.0).broadcast_to(c[0].shape)};
  c.more[0].type = Type::truth;
  return c[0];
}

}  // namespace

std::span<const Translation> movement_operators() {
  static constexpr Translation table[] = {
      {"Concat", [](Call& c) { return c.g.joined(c.all(), c.integer("axis", 0)); }},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace SpaceToDepth", move_blocks},
      {"Dropout", dropout_off},
      {"Expand", [](Call& c) { return c[0].broadcast_to(broadcast(c[0].shape, c.wholes(1))); }},
      {"Flatten", flatten},
      {"Gather", gather},
      {"GatherElements GatherND", gather_places},
      {"Identity", [](Call& c) { return c[0]; }},
      {"Pad", pad},
      {"Range", range},
      {"Reshape", reshape},
      {"ScatterElements ScatterND", scatter},
      {"Shape", shape},
      {"Size", [](Call& c) { return list_of(c, Ints{c[0].size()}, Type::whole, true); }},
      {"Slice", slice},
      {"Split", split_up},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Trilu", triangle},
      {"Unsqueeze", unsqueeze}};
  return table;
}

}  // namespace neuma::nn::onnx
