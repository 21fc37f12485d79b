// Pieces as rows of numbers, between which a distance means something.
#pragma once

#include <neuma/nn/scaler.h>
#include <neuma/tasks/map/piece_features.h>
#include <neuma/train/folder.h>

#include <optional>

namespace neuma::map {

/// The endings of both kinds, and the kind that a path's ending suggests.
std::span<const std::string_view> endings();
Kind kind_of(std::string_view path);
Kind commoner_kind(std::span<const train::LabelledFile> files);

struct Collection {
  std::vector<std::string> files;
  std::vector<std::string> labels;  // Each piece's folder. They only colour the report.
  nn::Tensor rows;                  // [pieces, features]
  FeatureLayout layout;
  nn::Scaler scaler;
  std::optional<Kind> kind;  // None for a table.

  /// Standardises rows, cuts them off at four deviations, so that one freak value decides no
  /// distance, and gives each group of features the same variance.
  nn::Tensor weigh(nn::Tensor some_rows) const;
};

/// Throws unless a map can have so many.
void check_piece_count(std::size_t pieces);

/// Files that cannot be read are reported to the monitor, and left out. So are those of the other
/// kind, since MIDI and audio share no features.
Collection read_collection(std::vector<train::LabelledFile> files, Kind kind,
                           train::Monitor& monitor = train::Monitor::silent());
/// The rows of a table or a .npy array are the pieces. Their features are the columns that `train
/// table` would take, encoded in the same way.
Collection read_sheet(const std::string& path, train::Monitor& monitor = train::Monitor::silent());

}  // namespace neuma::map
