BUILD ?= build
CFLAGS ?= -O2 -g
LIBRARIES := glib-2.0 libuv jansson libwebsockets libelf zlib

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Werror
PREPROCESS := -std=gnu11 -D_GNU_SOURCE -Iinclude \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LDLIBS := -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -lm -pthread

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(shell find $(1) -name '*.c')))
LIBRARY_OBJECTS := $(call objects,daemon protocol)
CLI_OBJECTS := $(call objects,clients/cli)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

all: $(BUILD)/wick

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) $(CFLAGS) -Wa,-I$(BUILD) -MMD -MP -c $< -o $@

$(BUILD)/libwick.a: $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/wick: $(CLI_OBJECTS) $(BUILD)/libwick.a
	$(CC) $(CFLAGS) $^ $(LDLIBS) -o $@

$(UNIT_TESTS): %: %.o $(BUILD)/libwick.a
	$(CC) $(CFLAGS) $^ $(LDLIBS) -lcunit -o $@

# Each part that embeds or generates a file keeps its rules beside its source.
-include $(wildcard clients/*/rules.mk protocol/rules.mk)
-include $(LIBRARY_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
