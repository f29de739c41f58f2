# The agent needs a JDK's headers. Without them it is left out, and so is support for the JVM.
JVM_INCLUDE ?= $(patsubst %/jvmti.h,%,$(firstword \
	$(wildcard $(JAVA_HOME:=/include/jvmti.h) /usr/lib/jvm/*/include/jvmti.h)))
JVM_HEADERS := -isystem $(JVM_INCLUDE) -isystem $(JVM_INCLUDE)/linux
JVM_AGENT_OBJECTS := $(patsubst %.c,$(BUILD)/agents/%.o,\
	$(wildcard daemon/runtimes/jvm/agent/*.c daemon/runtimes/jvm/agent/debug/*.c))

$(BUILD)/agents/jvm.headers: FORCE
	$(call remember,$(JVM_INCLUDE))
$(BUILD)/daemon/runtimes/jvm/link.o: $(BUILD)/agents/jvm.so

$(eval $(call agent,jvm-starter,daemon/runtimes/jvm/starter/agent))
$(BUILD)/daemon/runtimes/jvm/starter.o: $(BUILD)/agents/jvm-starter.so

ifeq ($(JVM_INCLUDE),)
$(BUILD)/agents/jvm.so: $(BUILD)/agents/jvm.headers
	@echo 'There is no JDK, so JVM support is left out. Install default-jdk-headless or set JAVA_HOME.'
	@: > $@
else
$(JVM_AGENT_OBJECTS): AGENT_COMPILE += $(JVM_HEADERS) -fvisibility=hidden
$(JVM_AGENT_OBJECTS): $(BUILD)/agents/jvm.headers
tidy/daemon/runtimes/jvm/agent/%: PREPROCESS += $(JVM_HEADERS)
$(BUILD)/agents/jvm.so: $(JVM_AGENT_OBJECTS)
	$(call show,link $@) $(CC) -shared -nostdlib -s -Wl,-z,noexecstack,-z,nodelete,-z,now $^ -o $@
-include $(JVM_AGENT_OBJECTS:.o=.d)
endif
