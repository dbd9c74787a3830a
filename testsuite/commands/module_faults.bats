#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# Faults that users of other module commands have met.
load ../lib/common
load ../lib/module

setup() { module_setup; }

@test "a value with newlines passes through pushenv byte for byte, and no line of it runs" {
    export V=$'a\ntouch ran\n  b'
    lua_module Core/m/1 'pushenv("V", "x " .. os.getenv("V"))'
    module load m
    is V $'x a\ntouch ran\n  b'
    module purge
    is V $'a\ntouch ran\n  b'
    [[ ! -e ran ]]
}

@test "a leaf that unguarded loads reach by 512 routes is no cycle" {
    tcl_module Core/leaf/1 'setenv LEAF yes'
    local below=(leaf) level side
    for level in {1..9}; do
        for side in a b; do tcl_module "Core/$side$level/1" "${below[@]/#/module load }"; done
        below=("a$level" "b$level")
    done
    tcl_module Core/top/1 "${below[@]/#/module load }"
    module load top
    is LEAF yes
    equal "$(tr : '\n' <<<"$LOADEDMODULES" | sort | xargs)" "$(echo {a,b}{1..9}/1 leaf/1 top/1)"
}

@test "a true cycle is an error that names its members" {
    lua_module Core/hen/1 'setenv("HEN", "1")' 'load("egg")'
    lua_module Core/egg/1 'load("hen")'
    refused module load hen
    has hen/1
    has egg/1
}

two_compilers() {
    local compiler
    for compiler in cc1 cc2; do
        lua_module Core/$compiler/1 'family("compiler")' "$(opens $compiler)"
        lua_module $compiler/lib/1 "setenv('LIB_FOR', '$compiler')"
        lua_module $compiler/app/1 'depends_on("lib")'
    done
}

@test "a dependency goes with its user after a swap of compilers" {
    two_compilers
    module load cc1 app
    module load cc2
    is LIB_FOR cc2
    module unload app
    loaded cc2/1
    is_unset LIB_FOR
}

@test "a dependency goes with its user after both were inactive" {
    two_compilers
    module load cc1 app
    module unload cc1
    loaded
    module load cc2
    loaded cc2/1 lib/1 app/1
    module unload app
    loaded cc2/1
}

@test "a dependency named by a partial version goes with its user" {
    versions Core/lib 2.1 3.0
    lua_module Core/app/1 'depends_on("lib/2")'
    module load app
    loaded lib/2.1 app/1
    module unload app
    loaded
}

@test "restore unsets the variables of the modules that it unloads" {
    versions Core/base 1
    lua_module Core/fortran/1 'setenv("FC", "gfortran")'
    module load base
    module save work
    module load fortran
    is FC gfortran
    module restore work
    loaded base/1
    is_unset FC
}

@test "pushenv in Tcl restores the old value" {
    export V=old
    tcl_module Core/m/1 'pushenv V new'
    module load m
    is V new
    module unload m
    is V old
}

@test "a shell function works whatever blank lines its body has" {
    lua_module Core/m/1 'set_shell_function("f", "echo hi\n\n", "echo hi")' \
        'set_shell_function("g", "\n\necho one\n\n  \necho two;\n \n", "echo one")'
    module load m
    prints hi f
    prints $'one\ntwo' g
    module unload m
    run -1 declare -F f
}

@test "a Tcl file reads a variable that its dependency has just set" {
    tcl_module Core/a/1 'setenv A_ROOT /opt/a'
    tcl_module Core/b/1 'module load a' 'setenv B_USES $::env(A_ROOT)/lib'
    module load b
    is B_USES /opt/a/lib
    module unload b
    loaded
    is_unset A_ROOT B_USES
}

@test "the empty entry of MANPATH survives" {
    export MANPATH=/x::/y
    lua_module Core/m/1 'append_path("MANPATH", "/z")'
    module load m
    is MANPATH /x::/y:/z
    module unload m
    is MANPATH /x::/y
}

@test "the ;; of LUA_PATH survives" {
    export LUA_PATH='/x/?.lua;;'
    lua_module Core/m/1 'prepend_path("LUA_PATH", "/z/?.lua", ";")'
    module load m
    is LUA_PATH '/z/?.lua;/x/?.lua;;'
    module unload m
    is LUA_PATH '/x/?.lua;;'
}

@test "refresh leaves a variable that pushenv has unset" {
    export V=1
    lua_module Core/m/1 'pushenv("V", false)'
    module load m
    is_unset V
    says module refresh
    equal "$output" ''
    is_unset V
    module unload m
    is V 1
}
