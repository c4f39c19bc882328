// instr_time.hpp: instrtime for C++11. Clocks for std::chrono, stamps, and guards for laps,
// profiles, zones and the ticker. Everything else is in instr_time.h. SPDX-License-Identifier: MIT
#ifndef INSTRTIME_HPP
#define INSTRTIME_HPP

#include <chrono>
#include <ctime>

#include "instr_time.h"

namespace instrtime {

namespace detail {
// A template, so that is_steady has a definition before C++17 with no source file.
template <class Epoch, bool IsSteady>
struct clock_types {
  typedef std::chrono::nanoseconds duration;
  typedef duration::rep rep;
  typedef duration::period period;
  typedef std::chrono::time_point<Epoch, duration> time_point;
  static constexpr bool is_steady = IsSteady;
};
#if __cplusplus < 201703L
template <class Epoch, bool IsSteady>
constexpr bool clock_types<Epoch, IsSteady>::is_steady;
#endif

class guard {
 public:
  guard(const guard &) = delete;
  guard &operator=(const guard &) = delete;

 protected:
  guard() = default;
  ~guard() = default;
};
} // namespace detail

// A guard with no name would end at once.
#if __cplusplus >= 201703L && defined(__has_cpp_attribute)
#if __has_cpp_attribute(nodiscard) >= 201907L
#define INSTRTIME_PRIVATE_NODISCARD [[nodiscard]]
#endif
#endif
#ifndef INSTRTIME_PRIVATE_NODISCARD
#define INSTRTIME_PRIVATE_NODISCARD
#endif

// The ordered read, which never goes back.
struct steady_clock : detail::clock_types<steady_clock, true> {
  static time_point now() noexcept { return time_point(duration(instr_time_now())); }
};

// The fast read. Its time points are steady_clock's, so the two mix. It is not steady between
// threads, since it does not wait for earlier instructions.
struct fast_clock : detail::clock_types<steady_clock, false> {
  static time_point now() noexcept { return time_point(duration(instr_time_now_fast())); }
};

// Unix time. Its time points are std::chrono::system_clock's, in nanoseconds.
struct unix_clock : detail::clock_types<std::chrono::system_clock, false> {
  static time_point now() noexcept { return time_point(duration(instr_time_unix_ns())); }

  static time_point from(steady_clock::time_point moment) noexcept {
    return time_point(duration(instr_time_to_unix_ns(moment.time_since_epoch().count())));
  }

  // Rounds down, as the time of day does.
  static std::time_t to_time_t(const time_point &moment) noexcept {
    const auto seconds = std::chrono::time_point_cast<std::chrono::seconds>(moment);
    return static_cast<std::time_t>(seconds.time_since_epoch().count() -
                                    (seconds > moment ? 1 : 0));
  }

  static time_point from_time_t(std::time_t seconds) noexcept {
    return time_point(std::chrono::seconds(seconds));
  }
};

// A raw reading, at the counter's cost at any rate, to be converted later: see instr_stamp_now.
// Each conversion returns false, and leaves its result unchanged, if the counter has jumped since.
struct stamp {
  instr_stamp raw;

  static stamp now() noexcept { return stamp{instr_stamp_now()}; }

  bool to(steady_clock::time_point &moment) const noexcept {
    return store_result(instr_stamp_to_ns(raw), moment);
  }
  bool to(unix_clock::time_point &moment) const noexcept {
    return store_result(instr_stamp_to_unix_ns(raw), moment);
  }
  bool since(stamp start, std::chrono::nanoseconds &interval) const noexcept {
    return store_result(instr_stamp_interval_ns(start.raw, raw), interval);
  }
  bool elapsed(std::chrono::nanoseconds &interval) const noexcept {
    return now().since(*this, interval);
  }

 private:
  template <class Result>
  static bool store_result(int64_t ns, Result &result) noexcept {
    if (ns >= 0) result = Result(std::chrono::nanoseconds(ns));
    return ns >= 0;
  }
};

// Each guard lasts until the end of its scope.

// A lap of the stopwatch. Guards that overlap, as in a function that calls itself, make one lap.
class lap_guard : detail::guard {
 public:
  INSTRTIME_PRIVATE_NODISCARD explicit lap_guard(instr_stopwatch &stopwatch) noexcept
      : stopwatch_(stopwatch) {
    instr_stopwatch_hold(&stopwatch);
  }
  ~lap_guard() { instr_stopwatch_release(&stopwatch_); }

 private:
  instr_stopwatch &stopwatch_;
};

// Keeps the profile running. The last to end stops it, if a guard started it.
class profile_guard : detail::guard {
 public:
  INSTRTIME_PRIVATE_NODISCARD explicit profile_guard(instr_profile &profile) noexcept
      : profile_(profile) {
    instr_profile_hold(&profile);
  }
  ~profile_guard() { instr_profile_release(&profile_); }

 private:
  instr_profile &profile_;
};

// A call of the zone. Zone guards form a stack: destroying one also closes those created after it.
// It times the thread, so it must not last across a co_await.
class zone_guard : detail::guard {
 public:
  INSTRTIME_PRIVATE_NODISCARD zone_guard(instr_profile &profile, instr_zone &zone) noexcept
      : profile_(profile), call_(instr_profile_enter(&profile, &zone)) {}
  ~zone_guard() { instr_profile_leave(&profile_, call_); }

 private:
  instr_profile &profile_;
  instr_stay call_;
};

// Keeps the ticker running: see instr_ticker_start. If that fails, profiles go on without it.
class ticker_guard : detail::guard {
 public:
  INSTRTIME_PRIVATE_NODISCARD explicit ticker_guard(
      std::chrono::nanoseconds period = std::chrono::milliseconds(1)) noexcept
      : status_(instr_ticker_start(period.count())) {}
  ~ticker_guard() {
    if (status_ == 0) instr_ticker_stop();
  }

  // 0, or the instr_time_error of the start.
  int status() const noexcept { return status_; }

 private:
  int status_;
};

#undef INSTRTIME_PRIVATE_NODISCARD

} // namespace instrtime

#endif // INSTRTIME_HPP
