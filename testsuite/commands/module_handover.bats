#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154
# What one of Cairn and Debian's Lmod has begun, the other goes on with.
load ../lib/common
load ../lib/module

setup() {
    [[ -x /usr/share/lmod/lmod/libexec/lmod ]] || skip "needs Debian's lmod"
    module_setup
    for compiler in gcc intel; do
        lua_module Core/$compiler/1 'family("compiler")' "$(opens $compiler)" "pushenv('CC', '$compiler')"
        lua_module $compiler/lib/2.1 "prepend_path('PATH', '/$compiler/lib')" 'prepend_path("PATH", "/shared")'
        tcl_module $compiler/app/3 'depends-on lib' 'prepend-path PATH /shared' "setenv APP $compiler"
    done
    versions gcc/rare 1
    export CC=cc PATH=/usr/bin:/bin # Lmod would drop repeated entries.
}

lmod() { LMOD_IGNORE_CACHE=1 evaluate /usr/share/lmod/lmod/libexec/lmod bash "$@"; }

# hand_over FIRST SECOND
hand_over() {
    local before
    before=$(exported)
    $1 load gcc app rare
    $2 swap gcc intel
    is APP intel
    is CC intel
    says "$1" list
    [[ $output == *Inactive*rare* ]]
    $1 load gcc
    loaded gcc/1 lib/2.1 app/3 rare/1
    $2 unload app
    $1 purge
    diff <(echo "$before") <(exported)
}

# collection FIRST SECOND
collection() {
    $1 load gcc app
    $1 save work
    $1 purge
    says "$2" restore work
    loaded gcc/1 lib/2.1 app/3
    $2 unload app
    loaded gcc/1
    echo 'load("rare")' >>"$trees/gcc/lib/2.1.lua"
    run "$2" restore work
    [[ $output == *"out of date"* || $output == *"have changed"* ]]
}

@test "Cairn goes on with Lmod's modules" { hand_over lmod module; }

@test "Lmod goes on with Cairn's modules" { hand_over module lmod; }

@test "Cairn restores Lmod's collection, and knows when it is out of date" { collection lmod module; }

@test "Lmod restores Cairn's collection, and knows when it is out of date" {
    # Lmod 8.6 looks only there.
    mkdir -p "$HOME/.config/lmod"
    ln -s .config/lmod "$HOME/.lmod.d"
    collection module lmod
}

@test "why tells what Lmod has loaded" {
    lmod load gcc app
    says module why lib
    has "lib/2.1 was loaded by app/3."
}
