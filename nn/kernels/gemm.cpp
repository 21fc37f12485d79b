// Shares a product among threads.
#include <neuma/base/isa.h>
#include <neuma/base/task_context.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/product.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {
namespace {

/// Multiply-adds that repay handing a task to another thread.
constexpr std::size_t least_task = std::size_t{1} << 18;
/// From this size up, tasks are several to a thread, so that a slow thread can be helped.
constexpr std::size_t large_task = std::size_t{1} << 24;

constexpr std::size_t part_count = 8, part_floats = 1 << 14, least_part_rows = 2048;

constexpr std::size_t least(std::size_t a, std::size_t b) { return a < b ? a : b; }

/// The part of a product that makes rows i.. and columns j.. of c.
Product block_of(Product p, std::size_t i, std::size_t rows, std::size_t j, std::size_t columns) {
  p.c = p.c.some_rows(i, rows).some_columns(j, columns);
  p.a = p.a_transposed ? p.a.some_columns(i, rows) : p.a.some_rows(i, rows);
  p.b = p.b_transposed ? p.b.some_rows(j, columns) : p.b.some_columns(j, columns);
  if (p.start.data != nullptr) p.start.data = p.start.at(i, j);
  p.b_sums = p.b_sums != nullptr && i == 0 && rows > 0 ? p.b_sums + j : nullptr;
  return p;
}

/// Those of the `Autocast` that is in force, if any.
TrainingProducts autocast() {
  const void* const context = task_context();
  return context != nullptr ? *static_cast<const TrainingProducts*>(context) : TrainingProducts{};
}

void run(void (*kernel)(const Product&), const Product& product) {
  const auto [rounding, if_sparse] = product.b_halves ? TrainingProducts{} : autocast();
  if (if_sparse != nullptr && if_sparse(product)) return;
  if (rounding != nullptr) kernel = rounding->multiply;
  const std::size_t rows = product.c.rows;
  const std::size_t columns = product.c.columns;
  const std::size_t depth = product.a_transposed ? product.a.rows : product.a.columns;
  // With few rows, or little depth, moving the largest matrix costs more than the arithmetic.
  const std::size_t work = (rows + 4) * round_up(columns) * (depth + 8);
  const std::size_t threads = work < 2 * least_task ? 1 : available_threads();
  if (threads == 1) return kernel(product);

  // Cutting by columns gives each thread weights of its own to keep in its cache. Many rows are cut
  // instead, as the layers around this product cut them.
  const std::size_t panels = divide_up(columns, panel_width);
  const bool by_rows =
      product.a_transposed ? rows > columns && panels < 8 * threads : rows >= 96 * threads;
  const bool cut_rows = by_rows || panels < threads;
  // Every task reads the whole of the other factor, so only wide ones can be several to a thread.
  const std::size_t wide = cut_rows ? rows / 512 : panels / 12;
  const std::size_t each = least(least(work / large_task, wide) / threads, 8);
  const std::size_t tasks = least(threads * (each > 0 ? each : 1), work / least_task);
  parallel_for(tasks, [&](std::size_t task) {
    const auto edge = [&](std::size_t n) {
      return cut_rows ? rows * n / tasks
                      : least((panels * n + tasks / 2) / tasks * panel_width, columns);
    };
    const std::size_t first = edge(task);
    const std::size_t count = edge(task + 1) - first;
    kernel(cut_rows ? block_of(product, first, count, 0, columns)
                    : block_of(product, 0, rows, first, count));
  });
}

}  // namespace

void multiply(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start) {
  run(kernels<GemmKernels>().multiply, {c, a, b, start});
}

void multiply_by_transposed(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start) {
  run(kernels<GemmKernels>().multiply,
      {.c = c, .a = a, .b = b, .start = start, .b_transposed = true});
}

void multiply_transposed(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start, float* b_sums) {
  run(kernels<WeightKernels>().multiply_transposed,
      {.c = c, .a = a, .b = b, .start = start, .a_transposed = true, .b_sums = b_sums});
}

void multiply_by_halves(Matrix c, ConstMatrix a, const float* b, ConstMatrix start) {
  const ConstMatrix words = {
      b, a.columns, c.columns, panel_width / 2, a.columns * panel_width / 2, true};
  run(kernels<GemmKernels>().multiply,
      {.c = c, .a = a, .b = words, .start = start, .b_halves = true});
}

Factor::Factor(float* memory, ConstMatrix b, bool transposed) : b_(b) {
  if (const Bf16Kernels* rounding = autocast().bf16) {
    b_ = rounding->pack(memory, b, transposed);
  } else if (transposed) {
    b_ = pack_transposed(memory, b);
  }
}

void Factor::multiply(Matrix c, ConstMatrix a, ConstMatrix start) const {
  run(kernels<GemmKernels>().multiply,
      {.c = c, .a = a, .b = b_, .start = start, .b_rounded = true});
}

std::size_t memory_for_sums(std::size_t rows) {
  return rows >= part_count * least_part_rows ? part_count * part_floats : 0;
}

void sum_over_rows(Matrix c, ConstMatrix a, ConstMatrix b, bool adds, float* b_sums,
                   float* memory) {
  if (memory == nullptr || memory_for_sums(a.rows) == 0 ||
      packed_size(a.columns + 1, b.columns) > part_floats)
    return multiply_transposed(c, a, b, adds ? c : Matrix(), b_sums);
  const std::size_t size = packed_size(a.columns, b.columns);
  parallel_for(part_count, [&](std::size_t n) {
    const std::size_t first = a.rows * n / part_count;
    const std::size_t rows = a.rows * (n + 1) / part_count - first;
    float* const part = memory + n * part_floats;
    clear(part, size + b.columns);
    multiply_transposed(packed(part, a.columns, b.columns), a.some_rows(first, rows),
                        b.some_rows(first, rows), {}, part + size);
  });
  if (!adds) clear(c.data, size);
  add_column_sums(c.data, row_major(memory, part_count, size, part_floats));
  add_column_sums(b_sums, row_major(memory + size, part_count, b.columns, part_floats));
}

void update_by_product(const Update& update, ConstMatrix a, ConstMatrix b) {
  run(kernels<UpdateKernels>().update_by_product, {.c = packed(update.w, a.columns, b.columns),
                                                   .a = a,
                                                   .b = b,
                                                   .a_transposed = true,
                                                   .update = &update});
}

void update_by_gradient(const Update& update, const float* gradient, std::size_t first,
                        std::size_t count) {
  parallel_ranges(count, task_floats, [&](std::size_t begin, std::size_t end) {
    kernels<UpdateKernels>().update(update, gradient + first + begin, first + begin, end - begin);
  });
}

Matrix pack(float* to, ConstMatrix from) {
  kernels<GemmKernels>().pack(to, from, false);
  return packed(to, from.rows, from.columns);
}

Matrix pack_transposed(float* to, ConstMatrix from) {
  kernels<GemmKernels>().pack(to, from, true);
  return packed(to, from.columns, from.rows);
}

}  // namespace neuma::nn
