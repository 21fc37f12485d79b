#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/table/encoding.h>
#include <neuma/train/prepare.h>

#include <cmath>

namespace neuma::table {
namespace {

constexpr double days_in_year = 365.2425;
constexpr std::string_view channel_names[] = {"value",   "gap",  "category", "rare",
                                              "weekday", "sine", "cosine"};
constexpr std::string_view weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                         "Friday", "Saturday", "Sunday"};

/// What the training part has in a column.
struct Summary {
  double sum = 0;
  std::size_t gaps = 0;
  float least = INFINITY, most = -INFINITY;
  bool has_fractions = false;
  std::vector<std::size_t> counts;  // Of each category, and of all others.

  void add(const Column& column, float value) {
    least = std::min(least, value);
    most = std::max(most, value);
    has_fractions |= value != std::floor(value);
    if (column.kind != Column::Kind::category) return;
    counts.resize(column.categories.size() + 1);
    ++counts.at(static_cast<std::size_t>(value));
  }
};

/// What a column's value means to whoever feeds an exported network.
std::string value_name(const Column& column) {
  if (column.kind == Column::Kind::date)
    return cat(column.name, " in days since 1970, less ", column.origin);
  if (column.kind == Column::Kind::flag) return column.name + " as 1 or 0";
  if (column.kind != Column::Kind::number) return column.name + " in seconds";
  return cat(column.name, column.origin != 0 ? cat(" less ", column.origin) : "",
             column.scale != 1 ? cat(", times ", column.scale) : "");
}

}  // namespace

bool has_gap(std::span<const float> values) {
  // With no early exit and a fixed length, the inner loop becomes vector code.
  constexpr std::size_t block = 8;
  int any = 0;
  for (; values.size() >= block; values = values.subspan(block)) {
    for (std::size_t i = 0; i < block; ++i) any |= std::isnan(values[i]);
  }
  for (const float value : values) any |= std::isnan(value);
  return any != 0;
}

Encoding::Encoding(const train::Dataset& training)
    : columns_(load_columns(training.features, "inputs")) {
  const std::size_t width = columns_.size();
  Rows special;
  for (std::size_t c = 0; c < width; ++c) {
    if (columns_[c].kind == Column::Kind::category || columns_[c].kind == Column::Kind::date)
      special.push_back(c);
  }
  std::vector<Summary> summaries(width);
  std::size_t rows = 0;
  for (const train::Sample& sample : training.samples) {
    for (const float* row = sample.x.data(); row != sample.x.data() + sample.x.size();
         row += width, ++rows) {
      for (std::size_t c = 0; c < width; ++c) {
        summaries[c].gaps += std::isnan(row[c]);
        summaries[c].sum += std::isnan(row[c]) ? 0 : row[c];
      }
      for (const std::size_t c : special) {
        if (!std::isnan(row[c])) summaries[c].add(columns_[c], row[c]);
      }
    }
  }

  // Long tables get fewer inputs for each column, so that they fill about 2^26 floats at most.
  const std::size_t most_categories =
      std::clamp<std::size_t>((1 << 26) / (1 + rows * special.size()), 32, 256);
  for (std::size_t c = 0; c < width; ++c) {
    const Summary& summary = summaries[c];
    const Column::Kind kind = columns_[c].kind;
    fills_.push_back(summary.gaps < rows ? static_cast<float>(summary.sum / (rows - summary.gaps))
                                         : 0);
    if (kind == Column::Kind::category) {
      add_categories(c, summary.counts, most_categories);
    } else if (!columns_[c].calendar_only) {
      channels_.push_back({Channel::Kind::value, c});
    }
    if (kind == Column::Kind::date)
      add_calendar(c, summary.most - summary.least, summary.has_fractions);
    if (kind == Column::Kind::clock) {
      channels_.push_back({Channel::Kind::sine, c, seconds_in_day});
      channels_.push_back({Channel::Kind::cosine, c, seconds_in_day});
    }
    if (summary.gaps > 0) channels_.push_back({Channel::Kind::gap, c});
  }
}

/// Where there are many, those that occur once share an input with the rest.
void Encoding::add_categories(std::size_t column, const std::vector<std::size_t>& counts,
                              std::size_t most) {
  Rows seen;
  for (std::size_t code = 0; code + 1 < counts.size(); ++code) {
    if (counts[code] > 0) seen.push_back(code);
  }
  const std::vector<std::string>& names = columns_[column].categories;
  std::ranges::sort(seen, [&](std::size_t a, std::size_t b) {
    return std::tie(counts[b], names[a]) < std::tie(counts[a], names[b]);
  });
  std::size_t kept = std::min(seen.size(), most);
  while (seen.size() > 32 && kept > 0 && counts[seen[kept - 1]] == 1) --kept;
  for (std::size_t i = 0; i < kept; ++i)
    channels_.push_back({Channel::Kind::category, column, static_cast<double>(seen[i])});
  if (kept < seen.size() || (!counts.empty() && counts.back() > 0))
    channels_.push_back({Channel::Kind::rare, column});
}

/// A cycle is an input only if the training part goes through it; else it would just tell the date.
void Encoding::add_calendar(std::size_t column, double days, bool has_hours) {
  const double turns = columns_[column].calendar_only ? 2 : 0.9;
  for (const double period : {days_in_year, 1.0}) {
    if (days < turns * period || (period == 1 && !has_hours)) continue;
    channels_.push_back({Channel::Kind::sine, column, period});
    channels_.push_back({Channel::Kind::cosine, column, period});
  }
  for (int day = 0; day < 7 && days >= 14; ++day)
    channels_.push_back({Channel::Kind::weekday, column, static_cast<double>(day)});
}

Encoding::Encoding(const Json& info) : columns_(load_columns(info["features"], "inputs")) {
  const Json* saved = info.find("encoding");
  if (saved != nullptr) fills_ = (*saved)["fills"].floats();
  if (saved != nullptr && fills_.size() != columns_.size())
    fail("the model's encoding does not fit its columns");
  const Json* channels = saved != nullptr ? saved->find("channels") : nullptr;
  if (channels == nullptr) {
    for (std::size_t c = 0; c < columns_.size(); ++c)
      channels_.push_back({Channel::Kind::value, c});
    return;
  }
  for (const Json& entry : channels->items()) {
    const auto* kind = std::ranges::find(channel_names, entry["kind"].string());
    const Channel channel{static_cast<Channel::Kind>(kind - channel_names), entry["column"].count(),
                          entry["argument"].number()};
    const bool fits = kind != std::end(channel_names) && channel.column < columns_.size() &&
                      channel.argument >= 0 &&
                      (channel.kind != Channel::Kind::category ||
                       channel.argument < columns_[channel.column].categories.size()) &&
                      (channel.kind != Channel::Kind::weekday || channel.argument < 7);
    if (!fits) fail("the model's encoding does not fit its columns");
    channels_.push_back(channel);
  }
}

void Encoding::save(Json& info) const {
  std::vector<Column> used = columns_;
  for (Column& column : used) column.categories.clear();
  for (const auto& [kind, column, argument] : channels_) {
    if (kind != Channel::Kind::category) continue;
    const auto code = static_cast<std::size_t>(argument);
    std::vector<std::string>& names = used[column].categories;
    names.resize(std::max(names.size(), code + 1));
    names[code] = columns_[column].categories[code];
  }
  Json features = info["features"];
  save_columns(used, "inputs", features);
  info.set("features", std::move(features));

  Json saved = Json::object({{"fills", Json::array(fills_)}}), channels;
  for (const Channel& channel : is_plain() ? std::span<const Channel>() : channels_) {
    channels.push(Json::object({{"kind", channel_names[static_cast<int>(channel.kind)]},
                                {"column", channel.column},
                                {"argument", channel.argument}}));
  }
  if (!channels.is_null()) {
    saved.set("channels", std::move(channels));
    info.set("encoded_inputs", Json::array(names()));
  }
  info.set("encoding", std::move(saved));
}

bool Encoding::is_plain() const {
  return channels_.size() == columns_.size() && std::ranges::all_of(columns_, &Column::is_plain);
}

bool Encoding::has_categories() const {
  return std::ranges::count(columns_, Column::Kind::category, &Column::kind) > 0;
}

bool Encoding::changes(const train::Dataset& data) const {
  return !is_plain() || std::ranges::any_of(data.samples, has_gap, &train::Sample::x);
}

void Encoding::encode(const float* row, float* inputs) const {
  std::size_t matched = columns_.size();  // The last column whose category had an input.
  for (const auto& [kind, column, argument] : channels_) {
    if (kind == Channel::Kind::category) {  // Most inputs are, and they need no more than this.
      const int is_hot = row[column] == argument;
      matched ^= (matched ^ column) & -static_cast<std::size_t>(is_hot);
      *inputs++ = static_cast<float>(is_hot);
      continue;
    }
    const bool is_gap = std::isnan(row[column]);
    const float value = is_gap ? fills_[column] : row[column];
    const double time = value + columns_[column].origin;
    float input = 0;
    switch (kind) {
      case Channel::Kind::value: input = value; break;
      case Channel::Kind::gap: input = is_gap; break;
      case Channel::Kind::category: break;
      case Channel::Kind::rare: input = !is_gap && matched != column; break;
      case Channel::Kind::weekday:  // 1970 began on a Thursday.
        input = !is_gap && std::floor(time + 3) - 7 * std::floor((time + 3) / 7) == argument;
        break;
      case Channel::Kind::sine: input = is_gap ? 0 : math::sin_pi(2 * time / argument); break;
      case Channel::Kind::cosine: input = is_gap ? 0 : math::cos_pi(2 * time / argument); break;
    }
    *inputs++ = input;
  }
}

void Encoding::check_gaps(const train::Dataset& data) const {
  if (!fills_.empty()) return;
  const auto found = std::ranges::find_if(data.samples, has_gap, &train::Sample::x);
  if (found == data.samples.end()) return;
  const train::Sample sample = *found;
  const std::size_t at =
      std::ranges::find_if(sample.x, [](float x) { return std::isnan(x); }) - sample.x.begin();
  const train::Source& source = data.sources[sample.source];
  fail(source.path, ": ", source.name, " has no value for '", columns_[at % columns_.size()].name,
       "', and this model does not record what to fill gaps with");
}

std::size_t Encoding::width_for(const train::Dataset& data) const {
  if (channels_.empty()) fail("no column has a value to learn from");
  return data.samples.empty() ? 0 : data.samples[0].x.size() / columns_.size() * channels_.size();
}

void Encoding::apply(std::span<const float> sample, float* inputs) const {
  for (std::size_t i = 0; i < sample.size(); i += columns_.size(), inputs += channels_.size())
    encode(&sample[i], inputs);
}

std::vector<float> Encoding::apply(train::Dataset& data) const {
  if (!changes(data)) return {};
  check_gaps(data);
  const std::size_t from = columns_.size(), to = channels_.size(), width = width_for(data);
  std::vector<float> values(data.size() * width);
  parallel_ranges(data.size(), 4096, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) apply(data.samples[i].x, &values[i * width]);
  });
  data.set_rows(&train::Sample::x, values);
  data.shape =
      data.shape.rank() == 2 ? nn::Shape{data.shape[0], to} : nn::Shape{data.shape[0] / from * to};
  data.columns.clear();
  for (std::size_t i = 0; data.shape.back() == to && i < to; ++i)
    data.columns.push_back(columns_[channels_[i].column].name);
  return values;
}

nn::Scaler Encoding::scaler_for(const train::Dataset& encoded) const {
  nn::Scaler scaler = train::fit_scaler(encoded);
  for (std::size_t i = 0; i < scaler.deviation.size(); ++i) {
    if (channels_[i % channels_.size()].kind != Channel::Kind::value) scaler.deviation[i] = 1;
  }
  return scaler;
}

bool Encoding::is_unfamiliar(std::span<const float> row) const {
  std::vector<char> is_known(columns_.size());
  for (const auto& [kind, column, argument] : channels_)
    is_known[column] |=
        kind == Channel::Kind::rare || (kind == Channel::Kind::category && row[column] == argument);
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    if (columns_[c].kind == Column::Kind::category && !is_known[c] && !std::isnan(row[c]))
      return true;
  }
  return false;
}

std::string Encoding::name_of(const Channel& channel) const {
  const Column& column = columns_[channel.column];
  const auto number = static_cast<std::size_t>(channel.argument);
  switch (channel.kind) {
    case Channel::Kind::value: return value_name(column);
    case Channel::Kind::gap: return column.name + " is missing";
    case Channel::Kind::category: return cat(column.name, " = ", column.categories[number]);
    case Channel::Kind::rare: return column.name + " is any other";
    case Channel::Kind::weekday: return cat(column.name, " is a ", weekdays[number]);
    default:
      return cat(channel_names[static_cast<int>(channel.kind)], " of ", column.name, " in its ",
                 channel.argument == days_in_year ? "year" : "day");
  }
}

std::vector<std::string> Encoding::names() const {
  std::vector<std::string> all;
  all.reserve(channels_.size());
  for (const Channel& channel : channels_) all.push_back(name_of(channel));
  return all;
}

std::string Encoding::text() const {
  constexpr std::size_t most_lines = 60, most_named = 5;
  if (is_plain()) return "";
  std::vector<std::vector<const Channel*>> own(columns_.size());
  for (const Channel& channel : channels_) own[channel.column].push_back(&channel);
  std::size_t width = 0, unlisted = 0;
  for (const Column& column : columns_) width = std::max(width, width_of(printable(column.name)));
  std::string text;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const Column& column = columns_[c];
    if (columns_.size() > most_lines && column.is_plain() && own[c].size() == 1) {
      ++unlisted;
      continue;
    }
    constexpr std::string_view kinds[] = {"number", "yes or no",   "one-hot",
                                          "date",   "time of day", "duration"};
    std::vector<std::string> parts;
    for (const Channel* channel : own[c]) {
      const auto [kind, place, argument] = *channel;
      if (kind == Channel::Kind::value && column.kind == Column::Kind::date)
        parts.emplace_back("days");
      if (kind == Channel::Kind::value && column.kind != Column::Kind::date && !column.is_plain())
        parts.push_back(value_name(column).substr(column.name.size() + 1));
      if (kind == Channel::Kind::category && parts.size() <= most_named)
        parts.push_back(parts.size() < most_named
                            ? column.categories[static_cast<std::size_t>(argument)]
                            : "...");
      if (kind == Channel::Kind::rare) parts.emplace_back("any other");
      if (kind == Channel::Kind::sine)
        parts.emplace_back(argument == days_in_year ? "season" : "hour");
      if (kind == Channel::Kind::weekday && argument == 0) parts.emplace_back("weekday");
      if (kind == Channel::Kind::gap)
        parts.push_back(column.kind == Column::Kind::category
                            ? "a gap"
                            : cat("gaps are marked and filled with the mean, ", fills_[c]));
    }
    text += cat("  ", pad_right(printable(column.name), width), "  ",
                kinds[static_cast<int>(column.kind)], parts.empty() ? "" : ": ",
                printable(join(parts, ", ")),
                own[c].size() != 1 ? cat(" (", counted(own[c].size(), "input"), ')') : "", '\n');
  }
  return unlisted > 0 ? cat(text, "  and ", counted(unlisted, "column"), " of plain numbers\n")
                      : text;
}

}  // namespace neuma::table
