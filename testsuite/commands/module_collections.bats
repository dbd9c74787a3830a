#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# Collections, and the site's default modules.
load ../lib/common
load ../lib/module

setup() {
    module_setup
    versions Core/a 1
    versions Core/b 1
    versions Core/site 1
    saved=$HOME/.config/lmod
}

# new_session: as after a new login.
new_session() {
    unset "${!_ModuleTable@}" "${!__LMOD_@}" "${!LMOD_FAMILY_@}" LOADEDMODULES _LMFILES_
    export MODULEPATH=$trees/Core
}

@test "restore replaces what is loaded by the saved modules, in their order" {
    module load b a
    module save work
    [[ -s $saved/work ]]
    new_session
    module load site
    module restore work
    loaded b/1 a/1
}

@test "a collection brings back its MODULEPATH and its place in the hierarchy" {
    lua_module Core/gcc/1 "$(opens gcc)"
    versions gcc/lib 1
    versions Own/tool 1
    module use "$trees/Own"
    module load gcc lib tool
    module save
    new_session
    module restore
    loaded gcc/1 lib/1 tool/1
    is MODULEPATH "$trees/gcc:$trees/Own:$trees/Core"
}

@test "restore loads only the saved list, not what its members would load" {
    lua_module Core/bundle/1 'load("a", "b")'
    module load bundle
    module unload a
    module save work
    new_session
    module restore work
    loaded b/1 bundle/1
}

@test "a restored dependency still goes with its user" {
    lua_module Core/app/1 'depends_on("a")'
    module load app
    module save work
    new_session
    module restore work
    loaded a/1 app/1
    module unload app
    loaded
}

@test "a short name follows today's default, unless versions are pinned" {
    module load a b/1
    module save work
    versions Core/a 2
    versions Core/b 2
    (module --pin_versions restore work && loaded a/1 b/1)
    module restore work
    loaded a/2 b/1
}

@test "saving again keeps the previous file" {
    module load a
    module save work
    cp "$saved/work" first
    module load b
    module save work
    cmp first "$saved/work~"
    grep -q '"b/1"' "$saved/work"
}

@test "savelist and describe show collections, and disable sets one aside" {
    module load a
    module save one
    module save two
    says module --terse savelist
    equal "$output" $'one\ntwo'
    says module describe one
    grep -w a <<<"$output"
    module disable one
    [[ -e $saved/one~ && ! -e $saved/one ]]
    refused module restore one
}

@test "a name with a dot, the name system, and an empty set are not saved" {
    run module save empty
    [[ -n $output && ! -e $saved/empty ]]
    module --force save empty
    [[ -e $saved/empty ]]
    module load a
    for name in my.work system; do
        run module save $name
        [[ -n $output && ! -e $saved/$name ]]
    done
}

@test "LMOD_SYSTEM_NAME keeps the collections of machines apart" {
    export LMOD_SYSTEM_NAME=east
    module load a
    module save work
    [[ -e $saved/work.east ]]
    LMOD_SYSTEM_NAME=west
    refused module restore work
}

@test "a collection in ~/.lmod.d opens, and the newer of two wins" {
    module load a
    module save work
    mv "$saved/work" older
    module load b
    module save work
    mkdir -p "$HOME/.lmod.d"
    cp older "$HOME/.lmod.d/work"
    touch -d '2 hours ago' "$HOME/.lmod.d/work"
    touch -d '1 hour ago' "$saved/work"
    (module restore work && loaded a/1 b/1)
    touch "$HOME/.lmod.d/work"
    (module restore work && loaded a/1)
    rm "$saved/work"
    module restore work
    loaded a/1
}

@test "a collection is broken when a member loads other modules, not when it sets other values" {
    lua_module Core/m/1 'setenv("V", "1")'
    module load m
    module save work
    new_session
    lua_module Core/m/1 'setenv("V", "2")'
    (module restore work && is V 2)
    lua_module Core/m/1 'load("a")'
    module restore work 2>messages || true
    grep -w work messages
    loaded
}

@test "reset, and restore without a default, load the site's modules on the base MODULEPATH" {
    export LMOD_SYSTEM_DEFAULT_MODULES=site:b
    module --initial_load restore
    loaded site/1 b/1
    versions Own/tool 1
    module use "$trees/Own"
    module load tool
    module save
    module reset
    loaded site/1 b/1
    is MODULEPATH "$trees/Core"
    module restore
    loaded site/1 b/1 tool/1
    module restore system
    loaded site/1 b/1
}

@test "getdefault fails without a collection, so that a login falls back to the site's modules" {
    module getdefault default || module load site
    loaded site/1
    module swap site a
    module setdefault
    says module --terse listdefaults
    equal "$output" default
    new_session
    module getdefault default || module load site
    loaded a/1
}
