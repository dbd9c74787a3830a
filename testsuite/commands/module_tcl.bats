#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# Modulefiles in Tcl.
load ../lib/common
load ../lib/module

setup() { module_setup; }

@test "variables and paths are set, and taken back" {
    export P=/x:/gone OLD=1
    tcl_module Core/m/1 'set root /opt/m' 'setenv M_ROOT $root' 'prepend-path P $root/bin' \
        'append-path P $root/last' 'remove-path P /gone' 'unsetenv OLD'
    module load m
    is M_ROOT /opt/m
    is P /opt/m/bin:/x:/opt/m/last
    is_unset OLD
    module unload m
    is P /x
    is_unset M_ROOT OLD
}

@test "a delimiter may be given in each spelling" {
    export L=x
    tcl_module Core/m/1 'prepend-path --delim "," L a' 'append-path -d , L b' \
        'append-path --delim=, L c'
    module load m
    is L a,x,b,c
    module unload m
    is L x
}

@test "the interpreter is a whole Tcl" {
    put lib/site.tcl 'proc shout {word} { return [string toupper $word] }'
    tcl_module Core/m/1 "source {$trees/lib/site.tcl}" \
        'foreach {key value} [dict create a 1 b 2] { setenv [shout $key] [expr {$value ** 10}] }' \
        'regexp {(\d+)\.} v12.3 -> major' 'setenv MAJOR $major' 'setenv SAID [exec echo hello]'
    module load m
    is B 1024
    is MAJOR 12
    is SAID hello
}

@test "one file's variables and procedures do not reach the next" {
    tcl_module Core/a/1 'set secret 1' 'proc helper {} {}'
    tcl_module Core/b/1 'setenv SEEN "[info exists secret] [llength [info procs helper]]"'
    module load a b
    is SEEN '0 0'
}

@test "a file reads what it has just set, also while it is unloaded" {
    tcl_module Core/m/1 'setenv ROOT /opt/m' 'prepend-path P $env(ROOT)/bin'
    module load m
    is P /opt/m/bin
    module unload m
    is_unset ROOT P
}

@test "a value reaches the shell as text" {
    tcl_module Core/m/1 'setenv V {a "b" $(touch ran) `touch ran` \n ]] é}' 'setenv W "one\ntwo"'
    module load m
    is V 'a "b" $(touch ran) `touch ran` \n ]] é'
    is W $'one\ntwo'
    [[ ! -e ran ]]
}

@test "a file with CRLF line ends loads like a clean one" {
    put Core/m/1 $'#%Module1.0\r' $'setenv V value\r' $'prepend-path P \\\r' $'  /m/bin\r'
    module load m
    is V value
    is P /m/bin
}

@test "module-info and the variables tell a file about itself" {
    tcl_module Core/m/1.2 'setenv FACTS "[module-info name] [module-info specified]"' \
        'setenv KIND [module-info shelltype]' 'setenv FILE $ModulesCurrentModulefile' \
        'setenv TOOL $ModuleTool' 'puts stderr "mode=[module-info mode]"' \
        'if {[module-info mode remove]} { puts stderr leaving }'
    says module load m
    has mode=load
    lacks leaving
    is FACTS 'm/1.2 m'
    is KIND sh
    is FILE "$trees/Core/m/1.2"
    is TOOL Lmod
    says module unload m
    has leaving
}

@test "is-loaded, getenv, uname and versioncmp answer" {
    export GIVEN=yes
    versions Core/a 1
    tcl_module Core/m/1 'setenv R "[is-loaded a] [is-loaded b] [getenv GIVEN] [uname sysname]"' \
        'setenv C "[versioncmp 1.9 1.10] [versioncmp 2 2] [versioncmp 3 2]"'
    module load a
    module load m
    is R '1 0 yes Linux'
    is C '-1 0 1'
}

@test "Tcl and Lua files load each other" {
    tcl_module Core/bottom/1 'setenv BOTTOM 1'
    lua_module Core/middle/1 'depends_on("bottom")'
    tcl_module Core/top/1 'depends-on middle'
    module load top
    loaded bottom/1 middle/1 top/1
    module unload top
    loaded
}

@test "module use and family build a hierarchy" {
    for compiler in gcc intel; do
        tcl_module Core/$compiler/1 'family compiler' "module use {$trees/$compiler}"
        tcl_module $compiler/lib/1 "setenv LIB_FOR $compiler"
    done
    module load gcc lib
    module load intel
    loaded intel/1 lib/1
    is LIB_FOR intel
    is MODULEPATH "$trees/intel:$trees/Core"
}

@test "prereq wants any one of its names, and conflict none" {
    versions Core/a 1
    versions Core/b 1
    tcl_module Core/m/1 'prereq a b'
    tcl_module Core/rival/1 'conflict a b'
    refused module load m
    module load b m
    loaded b/1 m/1
    refused module load rival
}

@test "break drops its module and lets the others load; continue keeps what came before" {
    tcl_module Core/stop/1 'setenv STOP 1' 'break'
    tcl_module Core/half/1 'setenv FIRST 1' 'continue' 'setenv SECOND 1'
    module load stop half
    loaded half/1
    is FIRST 1
    is_unset STOP SECOND
}

@test "an error changes nothing, and is named with its file and line" {
    tcl_module Core/m/1 'setenv A 1' '' 'no-such-command'
    refused module load m
    has no-such-command
    has "$trees/Core/m/1"
    [[ $output =~ (:|line\ )4 ]]
}

@test "aliases and functions are defined, and removed" {
    tcl_module Core/m/1 'set-alias greet {echo hello}' 'set-function twice {echo "$1$1"}'
    module load m
    equal "${BASH_ALIASES[greet]}" 'echo hello'
    prints abab twice ab
    module unload m
    run -1 alias greet
    run -1 declare -F twice
}

@test "puts stdout is shell code, run after the variables are set" {
    tcl_module Core/m/1 'puts stdout {echo "$V" >written;}' 'setenv V late'
    module load m
    equal "$(<written)" late
}

@test "help, whatis and show change nothing, and show speaks Lua" {
    tcl_module Core/m/1 'proc ModulesHelp {} { puts stderr "Read the manual" }' \
        'module-whatis "A small tool"' 'setenv V 1'
    says module help m
    has 'Read the manual'
    says module whatis m
    has 'A small tool'
    says module show m
    has "$trees/Core/m/1:"
    has 'setenv("V","1")'
    loaded
    is_unset V
}

@test "what a file makes of a path that it has changed goes at unload" {
    tcl_module Core/m/1 'prepend-path PATH /new' 'prepend-path INNER_PATH $env(PATH)'
    PATH=/usr/bin:/bin
    module load m
    is INNER_PATH /new:/usr/bin:/bin
    module unload m
    is_unset INNER_PATH
}

@test "env can be appended to, unset and reached by upvar" {
    tcl_module Core/a/1 'append env(ONE) :x' 'setenv ONE $env(ONE)' 'lappend auto_path /leak'
    tcl_module Core/b/1 'unset env(TWO)' 'setenv SEEN [exec sh -c {echo ${TWO-gone}}]'
    tcl_module Core/c/1 'proc get {} { upvar #0 env(THREE) v; return $v }' 'setenv GOT [get]' \
        'setenv LEAK [lsearch $auto_path /leak]'
    export ONE=1 TWO=2 THREE=3
    module load a c b
    is ONE 1:x
    is SEEN gone
    is GOT 3
    is LEAK -1
}

@test "a file can catch what is not supported, but not a failed load" {
    tcl_module Core/m/1 'setenv CAUGHT [catch {module-info command}][catch {set-alias x}]'
    tcl_module Core/bad/1 'error no'
    tcl_module Core/user/1 'catch {module load bad}'
    module load m
    is CAUGHT 11
    refused module load user
    has "bad/1:2: no"
}

@test "loose spellings: options after the name, a bare comment, Ctrl-Z, zeros in versions" {
    tcl_module Core/m/1 'prepend-path FLAGS --delim " " -L/x' 'prepend-path LIST /a # why' \
        'setenv ORDER [versioncmp 22.04 22.3][versioncmp 2021.09 2021.10][versioncmp 1.0 1.00]' \
        $'\x1a junk'
    tcl_module Core/m/2
    tcl_module Core/m/.version 'set ModulesVersion m/1'
    export FLAGS=-g
    module load m//
    is FLAGS '-L/x -g'
    is LIST /a
    is ORDER 1-10
    picks m//2 m/2
}
