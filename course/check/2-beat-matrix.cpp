#include "check.h"
#include <array>

namespace course::check {
namespace {

void check_hann() {
  for (const int size : {8, 15}) {
    given(cat("size = ", size));
    const Vector slower = engine::hann(2 * size);
    Vector symmetric = engine::hann(size - 1);
    symmetric.push_back(0);
    expect("w", hann(size), engine::hann(size),
           {{symmetric, "This divides by N - 1, so that both ends are 0. Divide by N."},
            {1 - engine::hann(size), "It is upside down: a window starts at 0."},
            {Vector(slower.begin(), slower.begin() + size),
             "This only fades in. The cosine makes a whole turn, of 2 pi."}});
  }
}

void check_dft() {
  for (const int size : {8, 15, 2}) {
    given(cat("N = ", size));
    const Vector x = random_vector(size);
    const Matrix bins = engine::dft(x);
    Vector padded = x;
    for (int n = 0; n < size; ++n) padded.push_back(0);
    expect("X", dft(x), bins,
           {{bins * Vector{1, -1}, "The imaginary part has the wrong sign: it is minus the sum."},
            {bins / size, "This is divided by N. Leave the sums as they are."},
            {rows_of(bins, 0, size / 2), "The last bin is missing: k goes up to N / 2, inclusive."},
            {rows_of(engine::dft(padded), 0, bins.rows), "The angle is half of 2 pi k n / N."},
            {bins * 0 + Vector{sum(x), 0},
             "Every angle is whole turns. Is k * n / N a quotient of ints?"}});
  }
}

void check_spectrogram() {
  for (const auto& [count, size, hop] : {std::array{20, 8, 3}, {31, 9, 10}, {6, 6, 2}}) {
    given(cat(count, " samples, size = ", size, ", hop = ", hop));
    const Vector samples = random_vector(count);
    const Matrix power = engine::spectrogram(samples, engine::hann(size), hop);
    expect("P", spectrogram(samples, size, hop), power,
           {{engine::spectrogram(samples, Vector(size, 1), hop), "The window is not applied."},
            {each(power, [](float p) { return std::sqrt(p); }),
             "This is the magnitude. The power is its square."},
            {rows_of(power, 0, power.rows - 1),
             "The last frame is missing. With no room to hop, there is still one."},
            {engine::spectrogram(samples, engine::hann(size), size),
             "These frames lie `size` apart. They should lie `hop` apart."}});
  }
}

void check_onset_strength() {
  for (const auto& [frames, bands] : {std::array{6, 4}, {2, 7}}) {
    given(cat(frames, " frames of ", bands, " bands"));
    const Matrix levels = random_matrix(frames, bands, bands == 4 ? 1 : 80);
    const Vector rises = engine::onset_strength(levels);
    const Vector falls = engine::onset_strength((0 - levels).matrix());
    expect("onset", onset_strength(levels), rises,
           {{rises - falls, "Fading bands take something away. Count only the rises."},
            {rises + falls, "Fading bands count as if they rose. Give them 0."},
            {falls, "These are the falls. Subtract the earlier frame from the later."},
            {engine::relu((rises - falls).matrix()).row(0),
             "Take max(0, ...) for each band, before the sum."}});
  }
}

const Assignment assignment_2(2, {{"hann", check_hann},
                                  {"dft", check_dft},
                                  {"spectrogram", check_spectrogram, "hann dft"},
                                  {"onset_strength", check_onset_strength}});

}  // namespace
}  // namespace course::check
