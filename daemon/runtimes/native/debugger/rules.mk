$(BUILD)/daemon/runtimes/native/debugger/gdb.o: $(wildcard daemon/runtimes/native/debugger/driver/*.py)
$(BUILD)/daemon/runtimes/native/debugger/gdb.o: $(BUILD)/agents/gdb-file-rights.so

$(BUILD)/agents/gdb-file-rights.so: $(BUILD)/agents/daemon/runtimes/native/debugger/agent/file_rights.o
	$(call show,link $@) $(CC) -shared -nostdlib -s -Wl,-z,noexecstack $^ -o $@
