/* To preload: a host on which pinning a thread fails. */
int sched_setaffinity(void) { return -1; }
