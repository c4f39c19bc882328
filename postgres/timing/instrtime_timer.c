/*
 * The one timeout that the backend registers. It is the work clocks' alarm, and also runs a
 * periodic handler. SPDX-License-Identifier: MIT
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "instrtime_timing.h"

/* Registered on first use, since each new process clears its timeouts. */
static TimeoutId timeout_id = MAX_TIMEOUTS;

static volatile bool is_sample_pending;
static TimestampTz sample_deadline;

static void (*volatile periodic_handler)(void);
static volatile TimestampTz periodic_deadline;
static int periodic_interval_ms;

static void
mark_sample_expired(void)
{
	is_sample_pending = false;
	instr_alarm_ring(&instrtime_alarm);
	instrtime_state.was_sample_in_wrapper = instrtime_state.is_in_wrapper;
	instrtime_state.next_checkpoint_ns = 0;
	instrtime_state.epoch++;
}

static void
handle_timeout(void)
{
	if (is_sample_pending)
		mark_sample_expired();
	if (periodic_handler != NULL && GetCurrentTimestamp() >= periodic_deadline)
	{
		periodic_deadline =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), periodic_interval_ms - 1);
		periodic_handler();
	}
}

/* Every timeout sets the process latch, which would end a background worker's sleep. */
bool
instrtime_can_use_timeouts(void)
{
	return MyBackendType == B_BACKEND || IsParallelWorker();
}

/* The server repeats the timeout by itself, so the periodic handler also runs while the backend is
 * blocked. */
static void
schedule_timeout(void)
{
	if (timeout_id == MAX_TIMEOUTS)
		timeout_id = RegisterTimeout(USER_TIMEOUT, handle_timeout);
	if (periodic_handler != NULL)
		enable_timeout_every(timeout_id, is_sample_pending ? sample_deadline : periodic_deadline,
							 periodic_interval_ms);
	else if (is_sample_pending)
		enable_timeout_at(timeout_id, sample_deadline);
	else
		disable_timeout(timeout_id, false);
}

static bool
set_alarm(int64_t delay_ns)
{
	/* Rounded up: an expiration before the deadline is no sample. */
	sample_deadline = GetCurrentTimestamp() + delay_ns / 1000 + 2;
	is_sample_pending = true;
	schedule_timeout();
	return true;
}

instr_alarm instrtime_alarm = {.set = set_alarm};

/* After an error the server disables every timeout. */
void
instrtime_check_alarm(void)
{
	if (is_sample_pending && !get_timeout_active(timeout_id))
		mark_sample_expired();
}

/* From `delay_ms` on, `handler` runs in a signal handler at intervals of one to two periods. */
void
instrtime_start_periodic_handler(void (*handler)(void), int delay_ms, int period_ms)
{
	if (!instrtime_can_use_timeouts())
		return;
	periodic_interval_ms = period_ms;
	periodic_deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), delay_ms);
	periodic_handler = handler;
	schedule_timeout();
}

void
instrtime_stop_periodic_handler(void)
{
	if (periodic_handler == NULL)
		return;
	periodic_handler = NULL;
	schedule_timeout();
}
