CANVAS := clients/canvas
CANVAS_SOURCES := $(shell find $(CANVAS)/src -name '*.ts')
CANVAS_TESTS := $(patsubst %,$(BUILD)/%,$(wildcard tests/client/*.test.mjs))
CANVAS_BUNDLE := esbuild --bundle --log-level=warning

$(BUILD)/canvas/client.js: $(CANVAS_SOURCES) $(CANVAS)/tsconfig.json
	$(CANVAS_BUNDLE) --minify --target=es2022 $(CANVAS)/src/main.ts --outfile=$@

$(BUILD)/canvas/client.css: $(wildcard $(CANVAS)/styles/*.css)
	$(CANVAS_BUNDLE) --minify $(CANVAS)/styles/main.css --outfile=$@

$(BUILD)/client.html: $(CANVAS)/inline.sh $(CANVAS)/page.html $(BUILD)/canvas/client.css \
		$(BUILD)/canvas/client.js
	sh $^ > $@.part && mv $@.part $@

# Node cannot import TypeScript, so each test is bundled with the modules that it uses.
$(CANVAS_TESTS): $(BUILD)/%: % $(CANVAS_SOURCES) $(wildcard tests/client/support/*.mjs)
	$(CANVAS_BUNDLE) --platform=node --format=esm --sourcemap=inline $< --outfile=$@

.PHONY: test-client
test-client: $(CANVAS_TESTS)
	node --enable-source-maps --test $^
