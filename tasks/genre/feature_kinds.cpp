// `neuma features` for audio, and pictures of beat matrices.
#include <neuma/audio/descriptors.h>
#include <neuma/audio/mel.h>
#include <neuma/audio/signals.h>
#include <neuma/base/error.h>
#include <neuma/base/text.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/listening.h>

#include <algorithm>

namespace neuma::genre {
namespace {

using audio::FrontEnd, audio::Row, audio::spectrum_bands;

namespace beat = audio::beat;

std::vector<std::string> numbered(std::string_view prefix, std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = cat(prefix, i);
  return names;
}

/// Beat matrices side by side, all on one scale of colour.
Image gallery(const std::vector<std::vector<Row>>& rows) {
  constexpr std::size_t cell = 5, gap = 8;
  constexpr std::size_t across = cell * beat::bins + gap, down = cell * beat::bands + gap;
  std::size_t longest = 1;
  for (const auto& row : rows) longest = std::max(longest, row.size());
  Image image(longest * across - gap, rows.size() * down - gap);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    for (std::size_t i = 0; i < rows[r].size(); ++i) {
      const audio::Signals by_bin = audio::transposed({{beat::bands, beat::bins}, rows[r][i]});
      image.paste(heat_map(by_bin, beat::bands, {-3.5, 1.5, cell, cell}), i * across, r * down);
    }
  }
  return image;
}

class AudioKind : public FeatureKind {
 public:
  std::span<const std::string_view> endings() const override { return audio::endings; }
};

class BeatKind final : public AudioKind {
 public:
  std::string_view name() const override { return "beat"; }
  std::string_view summary() const override {
    return "a beat matrix, 24 bands x 32 rates of pulse, for each 30 s";
  }
  nn::Shape row_shape(const Settings& /*settings*/) const override {
    return {beat::bands, beat::bins};
  }

  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    std::vector<std::string> names(beat::size);
    for (std::size_t i = 0; i < beat::size; ++i)
      names[i] = cat("band", i / beat::bins, "_beat", i % beat::bins);
    return names;
  }

  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    sink(audio::beat_matrices(reader_of(input)));
  }

  /// Five minutes to a line.
  Image picture(Row matrices, const Settings& /*settings*/) const override {
    std::vector<std::vector<Row>> rows;
    for (std::size_t i = 0; i < matrices.size() / beat::size; ++i) {
      if (i % 10 == 0) rows.emplace_back();
      rows.back().push_back(matrices.subspan(i * beat::size, beat::size));
    }
    return gallery(rows);
  }
};

class SpectrumKind final : public AudioKind {
 public:
  std::string_view name() const override { return "spectrum"; }
  std::string_view summary() const override {
    return "the levels of 70 bands in each 1/30 s, which genre-elman hears";
  }
  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    return numbered("band", spectrum_bands);
  }

  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    // Row t is the file's frame t, so its silences stay.
    FrontEnd(FrontEnd::Kind::spectra, {.keeps_all = true})
        .play(reader_of(input), [&](Row spectra, const audio::Block& block) {
          sink(spectra.first(block.frames() * spectrum_bands));
        });
  }

  Image picture(Row rows, const Settings& /*settings*/) const override {
    return heat_map(rows, spectrum_bands, {.cell_height = 2});
  }
};

class DescriptorKind final : public AudioKind {
 public:
  std::string_view name() const override { return "genre"; }
  std::string_view summary() const override {
    return "the descriptors of timbre, rhythm and tonality that genre hears, for each 30 s";
  }

  /// The group "timbre: spectral balance" has the columns timbre_spectral_balance_0 and so on.
  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    const audio::Descriptors layout = audio::descriptors_of({});
    std::vector<std::string> names;
    for (std::size_t group = 0; group < layout.group_ends.size(); ++group) {
      std::string prefix = lower(layout.group_names[group]) + ' ';
      std::erase(prefix, ':');
      std::ranges::replace(prefix, ' ', '_');
      for (std::string& name : numbered(prefix, layout.group_ends[group] - names.size()))
        names.push_back(std::move(name));
    }
    return names;
  }

  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    bool has_rows = false;
    FrontEnd(FrontEnd::Kind::samples).play(reader_of(input), [&](Row samples, const audio::Block&) {
      sink(audio::descriptors_of(samples).values);
      has_rows = true;
    });
    if (!has_rows) fail(input.name, ": there is only silence in it, which has no descriptors");
  }

  Image picture(Row rows, const Settings& /*settings*/) const override {
    return heat_map(rows, audio::descriptor_count(), {-4, 4, 8, 1});
  }
};

constexpr Setting mel_settings[] = {
    Setting::count("rate", 22050, "resample to this rate (librosa's sr)", audio::lowest_rate,
                   audio::highest_rate),
    Setting::count("fft", 2048, "samples in a frame (n_fft)", 2, 1 << 16),
    Setting::count("hop", 512, "samples from frame to frame (hop_length)", 1, 1 << 16),
    Setting::count("bands", 128, "mel bands (n_mels)", 1, 4096),
    Setting::real("lowest", 0, "in Hz (fmin)"),
    Setting::real("highest", 0, "in Hz (fmax); 0 is half the rate"),
    Setting::count("coefficients", 20, "how many to keep (n_mfcc)")};

audio::MelOptions mel_options(const Settings& settings) {
  return {static_cast<int>(settings.count("rate")),
          settings.count("fft"),
          settings.count("hop"),
          settings.count("bands"),
          settings.real("lowest"),
          settings.real("highest")};
}

/// The mel bands or, if `cepstral`, their cosine transform.
class MelKind final : public AudioKind {
 public:
  explicit MelKind(bool cepstral) : cepstral_(cepstral) {}

  std::string_view name() const override { return cepstral_ ? "mfcc" : "mel"; }
  std::string_view summary() const override {
    return cepstral_ ? "mel-frequency cepstral coefficients, as librosa's"
                     : "a mel spectrogram of powers, as librosa's";
  }
  std::vector<Setting> settings() const override {
    return {std::begin(mel_settings), std::end(mel_settings) - (cepstral_ ? 0 : 1)};
  }

  std::vector<std::string> columns(const Settings& settings) const override {
    mel_options(settings).check(width(settings));
    return numbered(name(), width(settings));
  }

  void extract(const Content& input, const Settings& settings, Sink sink) const override {
    if (!cepstral_) return audio::stream_mel(reader_of(input), mel_options(settings), sink);
    audio::stream_mfcc(reader_of(input), mel_options(settings), width(settings), sink);
  }

  Image picture(Row rows, const Settings& settings) const override {
    const std::size_t count = width(settings);
    if (cepstral_) {  // Each on a scale of its own, or the first would drown the rest.
      const audio::Signals scaled =
          transposed(standardized(audio::transposed({{rows.size() / count, count}, rows})));
      return heat_map(scaled, count, {-3, 3, 1, 8});
    }
    std::vector<float> decibels(rows.begin(), rows.end());
    audio::to_decibels(decibels, rows[nn::argmax(rows)]);
    return heat_map(decibels, count, {.cell_height = 2});
  }

 private:
  std::size_t width(const Settings& settings) const {
    return settings.count(cepstral_ ? "coefficients" : "bands");
  }

  bool cepstral_;
};

}  // namespace

std::vector<const FeatureKind*> feature_kinds() {
  static const BeatKind beat;
  static const SpectrumKind spectrum;
  static const MelKind mel(false), mfcc(true);
  static const DescriptorKind descriptors;
  return {&beat, &spectrum, &descriptors, &mel, &mfcc};
}

Image picture(const train::Dataset& beat_matrices) {
  std::vector<std::vector<Row>> rows(beat_matrices.labels.size());
  for (const train::Sample& sample : beat_matrices.samples) {
    std::vector<Row>& row = rows.at(sample.label);
    if (row.size() < 6) row.push_back(sample.x);
  }
  return gallery(rows);
}

}  // namespace neuma::genre
