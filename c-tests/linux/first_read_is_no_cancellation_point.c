#include "check.h"

static int64_t first_read;

static void *read_while_cancelled(void *unused) {
  pthread_cancel(pthread_self());
  first_read = instr_time_now();
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, read_while_cancelled, NULL) == 0 &&
        pthread_join(thread, NULL) == 0);
  CHECK(first_read > 0);
}
