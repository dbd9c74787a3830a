# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/layout/liblayout.la
src_layout_liblayout_la_SOURCES = src/layout/placement.cpp src/layout/placement.hpp
