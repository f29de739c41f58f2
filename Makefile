# docs/development.md lists the targets and variables.
BUILD ?= build
CFLAGS ?= -O2 -g

.DELETE_ON_ERROR:
.PHONY: all clean demo test test-corpus test-sanitized test-ship bench pythons javas nodes neovim \
	lint format FORCE
all: $(BUILD)/wick

# The goals that install what they lack do the rest in a second make, which sees the new packages.
SET_UP_GOALS := demo deb portable test test-corpus test-sanitized test-ship stress bench lint \
	format
AGAIN = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

ifneq ($(filter-out $(SET_UP_GOALS) pythons javas nodes neovim clean uninstall,$(or $(MAKECMDGOALS),all)),)
# sudo's PATH may lack the tools that did the build, and installing does not need them.
ONLY_INSTALLS := $(and $(filter install,$(MAKECMDGOALS)),$(wildcard $(BUILD)/wick))
MISSING := $(if $(ONLY_INSTALLS),,$(shell CC='$(CC)' .ci/packages missing build))
ifneq ($(MISSING),)
$(error Missing Debian packages: $(MISSING). Install them, or run `make demo`, which does)
endif
LIBRARIES := glib-2.0 libuv jansson libwebsockets libelf libdw liblzma zlib yajl sqlite3 \
	libprotobuf-c capstone
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LDLIBS := -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -liberty -lm -pthread
endif

# Building

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	$(if $(WERROR),-Werror)
PREPROCESS := -std=gnu11 -D_GNU_SOURCE -Iinclude $(LIBRARY_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(PREPROCESS) $(WARNINGS) $(CFLAGS) -Wa,-I$(BUILD)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o %.a,$^) $(LDLIBS) -o $@

C_FILES := $(sort $(shell find include daemon protocol clients tests -name node_modules -prune \
	-o -name '*.[ch]' -print))
# A folder named agent holds code that runs inside a target, which has rules of its own.
OWN_C_FILES := $(foreach file,$(C_FILES),$(if $(findstring /agent/,$(file)),,$(file)))
objects = $(patsubst %.c,$(BUILD)/%.o,$(filter $(1:=/%.c),$(OWN_C_FILES)))
LIBRARY_OBJECTS := $(call objects,daemon protocol)
CLI_OBJECTS := $(call objects,clients/cli clients/editor)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/support/*.c))

# Writes a text to the target only if it differs, so that a change of flags or of the list of
# sources rebuilds what depends on it.
remember = @mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
	[ -e $@ ] && [ "$$text" = "$$(cat $@)" ] || printf '%s\n' "$$text" > $@
$(BUILD)/flags: FORCE
	$(call remember,$(COMPILE) $(LDFLAGS) $(LDLIBS))
$(BUILD)/objects: FORCE
	$(call remember,$(LIBRARY_OBJECTS) $(CLI_OBJECTS))

# Prints a short line in place of the command, unless V=1.
show = $(if $(V),,@echo '$(1)';)

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call show,compile $<) $(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/libwick.a: $(LIBRARY_OBJECTS) $(BUILD)/objects
	$(call show,archive $@) rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/wick: $(CLI_OBJECTS) $(BUILD)/libwick.a
	$(call show,link $@) $(LINK)

$(UNIT_TESTS): %: %.o $(BUILD)/libwick.a
	$(call show,link $@) $(LINK) -lcunit

$(BENCH_PROGRAMS): %: %.o
	$(call show,link $@) $(LINK)

# Each part that embeds or generates a file keeps its rules beside its source.
include $(sort $(shell find daemon protocol clients -name node_modules -prune \
	-o -name rules.mk -print))
-include $(patsubst %.c,$(BUILD)/%.d,$(filter %.c,$(C_FILES)))

clean:
	rm -rf $(BUILD)

# Trying, testing and measuring

.PHONY: run-demo run-tests run-bench
NODE_MODULES := tests/node_modules/.package-lock.json
E2E_TESTS := $(sort $(wildcard tests/e2e/*.test.mjs))
TESTS = $(UNIT_TESTS) $(CANVAS_TESTS) $(E2E_TESTS)
# ONLY=NAME,NAME keeps the files whose path contains one of the names.
comma := ,
only = $(if $(ONLY),$(foreach file,$(1),$(if $(strip \
	$(foreach name,$(subst $(comma), ,$(ONLY)),$(findstring $(name),$(file)))),$(file))),$(1))

$(NODE_MODULES): tests/package-lock.json
	npm ci --prefix tests --include=dev --ignore-scripts --no-audit --no-fund

demo:
	@.ci/packages install build demo
	@+$(AGAIN) run-demo
# It builds all, so that a `sudo make install` after it leaves nothing of root's in the checkout.
run-demo: all
	@tests/demo.sh $(BUILD)/wick $(abspath $(BUILD))/demo.html

test:
	@.ci/packages install build demo test
	@+$(AGAIN) run-tests
run-tests: $(BUILD)/wick $(NODE_MODULES) $(call only,$(TESTS))
	@WICK=$< node tests/run.mjs $(call only,$(TESTS))

# Checks files that other tools wrote against their true totals. They are not ours, so they are not
# in the repository.
CORPUS ?= ../shared/files
test-corpus: export WICK_CORPUS = $(abspath $(CORPUS))
test-corpus:
	@.ci/packages install build demo test
	@+$(AGAIN) run-tests TESTS='$(sort $(wildcard tests/corpus/*.test.mjs))'

# What users get: the installed files, the package, the portable program and a clone. QUICK=1 leaves
# out what needs a new Debian root or a second build.
test-ship:
	@.ci/packages install build demo test package ship
	@+$(AGAIN) run-deb run-portable
	@+BUILD='$(BUILD)' $(AGAIN) run-tests TESTS='$(sort $(wildcard tests/ship/*.test.mjs))'

# One or two files for each part of the C. The others repeat those paths on more versions, or spend
# their time in Chromium or in make.
SANITIZED := $(patsubst %,tests/e2e/%.test.mjs,access cli-inspect cli-record hangs jvm native node \
	protocol protocol-transport python-builds types-cli types-protocol types-stubs trace-cli lsp diff fleet \
	dap debug-safety relay)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
# GLib's slice allocator would hide leaks and overruns.
test-sanitized: export G_SLICE := always-malloc
test-sanitized: export ASAN_OPTIONS := detect_leaks=1:detect_stack_use_after_return=1
test-sanitized: export UBSAN_OPTIONS := print_stacktrace=1
test-sanitized:
	@.ci/packages install build demo test sanitize
	@+$(AGAIN) run-tests BUILD=$(BUILD)/sanitized CC=clang CFLAGS='$(SANITIZE)' \
		TESTS='$$(UNIT_TESTS) $(filter $(SANITIZED),$(E2E_TESTS))'

include $(wildcard tests/*/rules.mk)

pythons:
	@.ci/conda-forge $(foreach minor,$(PYTHON_MINORS) 14t,python=3.$(minor)) pyinstaller

javas:
	@.ci/conda-forge openjdk=21 openjdk=25

nodes:
	@.ci/conda-forge nodejs

neovim:
	@.ci/conda-forge nvim=0.12

bench: pythons javas nodes
	@.ci/packages install build demo bench
	@.ci/conda-forge py-spy austin
	@+$(AGAIN) run-bench
run-bench: $(BUILD)/wick $(BENCH_PROGRAMS)
	@WICK=$< node tests/bench/run.mjs $(call only,$(sort $(wildcard tests/bench/*.bench.mjs)))

# Linting

TIDY := $(addprefix tidy/,$(filter %.c,$(C_FILES)))
.PHONY: lint-c-format lint-c lint-scripts lint-types check-generated run-format $(TIDY)

lint:
	@.ci/packages install build demo lint
	@+$(AGAIN) --keep-going --output-sync lint-c-format lint-scripts lint-types check-generated lint-c

lint-c-format:
	$(call show,clang-format) clang-format --dry-run --Werror $(C_FILES)

lint-c: $(TIDY)
# The static analyser spends nearly all its time in the few functions that exhaust its budget of
# paths. A third of its default budget keeps CI within half an hour on two cores.
ANALYSER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000
# Without carets, the compiler does not print a count of the system headers' ignored warnings.
$(TIDY): tidy/%:
	$(call show,clang-tidy $*) clang-tidy --quiet $* -- $(PREPROCESS) -fno-caret-diagnostics \
		$(ANALYSER_BUDGET)

lint-scripts: $(NODE_MODULES)
	tests/node_modules/.bin/biome ci --error-on-warnings --colors=off .

lint-types: $(NODE_MODULES)
	tests/node_modules/.bin/tsc --strict --noEmit --project clients/canvas/tsconfig.json

# The rules.mk files add a prerequisite for each generated file that is committed.
check-generated:

format:
	@.ci/packages install build lint
	@+$(AGAIN) run-format
run-format: $(NODE_MODULES)
	$(call show,clang-format) clang-format -i $(C_FILES)
	tests/node_modules/.bin/biome check --write --linter-enabled=false .
