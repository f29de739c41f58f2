$(eval $(call agent,python,daemon/runtimes/python/agent))
$(BUILD)/daemon/runtimes/python/types/collection.o: $(BUILD)/agents/python.so
