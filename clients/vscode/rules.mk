VSCODE := clients/vscode
VSCODE_MODULES := $(VSCODE)/node_modules/.package-lock.json
VSIX := $(BUILD)/vsix

$(VSCODE_MODULES): $(VSCODE)/package-lock.json
	npm ci --prefix $(VSCODE) --include=dev --ignore-scripts --no-audit --no-fund

# A .vsix is a zip archive. It holds the licences of the libraries that are bundled into it.
$(BUILD)/wick.vsix: $(wildcard $(VSCODE)/src/*.ts $(VSCODE)/vsix/*) $(VSCODE)/package.json \
		$(VSCODE_MODULES) $(BUILD)/client.html
	rm -rf $(VSIX) $@
	esbuild --bundle --log-level=warning --target=es2022 --platform=node --external:vscode \
		$(VSCODE)/src/extension.ts --outdir=$(VSIX)/extension
	esbuild --bundle --log-level=warning --target=es2022 $(VSCODE)/src/webview.ts \
		--outdir=$(VSIX)/extension
	cp $(VSCODE)/package.json $(BUILD)/client.html $(VSIX)/extension
	cd $(VSCODE)/node_modules && tail -n +1 */[Ll][Ii][Cc]* > $(abspath $(VSIX))/extension/licences.txt
	cp $(VSCODE)/vsix/content-types.xml '$(VSIX)/[Content_Types].xml'
	sed "s/@VERSION@/$$(node -p 'require("./$(VSCODE)/package.json").version')/" \
		$(VSCODE)/vsix/extension.vsixmanifest > $(VSIX)/extension.vsixmanifest
	cd $(VSIX) && python3 -m zipfile -c $(abspath $@) *

.PHONY: vsix lint-vscode test-vscode run-vscode-tests
vsix: $(BUILD)/wick.vsix

lint-types: lint-vscode
lint-vscode: $(VSCODE_MODULES) tests/node_modules/.package-lock.json
	tests/node_modules/.bin/tsc --strict --noEmit --project $(VSCODE)/tsconfig.json

# Not part of `make test`: code-server is a large download, and slow to start.
test-vscode:
	@.ci/packages install build demo test
	@.ci/conda-forge code-server
	@+$(AGAIN) run-vscode-tests
run-vscode-tests: $(BUILD)/wick.vsix
	@+$(AGAIN) run-tests TESTS='$(wildcard tests/vscode/*.test.mjs)'
