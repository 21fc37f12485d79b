// Reproduces the JSB Chorales row of Bai, Kolter and Koltun, "An Empirical Evaluation of Generic
// Convolutional and Recurrent Networks for Sequence Modeling". Networks of about 300,000 weights
// predict the next chord, with one sigmoid for each of 88 keys.
//
//     examples/jsb                    a short run on synthetic chord sequences
//     examples/jsb DATA [NETWORK]     jsb-chorales-quarter.json, or its folder; lstm, gru or tcn
//
// The file has the lists "train", "valid" and "test": pieces, which are lists of lists of pitches.
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/train/fit.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

namespace {

constexpr std::size_t keys = 88, lowest_key = 21;

/// Each piece is a sample: its frames but the last, with its frames but the first as targets.
train::Dataset frames_of(const Json& pieces) {
  train::Dataset data;
  data.shape = {nn::any_length, keys};
  for (const Json& piece : pieces.items()) {
    std::vector<float> roll;
    for (const Json& chord : piece.items()) {
      roll.resize(roll.size() + keys);
      for (const Json& note : chord.items()) {
        const std::size_t key = note.count() - lowest_key;
        if (key >= keys) fail("expected a pitch from 21 to 108, found ", note.count());
        roll[roll.size() - keys + key] = 1;
      }
    }
    if (roll.size() < 2 * keys) fail("expected at least two chords in each piece");
    const std::span<const float> all = data.keep(std::move(roll));
    data.samples.push_back({.x = all.first(all.size() - keys),
                            .y = all.subspan(keys),
                            .source = data.add_source("", "")});
  }
  if (data.samples.empty()) fail("expected pieces in each of train, valid and test");
  return data;
}

/// Triads of C major, whose roots mostly fall by a fifth.
Json synthetic_pieces(std::size_t count) {
  constexpr int scale[] = {0, 2, 4, 5, 7, 9, 11};
  Random random(count);
  Json pieces = Json::array();
  while (count-- > 0) {
    Json piece = Json::array();
    for (std::size_t beat = 0, root = 0; beat < 32; ++beat) {
      piece.push(Json::array(std::vector{48 + scale[root], 60 + scale[(root + 2) % 7],
                                         60 + scale[(root + 4) % 7], 72 + scale[root]}));
      root = (root + (random.below(4) > 0 ? 3 : 1)) % 7;
    }
    pieces.push(std::move(piece));
  }
  return pieces;
}

Json read_pieces(const std::string& path) {
  const std::string file = is_folder(path) ? join_path(path, "jsb-chorales-quarter.json") : path;
  const std::string text = read_file(file, 64 << 20);
  return at_place(file, [&] { return Json::parse(text); });
}

nn::Graph recurrent(nn::Cell cell, std::size_t units) {
  return {{nn::any_length, keys},
          {nn::Dropout(0.2), nn::Recurrent(cell, units, {.dropout = 0.5F}), nn::Dropout(0.3),
           nn::Dense(keys)}};
}

/// Two residual blocks of two causal convolutions, with dilations 1 and 2.
nn::Graph temporal_convolutions() {
  constexpr std::size_t channels = 150;
  nn::Graph graph;
  nn::Graph::Value x = graph.input({nn::any_length, keys});
  for (const std::size_t dilation : {1, 2}) {
    const nn::Conv1d convolution(channels, 3,
                                 {.dilation = dilation, .padding = nn::Padding::causal});
    const nn::Dropout dropout(0.5);
    const auto branch =
        graph.chain({convolution, nn::Relu(), dropout, convolution, nn::Relu(), dropout}, x);
    if (dilation == 1) x = graph.add(nn::Dense(channels), {x});
    x = graph.add(nn::Relu(), {graph.add(nn::Add(), {branch, x})});
  }
  graph.add(nn::Dense(keys), {x});
  return graph;
}

/// In nats a frame, summed over the keys.
double loss_on(const nn::Model& model, const train::Dataset& data) {
  train::DatasetFeed feed(data, model.graph(), nn::BinaryCrossEntropy(), {.shuffle = false});
  return train::mean_loss(model, feed, nn::BinaryCrossEntropy()).mean;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool real = argc > 1;
  const std::string only = argc > 2 ? argv[2] : "";
  if (!only.empty() && only != "lstm" && only != "gru" && only != "tcn")
    fail("expected lstm, gru or tcn, found \"", only, '"');
  const Json pieces = real ? read_pieces(argv[1]) : Json();
  const auto part = [&](std::string_view name, std::size_t synthetic_count) {
    if (!real) return frames_of(synthetic_pieces(synthetic_count));
    return at_place(argv[1], [&] { return frames_of(pieces[name]); });
  };
  const train::Dataset training = part("train", 100);
  const train::Dataset validation = part("valid", 20);
  const train::Dataset test = part("test", 30);
  std::cout << training.size() << (real ? " chorales" : " synthetic pieces") << " to train on.\n\n"
            << "network  weights  validation   test" << (real ? "  published\n" : "\n");

  struct Entry {
    std::string name;
    nn::Graph graph;
    nn::AdamW optimizer;
    std::size_t epochs;
    double published;
  };
  const Entry entries[] = {{"lstm", recurrent(nn::Cell::lstm, 224), nn::AdamW(0.01, 0.2), 40, 8.45},
                           {"gru", recurrent(nn::Cell::gru, 256), nn::AdamW(0.01, 0.2), 40, 8.43},
                           {"tcn", temporal_convolutions(), nn::AdamW(0.004, 0.05), 80, 8.10}};
  train::ProgressBar progress;
  for (const Entry& entry : entries) {
    if (!only.empty() && only != entry.name) continue;
    nn::Model model(entry.graph);
    train::fit(model, training,
               {.loss = nn::BinaryCrossEntropy(),
                .optimizer = entry.optimizer,
                .epochs = real ? entry.epochs : 6,
                .batch = 4,
                .clip = 1,
                .schedule = {.kind = train::Schedule::Kind::linear, .warm_up = 50},
                .standardize = false,
                .monitor = &progress});
    std::cout << pad_right(entry.name, 7) << pad_left(cat(model.parameter_count()), 9)
              << pad_left(fixed(loss_on(model, validation), 2), 12)
              << pad_left(fixed(loss_on(model, test), 2), 7)
              << (real ? pad_left(fixed(entry.published, 2), 11) : "") << std::endl;
  }
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "jsb: " << printable(error.what()) << '\n';
  return 1;
}
