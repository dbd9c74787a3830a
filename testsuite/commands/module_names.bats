#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# Which file a name means: versions, defaults, rc files, hidden and forbidden modules.
load ../lib/common
load ../lib/module

setup() { module_setup; }

@test "versions sort by number, with prereleases before and patches after a release" {
    local order=(2.4dev1 2.4a1 2.4beta2 2.4rc1 2.4 2.4-1 2.4.0.0.1 2.4.1 2.10 10.0) version
    for version in "${order[@]}"; do
        versions Core/m "$version"
        picks m "m/$version"
    done
    offers "${order[*]/#/m/}"
}

@test "a name may have a category, or no version" {
    versions Core/bio/tophat 7.1 7.2
    lua_module Core/plain
    module load bio/tophat plain
    loaded bio/tophat/7.2 plain
    is _LMFILES_ "$trees/Core/bio/tophat/7.2.lua:$trees/Core/plain.lua"
    module load bio/tophat/7.1
    loaded plain bio/tophat/7.1
}

@test "a Lua file shadows a Tcl one, and a file without the Tcl mark is no module" {
    lua_module Core/m/1 'setenv("FROM", "lua")'
    tcl_module Core/m/1 'setenv FROM tcl'
    put Core/m/2 'setenv FROM text'
    offers m/1
    module load m
    is FROM lua
}

@test "the highest version wins across folders, and the earlier folder wins a tie" {
    versions Core/m 1 2
    versions More/m 2 3
    MODULEPATH+=:$trees/More
    picks m m/3
    module load m/2
    is _LMFILES_ "$trees/Core/m/2.lua"
}

@test "LMOD_TMOD_FIND_FIRST stays in the first folder, but for an exact name" {
    versions Core/m 1
    versions More/m 3
    export MODULEPATH+=:$trees/More LMOD_TMOD_FIND_FIRST=yes
    picks m m/1
    picks m/3 m/3
}

@test "an rc file above folders ends the name there, and the rest is the version" {
    versions Core/acme/32 4.2
    versions Core/acme/64 4.1 4.2
    touch "$trees/Core/acme/.version"
    picks acme acme/64/4.2
    picks acme/32 acme/32/4.2
    module load acme/64/4.1
    module load acme/32/4.2
    loaded acme/32/4.2
}

@test "a partial version picks the best that it begins, at a dot or a dash" {
    versions Core/m 1.2 1.10 17.0 2-a
    picks m/1 m/1.10
    picks m/2 m/2-a
    refused module load m/1.1
    put Core/m/.modulerc.lua 'module_version("m/1.2", "default")'
    picks m/1 m/1.2
    export LMOD_EXTENDED_DEFAULT=no
    refused module load m/1
}

@test "LMOD_EXACT_MATCH wants the version" {
    versions Core/m 1
    export LMOD_EXACT_MATCH=yes
    refused module load m
    picks m/1 m/1
}

@test "a default link beats .modulerc.lua, which beats .modulerc, which beats .version" {
    versions Core/m 1 2 3 4 5
    tcl_module Core/m/.version 'set ModulesVersion "1"'
    picks m m/1
    tcl_module Core/m/.modulerc 'module-version m/2 default'
    picks m m/2
    put Core/m/.modulerc.lua 'module_version("m/3", "default")'
    picks m m/3
    ln -s 4.lua "$trees/Core/m/default"
    picks m m/4
    picks m/default m/4
    (module --latest load m && loaded m/5)
}

@test "the site's rc file beats the tree, and the user's beats both" {
    versions Core/m 1 2 3 4
    ln -s 1.lua "$trees/Core/m/default"
    put site/rc.lua 'module_version("m/2", "default")'
    export LMOD_MODULERC=$trees/site/rc.lua
    picks m m/2
    echo 'module_version("m/3", "default")' >"$HOME/.modulerc.lua"
    picks m m/3
}

@test "rc files give further names to a version, in Lua and in Tcl" {
    versions Core/ab 7.4.3 8.0
    versions Core/z 13.0.1 14
    put Core/ab/.modulerc.lua 'module_version("ab/7.4.3", "stable")'
    tcl_module Core/z/.modulerc 'module-version /13.0.1 old'
    echo 'module_alias("z13", "z/13.0.1")' >"$HOME/.modulerc.lua"
    picks ab/stable ab/7.4.3
    picks z/old z/13.0.1
    module load z13
    loaded z/13.0.1
    module unload z
    loaded
}

@test "a guarded load of a symbolic version loads it anew, as EasyBuild's files do under Lmod 8" {
    versions Core/Java 11.0.2 11.0.20
    versions Core/other 1
    put Core/Java/.modulerc.lua 'module_version("Java/11.0.2", "11")'
    lua_module Core/app/1 'if not isloaded("Java/11") then load("Java/11") end'
    module load Java/11 other app
    loaded other/1 Java/11.0.2 app/1
    module is-loaded Java/11
    module unload app
    loaded other/1 Java/11.0.2
}

@test "a virtual module runs another file" {
    lua_module Core/m/.common 'setenv("SEEN", "yes")'
    put Core/m/.modulerc.lua 'module_virtual("m/5", "m/.common")'
    module load m/5
    is SEEN yes
    module unload m
    loaded
}

@test "a hidden version is not listed and never the highest, yet loads by its name" {
    versions Core/m 1 2 .3
    put Core/m/.modulerc.lua 'hide_version("m/2")'
    offers m/1
    picks m m/1
    picks m/2 m/2
    picks m/.3 m/.3
    says module --terse --show_hidden avail
    has m/2
    has m/.3
    says module --terse spider
    has m/1
    lacks m/2
}

@test "a hidden version may be the marked default" {
    versions Core/m 1 .2
    ln -s .2.lua "$trees/Core/m/default"
    picks m m/.2
}

@test "a softly hidden version can be the highest, and a hard one does not exist" {
    versions Core/m 1 2 3
    put Core/m/.modulerc.lua 'hide{name = "m/2", kind = "soft"}' 'hide{name = "m/3", kind = "hard"}'
    offers m/1
    picks m m/2
    refused module load m/3
}

@test "hidden_loaded keeps a module out of list" {
    versions Core/quiet 1
    versions Core/loud 1
    put Core/quiet/.modulerc.lua 'hide{name = "quiet/1", hidden_loaded = true}'
    module load quiet/1 loud
    loaded quiet/1 loud/1
    says module list
    has loud/1
    lacks quiet/1
}

@test "a forbidden module is listed, and refused with the site's message" {
    versions Core/m 1
    versions Core/t 1
    put Core/m/.modulerc.lua 'forbid{name = "m/1", message = "Licence expired"}'
    tcl_module Core/t/.modulerc 'module-forbid --message "Withdrawn" t/1'
    offers 'm/1 t/1'
    refused module load m/1
    has 'Licence expired'
    refused module load t/1
    has Withdrawn
}

@test "a ban holds for its dates and its groups only" {
    versions Core/m past future ours others
    put Core/m/.modulerc.lua 'forbid{name = "m/past", after = "2001-01-01"}' \
        "forbid{name = 'm/future', after = '$(date -d '+2 years' +%F)'}" \
        "forbid{name = 'm/ours', groupA = {'$(id -gn)'}}" \
        "forbid{name = 'm/others', notGroupA = {'$(id -gn)'}}"
    refused module load m/past
    refused module load m/ours
    picks m/future m/future
    picks m/others m/others
}

@test "a ban that is near gives the site's warning" {
    versions Core/m 1
    put Core/m/.modulerc.lua \
        "forbid{name = 'm/1', after = '$(date -d '+3 days' +%F)', nearly_message = 'Ends soon'}"
    says module load m/1
    loaded m/1
    has 'Ends soon'
}

@test "selectors choose a version within their bounds" {
    versions Core/lib 1.0 2.0 2.5 3.0
    lua_module Core/m/between 'load(between("lib", "2.0", "<3.0"))'
    lua_module Core/m/atmost 'load(atmost("lib", "2.0"))'
    lua_module Core/m/atleast 'prereq(atleast("lib", "2.5"))'
    picks m/between lib/2.5:m/between
    picks m/atmost lib/2.0:m/atmost
    module load lib/2.0
    refused module load m/atleast
    module load lib/2.5 m/atleast
    loaded lib/2.5 m/atleast
}

@test "a missing module fails the whole command, but not try-load or unload" {
    lua_module Core/m/1 'setenv("M", "1")'
    refused module load m nowhere
    has nowhere
    module unload nowhere
    module try-load nowhere m
    loaded m/1
    module is-loaded m
    module is-avail m/1
    run -1 module is-loaded nowhere
    run -1 module is-avail m/2
}

@test "a new, a removed and a changed file show at once" {
    versions Core/m 1
    offers m/1
    says module spider
    lua_module Core/m/2 'whatis("Description: first wording")'
    offers 'm/1 m/2'
    says module spider m/2
    has 'first wording'
    lua_module Core/m/2 'whatis("Description: other wording")'
    says module spider m/2
    has 'other wording'
    rm "$trees/Core/m/2.lua"
    offers m/1
}

@test "a broken file is named with its line, and breaks neither avail nor spider" {
    versions Core/good 1
    lua_module Core/bad/1 'setenv("A", "1")' '' 'no_such_function()'
    refused module load bad
    has bad/1.lua
    [[ $output =~ (:|line\ )3 ]]
    offers 'bad/1 good/1'
    says module --terse spider
    has good/1
}
