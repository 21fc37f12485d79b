#include <neuma/base/error.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/melody/recipes.h>
#include <neuma/tasks/melody/training.h>

namespace neuma::melody {
namespace {

Measures measure_input(const Content& input, Scale scale) {
  Measures measures = measure(notes_of(input), scale);
  if (measures.channels.empty()) fail("it has no pitched notes");
  return measures;
}

class MelodyRecipe : public Recipe, public Explainer {
 public:
  explicit MelodyRecipe(Method method) : method_(method) {}

  std::vector<Setting> settings() const override {
    return {Setting::text("labels", "TABLE",
                          "take the labels from a table with the columns file and label; for a "
                          "melody, file and channels")
                .for_scoring()};
  }
  std::span<const std::string_view> endings() const override { return midi::file_endings; }

  nn::Shape shape(const Json& /*features*/) const override {
    return {method_ == Method::lda ? std::size_t{column::basic_count}
                                   : feature_names(Scale::relative).size()};
  }

  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool /*augment*/) const override {
    const midi::Score score = midi::read(path);
    if (!has_enough_notes(score)) return {};
    const nn::Tensor parts = measure(score, scale_for(method_)).features;
    const std::size_t width = shape(features).back();
    std::vector<train::Clip> clips(parts.rows());
    for (std::size_t i = 0; i < clips.size(); ++i)
      clips[i].x.assign(parts.row(i).data(), parts.row(i).data() + width);
    return clips;
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    return load_songs(request, run, method_);
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    return score_parts(Finder(model), data);
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    return melody::evaluate(data, scores);
  }

  /// The label says whether the file has a melody, and further keys say where. The scores are that
  /// part's, which may be the melody on less than a half: it only has to beat the other parts.
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& /*run*/) const override {
    const midi::Score piece = notes_of(input);
    const Ranking ranking = Finder(model).rank(piece);
    const Candidate* tune = ranking.melody();
    Json place = Json::object({{"channel", {}}, {"track", {}}});
    if (!has_enough_notes(piece)) {
      place.set("unfamiliar", true);
      return {{input.name, "", {0.5F, 0.5F}, place}};
    }
    const float score = (tune != nullptr ? *tune : ranking.candidates[0]).score;
    if (tune != nullptr)
      place = Json::object({{"channel", tune->channel + 1}, {"track", tune->track + 1}});
    return {{input.name, tune != nullptr ? "melody" : "accompaniment", {1 - score, score}, place}};
  }

  Subject subject() const override { return Subject::rows; }
  /// Each part of each piece, as the learner sees it.
  train::Dataset read_rows(const nn::ModelFile& model, std::span<const train::LabelledFile> files,
                           const Run& run) const override {
    const Finder finder(model);
    train::Dataset data;
    data.labels = {"accompaniment", "melody"};
    data.columns = finder.input_names();
    data.shape = {data.columns.size()};
    std::vector<Measures> pieces(files.size());
    const auto read = [&](std::size_t i) {
      pieces[i] = measure_input(files[i].path, finder.scale());
    };
    train::for_each_file(files, *run.monitor, read, [&](std::size_t i) {
      const Measures piece = std::move(pieces[i]);
      const nn::Tensor x =
          inputs_of(finder.method(), finder.scale(), piece.features, finder.program_rates());
      for (std::size_t k = 0; k < x.rows(); ++k) {
        const Channel& part = piece.channels[k];
        const std::string name =
            cat(files[i].path, ", track ", part.track + 1, ", channel ", part.channel + 1);
        data.samples.push_back({.x = data.keep({x.row(k).begin(), x.row(k).end()}),
                                .source = data.add_source(name, name)});
      }
    });
    return data;
  }

 private:
  Method method_;
};

class LdaRecipe : public MelodyRecipe {
 public:
  LdaRecipe() : MelodyRecipe(Method::lda) {}
  std::string_view name() const override { return "melody-lda"; }
  std::string_view summary() const override {
    return "the melody channel, by Shlien's discriminant on six features";
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& /*run*/) const override {
    const Finder finder = fit_lda(training);
    nn::ModelFile model = finder.to_file();
    model.info.set("coefficients", coefficients_of(finder).json);
    return model;
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& run) const override {
    train::Evaluation evaluation = melody::evaluate(data, scores);
    const auto show = [&](std::string_view name, const Exhibit& exhibit) {
      evaluation.figures.set(name, exhibit.json);
      evaluation.text = exhibit.text + evaluation.text;
    };
    show("medians", medians_by_program(data));
    // Cross-validation alone keeps no model to describe, but it has all the data here.
    if (!run.settings.text("folds").empty() && !run.settings.is_given("output")) {
      show("coefficients", coefficients_of(fit_lda(data)));
    }
    return evaluation;
  }

  std::string describe(const nn::ModelFile& model) const override {
    return coefficients_of(Finder(model)).text;
  }
};

class BestRecipe : public MelodyRecipe {
 public:
  BestRecipe() : MelodyRecipe(Method::trees) {}
  std::string_view name() const override { return "melody"; }
  std::string_view summary() const override { return "the melody channel, by boosted trees"; }
  std::vector<Setting> settings() const override {
    return {Setting::count("trees", 400, "how many trees", 1, 100'000),
            MelodyRecipe::settings()[0]};
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    return fit_trees(training, run.settings.count("trees"), run.seed()).to_file();
  }
};

class ChannelFeatures : public FeatureKind {
 public:
  std::string_view name() const override { return "channels"; }
  std::string_view summary() const override {
    return "Shlien's six melody features, for each pitched channel of each track";
  }
  std::span<const std::string_view> endings() const override { return midi::file_endings; }

  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    return {"track", "channel", "program", "prgP",     "rpat", "zeros",
            "steps", "jumps",   "pavg",    "activity", "notes"};
  }

  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    static const ProgramRates rates = load_finder().program_rates();
    const Measures measures = measure_input(input, Scale::absolute);
    for (std::size_t i = 0; i < measures.channels.size(); ++i) {
      const Channel& part = measures.channels[i];
      const std::span<const float> x = measures.features.row(i);
      const float row[] = {part.track + 1.0F,
                           part.channel + 1.0F,
                           x[column::program],
                           rates[part.program],
                           x[column::rpat],
                           x[column::zeros],
                           x[column::steps],
                           x[column::jumps],
                           x[column::pavg],
                           x[column::activity],
                           static_cast<float>(part.notes)};
      sink(row);
    }
  }
};

}  // namespace

const Recipe& lda_recipe() {
  static const LdaRecipe recipe;
  return recipe;
}

const Recipe& best_recipe() {
  static const BestRecipe recipe;
  return recipe;
}

const FeatureKind& channel_features() {
  static const ChannelFeatures kind;
  return kind;
}

}  // namespace neuma::melody
