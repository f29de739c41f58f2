# $(eval $(call agent,NAME,FOLDER)) builds $(BUILD)/agents/NAME.so from the C files of FOLDER and
# the runtime in this folder. Embed it with WK_EMBED(image, "agents/NAME.so"), and make it a
# prerequisite of the object that does so.
#
# An agent runs in somebody else's process, so it never gets CFLAGS, LDFLAGS or a sanitizer.
AGENT_COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -Iinclude $(WARNINGS) -O2 -fPIC \
	-fno-plt -fno-stack-protector -fno-strict-aliasing -fno-asynchronous-unwind-tables \
	-ffunction-sections -fdata-sections
AGENT_LINK = $(CC) -shared -nostdlib -s -Wl,-e,wk_agent_enter,--gc-sections,-z,norelro \
	-Wl,-z,noexecstack,--version-script=daemon/process/agent/exports.map
agent_objects = $(patsubst %.c,$(BUILD)/agents/%.o,$(wildcard $(1)/*.c))

$(BUILD)/agents/%.o: %.c $(BUILD)/flags daemon/process/agent/rules.mk
	@mkdir -p $(@D)
	$(call show,compile $<) $(AGENT_COMPILE) -MMD -MP -c $< -o $@

# Otherwise the compiler turns the loop in memset into a call to memset.
$(BUILD)/agents/daemon/process/agent/strings.o: AGENT_COMPILE += -ffreestanding

define agent
$(BUILD)/agents/$(1).so: $(call agent_objects,$(2)) $(call agent_objects,daemon/process/agent) \
		daemon/process/agent/exports.map
	$$(call show,link $$@) $$(AGENT_LINK) $$(filter %.o,$$^) -o $$@
-include $(patsubst %.o,%.d,$(call agent_objects,$(2)) $(call agent_objects,daemon/process/agent))
endef

# The loader's tests have an agent of their own, and a plain program to load it into.
$(eval $(call agent,echo,tests/unit/loader/agent))
$(patsubst %,$(BUILD)/tests/unit/test_agent_%.o,loader kill confined epoll): $(BUILD)/agents/echo.so \
	| $(BUILD)/tests/unit/loader/host
$(BUILD)/tests/unit/loader/host: $(wildcard tests/unit/loader/host*) tests/unit/loader/restrict.h
	@mkdir -p $(@D)
	$(call show,link $@) $(CC) -D_GNU_SOURCE $(WARNINGS) -O1 -rdynamic $(filter %.c,$^) -pthread -o $@
