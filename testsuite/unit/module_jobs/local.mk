# SPDX-License-Identifier: GPL-2.0-or-later
check_PROGRAMS += testsuite/unit/module_jobs_test
testsuite_unit_module_jobs_test_SOURCES = testsuite/unit/module_jobs/module_jobs_test.cpp
testsuite_unit_module_jobs_test_LDADD = $(MODULE_JOB_LIBS) src/common/libcommon.la $(TEST_LIBS)
