#include <neuma/base/random.h>
#include <neuma/base/table.h>

#include <benchmark/benchmark.h>

namespace {

using namespace neuma;

constexpr std::size_t columns = 26;

std::vector<float> random_values(std::size_t rows) {
  Random random(1);
  std::vector<float> values(rows * columns);
  for (float& value : values) value = random.normal();
  return values;
}

std::string table_text(std::span<const float> values) {
  std::string text;
  const auto sink = [&](std::string_view bytes) { text += bytes; };
  TableWriter writer(sink, ',');
  for (std::size_t i = 0; i < columns; ++i) writer.add("x" + std::to_string(i));
  writer.end_row();
  for (std::size_t at = 0; at < values.size(); at += columns)
    writer.row(values.subspan(at, columns));
  return text;
}

void table_write(benchmark::State& state) {
  const std::vector<float> values = random_values(state.range());
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(table_text(values));
}

void table_read(benchmark::State& state) {
  const std::string text = table_text(random_values(state.range()));
  for ([[maybe_unused]] auto _ : state) {
    const Table table = Table::parse(text, "bench");
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t i = 0; i < columns; ++i) benchmark::DoNotOptimize(table.number(row, i));
    }
  }
  state.SetBytesProcessed(state.iterations() * text.size());
}

BENCHMARK(table_write)->Arg(100)->Arg(200000)->UseRealTime();
BENCHMARK(table_read)->Arg(100)->Arg(200000)->UseRealTime();

}  // namespace
