# SPDX-License-Identifier: GPL-2.0-or-later
# The start-up files of `module`. A site sets another root with `make module_root=DIR`.
module_root = /opt/apps/modulefiles
# The Lmod whose behaviour the module command has.
lmod_version = 9.2.9

# Each is made from the template of its own name.
init_plain = etc/init/R etc/init/cmake etc/init/complete-line etc/init/completion.bash \
	etc/init/completion.zsh etc/init/cshrc etc/init/fish etc/init/logout etc/init/logout.csh \
	etc/init/modulepath etc/init/perl etc/init/profile etc/init/profile.fish
init_bourne = etc/init/bash etc/init/ksh etc/init/sh etc/init/zsh
init_csh = etc/init/csh etc/init/tcsh
init_python = etc/init/env_modules_python.py etc/init/python
init_ruby = etc/init/env_modules_ruby.rb etc/init/ruby

initdir = $(pkgdatadir)/init
init_DATA = $(init_plain) $(init_bourne) $(init_csh) $(init_python) $(init_ruby)
fish_completiondir = $(initdir)/fish-completion
fish_completion_DATA = etc/init/ml.fish etc/init/module.fish
zsh_completiondir = $(initdir)/zsh-completion
dist_zsh_completion_DATA = etc/init/_cairn_module

init_templates = $(init_plain:=.in) etc/init/bourne.in etc/init/completion.fish.in \
	etc/init/csh.in etc/init/python.in etc/init/ruby.in
EXTRA_DIST += $(init_templates)
CLEANFILES += $(init_DATA) $(fish_completion_DATA)

$(init_DATA) $(fish_completion_DATA): $(init_templates) Makefile
	$(AM_V_GEN)$(MKDIR_P) etc/init && name=$(@F) && \
	case $$name in \
	    bash | ksh | sh | zsh) template=bourne ;; \
	    tcsh) template=csh ;; \
	    ml.fish | module.fish) template=completion.fish ;; \
	    *.py) template=python ;; \
	    *.rb) template=ruby ;; \
	    *) template=$$name ;; \
	esac && \
	sed -e "s|@shell[@]|$${name%.fish}|g" -e 's|@init[@]|$(initdir)|g' \
	    -e 's|@data[@]|$(pkgdatadir)|g' -e 's|@libexec[@]|$(pkglibexecdir)|g' \
	    -e 's|@root[@]|$(module_root)|g' -e 's|@lmod_version[@]|$(lmod_version)|g' \
	    $(srcdir)/etc/init/$$template.in >$@.new && mv $@.new $@

# Scripts count on Lmod's layout: $MODULESHOME/init, $LMOD_PKG/libexec and $LMOD_ROOT/lmod.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgdatadir)/lmod'
	ln -sfn ../init '$(DESTDIR)$(pkgdatadir)/lmod/init'
	ln -sfn '$(pkglibexecdir)' '$(DESTDIR)$(pkgdatadir)/lmod/libexec'

uninstall-hook:
	rm -f '$(DESTDIR)$(pkgdatadir)/lmod/init' '$(DESTDIR)$(pkgdatadir)/lmod/libexec'
