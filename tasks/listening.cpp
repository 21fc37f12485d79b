#include <neuma/audio/descriptors.h>
#include <neuma/base/error.h>
#include <neuma/tasks/listening.h>

namespace neuma {

std::optional<Listening> listening_for(const Json* features) {
  if (features == nullptr || features->find("kind") == nullptr) return std::nullopt;
  // A model without the key "hears" was trained with its clips' own silences and offsets left in.
  // It keeps such as a clip may have.
  audio::GateOptions gate{45, 150, 150, 0.1F};
  if (const Json* hears = features->find("hears"))
    gate = {.needs_music = hears->string() == "music"};

  using enum audio::FrontEnd::Kind;
  const std::string kind = (*features)["kind"].string();
  if (kind == "beat") return {{beat_matrix, gate, {audio::beat::size}}};
  if (kind == "spectrum") return {{spectra, gate, {audio::beat::frames, audio::spectrum_bands}}};
  if (kind != "descriptors") return std::nullopt;
  const Json* given = features->find("version");
  const std::size_t number = given != nullptr ? given->count() : 1;
  if (number < 1 || number > audio::descriptor_version)
    fail("the model needs version ", number, " of the descriptors, which this release lacks");
  const auto version = static_cast<int>(number);
  return {{samples, gate, {audio::descriptor_count(version)}, version}};
}

audio::Reader reader_of(const Content& input) {
  if (!input.samples) return audio::Reader(input.path("audio"));
  return {input.name, *input.samples, input.rate, input.channels};
}

}  // namespace neuma
