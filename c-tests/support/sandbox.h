/* Seccomp filters. The constants are from the kernel's ABI, since musl ships no kernel headers. */
#ifndef SANDBOX_H
#define SANDBOX_H

#include "children.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

typedef struct {
  uint16_t code;
  uint8_t skip_if_true, skip_if_false;
  uint32_t operand;
} bpf_instruction;

#define ALLOW 0x7fff0000
#define KILL_PROCESS 0x80000000
#define FAIL_WITH(error) (0x50000 | (error))

#define LOAD_CALL_NUMBER {0x20, 0, 0, 0}
#define OTHERWISE(action) {0x06, 0, 0, action}
#define ON_CALL(call, action) {0x15, 0, 1, call}, OTHERWISE(action)

/* For this thread, and those that it starts later. */
static inline void enter_sandbox(const bpf_instruction *rules, int count) {
  enum { filter_mode = 2 };
  struct {
    unsigned short length;
    const bpf_instruction *rules;
  } filter = {count, rules};
  if (is_under_runner()) skip("an emulator makes system calls of its own");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, filter_mode, &filter))
    skip("this kernel has no seccomp filters");
}

#endif
