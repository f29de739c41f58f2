CANVAS := clients/canvas
CANVAS_SOURCES := $(shell find $(CANVAS)/src -name '*.ts')
CANVAS_TESTS := $(patsubst %,$(BUILD)/%,$(wildcard tests/client/*.test.mjs))
CANVAS_MODULES := $(CANVAS)/node_modules/.package-lock.json
DAGRE_LICENCE := $(CANVAS)/node_modules/@dagrejs/dagre/LICENSE
CANVAS_BUNDLE := esbuild --bundle --log-level=warning

$(CANVAS_MODULES): $(CANVAS)/package-lock.json
	npm ci --prefix $(CANVAS) --ignore-scripts --no-audit --no-fund
lint-types: $(CANVAS_MODULES)

$(BUILD)/canvas/worker.js: $(CANVAS_SOURCES) $(CANVAS)/tsconfig.json $(CANVAS_MODULES)
	$(call show,bundle $@) $(CANVAS_BUNDLE) --minify --target=es2022 $(CANVAS)/src/worker/main.ts --outfile=$@

# Every report carries the worker, and few start it, so it stays compressed until then.
$(BUILD)/canvas/worker.js.gz: $(BUILD)/canvas/worker.js
	$(call show,compress $@) gzip -9 --no-name < $< > $@

$(BUILD)/canvas/client.js: $(CANVAS_SOURCES) $(CANVAS)/tsconfig.json $(BUILD)/canvas/worker.js.gz
	$(call show,bundle $@) $(CANVAS_BUNDLE) --minify --target=es2022 --loader:.gz=base64 \
		--alias:layout-worker=$(abspath $(BUILD))/canvas/worker.js.gz \
		--banner:js="/* This page holds dagre and graphlib. $$(cat $(DAGRE_LICENCE)) */" \
		$(CANVAS)/src/main.ts --outfile=$@

$(BUILD)/canvas/client.css: $(wildcard $(CANVAS)/styles/*.css)
	$(call show,bundle $@) $(CANVAS_BUNDLE) --minify $(CANVAS)/styles/main.css --outfile=$@

$(BUILD)/client.html: $(CANVAS)/inline.sh $(CANVAS)/page.html $(BUILD)/canvas/client.css \
		$(BUILD)/canvas/client.js
	$(call show,generate $@) sh $^ > $@.part && mv $@.part $@

# Node cannot import TypeScript, so each test is bundled with the modules that it uses.
$(CANVAS_TESTS): $(BUILD)/%: % $(CANVAS_SOURCES) $(CANVAS_MODULES) \
		$(wildcard tests/client/support/*.mjs)
	$(call show,bundle $@) $(CANVAS_BUNDLE) --platform=node --format=esm --sourcemap=inline $< --outfile=$@

.PHONY: test-client
test-client: $(CANVAS_TESTS)
	node --enable-source-maps --test $^
