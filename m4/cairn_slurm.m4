# SPDX-License-Identifier: GPL-2.0-or-later
# CAIRN_SLURM: finds the installed Slurm, and the source that matches it.
#
# The controller plugins read slurmctld's own structures, and Slurm loads them only if they were
# built for its exact version.
AC_DEFUN([CAIRN_SLURM], [
AC_ARG_WITH([slurm-source], [AS_HELP_STRING([--with-slurm-source=DIR],
  [source of the installed Slurm; without it, the slurmctld plugins are not built])],
  [], [with_slurm_source=no])
AC_ARG_WITH([slurm-config-dir], [AS_HELP_STRING([--with-slurm-config-dir=DIR],
  [folder of slurm.conf and cairn.conf @<:@/etc/slurm@:>@])],
  [], [with_slurm_config_dir=/etc/slurm])
AC_ARG_WITH([slurm-plugin-dir], [AS_HELP_STRING([--with-slurm-plugin-dir=DIR],
  [folder of Slurm's own plugins @<:@searched for@:>@])])

AC_CHECK_HEADER([slurm/spank.h], [],
  [AC_MSG_ERROR([Slurm's public headers are missing; install libslurm-dev or set CPPFLAGS])])

AC_MSG_CHECKING([the version of the installed Slurm])
AC_COMPUTE_INT([cairn_slurm_number], [SLURM_VERSION_NUMBER], [#include <slurm/slurm_version.h>],
  [AC_MSG_ERROR([slurm/slurm_version.h gives no version])])
cairn_slurm_installed=$(printf '%d.%02d.%d' $((cairn_slurm_number >> 16)) \
  $((cairn_slurm_number >> 8 & 255)) $((cairn_slurm_number & 255)))
AC_MSG_RESULT([$cairn_slurm_installed])
AC_SUBST([SLURM_VERSION], [$cairn_slurm_installed])

AC_MSG_CHECKING([the name of libslurm])
cairn_saved_libs=$LIBS
LIBS="-lslurm $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [slurm_init])],
  [cairn_libslurm=$($OBJDUMP -p conftest$EXEEXT | sed -n 's/^ *NEEDED *\(libslurm.*\)/\1/p')])
LIBS=$cairn_saved_libs
AS_IF([test -z "$cairn_libslurm"],
  [AC_MSG_ERROR([no shared libslurm; install libslurm-dev or set LDFLAGS])])
AC_MSG_RESULT([$cairn_libslurm])
AC_SUBST([SLURM_LIBRARY], [$cairn_libslurm])

AC_MSG_CHECKING([for Slurm's plugin folder])
AS_IF([test -z "$with_slurm_plugin_dir"], [
  for cairn_dir in /usr/lib/"$host_cpu"-linux-*/slurm-wlm /usr/lib/*/slurm-wlm \
      /usr/lib64/slurm /usr/local/lib/slurm /usr/lib/slurm; do
    AS_IF([test -f "$cairn_dir/select_linear.so"], [with_slurm_plugin_dir=$cairn_dir; break])
  done])
AS_IF([test -z "$with_slurm_plugin_dir"],
  [AC_MSG_ERROR([not found; name it with --with-slurm-plugin-dir=DIR])])
AC_MSG_RESULT([$with_slurm_plugin_dir])

AS_IF([test "$with_slurm_source" != no], [
  AC_MSG_CHECKING([the version of the Slurm source])
  AS_IF([test -f "$with_slurm_source/META" && test -f "$with_slurm_source/src/slurmctld/slurmctld.h"],
    [], [AC_MSG_ERROR([$with_slurm_source is not a Slurm source tree: it lacks META or src/slurmctld/slurmctld.h])])
  cairn_slurm_source=$(sed -n 's/^ *Version:[[[:space:]]]*//p' "$with_slurm_source/META")
  AC_MSG_RESULT([$cairn_slurm_source])
  AS_IF([test "$cairn_slurm_source" != "$cairn_slurm_installed"],
    [AC_MSG_ERROR([the source in $with_slurm_source is Slurm $cairn_slurm_source, but Slurm $cairn_slurm_installed is installed. slurmctld loads only plugins built for its exact version: give --with-slurm-source the source of $cairn_slurm_installed.])])
  AS_CASE([$cairn_slurm_source], [22.05.*|24.11.*], [],
    [AC_MSG_ERROR([the slurmctld plugins support Slurm 22.05 and 24.11, not $cairn_slurm_source; leave out --with-slurm-source to build the rest])])
  AC_SUBST([SLURM_SOURCE], [$(cd "$with_slurm_source" && pwd)])
], [
  AC_MSG_NOTICE([no --with-slurm-source: the slurmctld plugins will not be built])
])
AM_CONDITIONAL([SLURM_SOURCE], [test "$with_slurm_source" != no])
AC_SUBST([SLURM_CONFIG_DIR], [$with_slurm_config_dir])
AC_SUBST([SLURM_PLUGIN_DIR], [$with_slurm_plugin_dir])
])
