$(BUILD)/daemon/bench/c/c.o: daemon/bench/c/agent/harness.c
$(BUILD)/daemon/bench/java/java.o: $(wildcard daemon/bench/java/*.java)
$(BUILD)/daemon/bench/javascript/javascript.o: daemon/bench/javascript/harness.js
$(BUILD)/daemon/bench/python/python.o: daemon/bench/python/harness.py
$(BUILD)/daemon/bench/ruby/ruby.o: daemon/bench/ruby/harness.rb

# GraalPy is large and slow to start, so these are not part of `make test`.
.PHONY: test-jits
test-jits:
	@.ci/packages install build demo test
	@.ci/conda-forge graalpy pypy ruby
	@+$(AGAIN) run-tests TESTS='$(wildcard tests/jits/*.test.mjs)'
