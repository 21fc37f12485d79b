// With d the device's number, which we take to be any:
//
//     7E d 09 n                            General MIDI: 1 is on, 2 off, 3 General MIDI 2 on
//     41 d 42 12 a a a values checksum     GS: values for successive addresses
//     43 1d 4C a a a values                XG: the same
#include <neuma/midi/exclusives.h>
#include <neuma/midi/order.h>

#include <algorithm>

namespace neuma::midi {
namespace {

using namespace std::string_view_literals;

/// A GS or XG message's address and values.
struct Parameters {
  Standard standard;
  int high, middle, low;
  std::string_view values;
};

std::optional<Parameters> parameters_of(std::string_view m) {
  if (m.size() >= 8 && m[0] == 0x41 && m.substr(2, 2) == "\x42\x12"sv) {
    // A message that is typed by hand may lack its checksum.
    const std::size_t count = std::max<std::size_t>(m.size() - 8, 1);
    return Parameters{Standard::gs, m[4], m[5], m[6], m.substr(7, count)};
  }
  if (m.size() >= 7 && m[0] == 0x43 && m[1] >> 4 == 1 && m[2] == 0x4C)
    return Parameters{Standard::xg, m[3], m[4], m[5], m.substr(6)};
  return std::nullopt;
}

/// GS counts its blocks from the drums' part: 10, 1 to 9, 11 to 16.
int part_of_block(int block) {
  return block == 0 ? drum_channel : block <= drum_channel ? block - 1 : block;
}

}  // namespace

std::optional<Standard> reset_of(const Exclusive& message) {
  const std::string_view m = message.bytes;
  if (m.size() >= 4 && m[0] == 0x7E && m[2] == 9 && m[3] >= 1 && m[3] <= 3)
    return m[3] == 3 ? Standard::gm2 : Standard::gm;
  const std::optional<Parameters> set = parameters_of(m);
  if (!set || set->middle != 0) return std::nullopt;
  // "GS reset" and "system mode set"; "XG system on" and "all parameter reset".
  const bool resets =
      set->standard == Standard::gs
          ? set->low == 0x7F && (set->high == 0 || (set->high == 0x40 && set->values[0] == 0))
          : set->low >= 0x7E && set->high == 0;
  return resets ? std::optional(set->standard) : std::nullopt;
}

std::vector<Exclusive> in_order_of_arrival(const std::vector<Exclusive>& messages) {
  std::vector<std::int64_t> keys(messages.size());
  const Exclusive* reset = nullptr;
  for (std::size_t i = messages.size(); i-- > 0;) {
    const Exclusive& message = messages[i];
    if (reset_of(message)) reset = &message;
    const bool early =
        reset != nullptr && reset->track == message.track && reset->time == message.time;
    keys[i] = 2 * message.time.count + (early ? 0 : 1);
  }
  std::vector<Exclusive> ordered;
  ordered.reserve(messages.size());
  for (const std::uint32_t i : rising_order(keys)) ordered.push_back(messages[i]);
  return ordered;
}

std::vector<PartSetting> part_settings_of(const Exclusive& message) {
  const std::optional<Parameters> set = parameters_of(message.bytes);
  if (!set) return {};
  const bool gs = set->standard == Standard::gs;
  if (gs ? (set->high != 0x40 && set->high != 0x50) || set->middle >> 4 != 1
         : set->high != 8 || set->middle >> 4 != 0)
    return {};
  // An instrument with two ports takes 50 to mean the parts of the other one.
  const int port = message.port ^ (set->high == 0x50 ? 1 : 0);
  const int part = gs ? part_of_block(set->middle & 15) : set->middle;

  std::vector<PartSetting> settings;
  const auto add = [&](PartSetting::Kind kind, int value) {
    settings.push_back({set->standard, port, part, kind, value});
  };
  int address = set->low;
  for (const std::uint8_t value : set->values) {
    if (address == (gs ? 0x02 : 0x04)) add(PartSetting::Kind::channel, value);
    if (address == (gs ? 0x15 : 0x07)) add(PartSetting::Kind::drums, value);
    // XG can select a part's bank in this way too.
    if (!gs && address == 0x01 && value >= 126) add(PartSetting::Kind::drums, 1);
    ++address;
  }
  return settings;
}

std::string gs_drums_message(int part, bool drums) {
  int block = 0;
  while (part_of_block(block) != part) ++block;
  // Parts with one drum map share a kit, so the usual drums keep the first map to themselves.
  const int map = !drums ? 0 : part == drum_channel ? 1 : 2;
  const int checksum = -(0x40 + 0x10 + block + 0x15 + map) & 0x7F;
  return {0x41,
          0x10,
          0x42,
          0x12,
          0x40,
          static_cast<char>(0x10 + block),
          0x15,
          static_cast<char>(map),
          static_cast<char>(checksum)};
}

Resets::Resets(const Score& score) {
  for (const Exclusive& message : score.exclusives) {
    if (reset_of(message)) resets_.emplace_back(message.port, message.time);
  }
  std::sort(resets_.begin(), resets_.end());
}

Ticks Resets::last(int port, Ticks time) const {
  const auto after = std::upper_bound(resets_.begin(), resets_.end(), std::pair(port, time));
  return after != resets_.begin() && after[-1].first == port ? after[-1].second : Ticks(0);
}

}  // namespace neuma::midi
