# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([Cairn], [0.1.0], [], [cairn])
AC_CONFIG_SRCDIR([src/cli/cairn.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
LT_INIT([disable-static pic-only])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
# From version 13, g++ suspects every function that takes a temporary and returns a reference.
AC_LANG_PUSH([C++])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if defined __clang__ || __GNUC__ < 13
#error
#endif]])], [AC_SUBST([CXX_WARNINGS], [-Wno-dangling-reference])])
AC_LANG_POP([C++])

PKG_CHECK_MODULES([FMT], [fmt >= 9])
PKG_CHECK_MODULES([CLI11], [CLI11 >= 2.1])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([XML], [libxml-2.0])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([MARIADB], [libmariadb])
PKG_CHECK_MODULES([CURL], [libcurl])
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.4])
PKG_CHECK_MODULES([CRYPTO], [libcrypto])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([PAM], [pam])
PKG_CHECK_MODULES([PCRE], [libpcre2-8])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.29])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.73])
PKG_CHECK_MODULES([RPM], [rpm >= 4.14], [have_rpm=yes],
  [AC_MSG_WARN([librpm is missing, so there is no cairn dist, and cairn sync manages no RPMs])])
AM_CONDITIONAL([LIBRPM], [test "$have_rpm" = yes])
PKG_CHECK_MODULES([LUA], [lua5.4], [], [PKG_CHECK_MODULES([LUA], [lua >= 5.4])])
PKG_CHECK_MODULES([GTEST], [gtest_main gmock], [],
  [AC_MSG_WARN([GoogleTest is missing, so make check will not build])])
CAIRN_MODULES
PKG_INSTALLDIR

# The libraries' headers are not ours to warn about.
LIBRARY_CPPFLAGS=$(echo " $FMT_CFLAGS $CLI11_CFLAGS $JSON_CFLAGS $XML_CFLAGS $HWLOC_CFLAGS" \
  "$MUNGE_CFLAGS $MARIADB_CFLAGS $CURL_CFLAGS $LUA_CFLAGS $ARCHIVE_CFLAGS $CRYPTO_CFLAGS" \
  "$ZSTD_CFLAGS $ZLIB_CFLAGS $PAM_CFLAGS $TCL_CFLAGS $PCRE_CFLAGS $RPM_CFLAGS" \
  "$SQLITE_CFLAGS $MICROHTTPD_CFLAGS" | sed 's/ -I/ -isystem /g')
AC_SUBST([LIBRARY_CPPFLAGS])

CAIRN_SLURM
CAIRN_MPI

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
