#include <neuma/base/text.h>
#include <neuma/midi/repairs.h>

namespace neuma::midi {
namespace {

struct Wording {
  std::string_view name, problem, remedy;
};

// In the order of `Fault`.
constexpr Wording wordings[] = {
    {"wrapper", "other data comes before the MIDI header", "skipped it"},
    {"header-length", "the header's length is wrong", "took 6"},
    {"format", "the format is unknown, or is 0 with several tracks", "played the tracks together"},
    {"track-count", "the header's number of tracks is wrong", "read those that exist"},
    {"track-length", "a track's length is wrong", "went by its events"},
    {"skipped-bytes", "bytes lie outside any track", "skipped them"},
    {"no-end-of-track", "a track is cut off or lacks its end", "kept what came before"},
    {"no-status", "a data byte has no status before it", "ended the track there"},
    {"stale-status", "running status crosses a meta or system event", "kept the status"},
    {"system-message", "a track holds a message meant for a live cable", "skipped it"},
    {"long-number", "a time or length has over four bytes", "kept the last four"},
    {"data-byte", "a data byte is over 127", "clamped the value or dropped the event"},
    {"short-meta", "a meta event is too short for its type", "skipped it"},
    {"bad-tempo", "a tempo is zero microseconds a beat", "ignored it"},
    {"bad-key", "a key signature is impossible", "ignored it"},
    {"bad-time-signature", "a time signature is impossible", "ignored it"},
    {"no-note-off", "a note is never released", "ended it with its track"},
};
static_assert(std::size(wordings) == static_cast<std::size_t>(Fault::no_note_off) + 1);

const Wording& wording_of(Fault fault) { return wordings[static_cast<int>(fault)]; }

}  // namespace

std::string_view name_of(Fault fault) { return wording_of(fault).name; }
std::string_view problem_of(Fault fault) { return wording_of(fault).problem; }

std::string describe(const Repair& repair) {
  const Wording& wording = wording_of(repair.fault);
  return cat("byte ", repair.first_byte, ": ", wording.problem,
             repair.count > 1 ? cat(" (", repair.count, " times)") : "", "; ", wording.remedy);
}

}  // namespace neuma::midi
