# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/inventory/libinventory.la
src_inventory_libinventory_la_SOURCES = \
	src/inventory/csv.cpp src/inventory/csv.hpp \
	src/inventory/dhcp.cpp src/inventory/dhcp.hpp \
	src/inventory/discovery.cpp src/inventory/discovery.hpp \
	src/inventory/generated.cpp src/inventory/generated.hpp \
	src/inventory/hardware.cpp src/inventory/hardware.hpp \
	src/inventory/inventory.cpp src/inventory/inventory.hpp \
	src/inventory/life.cpp src/inventory/life.hpp \
	src/inventory/node.cpp src/inventory/node.hpp \
	src/inventory/publish.cpp src/inventory/publish.hpp \
	src/inventory/schema.cpp src/inventory/schema.hpp \
	src/inventory/settings.cpp src/inventory/settings.hpp \
	src/inventory/sheet.cpp src/inventory/sheet.hpp \
	src/inventory/slurm_conf.cpp src/inventory/slurm_conf.hpp \
	src/inventory/sqlite.cpp src/inventory/sqlite.hpp \
	src/inventory/values.cpp src/inventory/values.hpp
src_inventory_libinventory_la_LIBADD = $(SQLITE_LIBS) $(HWLOC_LIBS)
