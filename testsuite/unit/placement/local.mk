# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/placement_test
testsuite_unit_placement_test_SOURCES = testsuite/unit/placement/placement_test.cpp
testsuite_unit_placement_test_LDADD = $(PLACEMENT_LIBS) $(TEST_LIBS)
