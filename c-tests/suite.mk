# The C suite. A test is one program, in the directory of the platforms that it can run on.

C_TEST_DIRS := any
ifneq ($(findstring linux,$(PLATFORM)),)
C_TEST_DIRS += linux
ifneq ($(findstring x86_64,$(PLATFORM)),)
C_TEST_DIRS += x86
endif
endif

C_TEST_SOURCES := $(wildcard $(C_TEST_DIRS:%=c-tests/%/*.c))
# The runner reports a source file, in place of a program, as skipped.
C_TESTS_ELSEWHERE := $(filter-out $(C_TEST_SOURCES),$(wildcard c-tests/any/*.c c-tests/linux/*.c c-tests/x86/*.c))
C_TESTS := $(C_TEST_SOURCES:%.c=$(BUILD)/%$(EXE))

$(BUILD)/c-tests/%$(EXE): c-tests/%.c $(wildcard c-tests/support/*.h) include/instr_time.h $(ARCHIVE)
	@mkdir -p $(@D)
	@$(COMPILE) -Ic-tests/support -D_GNU_SOURCE $(LDFLAGS) -o $@ $< $(ARCHIVE) -pthread -lm $(LDLIBS)

c-tests: $(C_TESTS)

# RUNNER is a command to run each program under: an emulator, or valgrind.
check-c: $(C_TESTS)
	@RUNNER='$(RUNNER)' scripts/run-tests $(C_TESTS) $(C_TESTS_ELSEWHERE)

soak: $(BUILD)/c-tests/linux/survives_threads_signals_and_forks
	$< $(SOAK_SECONDS)
SOAK_SECONDS ?= 600
