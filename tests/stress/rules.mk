# docs/stress.md says what each part does. SEED, SHORT and MINUTES reach the tests in the environment.
.PHONY: stress stress-faults stress-sanitized stress-threads stress-fuzz stress-soak run-fuzz run-threads

STRESS_TESTS := $(sort $(wildcard tests/stress/*.test.mjs))
STRESS_PARTS = $(if $(SHORT),faults,faults sanitized threads fuzz soak)
stress_tests = $(patsubst %,tests/stress/%.test.mjs,$(1))

# One part at a time, and each even if another has failed.
stress:
	@.ci/packages install build demo test $(if $(SHORT),,sanitize)
	@+failed=; for part in $(or $(PARTS),$(STRESS_PARTS)); do \
		echo "== $$part"; $(AGAIN) stress-$$part || failed="$$failed $$part"; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

stress-faults:
	@+$(AGAIN) run-tests TESTS='$(STRESS_TESTS)'

# One build serves both, since the fuzzer's counters do no harm in a program that has no fuzzer.
FUZZED = BUILD=$(BUILD)/fuzzed CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
stress-sanitized stress-fuzz: export G_SLICE := always-malloc
stress-sanitized stress-fuzz: export UBSAN_OPTIONS := print_stacktrace=1
stress-sanitized:
	@+$(AGAIN) run-tests $(FUZZED) TESTS='$(call stress_tests,clients corrupt methods)'
stress-fuzz:
	@+$(AGAIN) run-fuzz $(FUZZED)

FUZZERS := $(BUILD)/tests/unit/fuzz_readers $(BUILD)/tests/stress/sanitizers/fuzz_protocol
$(FUZZERS): %: %.o $(BUILD)/libwick.a
	$(call show,link $@) $(LINK) -fsanitize=fuzzer
run-fuzz: $(FUZZERS) $(BUILD)/wick $(NODE_MODULES)
	@WICK=$(BUILD)/wick node --test-reporter=spec tests/stress/fuzz.mjs

stress-threads: export G_SLICE := always-malloc
stress-threads:
	@+$(AGAIN) run-threads BUILD=$(BUILD)/threads CC=clang CFLAGS='-O1 -g -fsanitize=thread'
GLIB_ORDER := tests/stress/sanitizers/glib_order
$(BUILD)/wick-ordered: $(CLI_OBJECTS) $(BUILD)/$(GLIB_ORDER).o $(BUILD)/libwick.a
	$(call show,link $@) $(LINK) $$(sed -n 's/^WRAP([^,]*, \(\w*\).*/-Wl,--wrap=\1/p' $(GLIB_ORDER).c)
run-threads: $(BUILD)/wick-ordered $(NODE_MODULES)
	@WICK=$< node tests/run.mjs $(call stress_tests,hand-over)

stress-soak: $(BUILD)/wick $(NODE_MODULES)
	@WICK=$< node --test-reporter=spec tests/stress/soak.mjs
