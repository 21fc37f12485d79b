#include <neuma/tasks/melody/channels.h>
#include <neuma/tasks/melody/tally.h>

#include <algorithm>

namespace neuma::melody {
namespace {

std::size_t count_rhythms(const std::vector<midi::Note>& notes, std::int64_t ppq) {
  const std::int64_t bar = 4 * ppq, slot = std::max<std::int64_t>(bar / 24, 1);
  Tally patterns(std::min<std::size_t>(notes.size(), notes.back().start.count / bar + 1));
  for (auto note = notes.begin(); note != notes.end();) {
    const std::int64_t bar_start = note->start.count / bar * bar;
    std::uint64_t pattern = 0;
    for (; note != notes.end() && note->start.count < bar_start + bar; ++note) {
      std::int64_t place = note->start.count - bar_start + std::max<std::int64_t>(slot / 2 - 1, 0);
      if (place >= bar) place -= bar;
      pattern |= std::uint64_t{1} << place / slot;
    }
    patterns.add(pattern);
  }
  return patterns.distinct();
}

void count_moves(const std::vector<midi::Note>& notes, std::int64_t ppq, Channel& channel) {
  const std::int64_t cell = std::max<std::int64_t>(ppq / 2, 1);
  int previous = -1;
  for (auto note = notes.begin(); note != notes.end();) {
    const std::int64_t cell_end = (note->start.count / cell + 1) * cell;
    int top = 0;
    for (; note != notes.end() && note->start.count < cell_end; ++note) {
      top = std::max<int>(top, note->pitch);
    }
    if (previous >= 0) {
      const int move = std::abs(top - previous);
      channel.zeros += move == 0;
      channel.steps += move >= 1 && move <= 3;
      channel.jumps += move > 3;
    }
    previous = top;
  }
}

double activity_of(const std::vector<midi::Note>& notes, std::int64_t ppq, std::int64_t start,
                   std::int64_t end) {
  std::int64_t until = start, silent = 0;
  for (const midi::Note& note : notes) {
    if (note.start.count - until > 8 * ppq) silent += note.start.count - until;
    until = std::max(until, note.end.count);
  }
  return end > start ? static_cast<double>(until - start - silent) / (end - start) : 1;
}

}  // namespace

std::vector<midi::Part> pitched_parts(const midi::Score& score) {
  std::vector<midi::Part> parts = parts_of(score);
  std::erase_if(parts, [](const midi::Part& part) { return part.is_drum(); });
  return parts;
}

std::vector<Channel> channels_of(const std::vector<midi::Part>& parts, int ppq, midi::Ticks start,
                                 midi::Ticks end) {
  std::vector<Channel> channels;
  for (const midi::Part& part : parts) {
    Channel channel{.track = part.track,
                    .channel = part.channel,
                    .port = part.port,
                    .notes = part.notes.size()};
    std::int64_t pitch_sum = 0;
    for (const midi::Note& note : part.notes) {
      pitch_sum += note.pitch;
      if (channel.program == 0) channel.program = note.program;
    }
    channel.pavg = static_cast<double>(pitch_sum) / part.notes.size();
    channel.rpat = count_rhythms(part.notes, ppq);
    count_moves(part.notes, ppq, channel);
    channel.activity = activity_of(part.notes, ppq, start.count, end.count);
    channels.push_back(channel);
  }
  return channels;
}

}  // namespace neuma::melody
