// Uses each part of the C++ header, and exits with the number of the first that is wrong.
#include <instr_time.hpp>

#include <algorithm>
#include <memory>
#include <thread>

using namespace std::chrono;

// Unprefixed macros in the header would conflict with these.
const int NS_PER_MS = 1, NS_PER_US = 1, NS_PER_S = 1, INSTR_TIME_H = 1;

static void recurse(instr_stopwatch &stopwatch, instr_profile &profile, instr_zone &zone,
                    int depth) {
  instrtime::lap_guard lap(stopwatch);
  instrtime::profile_guard running(profile);
  instrtime::zone_guard call(profile, zone);
  if (depth > 1) recurse(stopwatch, profile, zone, depth - 1);
  std::this_thread::sleep_for(milliseconds(2));
}

static bool is_running(instr_profile &profile) {
  const auto before = instr_profile_ns(&profile);
  std::this_thread::sleep_for(milliseconds(1));
  return instr_profile_ns(&profile) > before;
}

static int check_nested_guards() {
  instr_stopwatch stopwatch = {};
  instr_profile profile = {};
  instr_zone zone = INSTR_ZONE("recurse");
  recurse(stopwatch, profile, zone, 10);
  if (instr_stopwatch_laps(&stopwatch) != 1 ||
      nanoseconds(instr_stopwatch_ns(&stopwatch)) < milliseconds(19))
    return 7;
  if (nanoseconds(instr_zone_ns(&zone)) < milliseconds(19) || is_running(profile)) return 8;

  std::unique_ptr<instrtime::profile_guard> first(new instrtime::profile_guard(profile)),
      second(new instrtime::profile_guard(profile));
  first.reset();
  if (!is_running(profile)) return 9;
  second.reset();
  if (is_running(profile)) return 10;
  instr_profile_start(&profile);
  recurse(stopwatch, profile, zone, 1);
  if (!is_running(profile) || instr_profile_stop(&profile) != 0) return 11;

  instrtime::ticker_guard ticker, invalid_ticker(nanoseconds(1));
  if (ticker.status() != 0 || invalid_ticker.status() != INSTR_TIME_ERROR_BAD_PERIOD) return 12;
  typedef instrtime::unix_clock unix_clock;
  return unix_clock::to_time_t(unix_clock::from_time_t(-5) + milliseconds(999)) == -5 &&
                 unix_clock::to_time_t(unix_clock::from_time_t(1700000000)) == 1700000000
             ? 0
             : 13;
}

int main() {
  const auto tolerance = microseconds(2),
             sleep_duration = microseconds(2000 * NS_PER_MS * NS_PER_US * NS_PER_S * INSTR_TIME_H);
  const auto wall_before = system_clock::now();
  const auto start = instrtime::steady_clock::now();
  const auto wall = instrtime::unix_clock::now();
  if (wall < wall_before - tolerance || wall > system_clock::now() + tolerance) return 1;
  if (instrtime::unix_clock::from(start) < wall_before - tolerance ||
      instrtime::unix_clock::from(start) > wall + tolerance)
    return 2;

  std::this_thread::sleep_until(start + sleep_duration);
  if (instrtime::fast_clock::now() - start < sleep_duration - tolerance) return 3;
  if (std::max(instrtime::fast_clock::is_steady, instrtime::unix_clock::is_steady) ||
      !instrtime::steady_clock::is_steady)
    return 4;

  instr_stopwatch stopwatch = {};
  instr_profile profile = {};
  instr_zone outer = INSTR_ZONE("outer"), inner = INSTR_ZONE("inner");
  instr_profile_start(&profile);
  try {
    instrtime::zone_guard in_outer(profile, outer);
    instrtime::zone_guard in_inner(profile, inner);
    instrtime::lap_guard lap(stopwatch);
    std::this_thread::sleep_for(sleep_duration);
    throw 0;
  } catch (int) {
  }
  if (instr_profile_switch(&profile, nullptr) != nullptr || instr_stopwatch_laps(&stopwatch) != 1)
    return 5;
  instr_profile_stop(&profile);
  if (nanoseconds(instr_stopwatch_ns(&stopwatch)) < sleep_duration - tolerance ||
      instr_zone_ns(&inner) < instr_stopwatch_ns(&stopwatch))
    return 6;

  const auto before = instrtime::steady_clock::now();
  const auto first = instrtime::stamp::now();
  std::this_thread::sleep_for(sleep_duration);
  auto time_point = start;
  auto unix_time_point = wall;
  nanoseconds interval(0);
  if (!first.to(time_point) || !first.to(unix_time_point) ||
      !instrtime::stamp::now().since(first, interval) || !first.elapsed(interval) ||
      instrtime::stamp().to(time_point))
    return 14;
  if (time_point < before - tolerance ||
      time_point + interval > instrtime::steady_clock::now() + tolerance ||
      interval < sleep_duration - tolerance || unix_time_point < wall + sleep_duration)
    return 15;
  return check_nested_guards();
}
