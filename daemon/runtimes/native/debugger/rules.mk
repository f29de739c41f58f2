$(BUILD)/daemon/runtimes/native/debugger/gdb.o: $(wildcard daemon/runtimes/native/debugger/driver/*.py)
