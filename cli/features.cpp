#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/base/table.h>
#include <neuma/base/threads.h>
#include <neuma/cli/command.h>
#include <neuma/tasks/catalogue.h>

#include <algorithm>

namespace neuma::cli {
namespace {

std::vector<Variant> kinds() {
  std::vector<Variant> variants;
  for (const FeatureKind* kind : all_feature_kinds())
    variants.push_back({kind->name(), kind->summary(), kind->settings()});
  return variants;
}

/// Where the rows go: a table, a .npy array, a picture, or the console.
class Destination {
 public:
  Destination(const Call& call, const FeatureKind& kind, std::string path, bool labelled)
      : call_(call),
        kind_(kind),
        path_(std::move(path)),
        columns_(kind.columns(call.flags)),
        labelled_(labelled) {
    if (file_ending(path_) == ".png") {
      check_png_available(path_);
    } else if (file_ending(path_) == ".npy") {
      const nn::Shape shape = kind.row_shape(call.flags);
      array_.emplace(path_, std::vector(shape.begin(), shape.end()));
    } else if (!path_.empty() || !call.console.json) {
      path_.empty() ? table_.emplace(call.console, '\t') : table_.emplace(path_);
    }
  }

  void add(const train::LabelledFile& file, std::span<const float> rows) {
    if (table_ && rows_ == 0 && !rows.empty())
      (labelled_ ? table_->add("file").add("label") : table_->add("file")).add(columns_).end_row();
    rows_ += rows.size() / columns_.size();
    if (array_) return array_->add(rows);
    if (!table_) return void(kept_.insert(kept_.end(), rows.begin(), rows.end()));
    const std::size_t slash = file.name.find('/');
    for (; !rows.empty(); rows = rows.subspan(columns_.size())) {
      table_->add(file.path);
      if (labelled_) table_->add(file.name.substr(0, slash == std::string::npos ? 0 : slash));
      table_->add(rows.first(columns_.size())).end_row();
    }
  }

  /// With --json, a line says where a file's rows are in the output or, without one, holds them.
  void end_file(const train::LabelledFile& file) {
    Json line = Json::object(
        {{"file", file.path}, {"first_row", first_row_}, {"rows", rows_ - first_row_}});
    if (path_.empty() && !table_) {
      Json values = Json::array();
      for (std::size_t at = 0; at < kept_.size(); at += columns_.size())
        values.push(Json::array(std::span(kept_).subspan(at, columns_.size())));
      line.set("values", std::move(values));
    } else if (!table_ && !array_) {
      pictures_.push_back(kind_.picture(kept_, call_.flags));
    }
    if (call_.console.json) call_.console.line(line);
    kept_.clear();
    first_row_ = rows_;
  }

  /// If no file gave any rows, an existing output stays as it is.
  void finish() {
    if (first_row_ == 0) return;
    if (table_) table_->finish();
    if (array_) array_->finish();
    if (!pictures_.empty()) write_png(path_, stacked_pictures());
  }

 private:
  Image stacked_pictures() const {
    constexpr std::size_t gap = 4;
    std::size_t width = 0;
    std::size_t height = 0;
    for (const Image& picture : pictures_) {
      width = std::max(width, picture.width());
      height += picture.height() + gap;
    }
    Image all(width, height - gap);
    std::size_t top = 0;
    for (const Image& picture : pictures_) {
      all.paste(picture, 0, top);
      top += picture.height() + gap;
    }
    return all;
  }

  const Call& call_;
  const FeatureKind& kind_;
  std::string path_;
  std::vector<std::string> columns_;
  bool labelled_;
  std::optional<TableWriter> table_;
  std::optional<NpyWriter> array_;
  std::vector<float> kept_;
  std::vector<Image> pictures_;
  std::size_t rows_ = 0, first_row_ = 0;
};

void run_features(const Call& call) {
  const auto& all = all_feature_kinds();
  const FeatureKind& kind = **std::find_if(all.begin(), all.end(),
                                           [&](auto* k) { return k->name() == call.arguments[0]; });
  const std::string path = call.output("output", {".tsv", ".csv", ".npy", ".png"});
  const std::vector<train::LabelledFile> files = call.files(1, kind.endings());
  const bool labelled = std::any_of(files.begin(), files.end(), [](auto& file) {
    return file.name.find('/') != std::string::npos;
  });
  Destination destination(call, kind, path, labelled);

  // A single file's rows pass straight through, so its length costs no memory. Among several, a
  // file's rows wait until it has been read to its end without an error.
  std::vector<std::vector<float>> waiting(files.size());
  const auto read = [&](std::size_t i) {
    kind.extract(files[i].path, call.flags, [&](std::span<const float> rows) {
      files.size() == 1 ? destination.add(files[i], rows)
                        : void(waiting[i].insert(waiting[i].end(), rows.begin(), rows.end()));
    });
  };
  const auto use = [&](std::size_t i) {
    destination.add(files[i], std::vector(std::move(waiting[i])));
    destination.end_file(files[i]);
  };
  with_workers([&] { train::for_each_file(files, call.console, read, use, 16 * thread_count()); });
  destination.finish();
}

}  // namespace

Command features_command() {
  return {"features",
          "KIND PATH...",
          "Computes features of audio or MIDI files.",
          "features beat music -o beats.tsv",
          {output_flag("OUT",
                       "a .tsv, .csv, .npy or .png file; by default, a table on standard output")},
          run_features,
          kinds};
}

}  // namespace neuma::cli
