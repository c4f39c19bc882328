/* An out-of-tree extension that reads the server's clock. */
#include "postgres.h"

#include "fmgr.h"
#include "portability/instr_time.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(timed_sleep_ms);

Datum
timed_sleep_ms(PG_FUNCTION_ARGS)
{
	instr_time start = pg_clock_gettime_ns();
	instr_time elapsed;
	struct timespec now;

	pg_usleep(PG_GETARG_INT32(0) * 1000L);
	clock_gettime(PG_INSTR_CLOCK, &now);
	INSTR_TIME_SET_CURRENT_FAST(elapsed);
	if (now.tv_sec * NS_PER_S + now.tv_nsec < INSTR_TIME_GET_NANOSEC(start))
		elog(ERROR, "PG_INSTR_CLOCK is on another timeline");
	INSTR_TIME_SUBTRACT(elapsed, start);
	PG_RETURN_FLOAT8(INSTR_TIME_GET_MILLISEC(elapsed));
}
