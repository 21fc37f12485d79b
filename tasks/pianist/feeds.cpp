#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/listener.h>

#include <algorithm>

namespace neuma::pianist {

StretchFeed::StretchFeed(const FeedOptions& options,
                         std::initializer_list<std::size_t> input_widths, std::size_t target_width)
    : options_(options), lengths_(options.batch) {
  samples = options.batch;
  time = options.crop;
  targets_.resize(samples * time * target_width);
  for (const std::size_t width : input_widths) {
    const std::vector<float>& x = buffers_.emplace_back(samples * time * width);
    inputs_.emplace_back(x.data(), samples, time, width, lengths_.data());
  }
}

train::Batch StretchFeed::batch(std::size_t epoch, std::size_t step) {
  parallel_for(samples, [&](std::size_t b) {
    const Stretch stretch = draw((epoch * batches + step) * samples + b);
    lengths_[b] = stretch.length;
    fill(stretch, b * time);
  });
  return {inputs_, {targets_}};
}

void StretchFeed::count_piece(std::size_t length, Room room) {
  rooms_.push_back(room);
  starts_.push_back(starts_.back() + length - 1);
  batches = options_.batches > 0 ? options_.batches : nn::divide_up(starts_.back(), samples * time);
}

void StretchFeed::clear(std::size_t row, std::size_t end) {
  for (std::size_t n = 0; n < inputs_.size(); ++n)
    std::fill_n(buffers_[n].data() + row * inputs_[n].channels, (end - row) * inputs_[n].channels,
                0.0F);
  std::fill_n(targets_.data() + row, end - row, 0.0F);
}

/// Stretch n starts at the fraction n / golden ratio of all the music, so any run of them covers it
/// more evenly than independent draws would.
StretchFeed::Stretch StretchFeed::draw(std::uint64_t number) const {
  const double share =
      static_cast<double>((mix(options_.seed) + number * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
  const auto place = static_cast<std::size_t>(share * static_cast<double>(starts_.back()));
  const std::size_t piece =
      std::upper_bound(starts_.begin(), starts_.end() - 1, place) - starts_.begin() - 1;
  const std::size_t targets = starts_[piece + 1] - starts_[piece];
  const std::size_t length = std::min(time, targets);
  // Centring it gives a piece's first and last steps their share.
  const std::size_t first = std::max(place - starts_[piece], length / 2) - length / 2;
  const Room room = rooms_[piece];
  const std::size_t key = Random(options_.seed, number).below(room.down + room.up + 1);
  return {piece, std::min(first, targets - length), length, static_cast<int>(key) - room.down,
          number};
}

namespace {

StretchFeed::Room room_of(const train::Sample& piece, int most) {
  StretchFeed::Room room{most, most};
  for (const Event event : events_of(piece)) {
    if (event.kind() != Event::Kind::on) continue;
    room.down = std::min(room.down, event.value());
    room.up = std::min(room.up, midi::pitch_count - 1 - event.value());
  }
  return room;
}

class EventFeed final : public StretchFeed {
 public:
  EventFeed(const train::Dataset& data, const FeedOptions& options)
      : StretchFeed(options, {fact_width, pointer_width}, 1), pieces_(data.size()) {
    parallel_job(data.size(), [&](std::size_t n) {
      Piece& piece = pieces_[n];
      piece.events = events_of(data.samples[n]);
      Listener listener(piece.memory);
      for (std::size_t i = 0; i < piece.events.size(); ++i) {
        if (i % bookmark_gap == 0) piece.bookmarks.push_back(listener);
        piece.memory.add(piece.events[i]);
        listener.hear(piece.events[i]);
      }
    });
    for (const train::Sample& piece : data.samples)
      count_piece(piece.x.size(), room_of(piece, options.transposition));
  }

 private:
  static constexpr std::size_t bookmark_gap = 256;
  struct Piece {
    std::vector<Event> events;
    Memory memory;
    std::vector<Listener> bookmarks;
  };

  void fill(const Stretch& stretch, std::size_t row) override {
    const Piece& piece = pieces_[stretch.piece];
    Listener listener = piece.bookmarks[stretch.first / bookmark_gap];
    const std::size_t end = row + time;
    for (std::size_t i = stretch.first / bookmark_gap * bookmark_gap;
         i < stretch.first + stretch.length; ++i) {
      listener.hear(piece.events[i]);
      if (i < stretch.first) continue;
      listener.describe(stretch.semitones, input(0, row), input(1, row));
      targets_[row++] = piece.events[i + 1].transposed(stretch.semitones).id;
    }
    clear(row, end);
  }

  std::vector<Piece> pieces_;
};

class RollFeed final : public StretchFeed {
 public:
  RollFeed(const train::Dataset& data, const FeedOptions& options)
      : StretchFeed(options, {midi::pitch_count}, midi::pitch_count) {
    for (const train::Sample& piece : data.samples) {
      rolls_.push_back(midi::piano_roll(to_score(events_of(piece)), options.frame_rate));
      count_piece(std::max<std::size_t>(rolls_.back().frames, 2),
                  room_of(piece, options.transposition));
    }
  }

 private:
  void fill(const Stretch& stretch, std::size_t row) override {
    const midi::PianoRoll& roll = rolls_[stretch.piece];
    for (std::size_t t = 0; t < time; ++t, ++row) {
      write_frame(roll, stretch.first + t, stretch.semitones, input(0, row));
      write_frame(roll, stretch.first + t + 1, stretch.semitones,
                  &targets_[row * midi::pitch_count]);
    }
  }

  std::vector<midi::PianoRoll> rolls_;
};

}  // namespace

std::vector<float> numbers_of(std::span<const Event> events) {
  std::vector<float> numbers;
  for (const Event event : events) numbers.push_back(event.id);
  return numbers;
}

std::vector<Event> events_of(const train::Sample& piece) {
  std::vector<Event> events;
  for (const float number : piece.x) events.push_back(Event::numbered(static_cast<int>(number)));
  return events;
}

void write_frame(const midi::PianoRoll& roll, std::size_t frame, int semitones, float* keys) {
  std::fill_n(keys, midi::pitch_count, 0.0F);
  for (int pitch = 0; pitch < midi::pitch_count && frame < roll.frames; ++pitch) {
    if (roll.at(frame, pitch) > 0) keys[pitch + semitones] = 1;
  }
}

std::unique_ptr<train::Feed> make_feed(const train::Dataset& pieces, const FeedOptions& options) {
  if (options.encoding == Encoding::roll) return std::make_unique<RollFeed>(pieces, options);
  return std::make_unique<EventFeed>(pieces, options);
}

}  // namespace neuma::pianist
