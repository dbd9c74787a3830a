# SPDX-License-Identifier: GPL-2.0-or-later
# Apart, so that the code that enters an environment as root holds nothing else of the store.
noinst_LTLIBRARIES += src/image/liblocation.la
src_image_liblocation_la_SOURCES = src/image/location.cpp src/image/location.hpp

noinst_LTLIBRARIES += src/image/libimage.la
src_image_libimage_la_SOURCES = \
	src/image/checkout.cpp src/image/checkout.hpp \
	src/image/cleanup.cpp src/image/cleanup.hpp \
	src/image/content.cpp src/image/content.hpp \
	src/image/archive_writer.cpp src/image/archive_writer.hpp \
	src/image/cpio.cpp src/image/cpio.hpp \
	src/image/diff.cpp src/image/diff.hpp \
	src/image/digest.cpp src/image/digest.hpp \
	src/image/export.cpp src/image/export.hpp \
	src/image/manifest.cpp src/image/manifest.hpp \
	src/image/object.cpp src/image/object.hpp \
	src/image/observer.hpp \
	src/image/packages.cpp src/image/packages.hpp \
	src/image/parallel.cpp src/image/parallel.hpp \
	src/image/records.cpp src/image/records.hpp \
	src/image/release.cpp src/image/release.hpp \
	src/image/revision.cpp src/image/revision.hpp \
	src/image/scan.cpp src/image/scan.hpp \
	src/image/squashfs.cpp src/image/squashfs.hpp \
	src/image/store.cpp src/image/store.hpp \
	src/image/store_folder.cpp src/image/store_folder.hpp \
	src/image/tag_history.cpp src/image/tag_history.hpp \
	src/image/tar_stream.cpp src/image/tar_stream.hpp \
	src/image/transaction.cpp src/image/transaction.hpp \
	src/image/tree_writer.cpp src/image/tree_writer.hpp \
	src/image/verify.cpp src/image/verify.hpp
src_image_libimage_la_LIBADD = $(ARCHIVE_LIBS) $(CRYPTO_LIBS) $(ZSTD_LIBS)
IMAGE_LIBS = src/image/libimage.la src/image/liblocation.la src/common/libcommon.la

dist_doc_DATA += doc/image.md doc/image-formats.md
