# Targets: all, run, check, lint, header, bench, install, uninstall, clean,
# soak, check-cross, check-postgres and bench-postgres. The README leads to each.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
CFLAGS ?= -O2
# These are common names, so only make's command line can set them, and not the environment.
# For a cross build, TARGET is Rust's name for it. Set CC to its C compiler too.
TARGET =
BUILD = build$(if $(TARGET),/$(TARGET))
RUNNER =
SECTIONS =

# The first only: in a packaged manifest, each dependency has such a line too.
VERSION := $(firstword $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml))
# As in Cargo, before 1.0 it is the minor number that marks a break.
ABI := $(shell echo $(VERSION) | sed -E 's/^(0\.[0-9]+|[0-9]+).*/\1/')
PLATFORM := $(or $(TARGET),$(shell $(CC) -dumpmachine))
ifeq ($(origin AR),default)
AR := $(shell $(CC) -print-prog-name=ar)
endif

EXE :=
IMPORT_LIB :=
SHARED_LINKS :=
SYSTEM_LIBS :=
SHARED_DIR = $(LIBDIR)
ifneq ($(findstring windows,$(PLATFORM))$(findstring mingw,$(PLATFORM)),)
EXE := .exe
SHARED := instrtime-$(ABI).dll
SHARED_DIR = $(PREFIX)/bin
IMPORT_LIB := libinstrtime.dll.a
SHARED_FLAGS = -shared -Wl,--out-implib,$(BUILD)/$(IMPORT_LIB)
else ifneq ($(findstring apple,$(PLATFORM)),)
SHARED := libinstrtime.$(ABI).dylib
SHARED_LINKS := libinstrtime.dylib
SHARED_FLAGS = -dynamiclib -install_name $(LIBDIR)/$(SHARED) -current_version $(VERSION)
else
SHARED := libinstrtime.so.$(VERSION)
SHARED_LINKS := libinstrtime.so.$(ABI) libinstrtime.so
SHARED_FLAGS = -shared -Wl,-soname,libinstrtime.so.$(ABI)
# For the thread key and the fork handlers, on a libc that keeps those in a library of their own.
SYSTEM_LIBS := -pthread
endif
CMAKE_DIR = $(DESTDIR)$(LIBDIR)/cmake/instrtime

ARCHIVE := $(BUILD)/libinstrtime.a
RUN_CARGO = CARGO='$(CARGO)' BUILD='$(BUILD)' scripts/cargo
WARNINGS := -Wall -Wextra
# No loop here is hot, and vectors would only make the archive larger.
COMPACT := -Cno-vectorize-loops -Cno-vectorize-slp
COMPILE = $(CC) -Iinclude $(CPPFLAGS) $(WARNINGS) $(CFLAGS)

.PHONY: all archive version abi shared-name run c-tests check check-c soak check-cross check-postgres bench bench-postgres header lint \
	install uninstall clean
.DELETE_ON_ERROR:

all: archive $(BUILD)/$(SHARED)
archive: $(ARCHIVE)

version:
	@echo $(VERSION)

abi:
	@echo $(ABI)

shared-name:
	@echo $(SHARED)

# Only the crate's own object. Cargo's archive also holds compiler_builtins, which would replace
# the host's sqrt and fmod. The object's name is new each time, or cargo might skip emitting it.
$(BUILD)/instrtime.o: Cargo.toml $(wildcard Cargo.lock) $(shell find src -name '*.rs')
	@mkdir -p $(BUILD)
	@MAKEFLAGS= && object="$$(cd $(BUILD) && pwd)/new-$$$$-$$(date +%s).o" && \
	$(RUN_CARGO) rustc --lib --profile archive --features staticlib --crate-type staticlib \
		$(if $(TARGET),--target $(TARGET)) $(CARGOFLAGS) -- $(COMPACT) --emit=obj="$$object" && mv "$$object" $@

$(ARCHIVE): $(BUILD)/instrtime.o
	rm -f $@
	$(AR) rcs $@ $<

$(BUILD)/$(SHARED): $(BUILD)/instrtime.o
	$(CC) $(SHARED_FLAGS) $(LDFLAGS) -o $@ $< $(SYSTEM_LIBS)
	for link in $(SHARED_LINKS); do ln -sf $(SHARED) $(BUILD)/$$link; done

$(BUILD)/%$(EXE): examples/%.c include/instr_time.h $(ARCHIVE)
	$(COMPILE) $(LDFLAGS) -o $@ $< $(ARCHIVE) $(SYSTEM_LIBS)

run: $(BUILD)/hello$(EXE)
	@$(RUNNER) $<

include c-tests/suite.mk

check: all $(C_TESTS)
	@CARGO='$(CARGO)' CC='$(CC)' BUILD='$(BUILD)' scripts/run-tests $(C_TESTS) $(C_TESTS_ELSEWHERE) \
		$(wildcard c-tests/link/*.sh) cargo

check-cross:
	@scripts/check-cross

check-postgres:
	@postgres/tests/check '$(PG_SRC)'

bench: all
	$(RUN_CARGO) bench --features std --bench clocks -- $(SECTIONS)

bench-postgres:
	@postgres/bench/run '$(PG_SRC)' $(SECTIONS)

header:
	WRITE_HEADER=1 $(RUN_CARGO) test --quiet --test header committed_header_is_current

lint:
	@CARGO='$(CARGO)' CC='$(CC)' scripts/lint

install: all
	mkdir -p '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(DESTDIR)$(SHARED_DIR)' '$(CMAKE_DIR)'
	install -m 644 include/instr_time.h include/instr_time.hpp '$(DESTDIR)$(INCLUDEDIR)'
	install -m 644 $(ARCHIVE) $(addprefix $(BUILD)/,$(IMPORT_LIB)) '$(DESTDIR)$(LIBDIR)'
	install -m 755 $(BUILD)/$(SHARED) '$(DESTDIR)$(SHARED_DIR)'
	for link in $(SHARED_LINKS); do ln -sf $(SHARED) '$(DESTDIR)$(LIBDIR)'/$$link; done
	printf '%s\n' 'prefix=$(PREFIX)' \
		'libdir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))' \
		'includedir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(INCLUDEDIR))' '' \
		'Name: instrtime' "Description: A monotonic clock at the cost of the CPU's counter" \
		'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -linstrtime' \
		'Libs.private: $(SYSTEM_LIBS)' >'$(DESTDIR)$(LIBDIR)/pkgconfig/instrtime.pc'
	chmod 644 '$(DESTDIR)$(LIBDIR)/pkgconfig/instrtime.pc'
	cp cmake/instrtimeTargets.cmake '$(CMAKE_DIR)'
	for file in instrtimeConfig.cmake instrtimeConfigVersion.cmake; do \
		sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@SHARED@|$(SHARED_DIR)/$(SHARED)|; s|@VERSION@|$(VERSION)|; s|@ABI@|$(ABI)|' \
			cmake/$$file.in >'$(CMAKE_DIR)'/$$file || exit; done
	chmod 644 '$(CMAKE_DIR)'/*.cmake

uninstall:
	rm -rf '$(CMAKE_DIR)'
	rm -f '$(DESTDIR)$(INCLUDEDIR)/instr_time.h' '$(DESTDIR)$(INCLUDEDIR)/instr_time.hpp' '$(DESTDIR)$(SHARED_DIR)/$(SHARED)' \
		$(foreach file,libinstrtime.a pkgconfig/instrtime.pc $(IMPORT_LIB) $(SHARED_LINKS),'$(DESTDIR)$(LIBDIR)/$(file)')

clean:
	$(RUN_CARGO) clean
	rm -rf build
