#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/train/feed.h>

#include <algorithm>

namespace neuma::train {

DatasetFeed::DatasetFeed(const Dataset& data, const nn::Graph& graph, const nn::AnyLoss& loss,
                         Options options)
    : data_(data),
      graph_(graph),
      options_(std::move(options)),
      class_numbers_(loss->link() == nn::Loss::Link::softmax) {
  const nn::Shape& input = graph.shape(0);
  const nn::Shape& output = graph.shape(graph.value_count() - 1);
  const std::size_t outputs = output.step_size();
  width_ = outputs / output.back() * loss->targets_per_row(output.back());
  carries_state = options_.chunk > 0;
  if (carries_state && !output.is_sequence())
    fail("chunks need a model whose output is a sequence, not ", output.text());
  nn::check_size("the batch size", options_.batch);
  if (data.samples.empty()) fail("there are no samples to train on");
  if (input != (input.is_sequence() ? data.shape.with(0, input[0]) : data.shape)) {
    fail("the model takes the shape ", input.text(), ", but the data has ", data.shape.text());
  }
  has_classes = data.samples[0].y.empty();
  if (has_classes && output.rank() > 2)
    fail("labels need an output of [channels] or [time, channels], not ", output.text());
  if (has_classes && outputs != data.labels.size() && (outputs != 1 || data.labels.size() != 2)) {
    fail("the model has ", counted(outputs, "output"), ", but the data has ",
         counted(data.labels.size(), "label"));
  }
  if (!options_.class_weights.empty() && options_.class_weights.size() != data.labels.size()) {
    fail("expected a weight for each of ", counted(data.labels.size(), "label"), ", found ",
         options_.class_weights.size());
  }
  for (const Sample& sample : data.samples) {
    check_sample(sample);
    stretch_ = std::max(stretch_, data.steps(sample));
  }
  if (options_.crop > 0) stretch_ = std::min(stretch_, options_.crop);
  time = carries_state ? std::min(stretch_, options_.chunk) : stretch_;
  chunks_ = nn::divide_up(stretch_, time);
  samples = std::min(options_.batch, data.size());
  batches = nn::divide_up(data.size(), samples) * chunks_;

  order_.resize(data.size());
  x_.resize(samples * time * input.step_size());
  weights_.resize(samples *
                  (carries_state ? graph.most_output_time(time) : graph.output_time(time)));
  targets_.resize(weights_.size() * width_);
  lengths_.resize(samples);
}

void DatasetFeed::check_sample(const Sample& sample) const {
  const std::size_t length = data_.steps(sample);
  const std::size_t rows = graph_.output_time(length);
  const auto name = [&] { return data_.sources.at(sample.source).path; };
  if (sample.x.size() != length * data_.shape.step_size() ||
      (data_.shape.rank() == 1 && length != 1)) {
    fail(name(), ": ", counted(sample.x.size(), "value"), " do not make the shape ",
         data_.shape.text());
  }
  if (has_classes ? static_cast<std::size_t>(sample.label) >= data_.labels.size()
                  : sample.y.size() != width_ && sample.y.size() != rows * width_) {
    fail(name(), ": the model needs ", has_classes ? "a label" : counted(width_, "target"),
         ", found ", has_classes ? "none" : cat(sample.y.size()));
  }
  if (options_.crop > 0 && sample.y.size() > width_ && rows != length)
    fail("crops need a target for each step of the input");
}

void DatasetFeed::write_targets(const Sample& sample, std::size_t first_step, std::size_t length,
                                std::span<float> rows) const {
  std::fill(rows.begin(), rows.end(), 0);
  for (std::size_t t = 0; t < length; ++t) {
    float* const row = &rows[t * width_];
    if (!has_classes) {
      std::copy_n(&sample.y[sample.y.size() == width_ ? 0 : (first_step + t) * width_], width_,
                  row);
    } else if (class_numbers_ || width_ == 1) {
      row[0] = static_cast<float>(sample.label);
    } else {
      row[sample.label] = 1;
    }
  }
}

Batch DatasetFeed::batch(std::size_t epoch, std::size_t step) {
  if (epoch != ordered_for_) {
    for (std::size_t i = 0; i < order_.size(); ++i) order_[i] = i;
    if (options_.shuffle) Random(options_.seed, hash("order", epoch)).shuffle(order_);
    ordered_for_ = epoch;
  }
  const std::size_t number = step / chunks_, position = step % chunks_ * time;
  const std::span<const std::size_t> chosen =
      std::span(order_)
          .subspan(number * samples)
          .first(std::min(samples, order_.size() - number * samples));
  const auto taken_of = [&](std::size_t b) {
    return std::min(stretch_, data_.steps(data_.samples[chosen[b]]));
  };
  std::size_t longest = 1;
  bool ragged = false;
  for (std::size_t b = 0; b < chosen.size(); ++b) {
    lengths_[b] =
        static_cast<std::uint32_t>(std::clamp(taken_of(b), position, position + time) - position);
    longest = std::max<std::size_t>(longest, lengths_[b]);
  }
  if (graph_.shape(0).is_sequence() && graph_.shape(0)[0] != nn::any_length && !carries_state)
    longest = time;

  const std::size_t channels = data_.shape.step_size();
  const std::size_t done = position > 0 ? graph_.output_time(position) : 0;
  const std::size_t rows = graph_.output_time(position + longest) - done;
  Random random(options_.seed, hash("crops", (epoch * batches + step) / chunks_));
  for (std::size_t b = 0; b < chosen.size(); ++b) {
    const Sample& sample = data_.samples[chosen[b]];
    const std::size_t first = random.below(data_.steps(sample) - taken_of(b) + 1);
    const float* const from =
        sample.x.data() + (first + std::min(position, taken_of(b))) * channels;
    float* const x = &x_[b * longest * channels];
    std::fill(std::copy_n(from, lengths_[b] * channels, x), x + longest * channels, 0);
    write_targets(sample, first + done, graph_.output_time(position + lengths_[b]) - done,
                  std::span(targets_).subspan(b * rows * width_, rows * width_));
    const bool weighted = !options_.class_weights.empty() && sample.label != no_label;
    std::fill_n(weights_.data() + b * rows, rows,
                weighted ? options_.class_weights[sample.label] : 1);
    ragged = ragged || lengths_[b] != longest;
  }
  input_ =
      nn::Input(x_.data(), chosen.size(), longest, channels, ragged ? lengths_.data() : nullptr);
  return {{&input_, 1},
          {std::span(targets_).first(chosen.size() * rows * width_),
           std::span(weights_).first(chosen.size() * rows)},
          position};
}

}  // namespace neuma::train
