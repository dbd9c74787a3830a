# SPDX-License-Identifier: GPL-2.0-or-later
EXTRA_DIST += testsuite/run testsuite/lint testsuite/lib testsuite/commands testsuite/cluster \
	testsuite/bench testsuite/differential testsuite/slow

include testsuite/fuzz/local.mk
include testsuite/unit/aprun/local.mk
include testsuite/unit/basil/local.mk
include testsuite/unit/chos/local.mk
include testsuite/unit/common/local.mk
include testsuite/unit/cray/local.mk
include testsuite/unit/health/local.mk
include testsuite/unit/image/local.mk
include testsuite/unit/image_sources/local.mk
include testsuite/unit/module_jobs/local.mk
include testsuite/unit/modules/local.mk
include testsuite/unit/placement/local.mk
include testsuite/unit/provision/local.mk
include testsuite/unit/schedule/local.mk
include testsuite/unit/sync/local.mk

# `make check` runs the unit tests. The others need an installed build: see testsuite/run.
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export RC_PARAMS="$${RC_PARAMS:-seed=1}";

.PHONY: built-sources unit-tests list-unit-tests lint-flags
built-sources: $(BUILT_SOURCES)
unit-tests: $(check_PROGRAMS)
list-unit-tests:
	@printf '%s\n' $(check_PROGRAMS)
lint-flags: src/installation_paths.h $(EMBEDDED_TEXTS)
	@printf '%s\n' $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
