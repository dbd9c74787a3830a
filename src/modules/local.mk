# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/modules/libmodules.la
src_modules_libmodules_la_SOURCES = \
	src/modules/catalog/catalog.cpp src/modules/catalog/catalog.hpp \
	src/modules/catalog/choice.cpp \
	src/modules/catalog/index.cpp src/modules/catalog/index.hpp \
	src/modules/catalog/packing.hpp \
	src/modules/catalog/rules.cpp src/modules/catalog/rules.hpp \
	src/modules/catalog/tree.cpp src/modules/catalog/tree.hpp \
	src/modules/command/invocation.cpp src/modules/command/invocation.hpp \
	src/modules/command/run.cpp src/modules/command/run.hpp \
	src/modules/command/subcommands.cpp src/modules/command/subcommands.hpp \
	src/modules/engine/collections.cpp src/modules/engine/collections.hpp \
	src/modules/engine/dependencies.cpp src/modules/engine/dependencies.hpp \
	src/modules/engine/effects.cpp src/modules/engine/effects.hpp \
	src/modules/engine/inspect.cpp src/modules/engine/inspect.hpp \
	src/modules/engine/loader.cpp src/modules/engine/loader.hpp \
	src/modules/engine/script.cpp src/modules/engine/script.hpp \
	src/modules/engine/shell_dump.cpp src/modules/engine/shell_dump.hpp \
	src/modules/engine/streams.cpp src/modules/engine/streams.hpp \
	src/modules/engine/survey.cpp src/modules/engine/survey.hpp \
	src/modules/engine/watchdog.cpp src/modules/engine/watchdog.hpp \
	src/modules/files.cpp src/modules/files.hpp \
	src/modules/lua/data.cpp src/modules/lua/data.hpp \
	src/modules/lua/interpreter.cpp src/modules/lua/interpreter.hpp \
	src/modules/lua/natives.cpp src/modules/lua/natives.hpp \
	src/modules/report/avail.cpp src/modules/report/avail.hpp \
	src/modules/report/hierarchy.cpp src/modules/report/hierarchy.hpp \
	src/modules/report/layout.cpp src/modules/report/layout.hpp \
	src/modules/report/listing.cpp src/modules/report/listing.hpp \
	src/modules/report/loaded.cpp src/modules/report/loaded.hpp \
	src/modules/report/spider.cpp src/modules/report/spider.hpp \
	src/modules/session.cpp src/modules/session.hpp \
	src/modules/shell.cpp src/modules/shell.hpp \
	src/modules/state/sha1.cpp src/modules/state/sha1.hpp \
	src/modules/state/environment.cpp src/modules/state/environment.hpp \
	src/modules/state/names.cpp src/modules/state/names.hpp \
	src/modules/state/path_list.cpp src/modules/state/path_list.hpp \
	src/modules/state/settings.cpp src/modules/state/settings.hpp \
	src/modules/state/table.cpp src/modules/state/table.hpp \
	src/modules/state/table_format.cpp src/modules/state/table_format.hpp \
	src/modules/state/value.cpp src/modules/state/value.hpp \
	src/modules/state/value_stack.cpp src/modules/state/value_stack.hpp \
	src/modules/statement.cpp src/modules/statement.hpp \
	src/modules/tcl/arguments.cpp src/modules/tcl/arguments.hpp \
	src/modules/tcl/commands.cpp src/modules/tcl/commands.hpp \
	src/modules/tcl/interpreter.cpp src/modules/tcl/interpreter.hpp

# With a copy of json.cpp, as libjson.la would bring in the shared json-c.
src_modules_libmodules_la_LIBADD = src/common/json.lo
MODULE_LIBS = src/modules/libmodules.la src/modules/usage/libusage.la src/common/libcommon.la \
	$(MODULES_LIBS) -lm

# The Lua sources are compiled in as text, so that a command opens no file for them.
EMBEDDED_LUA = src/modules/lua/library.lua src/modules/lua/prelude.lua src/modules/lua/site.lua
EMBEDDED_TEXTS = $(EMBEDDED_LUA:=.inc)
EXTRA_DIST += $(EMBEDDED_LUA)
CLEANFILES += $(EMBEDDED_TEXTS)
src/modules/lua/interpreter.lo src/modules/lua/natives.lo: $(EMBEDDED_TEXTS)
$(EMBEDDED_TEXTS): %.inc: $(srcdir)/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { printf 'R"lua('; cat $<; echo ')lua"'; } >$@.new && mv $@.new $@

# DT_RPATH, unlike DT_RUNPATH, is searched before LD_LIBRARY_PATH. Lua's functions are exported for
# the C libraries that a site's package requires.
pkglibexec_PROGRAMS += lmod
lmod_SOURCES = src/cli/lmod.cpp $(QUICK_START_SOURCES)
lmod_LDFLAGS = $(QUICK_START_LINK) -Wl,--disable-new-dtags,-rpath=$(MODULES_RPATH) \
	-Wl,--dynamic-list=$(srcdir)/src/modules/lua/exports.list
lmod_LDADD = $(MODULE_LIBS)
EXTRA_DIST += src/modules/lua/exports.list

# Other tools call these by Lmod's names.
LMOD_LINKS = ml_cmd spider
install-exec-local:
	$(MKDIR_P) '$(DESTDIR)$(pkglibexecdir)'
	for name in $(LMOD_LINKS); do ln -sf lmod '$(DESTDIR)$(pkglibexecdir)'/$$name || exit; done
uninstall-local: uninstall-lmod-links
.PHONY: uninstall-lmod-links
uninstall-lmod-links:
	for name in $(LMOD_LINKS); do rm -f '$(DESTDIR)$(pkglibexecdir)'/$$name; done
