# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/provision_test
testsuite_unit_provision_test_SOURCES = testsuite/unit/provision/provision_test.cpp \
	testsuite/unit/chooser.hpp
testsuite_unit_provision_test_LDADD = $(PROVISION_LIBS) $(TEST_LIBS)
