// import, export to ONNX, reproduce and --seeds. tests/oracles/onnx_runtime.py runs the ONNX files.
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_graph.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;
using test::run_command;
using Words = std::vector<std::string>;

namespace {

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// One case of what tests/oracles/pytorch_import.py recorded from PyTorch.
struct StateDict : test::TemporaryFolder {
  static nn::Safetensors fixture() {
    return nn::Safetensors::parse(read_file("tests/fixtures/state_dicts.safetensors", 1 << 20));
  }

  nn::Arrays weights;
  nn::Tensor x, y;
  Words flags;
  std::string model = *this / "model.safetensors";

  explicit StateDict(const std::string& name) {
    nn::Safetensors all = fixture();
    nn::Arrays own = all.arrays.take_under(name);
    weights = own.take_under("weights");
    x = own.floats("x", own.find("x")->shape);
    y = own.floats("y", own.find("y")->shape);
    flags = Json::parse(all.metadata[name].string()).strings();
  }
  test::CommandResult take(const Words& words) const {
    const std::string path = write("weights.safetensors", nn::Safetensors{{}, weights}.bytes());
    return run_command(Words{"import", path, "-o", model} + words);
  }
  void check_predictions(const std::string& path) const {
    std::vector<float> scores;
    for (const Json& line : run_command({"predict", model, path, "--json"}).lines()) {
      for (const Json::Member& score : line["scores"].members())
        scores.push_back(static_cast<float>(score.value.number()));
    }
    CHECK(test::largest_difference(scores, y) < 1e-5);
  }
};

void check_refusal(const test::CommandResult& result, std::string_view words) {
  INFO(result.err, result.out);
  CHECK(result.status != 0);
  CHECK((result.says(words) || result.out.find(words) != std::string::npos));
}

/// Sixty synthetic rows in two overlapping classes.
struct Rows : test::TemporaryFolder {
  std::string text = "file,a,b,label\n", table, folds;
  std::string model = *this / "model.safetensors";

  Rows() {
    const std::vector<float> values = test::random_floats(180, 1);
    std::string fold_text = "file,fold\n";
    for (std::size_t n = 0; n < 60; ++n) {
      const float* v = &values[3 * n];
      text += cat('r', n, ',', v[0], ',', v[1], ',', v[0] + v[2] > 0 ? "up" : "down", '\n');
      fold_text += cat('r', n, ',', n % 3, '\n');
    }
    table = write("rows.csv", text);
    folds = write("folds.csv", fold_text);
  }
  test::CommandResult train(const Words& flags) const {
    return run_command(Words{"train", "table", table, "-o", model, "--epochs", "3", "--json"} +
                       flags);
  }
  Json reproduce(const Words& flags = {}) const {
    return run_command(Words{"reproduce", model, table, "--json"} + flags).lines().at(0);
  }
};

}  // namespace

TEST_CASE("imported networks give PyTorch's outputs") {
  const Json cases = StateDict::fixture().metadata;
  REQUIRE(cases.members().size() == 12);
  for (const Json::Member& each : cases.members()) {
    const StateDict saved(each.key);
    const test::CommandResult result = saved.take(saved.flags);
    INFO(each.key, ": ", result.err);
    REQUIRE(result.status == 0);
    write_npy(saved / "x.npy", {saved.x.shape().begin(), saved.x.shape().end()}, saved.x);
    saved.check_predictions(saved / "x.npy");
  }
}

TEST_CASE("import passes over a flatten after a global pool") {
  StateDict saved("mlp");
  saved.weights = {};
  saved.weights.add("0.weight", {2, 1, 3}, test::random_floats(6, 1));
  saved.weights.add("3.weight", {3, 2}, test::random_floats(6, 2));
  const auto imported = [&](const std::string& layers) {
    const test::CommandResult result = saved.take({"--no-bias", "--layers", layers});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return read_file(saved.model, 1 << 20);
  };
  CHECK(imported("conv 2 3 valid, globalavg, flatten, dense 3") ==
        imported("conv 2 3 valid, globalavg, dense 3"));
}

TEST_CASE("export takes a shipped model out in the precision that it was saved in") {
  const test::TemporaryFolder folder;
  REQUIRE(run_command({"export", "chorale", "-o", folder / "m.safetensors"}).status == 0);
  const bool same = read_file(folder / "m.safetensors", 1 << 24) ==
                    read_file("tasks/chorale/chorale.safetensors", 1 << 24);
  CHECK(same);
}

TEST_CASE("an imported network takes a table's columns in order, or by name") {
  const StateDict saved("mlp");
  std::string plain = "id,d,c,b,a,label\n", turned = "a,b,c,d\n", bare;
  for (std::size_t row = 0; row < saved.x.rows(); ++row) {
    const std::span<const float> v = saved.x.row(row);
    plain += cat(row, ',', v[0], ',', v[1], ',', v[2], ',', v[3], ",low\n");
    turned += cat(v[3], ',', v[2], ',', v[1], ',', v[0], '\n');
    bare += cat(v[3], ',', v[2], ',', v[1], ',', v[0], '\n');
  }
  saved.take(saved.flags);
  saved.check_predictions(saved.write("plain.csv", plain));
  CHECK(run_command({"predict", saved.model, saved.write("bare.csv", bare)}).status == 1);
  check_refusal(run_command({"predict", saved.model, saved.write("few.csv", "a,b\n1,2\n")}),
                "[1, 4]");

  saved.take(saved.flags + Words{"--columns", "d,c,b,a", "--classes", "low,mid,high"});
  saved.check_predictions(saved.write("turned.csv", turned));
  CHECK(run_command({"eval", saved.model, saved / "plain.csv"}).status == 0);
  check_refusal(saved.take(saved.flags + Words{"--classes", "a,b"}), "expected 3 names");
}

TEST_CASE("import names the tensor at fault, and guesses no order") {
  StateDict saved("mlp_named");
  const nn::Arrays whole = saved.weights;
  const auto without = [&](std::string_view name) {
    saved.weights = whole;
    std::erase_if(saved.weights.all(), [&](const nn::Array& array) { return array.name == name; });
  };
  for (const nn::Array& array : whole.all()) {
    without(array.name);
    check_refusal(saved.take(saved.flags), array.name + " is missing");
    saved.weights.add(array.name, nn::Tensor({9, 9}));
    check_refusal(saved.take(saved.flags), array.name + ": expected the shape");
  }
  for (const char* spare : {"fc1.scale", "extra.weight", "mean"}) {
    saved.weights = whole;
    saved.weights.add(spare, nn::Tensor({5}));
    check_refusal(saved.take(saved.flags), cat(spare, " belongs to no layer"));
  }
  CHECK_FALSE(exists(saved.model));
  check_refusal(StateDict("mlp_alike").take({"--layers", "dense 4, dense 4"}), "--modules");
  check_refusal(StateDict("lstm").take({"--layers", "lstm 4, lstm 4 last, dense 3"}), "_l2");
  check_refusal(StateDict("gru").take({"--layers", "gru 3, gru 3 last, dense 2"}), "_reverse");
}

TEST_CASE("ONNX attributes are protocol buffers, and only built-in layers are exported") {
  // Name (field 1), type (field 20: 2 is an integer), and the integer (field 3) in groups of 7
  // bits.
  CHECK(nn::OnnxGraph::Attribute("to", 300).bytes == "\x0A\x02to\xA0\x01\x02\x18\xAC\x02");
  struct Own : nn::Layer {
    std::string_view kind() const override { return "own"; }
    nn::Shape build(std::span<const nn::Shape> inputs, std::vector<nn::Parameter>&) const override {
      return inputs[0];
    }
    void forward(const nn::Pass&) const override {}
    void backward(const nn::Pass&, nn::Backward&) const override {}
  };
  CHECK(test::fails_with("layer 1 (own)", [] { nn::to_onnx(nn::Model({2}, {Own()})); }));
}

TEST_CASE("a model is reproduced, however it was split and stored") {
  const Rows rows;
  const std::string other = rows.write("other.csv", rows.text);
  for (const Words& paths : {Words{}, {"--folds", rows.folds}, {"--test", other}}) {
    const Json trained = rows.train(paths + Words{"--seed", "7", "--rate", "0.013"}).lines().back();
    const Json again = rows.reproduce(paths);
    CHECK(again["identical"].boolean());
    CHECK(again["measured"]["accuracy"] == trained["accuracy"]);
    CHECK(rows.reproduce()["identical"].boolean());
  }
  for (const Words& flags : {Words{"--half"}, {"--folds", "2"}, {"--test-share", "0"}}) {
    rows.train(flags);
    CHECK(rows.reproduce()["identical"].boolean());
  }
}

TEST_CASE("reproduce says what differs") {
  const Rows rows;
  rows.train({});
  const nn::ModelFile model = nn::ModelFile::load(rows.model);
  const auto with = [&](std::string_view key, const Json& value, const std::string& data) {
    nn::ModelFile changed = model;
    changed.info.set(key, value);
    changed.save(rows.model);
    return run_command({"reproduce", rows.model, data});
  };
  Json settings = model.info["settings"];
  settings.set("rate", 0.5);
  check_refusal(with("settings", settings, rows.table), "weights: 6 of 6 tensors");
  settings.set("warp", 9);
  check_refusal(with("settings", settings, rows.table), "setting: the model has warp 9");
  const std::string longer = rows.write("longer.csv", rows.text + "x,0,0,up\n");
  check_refusal(with("release", "0.0.1", longer), "data: the model had 60 samples");
  check_refusal(with("release", "0.0.1", longer), "version: the model is from neuma 0.0.1");
  CHECK(with("release", "0.0.1", rows.table).status == 0);
}

TEST_CASE("--seeds gives the mean and deviation of separate runs, and saves the first") {
  const Rows rows;
  const double b = rows.train({"--seed", "5"}).lines().back()["macro_f1"].number();
  const double a = rows.train({"--seed", "4"}).lines().back()["macro_f1"].number();
  const std::string first = read_file(rows.model, 1 << 20);
  const Json both = rows.train({"--seed", "4", "--seeds", "2"}).lines().back();
  REQUIRE(a != b);
  CHECK(both["macro_f1"].number() == doctest::Approx((a + b) / 2));
  CHECK(both["deviation"]["macro_f1"].number() == doctest::Approx(std::abs(a - b) / std::sqrt(2)));
  CHECK((read_file(rows.model, 1 << 20) == first));

  const test::CommandResult unsaved =
      run_command({"train", "table", rows.table, "--epochs", "3", "--seeds", "2"});
  CHECK((unsaved.status == 0 && unsaved.out.find("saved") == std::string::npos));
}
