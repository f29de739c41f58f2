NODE_AGENT := daemon/runtimes/node/agent

# Not minified: some functions travel as their own text, and one name marks the agent's frames.
$(BUILD)/agents/node.js: $(wildcard $(NODE_AGENT)/*.js $(NODE_AGENT)/*/*.js)
	$(call show,bundle $@) esbuild --bundle --log-level=warning --platform=node --target=esnext \
		'--external:node:*' '--external:internal/*' $(NODE_AGENT)/worker.js --outfile=$@

$(BUILD)/daemon/runtimes/node/script.o: $(BUILD)/agents/node.js $(NODE_AGENT)/start.js \
	$(NODE_AGENT)/trace-compiler.js
