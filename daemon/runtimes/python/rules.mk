PYTHON_MINORS := 9 10 11 12 13 14 15
PYTHON_PATHS := $(foreach minor,$(PYTHON_MINORS),\
	"$${XDG_CACHE_HOME:-$$HOME/.cache}/wick/python3.$(minor)/bin/python")
LAYOUT_ARGUMENTS := daemon/runtimes/python $(PYTHON_PATHS)
OPCODE_GENERATOR := daemon/runtimes/python/bytecode/generate_opcodes.py

.PHONY: python-layouts check-generated-python
python-layouts: pythons
	python3 daemon/runtimes/python/generate_layouts.py $(LAYOUT_ARGUMENTS)
	python3 $(OPCODE_GENERATOR) $(PYTHON_PATHS)

check-generated: check-generated-python
check-generated-python:
	@python3 daemon/runtimes/python/generate_layouts.py --check $(LAYOUT_ARGUMENTS)
	@python3 $(OPCODE_GENERATOR) --check $(PYTHON_PATHS)

$(eval $(call agent,python,daemon/runtimes/python/agent))
$(BUILD)/daemon/runtimes/python/channel.o: $(BUILD)/agents/python.so

# The loader, and then each module with its name, in the order in which they import each other.
PYTHON_DEBUGGER := $(patsubst %,daemon/runtimes/python/agent/debugger/%.py,loader wire values \
	frames breakpoints coverage hooks inspection session service)
$(BUILD)/daemon/runtimes/python/debugging.o: $(BUILD)/agents/python-debugger
$(BUILD)/agents/python-debugger: $(PYTHON_DEBUGGER)
	@mkdir -p $(@D)
	$(call show,bundle $@) for file in $^; do \
		[ $$file = $< ] || printf '%s\0' $$(basename $$file .py); cat $$file; printf '\0'; done > $@
