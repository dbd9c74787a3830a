# SPDX-License-Identifier: GPL-2.0-or-later
EXTRA_DIST += testsuite/fuzz/run

FUZZ_SOURCES = testsuite/fuzz/targets.cpp testsuite/fuzz/targets.hpp \
	testsuite/fuzz/support.cpp testsuite/fuzz/support.hpp testsuite/fuzz/system_targets.cpp
FUZZ_LIBS = contribs/alps-emulator/libdaemon.la contribs/alps-emulator/libclient.la \
	src/admission/libadmission.la src/setup/libsetup.la \
	src/cray/libcray.la src/aprun/libaprun.la src/layout/liblayout.la src/chos/libchos.la src/health/libnodes.la \
	src/health/liboutput.la src/health/libhealth.la \
	src/modules/job/libjob.la src/modules/usage/libreport.la \
	src/placement/libplacement.la src/rpm/libmatrix.la \
	src/schedule/replay/libreplay.la src/schedule/libschedule.la src/sync/libsync.la \
	src/libasil/libbasil.la src/common/libgzip.la src/common/liblua.la \
	$(PROVISION_LIBS) $(MODULE_LIBS)

check_PROGRAMS += testsuite/unit/fuzz_test
testsuite_unit_fuzz_test_SOURCES = testsuite/unit/fuzz/fuzz_test.cpp $(FUZZ_SOURCES)
testsuite_unit_fuzz_test_LDADD = $(FUZZ_LIBS) $(TEST_LIBS)

# Only clang links it; see testsuite/fuzz/run.
EXTRA_PROGRAMS += fuzzer
CLEANFILES += fuzzer
fuzzer_SOURCES = testsuite/fuzz/main.cpp $(FUZZ_SOURCES)
fuzzer_LDADD = $(FUZZ_LIBS)
fuzzer_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
