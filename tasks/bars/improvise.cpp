#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/tasks/bars/improvise.h>

#include <limits>
#include <optional>
#include <set>

namespace neuma::bars {
namespace {

/// The network's state forgets long before this. The memory holds all of a prompt.
constexpr std::size_t steps_heard = 256;
constexpr int ending_rounds = 6, endings_a_round = 5;

/// Chooses each new bar's cue. How to meet it is up to the network.
class Planner {
 public:
  Planner(const Memory& memory, const Stretch& stretch, double anchor)
      : memory_(memory), anchor_(anchor) {
    const int ticks = memory.heading().bar;
    opening_ = (memory.notes()[0].start + ticks / 2) / ticks;
    first_new_ = last_at_home_ = stretch.from / ticks;
    last_ = stretch.closes ? stretch.to / ticks - 1 : INT32_MAX;
  }

  const Cue& cue_for(int bar) {
    if (bar == bar_) return cue_;
    for (; bar_ < bar; ++bar_) review(bar_);
    cue_ = {};
    if (last_ - bar <= Cue::longest_notice) cue_.bars_to_close = std::max(last_ - bar, 0);
    if (copies_ > 0.5) cue_.is_copy = 0;
    // After a while away, a phrase starts as the piece did.
    const bool starts_phrase = (bar - opening_) % 4 == 0 && last_ - bar >= 5;
    if (starts_phrase && (bar - last_at_home_) * anchor_ >= 2) return_ = bar;
    if (bar - return_ < std::min(4, first_new_ - opening_)) cue_.recalls = return_ - opening_;
    return cue_;
  }

 private:
  void review(int bar) {
    const bool is_copy = !heard_.insert(hash_of_bar(memory_, bar)).second;
    if (bar < first_new_) return;
    copies_ += ((is_copy ? 1 : 0) - copies_) / 3;
    for (int old = opening_; old < std::min(first_new_, opening_ + 256); ++old) {
      if (likeness(memory_, bar, old) >= 0.6) last_at_home_ = bar + 1;
    }
  }

  const Memory& memory_;
  double anchor_;
  int opening_, first_new_, last_;  // Bars, as are the next three.
  int bar_ = -1, last_at_home_, return_ = -8;
  double copies_ = 0;  // Their share among the last few bars.
  std::set<std::uint64_t> heard_;
  Cue cue_;
};

/// Whether the encoding lets this event come next, on a piano. Something always may.
bool is_allowed(int event, const Memory& memory, const Stretch& stretch) {
  const Step& at = memory.steps().back();
  const Kind last = kind_of(at.event);
  const int value = value_of(event), bar = memory.heading().bar;
  switch (kind_of(event)) {
    case Kind::length: return last == Kind::pitch;
    case Kind::pitch:
      // The piano's keys, whichever key the piece is moved back to.
      return at.now >= stretch.from && last != Kind::pitch && value >= 26 && value <= 102 &&
             (last == Kind::wait || value < memory.notes().back().pitch);
    case Kind::wait: break;
  }
  const int then = at.now + value, close = stretch.to - bar;
  if (last == Kind::pitch || (last == Kind::wait && at.now >= stretch.from)) return false;
  if (stretch.closes && at.now < close && then > close) return false;
  return then >= stretch.from && (is_on_grid(then % bar) || value == longest_span);
}

const nn::Model& network_of(const nn::ModelFile& file) {
  if (!Writer::accepts(file)) fail("expected a model of the recipe bars");
  return file.part_as<nn::Model>("network");
}

}  // namespace

bool Writer::accepts(const nn::ModelFile& file) {
  const Json* features = file.info.find("features");
  const Json* encoding = features != nullptr ? features->find("encoding") : nullptr;
  return encoding != nullptr && *encoding == Json("bars");
}

Writer::Writer(const nn::ModelFile& file) : network(network_of(file)) {
  if (network.output_shape() != nn::Shape{nn::any_length, event_count} ||
      network.graph().output_time(1024) != 1024)
    fail("expected ", event_count, " outputs at every step, found ", network.output_shape().text());
}

void follow(nn::Stream& stream, const Memory& memory, std::size_t first, std::size_t end,
            const Cue& cue, FunctionRef<void(std::size_t, std::span<const float>)> take) {
  using pianist::fact_width, pianist::pointer_width;
  const std::size_t block = std::min(end - first, nn::Stream::usual_block);
  std::vector<float> facts(block * fact_width), pointers(block * pointer_width);
  std::vector<float> logits(block * event_count);
  for (; first < end; first += block) {
    const std::size_t count = std::min(block, end - first);
    for (std::size_t n = 0; n < count; ++n)
      describe(memory, first + n, cue, &facts[n * fact_width], &pointers[n * pointer_width]);
    const nn::Input inputs[] = {{facts.data(), 1, count, fact_width},
                                {pointers.data(), 1, count, pointer_width}};
    stream.process(inputs, logits);
    for (std::size_t n = 0; n < count; ++n)
      take(first + n, std::span(logits).subspan(n * event_count, event_count));
  }
}

std::vector<Note> improvise(const Writer& writer, const Piece& piece, const Stretch& stretch,
                            const pianist::Sampling& sampling, train::Monitor& monitor) {
  pianist::check(sampling);
  const int bar = piece.heading.bar;
  Memory memory(piece.heading);
  for (const int event : to_events(piece.notes)) memory.add(event);
  const auto now = [&] { return memory.steps().back().now; };
  while (stretch.from - now() >= longest_span) memory.add(wait_event(longest_span));

  nn::Stream stream(writer.network);
  Random random(sampling.seed);
  std::array<float, event_count> logits;
  const auto keep = [&](std::size_t /*step*/, std::span<const float> next) {
    std::copy(next.begin(), next.end(), logits.begin());
  };
  const auto play_until = [&](int tick, Planner& planner) {
    const std::size_t last = memory.steps().size() - 1;
    stream.reset();
    follow(stream, memory, last - std::min(last, steps_heard), last, {}, keep);
    for (std::size_t step = last; now() <= tick; ++step) {
      const Cue& cue = planner.cue_for(now() / bar);
      follow(stream, memory, step, step + 1, cue, keep);
      for (int event = 0; event < event_count; ++event) {
        if (!is_allowed(event, memory, stretch))
          logits[event] = -std::numeric_limits<float>::infinity();
      }
      pianist::Sampling manner = sampling;
      if (cue.bars_to_close == 0)
        manner.temperature /= 2;  // A last chord is no place for surprises.
      memory.add(pianist::draw_event(logits, manner, random.uniform()));
      monitor.progress("playing", std::clamp(now(), stretch.from, stretch.to) - stretch.from,
                       stretch.to - stretch.from, "");
    }
  };
  const int last_start = stretch.to - (stretch.closes ? bar : 1);
  Planner planner(memory, stretch, sampling.anchor);
  play_until(stretch.closes ? last_start - 4 * bar : last_start, planner);
  // The network does not always bring off the cadence that it is asked for, and may try again:
  // first the last two bars, and in each new round the two before them too.
  if (stretch.closes) {
    const Memory start = memory;
    std::optional<Memory> at_home;  // On the tonic, though by no cadence.
    const int last = last_start / bar;
    for (int round = 0; round < ending_rounds && !closes(memory, last); ++round) {
      memory = start;
      Planner approach = planner;
      play_until(last_start - 2 * bar, approach);
      const Memory before = memory;
      for (int attempt = 0; attempt < endings_a_round && !closes(memory, last); ++attempt) {
        memory = before;
        Planner again = approach;
        play_until(last_start, again);
        if (starts_on_tonic(memory, last)) at_home = memory;
      }
    }
    if (at_home) memory = std::move(*at_home);
  }

  std::vector<Note> notes(memory.notes().begin() + std::ssize(piece.notes), memory.notes().end());
  for (Note& note : notes) {
    const int end = note.start == last_start
                        ? stretch.to
                        : std::min(note.end(), last_start + (stretch.closes ? 0 : 1));
    note.length = end - note.start;
  }
  return for_two_hands(notes);
}

}  // namespace neuma::bars
