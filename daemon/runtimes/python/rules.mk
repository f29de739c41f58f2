PYTHON_MINORS := 9 10 11 12 13 14 15
LAYOUT_ARGUMENTS := daemon/runtimes/python $(foreach minor,$(PYTHON_MINORS),\
	"$${XDG_CACHE_HOME:-$$HOME/.cache}/wick/python3.$(minor)/bin/python")

.PHONY: python-layouts check-generated-python
python-layouts: pythons
	python3 daemon/runtimes/python/generate_layouts.py $(LAYOUT_ARGUMENTS)

check-generated: check-generated-python
check-generated-python:
	@python3 daemon/runtimes/python/generate_layouts.py --check $(LAYOUT_ARGUMENTS)
