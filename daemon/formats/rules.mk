# The C in this folder may include <pprof.pb-c.h>.
PPROF := $(BUILD)/daemon/formats/generated/pprof.pb-c
FORMAT_SOURCES := $(filter daemon/formats/%.c,$(C_FILES))
PPROF_USERS := $(FORMAT_SOURCES:%.c=$(BUILD)/%.o) $(FORMAT_SOURCES:%=tidy/%)

$(PPROF).c $(PPROF).h &: daemon/formats/pprof.proto
	@mkdir -p $(@D)
	$(call show,generate $(PPROF).c) protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF).o: $(PPROF).c $(BUILD)/flags
	$(call show,compile $<) $(COMPILE) -c $< -o $@

$(PPROF_USERS): $(PPROF).h
$(PPROF_USERS): private PREPROCESS += -isystem $(dir $(PPROF))

LIBRARY_OBJECTS += $(PPROF).o
$(BUILD)/libwick.a: $(PPROF).o
