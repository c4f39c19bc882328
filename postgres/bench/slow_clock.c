/* To preload: sends clock_gettime through a real system call, to stand for a slow OS clock. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	return (int) syscall(SYS_clock_gettime, clock, now);
}
