/*
 * What the drop-in installs as portability/instr_time.h.  SPDX-License-Identifier: MIT
 *
 * It is instrtime's header, and the other names that extensions find in the
 * server's own.
 */
#ifndef INSTR_TIME_H
#define INSTR_TIME_H

#define INSTRTIME_PRIVATE_HOSTED_BY_POSTGRES
#include "portability/instrtime.h"

/* PostgreSQL defines these again in places, so they must match token for token. */
#define NS_PER_S INT64CONST(1000000000)
#define NS_PER_MS INT64CONST(1000000)
#define NS_PER_US INT64CONST(1000)

#ifdef __APPLE__
#define PG_INSTR_CLOCK CLOCK_MONOTONIC_RAW
#else
#define PG_INSTR_CLOCK CLOCK_MONOTONIC
#endif

/* The ordered read is on that clock's timeline. */
static inline instr_time
pg_clock_gettime_ns(void)
{
	return instr_time_from_nanosec(instr_time_now());
}

#endif /* INSTR_TIME_H */
