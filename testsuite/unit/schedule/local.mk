# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/schedule_test
testsuite_unit_schedule_test_SOURCES = \
	testsuite/unit/schedule/replay_test.cpp \
	testsuite/unit/schedule/scheduler_test.cpp
testsuite_unit_schedule_test_LDADD = $(REPLAY_LIBS) $(TEST_LIBS)
