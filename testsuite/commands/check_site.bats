#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154
load ../lib/common
load ../lib/check_hardware

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    chmod go-w .
    umask 022
    through=()
}

plugin() { printf '#!/bin/sh\n%s\n' "$1" >plugin && chmod 755 plugin; }

# scripts: each line of standard input is LUA^STATUS^TEXT.
scripts() {
    local lua wanted text
    while IFS='^' read -r lua wanted text; do
        printf '%s\n' "$lua" >site.lua
        verdict "run_lua $1 $PWD/site.lua one 'two words'" "$wanted" "$text" </dev/null
    done
}

@test "a plugin's exit status is its verdict, and its first line the message" {
    plugin 'printf "%s | used=5;8;9\nmore\n" "$2"; exit $1'
    verdict "run_plugin $PWD/plugin 0 'DISK OK'" passed ''
    equal "$output" 'passed plugin: DISK OK'
    verdict "run_plugin $PWD/plugin 1 '\$(id); -t'" warned 'plugin: $(id); -t'
    verdict "run_plugin $PWD/plugin 2 full" failed 'plugin: full'
    verdict "run_plugin $PWD/plugin 3 puzzled" unknown 'plugin: puzzled'
    verdict "run_plugin $PWD/plugin 4 odd" unknown 'plugin exited with status 4; it said "odd"'
    plugin 'echo trouble >&2; exit 2'
    verdict "run_plugin $PWD/plugin" failed 'plugin exited with status 2: "trouble"'
    plugin 'echo OK; kill -9 $$'
    verdict "run_plugin $PWD/plugin" unknown 'was killed by signal 9'
    plugin 'printf "a\033b%02000d\r\n" 0'
    verdict "run_plugin $PWD/plugin" passed 'plugin: a b000'
    ((${#output} < 1100))
    plugin 'echo OK; echo $$ >pid; exec sleep 30'
    verdict "run_plugin -t 1 $PWD/plugin" unknown 'did not finish in time'
    [[ ! -e /proc/$(<pid) ]]
}

@test "a Lua check ends at its verdict, and never passes without one" {
    scripts '' <<'END'
cairn.pass(#arg .. arg[1] .. select(2, ...))^passed^site.lua: 2onetwo words
print("noise") cairn.warn("a | b\nc")^warned^site.lua: a | b c
pcall(cairn.fail, "bad") cairn.pass("good")^failed^site.lua: bad
cairn.unknown("no data")^unknown^site.lua: no data
return true^unknown^it ended without calling cairn.pass
cairn.pass()^unknown^site.lua:1: the message must be a string, not no value
local t; t.x = 1^unknown^/site.lua:1: attempt to index a nil value
error({})^unknown^an error without a message
os.exit(0)^unknown^attempt to call a nil value
cairn.pass(tostring(io or require or dofile or loadfile or os.execute))^passed^site.lua: nil
cairn.pass(select(2, load(string.dump(load "return 1"))))^passed^attempt to load a binary chunk
local function f() return 1 + f() end f()^unknown^stack overflow
pcall(string.rep, "x", 1 << 29) cairn.pass("survived")^unknown^more than 256 MiB
END
    scripts '-t 300ms' <<'END'
while true do pcall(function() while true do end end) end^unknown^did not finish in time
END
}

@test "Lua sees variables, processes, mounts, files and commands" {
    touch .hidden # It sorts first, and cairn.list leaves it out.
    printf 'a\0b' >data
    scripts '' <<END
cairn.pass(cairn.variable("PATH") .. tostring(cairn.variable("NO_SUCH")))^passed^/usr/binnil
for _, p in ipairs(cairn.processes()) do if p.pid == $$ then cairn.pass(p.user .. p.uid .. p.name .. p.parent) end end^passed^$(id -un)$EUID$(</proc/$$/comm)$PPID
for _, m in ipairs(cairn.mounts()) do if m.path == "/proc" then cairn.pass(m.type) end end^passed^: proc
cairn.pass(#cairn.read("$PWD/data"))^passed^site.lua: 3
cairn.pass(assert(cairn.read("/no/file")))^unknown^cannot open /no/file: No such file
cairn.read("/etc/passwd\0x")^unknown^holds a NUL byte
cairn.pass(cairn.list("$PWD")[1] .. select(2, cairn.list("/no")))^passed^datacannot list /no
local r = cairn.run{"sh", "-c", 'echo \$0; echo e >&2; exit 7', "a b"} cairn.pass(r.status .. r.output .. r.errors)^passed^7a b e
cairn.fail(select(2, cairn.run({"sleep", "30"}, 0.1)))^failed^sleep did not finish in time
cairn.run("ls -l")^unknown^must be a list of words
END
    scripts '-t 2' <<'END'
cairn.run{"sh", "-c", "echo $$ >pid; exec sleep 30"}^unknown^
END
    [[ ! -e /proc/$(<pid) ]]
}

@test "Lua sees every variable, and programs the exported ones" {
    plugin 'echo "[$SHOWN][$HIDDEN]"'
    echo 'cairn.pass(cairn.variable("HIDDEN") .. cairn.run{arg[1]}.output)' >site.lua
    conf 'export SHOWN=a=1' HIDDEN=b "run_plugin $PWD/plugin" "run_lua $PWD/site.lua $PWD/plugin"
    run -0 cairn check --config nhc.conf --no-drain
    has 'plugin: [a=1][]'
    has 'site.lua: b[a=1][]'
}

@test "a file on a dead mount is no fault of the configuration" {
    need_root
    [[ -c /dev/fuse ]] || skip "needs /dev/fuse"
    mkdir source dead
    conf TIMEOUT=2 "run_plugin $PWD/dead/plugin" "run_lua -t 300ms $PWD/dead/site.lua" 'check_file_test -d /'
    run -1 --separate-stderr timeout 60 unshare --mount --pid --fork --kill-child --mount-proc bash -ec "
        $(declare -f fail eventually)"'
        bindfs -f source dead &
        eventually mountpoint -q dead
        kill -STOP $!
        cairn check --config nhc.conf --no-drain --json'
    equal "$(jq -r '.checks[].status' <<<"$output" | xargs)" 'failed unknown passed'
    has 'stuck at the deadline'
}

@test "the manual's Lua check works, also as saved on Windows" {
    { printf '\xef\xbb\xbf#!/usr/bin/lua\n' && sed -n '/^```lua/,/^```$/{/```/d;p}' "$top/doc/check-site.md"; } |
        sed 's/$/\r/' >site.lua
    verdict "run_lua $PWD/site.lua 100000" passed 'processes wait for a device'
    verdict "run_lua $PWD/site.lua -1" failed 'more than -1'
}

@test "a dry run starts no program" {
    flags=(--dry-run)
    plugin 'touch ran'
    verdict "run_plugin $PWD/plugin" unknown 'a dry run'
    scripts '' <<'END'
cairn.run{"touch", "ran"} cairn.pass("done")^unknown^a dry run
cairn.fail("only looked")^failed^only looked
END
    [[ ! -e ran ]]
}

@test "--lint finds a missing file and a syntax error, and runs nothing" {
    refused run_plugin 'it takes [-t SECS] FILE'
    refused 'run_plugin plugin' 'is not an absolute path'
    refused "run_plugin -t 0 $PWD/plugin" 'is not a time above 0'
    refused "run_plugin $PWD/plugin" "$PWD/plugin: No such file"
    refused "run_lua $PWD/site.lua" "$PWD/site.lua: No such file"
    mkfifo pipe
    refused "run_lua $PWD/pipe" 'is not a plain file'
    local long=$PWD/a-name-that-is-longer-than-the-sixty-characters-of-the-messages-of-lua.lua
    printf '#!/usr/bin/lua\r\n\r\nif x = 1 then end\r\n' >"$long"
    refused "run_lua $long" "$long:3: 'then' expected near '='"
    head -c 1100000 /dev/zero | tr '\0' ' ' >site.lua
    refused "run_lua $PWD/site.lua" 'is larger than'
    plugin 'touch ran'
    echo 'cairn.run{"touch", "ran"}' >site.lua
    conf "run_plugin $PWD/plugin" "run_lua $PWD/site.lua"
    echo 'another-node || run_plugin /only/there' >>nhc.conf
    run -0 cairn check --config nhc.conf --lint
    [[ ! -e ran ]]
    chmod -x plugin
    refused "run_plugin $PWD/plugin" 'Permission denied'
}

@test "a file that another user could have written is refused" {
    plugin 'echo OK'
    mkdir safe open sticky sticky/own
    chmod 777 open && chmod 1777 sticky
    for folder in safe open sticky sticky/own; do cp plugin $folder; done
    ln -s ../open/../safe/plugin safe/detour
    ln -s "$PWD/open/plugin" safe/out
    ln -s ../sticky/own/./plugin safe/link
    ln -s loop safe/loop
    verdict "run_plugin $PWD/safe/link" passed OK
    refused "run_plugin $PWD/safe/detour" "$PWD/open can be written by others"
    refused "run_lua $PWD/safe/out" "$PWD/open can be written by others"
    refused "run_plugin $PWD/sticky/plugin" "$PWD/sticky can be written by others"
    refused "run_plugin $PWD/safe/loop" 'Too many levels of symbolic links'
    # It is examined again when its turn comes.
    plugin "chmod g+w $PWD/safe/plugin"
    conf "run_plugin $PWD/plugin" "run_plugin $PWD/safe/plugin"
    run -1 cairn check --config nhc.conf --no-drain
    has 'it can be written by others than its owner'
    need_root
    chown 54321 sticky/own
    refused "run_plugin $PWD/safe/link" 'sticky/own belongs to uid 54321'
}
