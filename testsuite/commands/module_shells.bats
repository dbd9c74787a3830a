#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# The start-up files of `module`, each in its real shell or language.
load ../lib/common
load ../lib/module_tree

shells=(bash zsh sh ksh csh tcsh fish)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD TMPDIR=$PWD LMOD_CONFIG_DIR=$PWD/etc LC_ALL=C.UTF-8
    make_tree "$PWD"
    # fish would start a process that indexes all man pages.
    mkdir -p .local/share/fish/generated_completions
}

# program_of SHELL: the command that starts it without the machine's start-up files.
program_of() {
    case $1 in
    bash) echo bash --norc ;;
    zsh) echo zsh -f ;;
    sh) echo dash ;;
    csh) echo bsd-csh -f ;;
    tcsh) echo tcsh -f ;;
    *) echo "$1" ;;
    esac
}

profile_of() { case $1 in *csh) echo cshrc ;; fish) echo profile.fish ;; *) echo profile ;; esac }

sourcing() { case $1 in *csh | fish) echo "source $init/$2" ;; *) echo ". $init/$2" ;; esac }

# after FILE SHELL LINE...: runs the lines after the start-up file. STATUS is the last status.
after() {
    local status='$?' words
    [[ $2 != *csh && $2 != fish ]] || status='$status'
    { sourcing "$2" "$1" && printf '%s\n' "${@:3}"; } | sed "s/STATUS/$status/g" >"script.$2"
    read -ra words < <(program_of "$2")
    echo "in $2" >&4
    timeout 30 "${words[@]}" "script.$2"
} 4>>"$BATS_TEST_TMPDIR/trail"

in_shell() { after "$1" "$@"; }

at_login() { after "$(profile_of "$1")" "$@"; }

# typed SHELL LINE...: as a user on a terminal.
typed() {
    local words
    read -ra words < <(program_of "$1")
    echo "in $1" >>trail
    printf '%s\n' "${@:2}" | python3 "$top/testsuite/lib/module_terminal.py" "${words[@]}"
}

teardown() { tail -n 1 trail 2>/dev/null || true; }

# Sets $hard, a value with all that a shell might act on. The module hard gives it to A, and the
# module line gives it to B without its newlines.
make_hard_module() {
    hard=$'a\'b"c\\d\\\\ $(touch ran) `touch ran` $HOME ${x} !! !x \\! ~ * ? [a] {a,b} ; & | < > # %s @x #{1}\t  \xff\xc3 \xc3\xa9\n\nnext\\\n '
    printf %s "$hard" >value
    modulefile core/hard/1.lua <<END
local value = io.open("$PWD/value"):read("*a")
setenv("A", value)
END
    modulefile core/line/1.lua <<END
local value = io.open("$PWD/value"):read("*a")
setenv("B", (value:gsub("\n", "")))
END
}

@test "module and ml load and unload, and fail with a status that changes nothing" {
    for shell in "${shells[@]}"; do
        run -0 --separate-stderr in_shell "$shell" \
            'module load gcc/12 openmpi' 'echo STATUS $GCC $MPI' \
            'ml gcc/13 app' 'echo STATUS $MPI $ZLIB' \
            'module load gcc/12 nowhere' 'echo STATUS $GCC' \
            'ml nowhere' 'echo STATUS' \
            'module is-loaded gcc/12' 'echo STATUS' 'module is-loaded gcc/13' 'echo STATUS' \
            'ml -app -openmpi' 'echo STATUS $LOADEDMODULES'
        equal "$output" $'0 12 for-gcc12\n0 for-gcc13 1\n1 13\n1\n1\n0\n0 gcc/13'
        [[ $stderr == *nowhere* ]]
    done
}

@test "module fails if its command is gone" {
    for shell in "${shells[@]}"; do
        case $shell in
        *csh) change='setenv LMOD_CMD /bin/false' ;;
        fish) change='set LMOD_CMD /bin/false' ;;
        *) change='LMOD_CMD=/bin/false' ;;
        esac
        prints 1 in_shell "$shell" "$change" 'module load gcc' 'echo STATUS'
    done
}

@test "any value reaches every shell as text" {
    make_hard_module
    for shell in "${shells[@]}"; do
        folders=1500
        [[ $shell != csh ]] || folders=120 # It has no word of more than 8 KiB.
        long_path=$(seq -s : -f /a/long/path/to/some/package/%05g/bin $folders)
        modulefile core/long/1.lua "append_path('PATH', '$long_path')"
        in_shell "$shell" 'module load line' 'module load hard' 'module load long' \
            '/usr/bin/printenv A >A' '/usr/bin/printenv B >B' '/usr/bin/printenv PATH >P' \
            'module purge' '/usr/bin/printenv A B PATH >rest' 'true'
        cmp A <(printf '%s\n' "$hard")
        cmp B <(printf '%s\n' "${hard//$'\n'/}")
        cmp P <(echo "$PATH:$long_path")
        cmp rest <(echo "$PATH")
        [[ ! -e ran && -z $(compgen -G 'module.*') ]]
    done
}

@test "a value that the shell or Linux could not bear is refused, and nothing changes" {
    modulefile core/long/1.lua 'setenv("A", "set")' 'setenv("LONG", ("x"):rep(os.getenv("SIZE")))'
    SIZE=8100 prints 'set' in_shell csh 'module load long' 'printenv A'
    SIZE=8200 prints 'set' in_shell tcsh 'module load long' 'printenv A'
    SIZE=8200 run -0 in_shell csh 'module load long' 'echo STATUS $?A'
    has "LONG would be longer than the 8 KiB"
    equal "${lines[-1]}" "1 0"
    SIZE=131066 prints 'set' in_shell bash 'module load long' 'printenv A'
    SIZE=131067 run -0 in_shell bash 'module load long' 'echo STATUS ${A-unset}'
    has "LONG would be longer than the 128 KiB"
    equal "${lines[-1]}" "1 unset"
}

@test "an argument reaches the command as one word" {
    modulefile 'my $(touch ran) files/own/1.lua' 'setenv("OWN", "yes")'
    for shell in bash zsh sh ksh fish; do
        prints yes in_shell "$shell" "module use 'my \$(touch ran) files'" 'ml own' 'echo $OWN'
    done
    modulefile 'my files/own/1.lua' 'setenv("OWN", "yes")'
    for shell in csh tcsh; do
        prints yes in_shell "$shell" "module use 'my files'" 'ml own' 'echo $OWN'
    done
    [[ ! -e ran ]]
}

@test "aliases and functions come and go, and a subshell's profile brings them back" {
    modulefile core/tools/1.lua "set_alias('greet', [[echo 'hello  there']])" \
        'set_shell_function("twice", "echo $1 $1\n\n", "echo $1 $1")'
    for shell in "${shells[@]}"; do
        calls=('eval greet' 'twice x') expected=$'hello  there\nx x' prepare=true
        [[ $shell != bash ]] || prepare='shopt -s expand_aliases'
        [[ $shell != fish ]] || calls=(greet) expected='hello  there'
        run --separate-stderr in_shell "$shell" "$prepare" 'module load tools' "${calls[@]}" \
            'module unload tools' "${calls[@]}" true
        equal "$output" "$expected"
        [[ $stderr == *greet* ]]
        (
            eval "$("$lmod" bash load tools)"
            prints "$expected" at_login "$shell" "$prepare" "${calls[@]}"
        )
    done
}

@test "set -eu stops at a failed load alone, and set -x shows no generated code" {
    for shell in bash zsh sh ksh; do
        for flags in -eu -eux; do
            run -1 --separate-stderr in_shell "$shell" "set $flags" ". $init/profile" 'module load gcc/12' \
                'module load nowhere || echo caught' 'if ml is-loaded gcc; then echo "$GCC"; fi' \
                'module load nowhere' 'echo not reached'
            equal "$output" $'caught\n12'
        done
        [[ $stderr == *"echo 12"* && $stderr != *_ModuleTable* ]]
        LMOD_SH_DBG_ON=1 run -0 in_shell "$shell" 'set -x' 'module load gcc/12'
        has _ModuleTable
    done
}

@test "every shell exports Lmod's variables, and a bash script below it has module" {
    for shell in "${shells[@]}"; do
        run -0 in_shell "$shell" 'env'
        for entry in "LMOD_CMD=$lmod" "LMOD_DIR=${lmod%/*}" LMOD_VERSION=9.2.9 "BASH_ENV=$init/bash" \
            MODULEPATH_ROOT=/opt/apps/modulefiles "LMOD_ROOT=${init%/*}" \
            {LMOD_PKG,MODULESHOME}="${init%/*}/lmod"; do
            grep -qxF "$entry" <<<"$output" || fail "no $entry"
        done
        prints 12 in_shell "$shell" "bash -c 'ml gcc/12; echo \$GCC'"
    done
    [[ ${init%/*}/lmod/init/bash -ef $init/bash && ${init%/*}/lmod/libexec/lmod -ef $lmod ]]
    run -0 in_shell bash "env -u BASH_ENV bash -c 'type module; ml gcc/12'"
    has LMOD_CMD
    BASH_ENV=$init/bash run -0 bash -xc true
    equal "$output" "+ true"
}

@test "a user's own BASH_ENV stays" {
    for shell in "${shells[@]}"; do
        BASH_ENV=$PWD/mine prints "$PWD/mine" at_login "$shell" 'echo $BASH_ENV'
    done
}

@test "a shell that inherits Lmod's variables, functions and modules switches over" {
    theirs=/usr/share/lmod/lmod
    [[ -e $theirs/init/bash ]] || skip "needs Debian's lmod"
    # shellcheck source=/dev/null
    source $theirs/init/bash
    module load gcc/12 openmpi
    export BASH_ENV=$theirs/init/bash MODULEPATH_ROOT=/usr/share/modulefiles LMOD_SYSTEM_DEFAULT_MODULES=app
    for shell in "${shells[@]}"; do
        run -0 --separate-stderr at_login "$shell" 'ml gcc/13' 'echo $LOADEDMODULES $MPI' \
            "bash -c 'ml -openmpi; echo \$LOADEDMODULES \$LMOD_CMD'"
        equal "$output" "gcc/13:openmpi/4 for-gcc13"$'\n'"gcc/13 $lmod"
    done
}

@test "the profiles build MODULEPATH once, from the site's list as people save it" {
    mkdir -p etc trees/{a,b} c root/Core
    printf '\xef\xbb\xbf%s/c # first\r\n\r\n# %s/root\r\n  %s/trees/*\t/absent %s/core' "$PWD"{,,,} >etc/modulespath
    for shell in "${shells[@]}"; do
        LMOD_SITE_MODULEPATH='/site/1:/site 2' prints "/site/1:/site 2:$PWD/core:$PWD/c:$PWD/trees/a:$PWD/trees/b" \
            at_login "$shell" 'printenv MODULEPATH'
        prints "$PWD/core:$PWD/trees/a:$PWD/trees/b" \
            at_login "$shell" "module unuse $PWD/c" "$(sourcing "$shell" "$(profile_of "$shell")")" 'printenv MODULEPATH'
    done
    rm etc/modulespath
    unset MODULEPATH
    prints /opt/apps/modulefiles at_login sh 'printenv MODULEPATH'
    MODULEPATH_ROOT=$PWD/root prints "$PWD/root/Core" at_login tcsh 'printenv MODULEPATH'
}

@test "a login loads the user's default, or else the site's, once and without a word" {
    export MODULEPATH_ROOT=$PWD
    for shell in "${shells[@]}"; do
        run -0 at_login "$shell" 'echo none'
        equal "$output" none
        LMOD_SYSTEM_DEFAULT_MODULES=gcc/12:openmpi run -0 at_login "$shell" 'echo $LOADEDMODULES' 'module purge' \
            "$(sourcing "$shell" "$(profile_of "$shell")")" 'printenv LOADEDMODULES' 'true'
        equal "$output" gcc/12:openmpi/4
    done
    in_shell bash 'module load app' 'module save'
    for shell in "${shells[@]}"; do
        LMOD_SYSTEM_DEFAULT_MODULES=gcc prints zlib/1:app/1 at_login "$shell" 'echo $LOADEDMODULES'
    done
}

@test "a job's shells start no process and touch no modulefile" {
    export MODULEPATH_ROOT=$PWD LMOD_SYSTEM_DEFAULT_MODULES=app ENVIRONMENT=BATCH
    for loaded in no yes; do
        [[ $loaded == no ]] || eval "$("$lmod" bash load gcc/12)"
        for shell in "${shells[@]}"; do
            sourcing "$shell" "$(profile_of "$shell")" >script
            read -ra words < <(program_of "$shell")
            strace -f -o trace -e trace=%file "${words[@]}" script
            grep -q "$init/$shell" trace
            equal "$(grep -c "execve(\|\"$PWD/core" trace)" 1
        done
    done
}

@test "root can be left without module" {
    need_root
    for shell in "${shells[@]}"; do
        LMOD_ALLOW_ROOT_USE=no prints 'went on' at_login "$shell" 'printenv LMOD_CMD' 'echo went on'
    done
}

@test "the end of a login is recorded, and the user's exit trap runs with its status" {
    mkdir spool
    printf '[modules]\nspool = %s/spool\nrecord = logout\n' "$PWD" >cairn.conf
    export CAIRN_CONF=$PWD/cairn.conf CAIRN_USAGE=yes
    logouts() { cairn modules usage --json | jq '[.usage[] | select(.module == "gcc/12").logouts] | add'; }
    count=0
    for shell in bash ksh zsh fish tcsh; do
        own="trap 'echo \"it'\\''s \$?\" >trapped' EXIT" last='exit 3'
        [[ $shell != fish ]] || own='function own --on-event fish_exit; echo "it'\''s 3" >trapped; end'
        [[ $shell != tcsh ]] || own="echo \"it's 3\" >trapped" last="source $init/logout.csh; exit 3"
        run -3 typed "$shell" "$own" "$(sourcing "$shell" "$(profile_of "$shell")")" 'module load gcc/12' \
            "bash --norc -ic '. $init/profile; exit'" "$last"
        equal "$(cat trapped && rm trapped)" "it's 3"
        patience=10 eventually prints $((++count)) logouts
    done
}

@test "the tab key completes subcommands and modules" {
    for shell in bash zsh tcsh fish; do
        prepare=true
        [[ $shell != zsh ]] || prepare='autoload compinit; compinit -uD'
        run -0 typed "$shell" "$(sourcing "$shell" "$shell")" "$prepare" $'module try-l\tzli\t' \
            $'true; ml gcc/12 ap\t' 'printenv LOADEDMODULES >loaded' exit
        equal "$(cat loaded && rm loaded)" zlib/1:gcc/12:app/1
    done
}

# wrote_values: the files A and status hold the hard value, and the outcomes of a good and a bad load.
wrote_values() {
    cmp A value
    equal "$(cat status)" "$1"
    [[ ! -e ran ]]
    rm A status
}

@test "Python, Perl, Ruby, R and CMake get any value, and the outcome" {
    make_hard_module
    PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$init python3 - <<'END'
import os
from env_modules_python import module, ml
good, bad = module("load", "hard gcc/12"), ml("nowhere")
open("A", "wb").write(os.environb[b"A"])
open("status", "w").write(f"{good[0]} {bad[0]} {'nowhere' in bad[1]} {os.environ['GCC']}")
END
    wrote_values "0 1 True 12"
    perl -e 'require $ARGV[0]; my @outcomes = (module("load hard gcc/12"), ml("nowhere"), $ENV{GCC});
        open(A, ">A"); print A $ENV{A}; open(S, ">status"); print S "@outcomes"' "$init/perl"
    wrote_values "1 0 12"
    ruby -I "$init" -r env_modules_ruby -e 'outcomes = [ENVModule.module("load", "hard", "gcc/12"), ENVModule.ml("nowhere")]
        File.binwrite("A", ENV["A"]); File.write("status", [*outcomes, ENV["GCC"]].join(" "))'
    wrote_values "true false 12"
    cat >script.R <<END
source("$init/R")
name <- "hard"
cat(module(load, name, gcc/12), ml("nowhere"), Sys.getenv("GCC"), file = "status")
system('printf %s "\$A" >A')
END
    Rscript script.R
    wrote_values "0 1 12"
    cat >script.cmake <<END
include("$init/cmake")
module(COMMAND load hard gcc/12 RESULT_VARIABLE good)
ml(nowhere RESULT_VARIABLE bad)
module_swap(gcc gcc/13)
module_list(loaded)
module_avail(offered)
list(FILTER offered INCLUDE REGEX mpi)
file(WRITE A "\$ENV{A}")
file(WRITE status "\${good} \${bad} \${loaded} \${offered}")
END
    cmake -P script.cmake
    wrote_values "0 1 hard/1;gcc/13 openmpi;openmpi/4"
}
