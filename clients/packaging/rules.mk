PACKAGING := clients/packaging
VERSION := $(shell sed -n 's/.*WK_VERSION "\(.*\)"/\1/p' include/wick/version.h)

# The man page and the completion, from the program's own tables

DESCRIBE := $(BUILD)/$(PACKAGING)/describe/describe
DESCRIPTIONS := $(BUILD)/wick.1 $(BUILD)/wick.bash $(BUILD)/wick.zsh
all: $(DESCRIPTIONS)

$(DESCRIBE): $(call objects,$(PACKAGING)/describe) $(filter-out %/cli/main.o,$(CLI_OBJECTS)) \
		$(BUILD)/libwick.a
	$(call show,link $@) $(LINK)

$(DESCRIPTIONS): $(BUILD)/%: $(PACKAGING)/%.in $(DESCRIBE)
	$(call show,generate $@) $(DESCRIBE) $< > $@

# Installing

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
INSTALLED_PROGRAM = '$(DESTDIR)$(PREFIX)/bin/wick'
INSTALLED_PAGE = '$(DESTDIR)$(PREFIX)/share/man/man1/wick.1'
INSTALLED_BASH = '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/wick'
INSTALLED_ZSH = '$(DESTDIR)$(ZSH_COMPLETIONS)/_wick'
INSTALLED_MANUAL = '$(DESTDIR)$(PREFIX)/share/doc/wick'
# In the tree's own layout, so that their links hold.
MANUAL := README.md $(wildcard docs/*.md docs/*/* schemas/*.json)

.PHONY: install uninstall deb run-deb portable run-portable
install: all
	install -D -m 755 $(BUILD)/wick $(INSTALLED_PROGRAM)
	install -D -m 644 $(BUILD)/wick.1 $(INSTALLED_PAGE)
	install -D -m 644 $(BUILD)/wick.bash $(INSTALLED_BASH)
	install -D -m 644 $(BUILD)/wick.zsh $(INSTALLED_ZSH)
	$(call show,install the manual in $(subst ',,$(INSTALLED_MANUAL))) for file in $(MANUAL); do \
		install -D -m 644 $$file $(INSTALLED_MANUAL)/$$file || exit; done

uninstall:
	rm -f $(INSTALLED_PROGRAM) $(INSTALLED_PAGE) $(INSTALLED_BASH) $(INSTALLED_ZSH)
	rm -rf $(INSTALLED_MANUAL)

# The Debian package

deb portable:
	@.ci/packages install build package
	@+$(AGAIN) run-$@

DEB_ROOT := $(BUILD)/deb/debian/wick
run-deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions > /dev/null
	@$(PACKAGING)/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

# The portable program: the same objects, linked statically

PORTABLE := $(BUILD)/$(PACKAGING)/portable
WEBSOCKETS_PLUGIN = $(shell $(CC) -print-file-name=libwebsockets-evlib_uv.so)
# Debian names two archives unlike their shared libraries, and leaves libwebsockets' needs unsaid.
STATIC_LIBRARIES = $(patsubst -luv,-luv_a,$(patsubst -lyajl,-lyajl_s,\
	$(shell pkg-config --static --libs $(LIBRARIES) openssl libcap))) -liberty -lm -pthread
WRAPPED := lws_plugins_init lws_plugins_destroy dlopen dlsym __libc_dlopen_mode

run-portable: $(BUILD)/portable/wick

$(PORTABLE)/plugin.so: FORCE
	@mkdir -p $(@D); cmp -s $(WEBSOCKETS_PLUGIN) $@ || cp $(WEBSOCKETS_PLUGIN) $@
$(PORTABLE)/plugin.o: $(PORTABLE)/plugin.so

$(PORTABLE)/imports.c: $(PACKAGING)/portable/imports.awk $(PORTABLE)/plugin.so
	$(call show,generate $@) nm --dynamic $(PORTABLE)/plugin.so | awk -f $< > $@
$(PORTABLE)/imports.o: $(PORTABLE)/imports.c $(PACKAGING)/portable/imports.h
	$(call show,compile $<) $(COMPILE) -I$(PACKAGING)/portable -c $< -o $@

# The linker warns of each use of the name service, which no_modules.c makes safe. So what it says
# is shown only if it fails.
$(BUILD)/portable/wick: $(CLI_OBJECTS) $(call objects,$(PACKAGING)/portable) \
		$(PORTABLE)/imports.o $(BUILD)/libwick.a
	@mkdir -p $(@D)
	$(call show,link $@) said=$$($(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s -Wl,--gc-sections \
		$(WRAPPED:%=-Wl,--wrap=%) $^ -Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group \
		-o $@ 2>&1) || { echo "$$said" >&2; exit 1; }
