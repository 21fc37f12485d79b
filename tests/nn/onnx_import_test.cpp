// .ci/checks/onnx_import.py runs the ONNX project's own tests, and published models.
#include <neuma/api/neuma.h>
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/nn/cost.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_graph.h>
#include <neuma/nn/exchange/onnx_import.h>
#include <neuma/nn/layers/strided.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/named_session.h>
#include <neuma/tests/support/command.h>
#include <neuma/tests/support/layer_cases.h>

#include <unistd.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::nn;
using test::fails_with;
using test::largest_difference;

namespace {

Tensor noise(const Shape& shape, std::uint64_t seed = 1) {
  return {shape, test::random_floats(shape.elements(), seed)};
}

/// Through ONNX and back, for a batch of two.
Model round_trip(const Model& model, const Tensor& x) {
  return from_onnx(to_onnx(model), {.shapes = {{"input", x.shape()}}});
}

Tensor flat_outputs(const Model& imported, const Tensor& x) {
  return imported.predict({{1, x.size()}, x});
}

/// total = state + 2 x, and first = x[0]
std::string accumulator() {
  OnnxGraph op;
  const std::string x = op.input("x", {any_length}, "n"),
                    state = op.input("state", {any_length}, "n");
  op.output("first", op("Gather", {x, op.integer(0)}, {{"axis", 1}}), {}, "");
  op.output("total", op("Add", {state, op("Mul", {x, op.real(2)})}), {any_length}, "n");
  return op.file(Json::object());
}

/// A field of a protocol buffer, of under 128 bytes.
std::string field(int number, std::string_view bytes) {
  return cat(static_cast<char>(number * 8 + 2), static_cast<char>(bytes.size()), bytes);
}

/// Its output is two floats, from four bytes into another file.
std::string with_external_values(std::string_view location) {
  const std::string tensor = cat("\x08\x02\x10\x01\x70\x01", field(8, "w"),
                                 field(13, field(1, "location") + field(2, location)),
                                 field(13, field(1, "offset") + field(2, "4")));
  return field(7, field(5, tensor) + field(12, field(1, "w"))) + field(8, "\x10\x11");
}

}  // namespace

TEST_CASE(
    "every layer gives the same outputs after its way through ONNX, on every instruction set") {
  std::vector<std::string> all(std::begin(test::causal_layers), std::end(test::causal_layers));
  all.insert(all.end(), std::begin(test::other_layers), std::end(test::other_layers));
  all.insert(all.end(), std::begin(test::fixed_layers), std::end(test::fixed_layers));
  const Tensor x = noise({2, 9, 6});
  for (const std::string& layers : all) {
    INFO(layers);
    const Model model({9, 6}, parse_layers(layers));
    const Model imported = round_trip(model, x);
    const Tensor expected = model.predict(x);
    test::for_each_isa(
        [&] { CHECK(largest_difference(flat_outputs(imported, x), expected) < 2e-5); });
  }
}

TEST_CASE("an imported network drops its transposes, and saves, reloads and quantizes") {
  const Model model({40, 20, 32}, parse_layers("conv2d 32 3, batchnorm, relu, conv2d 1 5, tanh"));
  const Tensor x = noise({1, 40, 20, 32}), expected = model.predict(x);
  const Model imported = round_trip(model, x);
  std::vector<std::string> kinds;
  for (const Graph::Node& node : imported.graph().nodes()) kinds.emplace_back(node.layer->kind());
  CHECK(join(kinds, " ").starts_with("copy matmul copy matmul"));
  CHECK(kinds.size() <= 5);
  const Tensor y = flat_outputs(imported, x);
  CHECK(largest_difference(y, expected) < 1e-5);

  const auto reloaded = [&](const Model& saved, Precision precision) {
    const ModelFile file = ModelFile::parse(ModelFile(saved).bytes(precision));
    return flat_outputs(file.part_as<Model>("network"), x);
  };
  CHECK(largest_difference(reloaded(imported, Precision::single), y) == 0);
  CHECK(largest_difference(reloaded(imported, Precision::half), y) < 2e-3);
  const double rounding = largest_difference(reloaded(imported.with_int8(), Precision::single), y);
  CHECK(rounding > 0);
  CHECK(rounding < 2e-2);
  CHECK(3 * imported.with_int8().weights().size() < imported.weights().size());
}

TEST_CASE("a free first axis is no batch if it is time") {
  const auto identity = [](const std::vector<std::string>& names) {
    std::string shape;
    for (const std::string& name : names)
      shape += field(1, name.empty() ? "\x08\x01" : field(2, name));
    const std::string x = field(1, "x") + field(2, field(1, "\x08\x01" + field(2, shape)));
    return field(7, field(11, x) + field(12, field(1, "x"))) + field(8, "\x10\x11");
  };
  const auto shape_of = [&](const std::vector<std::string>& names) {
    const Model model = from_onnx(identity(names), {.free_size = 9});
    return NamedSession(model).inputs()[0].shape;
  };
  CHECK(shape_of({"t", "", ""}) == Shape{9, 1, 1});
  CHECK(shape_of({"s0", "", ""}) == Shape{9, 1, 1});
  CHECK(shape_of({"seq_len", "n", ""}) == Shape{9, 1, 1});
  CHECK(shape_of({"n", "batch", ""}) == Shape{9, 1, 1});
  CHECK(shape_of({"n", "time", ""}) == Shape{1, 9, 1});
  CHECK(fails_with("is free", [&] { from_onnx(identity({"time", "", ""})); }));
}

TEST_CASE("where no name tells time from the batch, the graph does, or the import stops") {
  const auto unnamed = [](std::string bytes) {
    for (std::size_t at = 0; (at = bytes.find("batch")) != std::string::npos;)
      bytes.replace(at, 5, "unk_0");
    return bytes;
  };
  const auto file = [&](std::string_view layer, const OnnxGraph::Integers& order) {
    OnnxGraph op;
    const std::string x =
        op("Transpose", {op.input("x", {any_length, 1}, "unk_1")}, {{"perm", order}});
    const std::string w = op.constant(noise({1, 1, 1}));
    op.output("y",
              layer == "RNN"    ? op(layer, {x, w, w})
              : layer == "Conv" ? op(layer, {x, w})
                                : op(layer, {x}),
              {}, "");
    return unnamed(op.file(Json::object()));
  };
  OnnxOptions samples;
  samples.example.add("x", {9}, noise({9}));
  for (const OnnxOptions& options : {OnnxOptions{.free_size = 9}, samples}) {
    const auto shape_of = [&](std::string_view layer, const OnnxGraph::Integers& order) {
      const Model model = from_onnx(file(layer, order), options);
      return NamedSession(model).inputs()[0].shape;
    };
    CHECK(shape_of("RNN", {0, 1, 2}) == Shape{9, 1, 1});
    CHECK(shape_of("RNN", {1, 0, 2}) == Shape{1, 9, 1});
    CHECK(shape_of("Conv", {1, 2, 0}) == Shape{9, 1, 1});
    CHECK(shape_of("Conv", {0, 2, 1}) == Shape{1, 9, 1});
    CHECK(fails_with("is time and which the batch", [&] { shape_of("Softmax", {1, 2, 0}); }));
  }
  CHECK(fails_with("x=NxNx1", [&] { from_onnx(file("RNN", {0, 1, 2})); }));
  CHECK(from_onnx(file("Softmax", {1, 2, 0}), {.shapes = {{"x", {9, 1, 1}}}})
            .output_shape()
            .elements() == 9);
}

TEST_CASE("a model keeps its sample rate on its way through ONNX") {
  Model model({4, 1}, parse_layers("tanh"));
  CHECK(from_onnx(to_onnx(model)).info.find("sample_rate") == nullptr);
  model.info.set("sample_rate", 48000);
  CHECK(from_onnx(to_onnx(model)).info["sample_rate"].number() == 48000);
}

TEST_CASE("a session has named inputs and outputs, ties a state, and allocates nothing") {
  CHECK(fails_with("x [batch, n] and state [batch, n] is free", [] { from_onnx(accumulator()); }));
  const Model model = from_onnx(accumulator(), {.shapes = {{"x", {1, 3}}}});
  NamedSession session(model);
  CHECK(session.inputs()[1].shape == Shape{1, 3});
  CHECK(fails_with("it has x, state", [&] { session.input("y"); }));
  CHECK(fails_with("cannot become input state", [&] { session.tie("first", "state"); }));
  session.tie("total", "state");
  std::ranges::copy(std::vector<float>{1, 2, 3}, session.input("x").begin());
  CHECK(test::allocations_in([&] {
          session.run();
          session.run();
        }) == 0);
  CHECK(largest_difference(session.output("total"), std::vector<float>{4, 8, 12}) == 0);
  CHECK(session.output("first")[0] == 1);
  session.reset();
  session.run();
  CHECK(session.output("total")[2] == 6);
  session.input("x")[0] = 3e38F;
  CHECK(fails_with("no longer finite", [&] { session.run(); }));
  CHECK(session.input("state")[2] == 0);
}

TEST_CASE("import, inspect and run take an ONNX file, and C runs what import saved") {
  const test::TemporaryFolder folder;
  const std::string onnx = folder.write("sum.onnx", accumulator()),
                    saved = folder / "sum.safetensors";
  CHECK(test::run_command({"import", onnx, "-o", saved}).says("--shape x=1xN,state=1xN"));
  const test::CommandResult declared = test::run_command({"inspect", onnx});
  CHECK(declared.status == 0);
  CHECK(declared.out.find("output   total [batch, n]") != std::string::npos);
  CHECK(declared.says("--shape x=1xN,state=1xN to see the layers"));
  CHECK(test::run_command({"import", onnx, "--shape", "x=3", "-o", saved})
            .says("is [batch, n], not [3]"));
  CHECK(test::run_command({"import", onnx, "--shape", "x", "-o", saved}).status == 2);
  REQUIRE(test::run_command({"import", onnx, "--shape", "n=2", "--shape", "batch=1", "--tie",
                             "total=state", "-o", saved})
              .status == 0);
  CHECK(test::run_command({"inspect", saved}).out.find("total [1, 2], the next state") !=
        std::string::npos);

  const float samples[] = {5, 7};
  write_npy(folder / "x.npy", Shape{2}, samples);
  CHECK(test::run_command({"run", onnx, folder / "x.npy", "-o", folder / "y.npy"})
            .says("zero: state"));
  CHECK(read_npy(folder / "y.npy").values == std::vector<float>{5});
  for (const std::string& model : {onnx, saved}) {
    Safetensors inputs{Json::object()};
    inputs.arrays.add("x", {1, 2}, samples);
    inputs.arrays.add("state", {1, 2}, samples);
    const std::string out = cat(model, ".out.safetensors");
    REQUIRE(
        test::run_command({"run", model, folder.write("in.safetensors", inputs.bytes()), "-o", out})
            .status == 0);
    CHECK(Safetensors::load(out, 1000).arrays.floats("total", {1, 2})[1] == 21);
  }

  neuma_model* model = nullptr;
  neuma_session* session = nullptr;
  REQUIRE(neuma_load(saved.c_str(), &model) == NEUMA_OK);
  REQUIRE(neuma_session_new(model, 0, 0, &session) == NEUMA_OK);
  neuma_model_free(model);
  CHECK(std::string(neuma_session_output_name(session, 1)) == "total");
  CHECK(neuma_session_input_name(session, 2) == nullptr);
  neuma_tensor x, total;
  CHECK(neuma_session_input(session, "y", &x) == NEUMA_BAD_ARGUMENT);
  REQUIRE(neuma_session_input(session, "x", &x) == NEUMA_OK);
  REQUIRE(neuma_session_output(session, "total", &total) == NEUMA_OK);
  CHECK(total.shape[total.rank - 1] == 2);
  x.values[1] = 1;
  for (int run = 0; run < 3; ++run) CHECK(neuma_session_run(session) == NEUMA_OK);
  CHECK(total.values[1] == 6);
  neuma_session_free(session);
}

TEST_CASE("all unsupported operators are named at once, and the manual lists the others") {
  OnnxGraph op;
  op.output("y", op("NonZero", {op("Relu", {op("Loop", {op.input("x", {2}, "")})})}), {2}, "");
  CHECK(fails_with("2 operators that are not supported: Loop, NonZero",
                   [&] { from_onnx(op.file(Json::object())); }));
  const std::string manual = read_file("docs/onnx.md", 1 << 20);
  for (const std::string& name : onnx_operators()) {
    INFO(name);
    CHECK((manual.find(cat(' ', name, ',')) != std::string::npos ||
           manual.find(cat(' ', name, " |")) != std::string::npos));
  }
}

TEST_CASE("external weights are read only from the model's own folder") {
  const test::TemporaryFolder folder;
  const std::vector<float> values = {1, 2, 3};
  const std::string outside = folder.write("outside.bin", bytes_of(values));
  folder.write("model/data/w.bin", bytes_of(values));
  folder.write("model/short.bin", "12345678");
  REQUIRE(symlink(outside.c_str(), (folder / "model/link.bin").c_str()) == 0);
  REQUIRE(symlink(folder.path().c_str(), (folder / "model/up").c_str()) == 0);
  const auto load = [&](std::string_view location) {
    return load_onnx(folder.write("model/m.onnx", with_external_values(location)));
  };
  const Model model = load("data/w.bin");
  NamedSession session(model);
  session.run();
  CHECK(largest_difference(session.output("w"), std::span(values).last(2)) == 0);
  for (const char* location : {"../outside.bin", "data/../../outside.bin", "link.bin",
                               "up/outside.bin", "/outside.bin", "data", ""})
    CHECK(fails_with("not a file in the model's own folder", [&] { load(location); }));
  CHECK(fails_with("not beside the model", [&] { load("absent.bin"); }));
  CHECK(fails_with("does not have its 8 bytes", [&] { load("short.bin"); }));
  CHECK(fails_with("must be a file too", [] { from_onnx(with_external_values("data/w.bin")); }));
}

TEST_CASE("a small file cannot ask for much, nor a model file reach outside its values") {
  OnnxGraph op;
  const std::string many = op("Expand", {op.input("x", {1}, ""), op.integers({1, 1 << 27})});
  op.output("y", op("Concat", {many, many}, {{"axis", 1}}), {1}, "");
  CHECK(fails_with("over the limit", [&] { from_onnx(op.file(Json::object())); }));
  CHECK(fails_with("cut off", [] { from_onnx(accumulator().substr(0, 100)); }));

  OnnxGraph sums;
  const std::string repeated = sums("Expand", {sums.input("x", {1}, ""), sums.integers({1, 40})});
  const std::string weighted =
      sums("MatMul", {repeated, sums.constant({40, 1}, std::vector<float>(40, 2))});
  sums.output("y", sums("Add", {sums("ReduceSum", {repeated}), weighted}), {1}, "");
  CHECK(from_onnx(sums.file(Json::object())).predict({{1, 1}, {0.5F}})[0] == 60);

  strided::Map map;
  map.settings = {4, {1, 4}, 0, {0, 1}, {0, 1}, {0, 0}, {0, 0}, {0, 0}};
  CHECK_NOTHROW(Graph({4}, {map}));
  map.settings.starts = {1, 0};
  CHECK(fails_with("do not fit", [&] { Graph({4}, {map}); }));

  strided::Copy copy;
  copy.settings = {.shape = 2, .table = 7, .clears = true};
  for (const int from : {2, 3}) {  // The second would read past the input.
    Tensor table({7}, {0, static_cast<float>(from), 0, 1, 2, 1, 1});
    for (float& entry : table) entry = strided::Copy::entry(static_cast<int>(entry));
    Arrays weights;
    weights.add("0.table", table);
    CHECK(Model(Graph({4}, {copy}), weights).predict({{1, 4}, {1, 2, 3, 4}})[0] ==
          (from == 2 ? 3 : 0));
  }
}

TEST_CASE("the cost of a network counts its multiply-adds and its latency") {
  const Cost lstm = cost_of(Model({any_length, 1}, parse_layers("lstm 16, dense 1")));
  CHECK(lstm.streams);
  CHECK(lstm.flops == 2 * (64 + 64 * 16 + 16));
  CHECK(lstm.latency == 0);
  CHECK(cost_of(Model({any_length, 1}, parse_layers("conv 2 5 valid"))).latency == 4);
  const Model dense({3, 8}, parse_layers("dense 16"));
  CHECK(cost_of(dense).flops == 2 * 3 * 8 * 16);
  CHECK(cost_of(round_trip(dense, noise({1, 3, 8}))).flops == 2 * 3 * 8 * 16);
}
