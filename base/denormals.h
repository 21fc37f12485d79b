#pragma once

#include <cstdint>

namespace neuma {

/// While one of these lives, the thread treats floats below 1e-38 as zero: on many CPUs they are a
/// hundred times slower. The host's mode comes back afterwards. Workers follow their caller's mode.
class FlushDenormals {
 public:
  explicit FlushDenormals(bool flush = true) : saved_(mode()) {
    const std::uint64_t wanted = flush ? saved_ | flush_bits : saved_ & ~flush_bits;
    if (wanted != saved_) set_mode(wanted);
  }
  ~FlushDenormals() {
    if (((mode() ^ saved_) & flush_bits) != 0) set_mode(saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  static bool is_on() { return (mode() & flush_bits) != 0; }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: FTZ and DAZ.
  static std::uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(std::uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1 << 24;  // FPCR: FZ.
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) {
    asm volatile("msr fpcr, %0" : : "r"(bits) : "memory");
  }
#elif defined(__arm__) && defined(__ARM_FP)
  static constexpr std::uint64_t flush_bits = 1 << 24;  // FPSCR: FZ.
  static std::uint64_t mode() { return __builtin_arm_get_fpscr(); }
  static void set_mode(std::uint64_t bits) { __builtin_arm_set_fpscr(static_cast<unsigned>(bits)); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t /*bits*/) {}
#endif

  std::uint64_t saved_;
};

}  // namespace neuma
