#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016,SC2030,SC2031  # module.bash has variables; modulefiles are text.
# Programs that call the module command: EasyBuild, Spack, and scripts in other languages.
load ../lib/common
load ../lib/module

setup() {
    module_setup
    lua_module Core/zlib/1.3 'help("Compression")' 'local root = "/opt/my apps/zlib"' \
        'setenv("EBROOTZLIB", root)' 'setenv("ZLIB_DIR", root)' \
        'prepend_path("PATH", pathJoin(root, "bin"))' \
        'prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))' \
        'prepend_path("MANPATH", pathJoin(root, "share/man"))'
}

# easybuild <<< PYTHON: runs the code with `call`, which uses the command as EasyBuild does: it
# wants status 0 and some output, executes that, and returns the messages.
easybuild() {
    LMOD_QUIET=1 LMOD_IGNORE_CACHE=1 LMOD_REDIRECT=no LMOD_EXTENDED_DEFAULT=no \
        LMOD_TERSE_DECORATIONS=no trees=$trees timeout 120 python3 -c '
import os, re, subprocess, sys
trees = os.environ["trees"]
def call(*words, check=True):
    done = subprocess.run([os.environ["LMOD_CMD"], "python", *words], capture_output=True, text=True)
    if check:
        assert done.returncode == 0 and done.stdout, done
        exec(done.stdout, {"os": os})
    return done.stderr
def equal(actual, expected):
    assert actual == expected, f"expected {expected!r}, got {actual!r}"
exec(sys.stdin.read())'
}

@test "EasyBuild reads a version of at least 8" {
    easybuild <<'END'
text = call("--version", check=False)
version = re.search(r"^Modules\s+based\s+on\s+Lua:\s+Version\s+(\d\S*)\s", text, re.M)[1]
assert tuple(map(int, version.split("."))) >= (8, 0, 0), version
END
}

@test "EasyBuild finds each module on a line of its own, hidden ones too" {
    versions Core/zlib .1.2
    versions Core/GCC 12.3.0
    ln -s 12.3.0.lua "$trees/Core/GCC/default"
    easybuild <<'END'
def names(*words):
    lines = call("--terse", *words).splitlines()
    return sorted(line.rstrip() for line in lines if re.fullmatch(r"[^\s(]*[^:/]\s*", line))
equal(names("--show-hidden", "avail", ""), ["GCC/12.3.0", "zlib/.1.2", "zlib/1.3"])
equal(names("--show-hidden", "avail", "GCC/12.3.0"), ["GCC/12.3.0"])
equal(names("--show-hidden", "avail", "nowhere"), [])
equal(names("list"), [])
call("load", "zlib/1.3", "GCC")
equal(names("list"), ["GCC/12.3.0", "zlib/1.3"])
END
}

@test "EasyBuild takes a module's existence, file and variables from show" {
    tcl_module Core/bzip2/1.0 'setenv EBROOTBZIP2 "/opt/my apps/bzip2"'
    easybuild <<'END'
def exists(text):
    lines = [line for line in text.splitlines() if not re.search(r"^\s*$|^-+.*-+$", line)]
    return bool(lines and re.match(r"\s*/.+:", lines[0]))
for name, file in ("zlib", "1.3.lua"), ("bzip2", "1.0"):
    text = call("show", name, check=False)
    assert exists(text), text
    equal(re.search(r"^\s*([^/\n]*/\S+):$", text, re.M)[1], f"{trees}/Core/{name}/{file}")
    value = re.search(rf'^setenv\("EBROOT{name.upper()}"\s*,\s*"(.+)"\)', text, re.M)[1]
    equal(value, f"/opt/my apps/{name}")
assert not exists(call("show", "zlib/1", check=False))
assert not exists(call("show", "nowhere", check=False))
END
}

@test "EasyBuild loads, unloads and purges through Python" {
    easybuild <<'END'
call("purge")
call("unload", "zlib/1.3")
for undo in ["unload", "zlib/1.3"], ["purge"]:
    call("load", "zlib/1.3")
    equal(os.environ["EBROOTZLIB"], "/opt/my apps/zlib")
    equal(os.environ["LOADEDMODULES"], "zlib/1.3")
    call(*undo)
    assert "EBROOTZLIB" not in os.environ
END
}

@test "EasyBuild adds folders by use, with a priority, and by editing MODULEPATH itself" {
    versions Own/own 1
    versions First/first 1
    versions Later/later 1
    easybuild <<'END'
call("load", "zlib")
os.environ["MODULEPATH"] = f"{trees}/Own:{trees}/Core"
call("load", "own/1")
call("use", "--priority", "10000", f"{trees}/First")
assert os.environ["__LMOD_Priority_MODULEPATH"]
call("use", f"{trees}/Later")
equal(os.environ["MODULEPATH"], f"{trees}/First:{trees}/Later:{trees}/Own:{trees}/Core")
call("unuse", f"{trees}/First")
equal(os.environ["MODULEPATH"], f"{trees}/Later:{trees}/Own:{trees}/Core")
END
}

@test "EasyBuild refreshes a cache with spider, which must write no message" {
    run -0 --separate-stderr "$LMOD_DIR/spider" -o moduleT "$MODULEPATH"
    equal "$stderr" ''
    has zlib/1.3
}

# spack COMMAND: as Spack does, runs the command in a fresh bash that inherits the function.
spack() (
    export -f module evaluate
    /bin/bash -c "$1" 2>&1
)

@test "Spack copies the environment of a fresh shell, and the next one goes on from it" {
    spack 'module load zlib >/dev/null 2>&1; env -0' >environment
    mapfile -d '' variables <environment
    run -0 env -i "${variables[@]}" /bin/bash -c \
        'echo "$ZLIB_DIR"; module unload zlib; echo "${ZLIB_DIR-gone} ${LOADEDMODULES-gone}"'
    equal "$output" $'/opt/my apps/zlib\ngone gone'
}

@test "Spack finds a prefix as the last quoted argument of lines of show" {
    tcl_module Core/xz/5 'setenv XZ_ROOT /opt/xz'
    # Spack reads a line as Lua only if it has both parentheses and a comma.
    argument() { grep -E "\W$1" <<<"$output" | grep '(.*,.*)' | awk -F'"' '{ print $(NF - 1) }'; }
    run -0 spack 'module show zlib'
    prints '/opt/my apps/zlib/bin' argument PATH
    prints '/opt/my apps/zlib/lib' argument LD_LIBRARY_PATH
    prints '/opt/my apps/zlib/share/man' argument MANPATH
    prints '/opt/my apps/zlib' argument ZLIB_DIR
    run -0 spack 'module show xz'
    prints /opt/xz argument XZ_ROOT
}

@test "files in the forms that Spack writes load and unload" {
    lua_module Core/hdf5/1.14-abcdefg 'whatis([[Name : hdf5]])' \
        'if not isloaded("zlib/1.3") then load("zlib/1.3") end' \
        'prepend_path("CMAKE_PREFIX_PATH", "/opt/hdf5/.", ":")' 'append_path("MANPATH", "", ":")'
    tcl_module Core/netcdf/4.9-hijklmn 'module-whatis {NetCDF}' \
        'if {![info exists ::env(LMOD_VERSION_MAJOR)]} {' '    module load hdf5/1.14-abcdefg' \
        '} else {' '    depends-on hdf5/1.14-abcdefg' '}' \
        'prepend-path --delim {:} CMAKE_PREFIX_PATH {/opt/netcdf/.}'
    module load netcdf
    loaded zlib/1.3 hdf5/1.14-abcdefg netcdf/4.9-hijklmn
    [[ $CMAKE_PREFIX_PATH == /opt/netcdf*:/opt/hdf5* ]]
    [[ $MANPATH =~ ^'/opt/my apps/zlib/share/man'::?$ ]]
    module unload netcdf
    is_unset CMAKE_PREFIX_PATH
}

# reaches LANGUAGE PROGRAM...: the program, which evaluates the file `code` and then runs
# `env -0` into the file `seen`, gets awkward values unchanged, and loses an unset variable.
reaches() {
    command -v "$2" >/dev/null || skip "$2 is not installed"
    local values=("it's \"quoted\"" $'two\nlines\n' $'\ttab and  spaces ' 'back\slash\n \\ end'\\
        '$(touch ran) `touch ran` $HOME ${HOME} $ENV{HOME}' '#{`touch ran`} @{[`touch ran`]} @a %s'
        'a;b ]] ]=] ) # !' "''' \"\"\"" 'é 日本') lines=('unsetenv("GONE")') entry at
    for at in "${!values[@]}"; do lines+=("setenv('V$at', [====[${values[at]}]====])"); done
    lua_module Core/awkward/1 "${lines[@]}"
    GONE=1 "$LMOD_CMD" "$1" load awkward >code
    GONE=1 timeout 120 "${@:2}"
    declare -A found
    while IFS= read -rd '' entry; do found[${entry%%=*}]=${entry#*=}; done <seen
    for at in "${!values[@]}"; do equal "${found[V$at]-unset}" "${values[at]}"; done
    equal "${found[LOADEDMODULES]}" awkward/1
    equal "${found[GONE]-unset}" unset
    [[ ! -e ran ]]
}

@test "any value reaches Python as text" {
    reaches python python3 -c 'import os; exec(open("code").read()); os.system("env -0 >seen")'
}

@test "any value reaches Perl as text" {
    reaches perl perl -e 'eval `cat code`; die $@ if $@; system "env -0 >seen"'
}

@test "any value reaches Ruby as text" {
    reaches ruby ruby -e 'eval File.read("code"); system "env -0 >seen"'
}

@test "any value reaches R as text" {
    reaches R Rscript --vanilla --default-packages=base -e 'source("code"); system("env -0 >seen")'
}

@test "any value reaches CMake as text" {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.6)' 'include(code)' \
        'execute_process(COMMAND env -0 OUTPUT_FILE seen)' >script.cmake
    reaches cmake cmake -P script.cmake
}

@test "Python learns of success and failure from _mlstatus" {
    mlstatus() { python3 -c 'import os; exec(open("code").read()); print(_mlstatus)'; }
    "$LMOD_CMD" python load zlib >code
    prints True mlstatus
    run -1 bash -c '"$LMOD_CMD" python load nowhere >code'
    prints False mlstatus
}
