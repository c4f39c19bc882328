# shellcheck shell=sh
# The one test runner, for any POSIX shell. Include it, call `step` for each test, then `print_summary`.
#
# A script that `suite` runs adds to its caller's count. STEP_SECONDS is each test's time limit.
STEP_SECONDS=${STEP_SECONDS:-300}
# A test that takes this long has its duration printed.
SLOW_STEP_SECONDS=3
SKIPPED=77

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "$*" >&2
  exit $SKIPPED
}

require_commands() {
  for needed_tool; do command -v "$needed_tool" >/dev/null || skip "needs $needed_tool"; done
}

# Makes $work, a scratch directory that `remove_work_directory` removes on exit.
create_work_directory() {
  work=$(mktemp -d)
  results=${SUITE_RESULTS:-$work/results.txt}
  prints_summary=${SUITE_RESULTS:+false}
  unset SUITE_RESULTS
  trap remove_work_directory EXIT
  trap 'kill_process_trees ${step_pid:-} ${watchdog_pid:-}; exit 130' INT TERM
}

remove_work_directory() { rm -rf "$work"; }

# kill_process_trees PID...: and their descendants, where there is a ps to find them.
kill_process_trees() {
  for target_pid; do
    kill -STOP "$target_pid" 2>/dev/null || continue
    # shellcheck disable=SC2046 # A list of numbers.
    (kill_process_trees $(ps -A -o ppid= -o pid= 2>/dev/null | sed -n "s/^ *$target_pid  *//p"))
    kill -KILL "$target_pid" 2>/dev/null || true
  done
}

# run_with_timeout COMMAND...: sets $step_status, and leaves the output in $work/step.log.
run_with_timeout() {
  rm -f "$work/step.timed_out"
  (set -e && "$@") >"$work/step.log" 2>&1 &
  step_pid=$!
  (
    # Short sleeps, so that none outlives its test by much.
    sleeps=0
    while [ $((sleeps += 1)) -le "$STEP_SECONDS" ]; do sleep 1; done
    : >"$work/step.timed_out"
    kill_process_trees "$step_pid"
  ) >/dev/null 2>&1 &
  watchdog_pid=$!
  step_status=0
  wait "$step_pid" 2>>"$work/step.log" || step_status=$?
  kill -KILL "$watchdog_pid" 2>/dev/null || true
  wait "$watchdog_pid" 2>/dev/null || true
  step_pid='' watchdog_pid=''
  # `set -e` ignores a misspelt command in a condition, whose check could then never fail.
  if [ "$step_status" = 0 ] && grep -aqE '(tests|scripts)/[^ ]*: (line )?[0-9]+: [^ ]+: (command )?not found$' "$work/step.log"; then
    step_status=127
  fi
  [ ! -f "$work/step.timed_out" ] || echo "timed out after $STEP_SECONDS s" >>"$work/step.log"
}

# record_result ok|skip|FAIL TITLE
record_result() { printf '%-5s %s\n' "$1" "$2" | tee -a "$results"; }

# record_output FILE: the end of a failed test's output, without its nested passes and skips.
record_output() { { grep -avE '^(ok|skip) ' "$1" || true; } | tail -n 60 | sed 's/^/      /' | tee -a "$results"; }

# step TITLE COMMAND...: one test, under `set -e`. It passes with 0, and is skipped with 77.
step() {
  step_title=$1
  shift
  step_start=$(date +%s)
  run_with_timeout "$@"
  step_seconds=$(($(date +%s) - step_start)) step_duration=''
  [ "$step_seconds" -lt $SLOW_STEP_SECONDS ] || step_duration=" ($step_seconds s)"
  case $step_status in
    0) record_result ok "$step_title$step_duration" ;;
    "$SKIPPED") record_result skip "$step_title: $(tail -n 1 "$work/step.log")" ;;
    *) record_result FAIL "$step_title (exit $step_status)" && record_output "$work/step.log" ;;
  esac
}

# The same, for a test whose absence the last line must mention.
main_step() {
  step "$@"
  [ "$step_status" != $SKIPPED ] || echo "main  $1" >>"$results"
}

# A main step that runs a whole suite, whose count and skips are shown.
nested_step() {
  main_step "$@"
  [ "$step_status" != 0 ] || grep -E '^skip |^[0-9]+ passed' "$work/step.log" | grep -v 'another platform' | sed 's/^/      /' || true
}

# suite COMMAND...: a script that has steps of its own.
suite() {
  failures_before=$(count_results FAIL)
  SUITE_RESULTS=$results "$@" || [ "$(count_results FAIL)" != "$failures_before" ] || record_result FAIL "$*"
}

count_results() { touch "$results" && { grep -c "^$1 " "$results" || true; }; }

# Fails if any step did. In a script that `suite` runs, that is left to the caller.
print_summary() {
  ${prints_summary:-true} || return 0
  # Failures and their output are repeated, so that the end of a long log is enough to debug them.
  grep -aE '^(FAIL| {5}) ' "$results" || true
  echo "$(count_results ok) passed, $(count_results FAIL) failed, $(count_results skip) skipped"
  not_run=$(sed -n 's/^main  //p' "$results" | paste -sd';' - | sed 's/;/; /g')
  [ -z "$not_run" ] || echo "NOT RUN: $not_run"
  [ "$(count_results FAIL)" = 0 ]
}
