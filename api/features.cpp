#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/base/spool.h>
#include <neuma/base/table.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/pooled_rows.h>

#include <algorithm>

namespace neuma::api {
namespace {

std::vector<Variant> kinds() {
  std::vector<Variant> variants;
  for (const FeatureKind* kind : all_feature_kinds())
    variants.push_back({kind->name(), kind->summary(), kind->settings()});
  return variants;
}

/// Where the rows go: a table, a .npy array, a picture, or the result.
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
    } else if (!path_.empty() || !call.result.as_json) {
      path_.empty() ? table_.emplace(call.result, '\t') : table_.emplace(path_);
    } else {
      call.result.value_names = columns_;
      call.result.row_shape = kind.row_shape(call.flags);
    }
  }

  /// Whether rows go into a record. A failure must not leave a printed one open.
  bool gives_values() const { return path_.empty() && !table_; }

  std::size_t width() const { return columns_.size(); }

  void add(const train::LabelledFile& file, std::span<const float> rows) {
    if (array_) {
      array_->add(rows);
    } else if (gives_values()) {
      call_.result.add_values(record_of(file), rows, columns_.size());
    } else if (!table_) {
      (drawn_ ? *drawn_ : drawn_.emplace(columns_.size(), widest_picture)).add(rows);
    }
    for (; !rows.empty(); rows = rows.subspan(columns_.size()), ++rows_) {
      if (table_) add_to_table(file, rows.first(columns_.size()));
    }
  }

  /// A record says where a file's rows are in the output or, without one, among the values.
  void end_file(const train::LabelledFile& file) {
    const std::size_t count = rows_ - first_row_;
    Json record = record_of(file);
    record.set("rows", count);
    if (call_.result.as_json) call_.result.add(record);
    if (drawn_ && count > 0) add_picture(kind_.picture(drawn_->means(), call_.flags));
    drawn_.reset();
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
  static constexpr std::size_t widest_picture = 1 << 15, gap = 4;

  Json record_of(const train::LabelledFile& file) const {
    return Json::object({{"file", file.path}, {"first_row", first_row_}});
  }

  void add_to_table(const train::LabelledFile& file, std::span<const float> row) {
    if (rows_ == 0)
      (labelled_ ? table_->add("file").add("label") : table_->add("file")).add(columns_).end_row();
    const std::size_t slash = file.name.find('/');
    table_->add(file.path);
    if (labelled_) table_->add(file.name.substr(0, slash == std::string::npos ? 0 : slash));
    table_->add(row).end_row();
  }

  void add_picture(Image picture) {
    width_ = std::max(width_, picture.width());
    height_ += picture.height() + gap;
    if (width_ * (height_ - gap) > Image::most_pixels)
      fail(path_, ": a picture of all these files is past the limit of ", Image::most_pixels,
           " pixels");
    pictures_.push_back(std::move(picture));
  }

  Image stacked_pictures() const {
    Image all(width_, height_ - gap);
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
  std::optional<PooledRows> drawn_;
  std::vector<Image> pictures_;
  std::size_t width_ = 0, height_ = 0;  // Of them all.
  std::size_t rows_ = 0, first_row_ = 0;
};

void run_features(const Call& call) {
  const auto& all = all_feature_kinds();
  const FeatureKind& kind = **std::find_if(all.begin(), all.end(),
                                           [&](auto* k) { return k->name() == call.arguments[0]; });
  const std::string path = call.output("output", {".tsv", ".csv", ".npy", ".png"});
  const std::vector<train::LabelledFile> files =
      call.files(std::span(call.arguments).subspan(1), kind.endings());
  const bool labelled = std::any_of(files.begin(), files.end(), [](auto& file) {
    return file.name.find('/') != std::string::npos;
  });
  Destination destination(call, kind, path, labelled);

  // A single file's rows pass straight through. Among several, a file's rows wait until it has been
  // read to its end without an error.
  const bool passes = files.size() == 1 && (!destination.gives_values() || call.result.is_kept);
  const std::size_t columns = destination.width();
  std::vector<std::unique_ptr<Spool>> waiting(files.size());
  const auto read = [&](std::size_t i) {
    auto own = std::make_unique<Spool>(columns);
    kind.extract(files[i].path, call.flags, [&](std::span<const float> rows) {
      passes ? destination.add(files[i], rows) : own->add(rows);
    });
    waiting[i] = std::move(own);
  };
  const auto use = [&](std::size_t i) {
    waiting[i]->drain([&](std::span<const float> rows) { destination.add(files[i], rows); });
    destination.end_file(files[i]);
  };
  // Rows take about as much room as their file, so few long files are read ahead.
  std::uint64_t largest = 1;
  for (const train::LabelledFile& file : files)
    largest = std::max(largest, status_of(file.path).size);
  const std::size_t ahead = std::clamp<std::uint64_t>((1 << 27) / largest, 1, 16) * thread_count();
  with_workers([&] { train::for_each_file(files, call.result, read, use, ahead); });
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

}  // namespace neuma::api
