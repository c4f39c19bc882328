// The C++ side of the benchmark, in the shape of loops.c.
#include <instr_time.hpp>

template <class Clock>
static uint64_t read_clock(uint64_t count) {
  uint64_t sum = 0;
  while (count--) sum += Clock::now().time_since_epoch().count();
  return sum;
}

extern "C" {
uint64_t loop_nothing(uint64_t count) { return count; }
uint64_t loop_steady_clock(uint64_t count) { return read_clock<instrtime::steady_clock>(count); }
uint64_t loop_fast_clock(uint64_t count) { return read_clock<instrtime::fast_clock>(count); }
uint64_t loop_unix_clock(uint64_t count) { return read_clock<instrtime::unix_clock>(count); }

uint64_t loop_interval(uint64_t count) {
  std::chrono::nanoseconds interval{}, sum{};
  while (count--)
    if (instrtime::stamp::now().elapsed(interval)) sum += interval;
  return static_cast<uint64_t>(sum.count());
}

uint64_t loop_stamp(uint64_t count) {
  uint64_t sum = 0;
  while (count--) sum += instrtime::stamp::now().raw.private_bits;
  return sum;
}

uint64_t loop_lap_guard(uint64_t count) {
  instr_stopwatch stopwatch = {};
  while (count--) instrtime::lap_guard lap(stopwatch);
  return instr_stopwatch_ns(&stopwatch);
}

uint64_t loop_zone_guard(uint64_t count) {
  instr_profile profile = {};
  instr_zone zone = {};
  instr_profile_start(&profile);
  while (count--) instrtime::zone_guard call(profile, zone);
  return instr_profile_stop(&profile);
}
}
