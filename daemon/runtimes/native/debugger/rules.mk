$(BUILD)/daemon/runtimes/native/debugger/gdb.o: $(wildcard daemon/runtimes/native/debugger/driver/*.py)
$(BUILD)/daemon/runtimes/native/debugger/gdb.o: $(BUILD)/agents/gdb-preload.so

$(BUILD)/agents/gdb-preload.so: $(patsubst %.c,$(BUILD)/agents/%.o,$(wildcard daemon/runtimes/native/debugger/agent/*.c))
	$(call show,link $@) $(CC) -shared -nostdlib -s -Wl,-z,noexecstack $^ -o $@
