# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/sync_test
testsuite_unit_sync_test_SOURCES = testsuite/unit/sync/sync_test.cpp
testsuite_unit_sync_test_LDADD = $(SYNC_LIBS) $(TEST_LIBS)
