#include "board.h"

#include <cstring>

// From board.ld.
extern "C" std::uint32_t stack_begin[], stack_end[], data_begin[], data_end[], data_values[],
    zeros_begin[], zeros_end[];
extern "C" void (*constructors_begin[])(), (*constructors_end[])();

namespace {

/// The numbers are those of Arm's semihosting interface.
enum class Request { open = 1, print = 4, write = 5, read = 6, exit = 0x18 };

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

std::uintptr_t ask_host(Request request, std::uintptr_t argument) {
  register std::uintptr_t r0 asm("r0") = static_cast<std::uintptr_t>(request);
  register std::uintptr_t r1 asm("r1") = argument;
  asm volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

std::uintptr_t ask_host(Request request, std::uintptr_t a, std::uintptr_t b, std::uintptr_t c) {
  const std::uintptr_t arguments[] = {a, b, c};
  return ask_host(request, address(arguments));
}

[[noreturn]] void stop(bool success) {
  for (;;) ask_host(Request::exit, success ? 0x20026 : 0x20023);
}

[[noreturn]] void on_fault() {
  board::print("fault; is STACK large enough?\n");
  stop(false);
}

std::uintptr_t open(const char* name, bool to_write) {
  const std::uintptr_t file =
      ask_host(Request::open, address(name), to_write ? 5 : 1, std::strlen(name));
  if (file != UINTPTR_MAX) return file;
  board::print("cannot open ");
  board::print(name);
  stop(false);
}

std::uintptr_t input, scores;

/// Out of line, so that no floating-point instruction comes before the unit is switched on.
[[gnu::noinline]] void start() {
  std::memcpy(data_begin, data_values, address(data_end) - address(data_begin));
  std::memset(zeros_begin, 0, address(zeros_end) - address(zeros_begin));
  for (auto* construct = constructors_begin; construct < constructors_end; ++construct)
    (*construct)();
  input = open("input.raw", false);
  scores = open("scores.raw", true);
  run_firmware();
}

}  // namespace

extern "C" [[noreturn]] void on_reset() {
  *reinterpret_cast<volatile std::uint32_t*>(0xE000ED88) = 0xF << 20;  // CPACR: allow the FPU.
  asm volatile("dsb; isb" : : : "memory");

  // What is left of this pattern afterwards shows how deep the stack went.
  constexpr std::uint32_t unused = 0xA5A5A5A5;
  volatile std::uint32_t* word = stack_begin;
  while (address(const_cast<std::uint32_t*>(word)) + 256 < address(stack_end)) *word++ = unused;
  start();
  for (word = stack_begin; *word == unused;) ++word;
  board::print("stack used: ");
  board::print(address(stack_end) - address(const_cast<std::uint32_t*>(word)));
  board::print(" bytes\n");
  stop(true);
}

struct Vectors {
  const void* stack;
  void (*reset)(), (*non_maskable)(), (*hard_fault)();
};
[[gnu::section(".vectors"), gnu::used]] const Vectors vectors = {stack_end, on_reset, on_fault,
                                                                 on_fault};

namespace board {

void print(const char* text) { ask_host(Request::print, address(text)); }

void print(std::uint32_t number, int digits) {
  char text[11] = {};
  char* first = text + 10;
  for (; number > 0 || digits > 0; number /= 10, --digits) *--first = '0' + number % 10;
  print(first);
}

std::uint64_t instructions() {
  return std::uint64_t{40} * *reinterpret_cast<volatile std::uint32_t*>(0x40028018);  // 25 MHz
}

std::size_t read_input(void* bytes, std::size_t count) {
  return count - ask_host(Request::read, input, address(bytes), count);
}

void write_scores(const void* bytes, std::size_t count) {
  ask_host(Request::write, scores, address(bytes), count);
}

}  // namespace board
