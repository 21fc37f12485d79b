// A saved model: named parts and what is known about them, in one safetensors file.
#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/predictor.h>

#include <memory>

namespace neuma::nn {

class Model;

enum class Precision { single, half };

class ModelFile {
 public:
  static constexpr std::size_t version = 1;
  static constexpr std::uint64_t largest = std::uint64_t{2} << 30;  // Bytes.

  struct NamedPart {
    std::string name;
    std::shared_ptr<const Predictor> predictor;
  };

  ModelFile() = default;
  /// One part, "network", with the network's `info`.
  ModelFile(const Model& network);

  /// Labels, feature settings, recipe, seed, data hash: no time stamp and no path.
  Json info = Json::object();
  /// Arrays that belong to no part, such as a task's look-up table.
  Arrays extras;

  void add(std::string name, std::shared_ptr<const Predictor> predictor);
  template <std::derived_from<Predictor> Kind>
  void add(std::string name, Kind predictor) {
    add(std::move(name), std::make_shared<const Kind>(std::move(predictor)));
  }
  const std::vector<NamedPart>& parts() const { return parts_; }
  const Predictor& part(std::string_view name) const;
  /// A part that must be of one class, such as `Model`.
  template <class Kind>
  const Kind& part_as(std::string_view name) const {
    const auto* found = dynamic_cast<const Kind*>(&part(name));
    if (found == nullptr) wrong_kind(name);
    return *found;
  }

  /// Half precision stores the networks' matrices in 16 bits.
  std::string bytes(Precision precision = Precision::single) const;
  void save(const std::string& path, Precision precision = Precision::single) const;
  /// Both check the version, the checksum and each part's self-test. `custom` has a specimen of
  /// each of the user's own layers.
  static ModelFile parse(std::string_view bytes, const Layers& custom = {});
  static ModelFile load(const std::string& path, const Layers& custom = {});

 private:
  [[noreturn]] static void wrong_kind(std::string_view name);
  std::vector<NamedPart> parts_;
};

}  // namespace neuma::nn
