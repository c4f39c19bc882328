# Builds pg_instrtime for the server that PG_CONFIG names. Targets: all, install, installcheck, deb.
PG_CONFIG ?= pg_config
# Relative where it can be, so that a checkout whose path has a space builds in place.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
ROOT := $(HERE)../..
ARCHIVE := $(ROOT)/build/libinstrtime.a

ifeq ($(wildcard $(ROOT)/include/instr_time.h),)
$(error make cannot follow a path with a space in it: '$(MAKEFILE_LIST)'. Run make -C in the module's directory)
endif
PGXS := $(shell '$(PG_CONFIG)' --pgxs)
ifeq ($(PGXS),)
$(error '$(PG_CONFIG)' does not run. Install the server's development files, or set PG_CONFIG)
endif
ifneq ($(words $(PGXS)),1)
$(error PGXS cannot build for a server whose path has a space in it: '$(PGXS)')
endif

MODULE_big = pg_instrtime
TIMING_OBJS = $(patsubst %,instrtime_%.o,explain normalize policy queries settings timer tree wrapper)
SNAPSHOT_OBJS = format.o live_plans.o node_names.o snapshot.o tracked_plan.o tracking.o unfinished.o workers.o
OBJS = clock_source.o info.o pg_instrtime.o shared_memory.o $(SNAPSHOT_OBJS) $(TIMING_OBJS)
vpath instrtime_%.c $(ROOT)/postgres/timing
EXTENSION = pg_instrtime
DATA = $(patsubst %,pg_instrtime--%.sql,1.2 1.0 1.0--1.1 1.1--1.2)
PGFILEDESC = "pg_instrtime - cheap node timing for EXPLAIN ANALYZE"
REGRESS = extension helpers tables plans times sampled auto alarm
EXTRA_CLEAN = server.stamp *.deb

PG_CPPFLAGS = -I$(ROOT)/include -I$(ROOT)/postgres/timing -idirafter $(HERE)fallback \
	$(shell sed -n 's/^.define INSTR_TIME_VERSION_\(M[A-Z]*\) /-DARCHIVE_VERSION_\1=/p' $(ROOT)/include/instr_time.h)
# Only entry points are exported, as from 16 on: another module's name would capture one of ours.
PG_CFLAGS = -fvisibility=hidden
SHLIB_LINK = $(ARCHIVE) -pthread -lm
ifeq ($(shell uname -s),Linux)
# Saves a jump on each call into the server.
PG_CFLAGS += -fno-plt
# A private copy: its calls are direct, and a drop-in server's copy cannot capture them.
SHLIB_LINK += -Wl,--exclude-libs,ALL -ldl
endif
# JIT has nothing to inline here, and bitcode would need the server's own clang.
override with_llvm = no

include $(PGXS)
ifeq ($(MAJORVERSION),15)
override CPPFLAGS += '-DPGDLLEXPORT=__attribute__((visibility("default")))'
endif
# A server built with GCC 14 passes this flag on, and older compilers reject it.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

# Changes when the server does, so that objects built for another are built again.
server.stamp: FORCE
	@{ '$(PG_CONFIG)' --version --pkglibdir --configure; cksum <'$(includedir_server)/portability/instr_time.h'; } >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(OBJS): server.stamp $(wildcard $(HERE)*.h $(ROOT)/postgres/timing/*.h) $(ROOT)/include/instr_time.h
$(shlib): $(ARCHIVE)

# Only when it is stale, so that `sudo make install` needs no cargo.
$(ARCHIVE): $(ROOT)/Cargo.toml $(shell find $(ROOT)/src -name '*.rs')
	$(MAKE) -C $(ROOT) archive

deb: all
	MAKE='$(MAKE) -f $(firstword $(MAKEFILE_LIST))' $(HERE)make-deb '$(PG_CONFIG)' $(MAJORVERSION)

.PHONY: deb FORCE
