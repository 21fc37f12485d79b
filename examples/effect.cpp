// A real-time host that changes amplifiers as it plays, without a lock or a click.
//
//     examples/effect                            two synthetic amplifiers, on a synthetic tone
//     examples/effect CLEAN.wav A.nam B.nam...   each in turn, into effect.wav
#include <neuma/audio/reader.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/error.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/tasks/embed/audio_effect.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <future>
#include <thread>

using namespace neuma;
constexpr std::size_t rate = 48000, block = 64, fade = 2048;

/// The audio thread only moves pointers. The other thread builds effects, and frees the old ones.
class Host {
 public:
  bool change_to(const nn::Model& model) {
    if (is_changing_) return false;
    next_ = std::make_unique<embed::AudioEffect>(model, embed::AudioEffectOptions{rate});
    is_changing_ = true;  // From here on, next_ belongs to the audio thread.
    return true;
  }
  void callback(std::span<float> samples) {  // At most `block` of them.
    const bool is_changing = is_changing_;
    float incoming[block];
    if (is_changing) next_->process(samples, {incoming, samples.size()});
    if (playing_) playing_->process(samples, samples);
    for (std::size_t t = 0; is_changing && t < samples.size(); ++t)
      samples[t] = std::lerp(samples[t], incoming[t], std::min(++faded_ / fade, 1.0F));
    if (faded_ < fade) return;
    faded_ = 0;
    playing_.swap(next_);
    is_changing_ = false;
  }

 private:
  std::unique_ptr<embed::AudioEffect> playing_, next_;
  std::atomic<bool> is_changing_ = false;
  float faded_ = 0;
};

int main(int argc, char** argv) try {
  std::vector<float> sound(rate);
  for (std::size_t t = 0; t < rate; ++t) sound[t] = std::sin(static_cast<float>(t) / 50) / 2;
  if (argc > 1) sound = audio::load_mono(argv[1], rate);
  std::vector<nn::Model> amps;
  for (int n = 2; n < argc; ++n) amps.push_back(nn::load_nam(argv[n]));
  while (argc <= 2 && amps.size() < 2) amps.emplace_back(nn::lstm_graph(8), amps.size());

  Host host;
  const auto wait_for = [start = std::chrono::steady_clock::now()](std::size_t sample) {
    std::this_thread::sleep_until(start + std::chrono::microseconds(sample * 1'000'000ULL / rate));
  };
  auto sound_card = std::async(std::launch::async, [&] {
    for (std::size_t t = 0; t < sound.size(); wait_for(t += block))
      host.callback(std::span(sound).subspan(t, std::min(block, sound.size() - t)));
  });
  std::size_t played = 0;
  for (std::size_t n = 0; n < amps.size(); wait_for(++n * sound.size() / amps.size()))
    played += host.change_to(amps[n]) ? 1 : 0;
  sound_card.get();
  audio::write_wav("effect.wav", sound, {rate, 1, audio::WavEncoding::float32});
  std::printf("wrote effect.wav; %samplifiers played: %zu\n", argc > 2 ? "" : "synthetic ", played);
} catch (const Error& error) {
  std::fprintf(stderr, "effect: %s\n", printable(error.what()).c_str());
  return 1;
}
