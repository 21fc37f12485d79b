#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/checkpoint.h>
#include <neuma/train/fit.h>
#include <neuma/train/metrics.h>
#include <neuma/train/split.h>

using namespace neuma;
using namespace neuma::train;

namespace {

/// Noisy sequences of unequal lengths, whose first channel has a mean that depends on the class.
Dataset sequences(std::size_t count, float signal) {
  Dataset data;
  data.shape = {nn::any_length, 2};
  data.labels = {"low", "high"};
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<float> x = test::random_floats(2 * (4 + i % 7), i);
    for (std::size_t j = 0; j < x.size(); j += 2)
      x[j] = 100 + x[j] + signal * static_cast<float>(i % 2);
    data.samples.push_back(
        {data.keep(x), {}, static_cast<int>(i % 2), data.add_source(cat(i), cat(i))});
  }
  return data;
}

struct StopAfter : Monitor {
  int steps;
  explicit StopAfter(int count) : steps(count) {}
  bool should_stop() override { return --steps == 0; }
};

/// Two fits in a row, as a recipe for an ensemble makes them.
std::string two_models(const Dataset& data, Monitor& monitor) {
  nn::ModelFile file;
  for (const char* layers :
       {"lstm 6 dropout=0.2, batchnorm, globalavg, dense 2", "gru 5, dropout 0.2, dense 2"}) {
    nn::Model model(data.shape, nn::parse_layers(layers));
    const History history = fit(model, data,
                                {.optimizer = nn::Adam(0.05),
                                 .epochs = 8,
                                 .batch = 8,
                                 .clip = 1,
                                 .schedule = {.kind = Schedule::Kind::plateau, .patience = 1},
                                 .patience = 4,
                                 .crop = 6,
                                 .chunk = model.output_shape().is_sequence() ? 4U : 0U,
                                 .monitor = &monitor});
    file.info.set(layers, history.text());
    file.add(cat("part", file.parts().size()), model);
  }
  return file.bytes();
}

}  // namespace

TEST_CASE("each loss learns classes from sequences, at the last step or at every step") {
  const auto [training, held_out] = split(sequences(200, 1.5));
  const std::pair<const char*, nn::AnyLoss> cases[] = {
      {"gru 6 last, dense 2, softmax", nn::CrossEntropy()},
      {"elman 6, dense 2, sigmoid", nn::Mse()},
      {"conv 4 3, relu, globalavg, dense 1, sigmoid", nn::BinaryCrossEntropy()}};
  for (const auto& each : cases) {
    nn::Model model(training.shape, nn::parse_layers(each.first));
    const History history =
        fit(model, training, {.loss = each.second, .optimizer = nn::Adam(0.03), .epochs = 10});
    CHECK(history.epochs.back().loss < history.epochs.front().loss / 2);
    CHECK(history.epochs.back().accuracy > 0.9);
    CHECK(evaluate(model, held_out)["accuracy"] >= 0.95);
    CHECK(model.info["labels"].strings() == training.labels);
  }
}

TEST_CASE("early stopping ends with the best epoch's weights") {
  const auto [training, validation] = split(sequences(60, 0), {.test = 0.5});
  nn::Model model(training.shape, nn::parse_layers("gru 24 last, dense 2"));
  const History history =
      fit(model, training,
          {.optimizer = nn::Adam(0.05), .epochs = 100, .patience = 6, .validation = &validation});
  REQUIRE(history.epochs.size() == history.best_epoch + 6);
  DatasetFeed feed(validation, model.graph(), {}, {.shuffle = false});
  CHECK(mean_loss(model, feed, {}).mean == history.epochs[history.best_epoch - 1].validation_loss);
  CHECK(history.epochs.back().validation_loss >
        history.epochs[history.best_epoch - 1].validation_loss);
}

TEST_CASE("class weights move the answer where the data says nothing") {
  const int classes[] = {0, 1};
  const Dataset data = Dataset::of_classes(nn::Tensor({2, 1}), classes);
  nn::Model model({1}, nn::parse_layers("dense 2, softmax"));
  fit(model, data, {.optimizer = nn::Sgd(1), .epochs = 100, .class_weights = {1, 3}});
  CHECK(score(model, data)[1] == doctest::Approx(0.75).epsilon(1e-3));
}

TEST_CASE("a run that is interrupted again and again resumes to the bits of an unbroken one") {
  const Dataset data = sequences(50, 0.3F);
  const std::string unbroken = two_models(data, Monitor::silent());
  const test::TemporaryFolder folder;
  const Json run = Json::object({{"seed", 1}});
  std::string resumed;
  int interruptions = 0;
  while (resumed.empty() && interruptions < 100) {
    Checkpoint checkpoint(folder / "state", run, true);
    StopAfter monitor(7);
    monitor.checkpoint = &checkpoint;
    try {
      resumed = two_models(data, monitor);
    } catch (const Interrupted&) {
      ++interruptions;
    }
  }
  CHECK(interruptions > 5);
  CHECK((resumed == unbroken));

  CHECK(test::fails_with("seed was 1, and is now 2", [&] {
    Checkpoint(folder / "state", Json::object({{"seed", 2}}), true);
  }));
  CHECK(test::fails_with("unfinished training", [&] { Checkpoint(folder / "state", run, false); }));
  folder.write("state", read_file(folder / "state", 1 << 20).substr(0, 2000));
  CHECK(test::fails_with("the file is cut off", [&] { Checkpoint(folder / "state", run, true); }));
}

TEST_CASE("a fit in bfloat16 says so, and its checkpoint serves no fit in floats") {
  const Dataset data = sequences(50, 0.3F);
  const test::TemporaryFolder folder;
  const auto trained = [&](nn::ComputePrecision precision, Monitor& monitor) {
    nn::Model model(data.shape, nn::parse_layers("gru 5 last, dense 2"));
    fit(model, data, {.epochs = 3, .batch = 8, .monitor = &monitor, .precision = precision});
    return model;
  };
  const auto resumed = [&](nn::ComputePrecision precision, int steps) {
    Checkpoint checkpoint(folder / "state", Json::object(), true);
    StopAfter monitor(steps);
    monitor.checkpoint = &checkpoint;
    return trained(precision, monitor);
  };
  using enum nn::ComputePrecision;
  CHECK_THROWS_AS(resumed(bf16, 7), Interrupted);
  CHECK(test::fails_with("another run", [&] { resumed(f32, 1000); }));
  nn::Model model = resumed(bf16, 1000);
  CHECK(model.info["precision"].string() == "bf16");
  CHECK(test::largest_difference(model.weights(), trained(bf16, Monitor::silent()).weights()) == 0);
  CHECK(test::largest_difference(model.weights(), trained(f32, Monitor::silent()).weights()) > 0);
}

TEST_CASE("chunks of unequal sequences have the loss of the whole ones") {
  const Dataset data = sequences(11, 1);
  nn::Model model(data.shape, nn::parse_layers("conv 3 2 valid stride=2, gru 4, dense 2"));
  model.scaler = {{100, 0}, {1, 1}};
  const auto loss_in = [&](std::size_t chunk) {
    DatasetFeed feed(data, model.graph(), {}, {.batch = 4, .chunk = chunk});
    return mean_loss(model, feed, {});
  };
  for (const std::size_t chunk : {1, 3, 50}) {
    CHECK(loss_in(chunk).weight == loss_in(0).weight);
    CHECK(loss_in(chunk).mean == doctest::Approx(loss_in(0).mean).epsilon(1e-6));
    const double before = loss_in(0).mean;
    fit(model, data, {.optimizer = nn::Adam(0.01), .epochs = 5, .batch = 4, .chunk = chunk});
    CHECK(loss_in(0).mean < before);
  }
}

TEST_CASE("a network learns from samples of three axes") {
  nn::Tensor x({40, 6, 5, 2}, test::random_floats(2400, 1));
  std::vector<int> classes(40);
  for (std::size_t i = 0; i < 40; ++i) {
    classes[i] = static_cast<int>(i % 2);
    for (std::size_t n = 0; n < 5; ++n) x(i, classes[i] == 0 ? 20 + 2 * n : 4 + 10 * n) += 4;
  }
  const auto [training, held_out] = split(Dataset::of_classes(x, classes, {"across", "along"}));
  nn::Model model({6, 5, 2}, nn::parse_layers("conv2d 4 3, batchnorm, relu, globalmax, dense 2"));
  fit(model, training, {.optimizer = nn::Adam(0.03), .epochs = 40});
  CHECK(evaluate(model, held_out).figures["accuracy"].number() == 1);
}

TEST_CASE("a model that does not fit the data is refused") {
  const Dataset data = sequences(4, 0);
  const auto fit_with = [&](const nn::Shape& shape, const char* layers) {
    return [&data, shape, layers] {
      nn::Model model(shape, nn::parse_layers(layers));
      fit(model, data, {});
    };
  };
  CHECK(
      test::fails_with("takes the shape [3], but the data has [any, 2]", fit_with({3}, "dense 2")));
  CHECK(test::fails_with("3 outputs, but the data has 2 labels", fit_with(data.shape, "dense 3")));
  CHECK(test::fails_with("ends in sigmoid cannot train with cross-entropy",
                         fit_with(data.shape, "dense 2, sigmoid")));
}

TEST_CASE("symbols are not standardised, and further training keeps the scaler") {
  const int classes[] = {0, 1, 0};
  Dataset data = Dataset::of_classes(nn::Tensor({3, 1}, {0, 1, 2}), classes);
  nn::Model symbolic({1}, nn::parse_layers("embedding 3 2"));
  fit(symbolic, data, {.optimizer = nn::Adam(0.5)});
  CHECK(symbolic.scaler.empty());
  CHECK(evaluate(symbolic, data)["accuracy"] == 1);

  nn::Model model({1}, nn::parse_layers("dense 2"));
  fit(model, data, {});
  fit(model, Dataset::of_classes(nn::Tensor({3, 1}, {5, 6, 7}), classes), {});
  CHECK(model.scaler.mean == std::vector<float>{1});
}

TEST_CASE("what cannot be scored rightly gets no score") {
  const int classes[] = {0, 1};
  const nn::Tensor x({2, 1}, {0, 1});
  Dataset data = Dataset::of_classes(x, classes, {"a", "b"});
  nn::Model model({1}, nn::parse_layers("dense 1"));
  CHECK(test::fails_with("must end in a sigmoid",
                         [&] { fit(model, data, {.loss = nn::BinaryCrossEntropy()}); }));

  fit(model, data, {.loss = nn::Mse()});
  CHECK(test::fails_with(R"(labels ["a","b"], but the data has ["b","c"])", [&] {
    evaluate(model, Dataset::of_classes(x, classes, {"b", "c"}));
  }));
  CHECK(test::fails_with("row 2: the model's output is NaN", [&] {
    evaluate(data, nn::Tensor({2, 2}, {1, 0, std::numeric_limits<float>::quiet_NaN(), 0}));
  }));
  data.unread = 2;
  CHECK(evaluate(model, data).text.ends_with("left out 2 files that could not be read\n"));

  CHECK(test::fails_with("the weights became NaN or infinite", [&] {
    fit(model, data, {.loss = nn::Mse(), .optimizer = nn::Sgd(1e300), .epochs = 1});
  }));
  data.samples.edit()[0].label = 2;
  CHECK(test::fails_with("row 1: the model needs a label",
                         [&] { fit(model, data, {.loss = nn::Mse()}); }));
}
