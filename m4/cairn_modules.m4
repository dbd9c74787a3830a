# SPDX-License-Identifier: GPL-2.0-or-later
# cairn_prefer_archive(VARIABLE): replaces each -lNAME in it by libNAME.a, if a program links so.
AC_DEFUN([cairn_prefer_archive], [
cairn_archives=$(echo "$$1" | sed 's/-l\(m\|dl\)\b/-L\n\1/g; s/-l\(@<:@^ @:>@*\)/-l:lib\1.a/g; s/-L\n/-l/g')
cairn_saved_libs=$LIBS
LIBS="$cairn_archives -lm $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [$2])], [MODULES_LIBS="$MODULES_LIBS $cairn_archives"],
  [MODULES_LIBS="$MODULES_LIBS $$1"])
LIBS=$cairn_saved_libs
])

# CAIRN_MODULES: what the module command links. It runs under whatever LD_LIBRARY_PATH the loaded
# modules have set, so it takes archives where there are some, and names the system's folders.
AC_DEFUN([CAIRN_MODULES], [
cairn_tcl=tcl8.6
PKG_CHECK_EXISTS([$cairn_tcl], [], [cairn_tcl=tcl])
PKG_CHECK_MODULES([TCL], [$cairn_tcl >= 8.6 $cairn_tcl < 8.7])
MODULES_LIBS="$($PKG_CONFIG --libs-only-L $cairn_tcl) -ltclstub8.6"
cairn_prefer_archive([LUA_LIBS], [luaL_newstate])
cairn_prefer_archive([JSON_LIBS], [json_object_new_object])
AC_SUBST([MODULES_LIBS])
cairn_libc=$(dirname "$(readlink -f "$($CC -print-file-name=libc.so.6)")")
AC_SUBST([MODULES_RPATH], ["$cairn_libc:$($PKG_CONFIG --variable=libdir $cairn_tcl)"])
])
