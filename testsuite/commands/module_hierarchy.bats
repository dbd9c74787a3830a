#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# How modules act on each other: the hierarchy, families, dependencies and path variables.
load ../lib/common
load ../lib/module

setup() { module_setup; }

hierarchy() {
    local compiler
    for compiler in gcc intel; do
        lua_module Core/$compiler/1 'family("compiler")' "$(opens $compiler)"
        lua_module $compiler/mpi/4 'family("mpi")' "$(opens $compiler-mpi)"
        lua_module $compiler-mpi/hdf5/1 "setenv('HDF5_FOR', '$compiler')"
    done
    versions gcc/boost 1.57 1.60
    versions intel/boost 1.70
}

@test "a swap of compilers reloads what was built with the old one" {
    hierarchy
    module load gcc mpi hdf5
    is HDF5_FOR gcc
    says module swap gcc intel
    has hdf5/1
    loaded intel/1 mpi/4 hdf5/1
    is HDF5_FOR intel
    is MODULEPATH "$trees/intel-mpi:$trees/intel:$trees/Core"
}

@test "a short name follows the new default; a full name turns inactive, and comes back" {
    hierarchy
    (module load gcc boost && module swap gcc intel && loaded intel/1 boost/1.70)
    module load gcc boost/1.57
    module swap gcc intel
    loaded intel/1
    says module list
    has boost/1.57
    module swap intel gcc
    loaded gcc/1 boost/1.57
}

@test "unloading a compiler makes all below it inactive, and purge forgets them" {
    hierarchy
    module load gcc mpi hdf5
    module unload gcc
    loaded
    is_unset HDF5_FOR LMOD_FAMILY_MPI _LMFILES_
    is MODULEPATH "$trees/Core"
    (module load intel && loaded intel/1 mpi/4 hdf5/1)
    module purge
    module load intel
    loaded intel/1
}

@test "use and unuse change MODULEPATH, and what is loaded follows" {
    versions Core/m 1
    versions More/m 2
    module load m
    module use trees/More
    is MODULEPATH "$trees/More:$trees/Core"
    loaded m/2
    module use "$trees/More"
    module unuse "$trees/More"
    is MODULEPATH "$trees/Core"
    loaded m/1
    module use -a "$trees/More"
    is MODULEPATH "$trees/Core:$trees/More"
}

@test "spider finds a module that is out of reach, and tells what to load first" {
    hierarchy
    refused module load hdf5
    says module --terse spider
    has hdf5/1
    says module spider hdf5/1
    grep -E 'gcc/1 +mpi/4' <<<"$output"
    grep -E 'intel/1 +mpi/4' <<<"$output"
}

@test "swap needs the old module to be loaded, and takes its name from a single argument" {
    versions Core/m 1 2
    refused module swap m m/1
    module load m/2
    module swap m/1
    loaded m/1
}

@test "a second member of a family replaces the first" {
    hierarchy
    export LMOD_SITE_NAME=SITE
    module load gcc
    module load intel
    loaded intel/1
    is LMOD_FAMILY_COMPILER intel
    is LMOD_FAMILY_COMPILER_VERSION 1
    is SITE_FAMILY_COMPILER intel
    module unload intel
    is_unset {LMOD,SITE}_FAMILY_COMPILER{,_VERSION}
}

@test "LMOD_AUTO_SWAP=no refuses a second member, and LMOD_EXPERT allows both" {
    hierarchy
    module load gcc
    export LMOD_AUTO_SWAP=no
    refused module load intel
    has gcc
    LMOD_EXPERT=1 module load intel
    loaded gcc/1 intel/1
}

@test "a dependency stays until its last user goes, and for good if the user loaded it" {
    versions Core/a 1
    lua_module Core/x/1 'depends_on("a")'
    lua_module Core/y/1 'depends_on("a")'
    module load x y
    loaded a/1 x/1 y/1
    module unload x
    loaded a/1 y/1
    module unload y
    loaded
    module load a x
    module unload x
    loaded a/1
}

@test "unloading a dependency by hand warns, naming its user" {
    versions Core/a 1
    lua_module Core/needy/1 'depends_on("a")'
    module load needy
    says module unload a
    has needy
    loaded needy/1
}

@test "depends_on_any prefers what is loaded, and releases what it chose" {
    versions Core/a 1
    versions Core/b 1
    lua_module Core/x/1 'depends_on_any("a", "b")'
    module load x
    loaded a/1 x/1
    module unload x
    module load b x
    loaded b/1 x/1
}

@test "load is reversed whoever else needs the module, and always_load is not" {
    versions Core/a 1
    versions Core/b 1
    lua_module Core/x/1 'load("a")' 'always_load("b")' 'try_load("nowhere")'
    module load a x
    module unload x
    loaded b/1
}

@test "prereq and conflict refuse a load, naming the other module" {
    versions Core/first 1
    versions Core/second 1
    lua_module Core/all/1 'setenv("A", "1")' 'prereq("first", "second")'
    lua_module Core/any/1 'prereq_any("first", "second")'
    lua_module Core/rival/1 'conflict("first")'
    refused module load any
    module load first any
    refused module load all
    has second
    refused module load rival
    has first
}

@test "LmodError fails the whole command, and LmodBreak only its own module" {
    versions Core/good 1
    lua_module Core/error/1 'setenv("A", "1")' 'LmodError("Not on this machine")'
    lua_module Core/break/1 'setenv("B", "1")' 'LmodBreak()'
    refused module load good error
    has 'Not on this machine'
    module load break good
    loaded good/1
    is_unset B
}

@test "a sticky module outlasts unload and purge, but not --force" {
    lua_module Core/site/1 'add_property("lmod", "sticky")'
    versions Core/m 1
    module load site m
    module unload site
    module purge
    loaded site/1
    module --force purge
    loaded
}

@test "inherit runs the next file of the same name, both ways" {
    lua_module Core/m/1 'inherit()' 'setenv("MINE", "1")'
    lua_module Site/m/1 'setenv("THEIRS", "1")'
    MODULEPATH+=:$trees/Site
    module load m
    is THEIRS 1
    is _LMFILES_ "$trees/Core/m/1.lua"
    module unload m
    is_unset MINE THEIRS
}

@test "ml lists, loads, unloads, and passes subcommands on" {
    versions Core/old 1
    versions Core/new 1
    ml old
    ml new -old
    loaded new/1
    says ml
    has new/1
    ml purge
    loaded
}

@test "a path entry is moved and counted, and stays until its last user goes" {
    export P=/x:/shared
    lua_module Core/a/1 'prepend_path("P", "/shared")' 'append_path("P", "/both")'
    lua_module Core/b/1 'append_path("P", "/both")' 'prepend_path("P", "/b1:/b2")'
    module load a b
    is P /b1:/b2:/shared:/x:/both
    module unload a
    is P /b1:/b2:/shared:/x:/both
    module unload b
    is P /shared:/x
}

@test "LMOD_TMOD_PATH_RULE does not move an entry, and LMOD_DUPLICATE_PATHS repeats it" {
    export P=/x:/y
    lua_module Core/m/1 'prepend_path("P", "/y")'
    (export LMOD_TMOD_PATH_RULE=yes && module load m && is P /x:/y)
    export LMOD_DUPLICATE_PATHS=yes
    module load m
    is P /y:/x:/y
    module unload m
    is P /x:/y
}

@test "an entry with a priority stays in front across commands" {
    lua_module Core/wrapper/1 'prepend_path{"P", "/wrapper", priority = 100}'
    lua_module Core/m/1 'prepend_path("P", "/m")'
    module load wrapper
    module load m
    is P /wrapper:/m
    module purge
    is_unset P
}

@test "an empty entry at the end of a path survives, and unload leaves the path as it was" {
    export TEXINPUTS=/tex:
    lua_module Core/m/1 'prepend_path("TEXINPUTS", "/m")'
    module load m
    [[ $TEXINPUTS =~ ^/m:/tex::?$ ]]
    module unload m
    is TEXINPUTS /tex:
}

@test "load and then unload restores the environment" {
    export P=/x:/y TEXINPUTS=/tex// V=old
    lua_module Core/m/1 'setenv("A", "1")' 'pushenv("V", "new")' 'prepend_path("P", "/m")' \
        'prepend_path("TEXINPUTS", "/m//")' 'append_path("L", "m", ",")' 'family("f")' \
        'set_alias("greet", "echo hello")'
    before=$(exported)
    module load m
    is TEXINPUTS /m//:/tex//
    equal "${BASH_ALIASES[greet]}" 'echo hello'
    module unload m
    diff <(echo "$before") <(exported)
    run -1 alias greet
}
