# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/modules_test
testsuite_unit_modules_test_SOURCES = \
	testsuite/unit/modules/command_test.cpp testsuite/unit/modules/state_test.cpp
testsuite_unit_modules_test_LDADD = $(MODULE_LIBS) $(TEST_LIBS)
