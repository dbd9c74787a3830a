#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# What `module` tells: spider, JSON, why, suggestions, and the index behind them.
load ../lib/common
load ../lib/module

setup() {
    module_setup
    lua_module Core/gcc/12 "$(opens gcc12)" 'whatis("Description: The GNU compilers")' \
        'whatis("Category: compiler")'
    lua_module Core/gcc/13 "$(opens gcc13)"
    lua_module gcc12/openmpi/4 "$(opens ompi)"
    lua_module gcc13/openmpi/4 "$(opens ompi)"
    tcl_module ompi/hdf5/1.12 'proc ModulesHelp {} { puts stderr "Stores \"arrays\"" }'
    lua_module Core/python/3.11 'extensions("numpy/1.26,scipy/1.11")' 'depends_on("zlib")'
    lua_module Core/app/1 'depends_on("python")'
    versions Core/zlib 1.2 1.3
}

json() { module --json "${@:2}" | jq -c "$1"; }

# index_is_quiet: spider no longer opens a modulefile.
index_is_quiet() {
    strace -o calls -e trace=openat "$LMOD_CMD" bash spider >/dev/null 2>&1
    ! grep -q "$trees" <(grep -v O_PATH calls)
}

@test "spider lists all names, one name's versions, or the ways to one version" {
    says module spider
    has "gcc: gcc/12, gcc/13"
    has "The GNU compilers"
    has "hdf5: hdf5/1.12"
    says module spider zlib
    has $'Versions:\n      zlib/1.2\n      zlib/1.3'
    says module spider hdf5/1.12
    has $'gcc/12 openmpi/4\n      gcc/13 openmpi/4'
    has 'Stores "arrays"'
    says module spider numpy/1.26
    has $'to get it:\n\n      python/3.11'
}

@test "a pattern is text in any letter case, or a Lua pattern with -r" {
    says module -t spider HDF
    equal "$output" hdf5/1.12
    says module -t -r spider '^.l.b$'
    equal "$output" $'zlib/1.2\nzlib/1.3'
    refused module spider '^.l.b$'
    refused module -r avail '[a'
    has '"[a" is not a Lua pattern'
}

@test "keyword, category and overview" {
    says module -t keyword arrays
    equal "$output" $'hdf5/\nhdf5/1.12'
    says module category compiler
    has "gcc (1)"
    says module overview
    has "zlib (2)"
    lacks hdf5
}

@test "--json reaches standard output for list, avail and spider, and is refused elsewhere" {
    module load app
    prints '[["zlib/1.3",false,"python/3.11"],["python/3.11",false,"app/1"],["app/1",true,null]]' \
        json '.modules | map([.full_name, .direct, .loaded_by])' list
    prints '[["1.2",false,false],["1.3",true,true]]' \
        json '.modules | map([.version, .default, .loaded])' avail zlib
    prints '[[["gcc/12","openmpi/4"],["gcc/13","openmpi/4"]],"Stores \"arrays\"\n"]' \
        json '.modules[0] | [.parents, .help]' spider hdf5
    prints '{"modules":[]}' json . spider absent
    refused module --json load gcc
    has "--json is for list, avail, spider and keyword"
}

@test "why follows a module back to the user" {
    module load app
    says module why zlib
    equal "$output" 'zlib/1.3 was loaded by python/3.11.
python/3.11 was loaded by app/1.
app/1 was loaded directly, as "app".
zlib/1.3 is required by: python/3.11'
    refused module why zlip
    has '"zlip" is not loaded; did you mean "zlib"?'
}

@test "a misspelt module, version, subcommand, option or collection gets a suggestion" {
    refused module load pyhton
    has 'did you mean "python"?'
    refused module load gcc/14
    has "There is: gcc/12 gcc/13"
    refused module load hdf5
    has "module load gcc/12 openmpi/4 hdf5"
    refused module laod gcc
    has 'did you mean "load"?'
    refused module --trese list
    has 'did you mean "--terse"?'
    module load gcc && module save work
    refused module restore wrok
    has 'did you mean "work"?'
}

@test "the index spares the reading of files, and yet follows every change" {
    lua_module Core/site/1 'whatis("Description: for " .. (os.getenv("SITE") or "all"))'
    eventually index_is_quiet
    prints '"for all"' json '.modules[0].description' spider site
    SITE=us prints '"for us"' json '.modules[0].description' spider site
    # The same size, inode and time of modification.
    touch -r "$trees/Core/gcc/12.lua" stamp
    lua_module Core/gcc/12 "$(sed s/GNU/Gnu/ "$trees/Core/gcc/12.lua")"
    touch -r stamp "$trees/Core/gcc/12.lua"
    prints '"The Gnu compilers"' json '.modules[0].description' spider gcc/12
    rm "$trees/gcc13/openmpi/4.lua"
    prints '[["gcc/12","openmpi/4"]]' json '.modules[0].parents' spider hdf5
}

@test "a file that reads another file or runs a program is never answered from the index" {
    lua_module Core/reads/1 "whatis('Description: ' .. io.open('$PWD/text'):read('l'))"
    tcl_module Core/runs/1 "module-whatis Description: [exec cat $PWD/text]"
    sleep 0.1
    for text in one two; do
        echo $text >text
        prints "[\"$text\",\"$text\"]" json '.modules | map(.description)' spider reads runs
    done
}

@test "a file that never ends is named, and the others are listed" {
    lua_module Core/loops/1 '' 'while true do pcall(function() while true do end end) end'
    tcl_module Core/sleeps/1 'while 1 { catch { after 100000 } }'
    tcl_module Core/typo/1 'setnev A 1'
    lua_module Core/asks/1 'io.read()'
    mkfifo keyboard
    lua_module Core/waits/1 'os.execute("sleep 100")'
    says module avail <>keyboard
    has "zlib/1.3"
    has 'typo/1:2: invalid command name "setnev"'
    has "loops/1.lua:2: still running after 2"
    has "sleeps/1:2: still running after 2"
    has "waits/1.lua: a program that it started did not end in time"
}

@test "--spider_timeout ends a slow listing" {
    lua_module Core/a/1 'os.execute("sleep 0.3")'
    refused module --spider_timeout 0.1 spider
    has "--spider_timeout has passed"
    says module --spider_timeout 60 spider
    refused module --spider_timeout soon spider
    has "takes a number of seconds"
}

@test "input past the limits of size and nesting is refused by name" {
    lua_module Core/huge/1
    truncate -s 5M "$trees/Core/huge/1.lua"
    refused module load huge
    has huge/1.lua
    for level in {1..251}; do lua_module "Core/deep$level/1" "load('deep$((level + 1))')"; done
    refused module load deep1
    has "more than 250 deep"
    lua_module Core/greedy/1 'local s = "x" while true do s = s .. s end'
    refused module load greedy
    has "greedy/1.lua: not enough memory"
}
