#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154  # cluster.bash has variables.
# cairn setup and cairn doctor.
load ../lib/cluster

lib=$CAIRN_PREFIX/lib/cairn
libexec=$CAIRN_PREFIX/libexec/cairn

# apply <JSON: does what cairn setup says.
apply() {
    local file line last text
    jq -r '.lines[] | [.file, .line // 0, .last_line // 0, .text] | @tsv' | while IFS=$'\t' read -r file line last text; do
        if ((line > 0)); then sed -i "$line,${last}c $text" "$file"; else printf '%b\n' "$text" >>"$file"; fi
    done
}

restart() {
    for daemon in slurmctld nid00001; do
        inside cairn sandbox stop $daemon
        inside cairn sandbox start $daemon
    done
}

@test "setup finds a setting that shares its line with others" {
    export SLURM_CONF=$PWD/slurm.conf
    printf '%s\n' "ClusterName=x \\" '  SelectType = "select/cons_tres" MaxJobCount=5' 'NodeName=n SelectType=no' >slurm.conf
    run -0 cairn setup placement
    has "SelectType=select/cairn_cons_tres  # in place of lines 1-2, keeping that line's other settings"

    echo 'SchedulerType=sched/cairn SelectType=select/cairn MaxJobCount=5' >slurm.conf
    run -1 cairn setup --remove
    has "slurm.conf:1: SchedulerType=sched/cairn  (keeping that line's other settings"
    has "slurm.conf:1: SelectType=select/cairn  (keeping that line's other settings"
}

@test "setup keeps a value's quotes, and puts the cluster's name for each %c" {
    export SLURM_CONF=$PWD/slurm.conf
    printf '%s\n' ClusterName=Ab 'Include %c-%c.conf' >slurm.conf
    echo 'PluginDir="/opt/my plugins"' >ab-ab.conf
    run -0 cairn setup sched
    has "PluginDir=\"$lib:/opt/my plugins\"  # in place of line 1"
}

@test "setup reads and writes escaped characters as Slurm does" {
    export SLURM_CONF=$PWD/slurm.conf
    printf '%s\n' 'Include more\#1.conf # old' >slurm.conf
    printf '%s\n' 'PluginDir=/opt/c\#:/a\\# a comment' 'SchedulerParameters=x=\#' >'more#1.conf'
    run -0 cairn setup check sched
    has "PluginDir=$lib"':/opt/c\#:/a\\  # in place of line 1'
    has 'SchedulerParameters=x=\#,nohold_on_prolog_fail,sched_interval=-1,defer  # in place of line 2'
}

@test "setup keeps what the site has, and knows what must go again" {
    mkdir pam conf.d
    export SLURM_CONF=$PWD/slurm.conf
    printf '%s\r\n' 'selecttype = select/cons_tres # shared' 'Include conf.d/more.conf' "Prolog=$PWD/mine" \
        HealthCheckProgram=/usr/sbin/nhc HealthCheckInterval=60 >slurm.conf
    printf 'SchedulerParameters=bf_continue,\\\nsched_interval=30\n' >conf.d/more.conf
    echo "# $libexec/prolog" >mine
    run -0 cairn setup check sched placement chos-login --pam-dir pam
    has "SelectType=select/cairn_cons_tres  # in place of line 1"
    has $'more.conf\nSchedulerParameters=bf_continue,nohold_on_prolog_fail,sched_interval=-1,defer  # in place of lines 1-2'
    has $'mine\n'"$libexec/prolog || exit"
    has "HealthCheckProgram=$libexec/periodic  # in place of line 4"
    has "required $lib/spank_check.so conf=$PWD/cairn.conf"
    has "session required $lib/pam_chos.so on_failure=host conf=$PWD/cairn.conf  # as the last"
    lacks HealthCheckInterval
    equal "$(grep -c -e ^PluginDir -e ^PrologFlags <<<"$output")" 2
    run -0 cairn setup --remove --pam-dir pam

    cairn setup check sched placement chos-login --pam-dir pam --json | apply
    run -0 cairn setup check sched placement chos-login --pam-dir pam
    has "The files have all lines"
    equal "$(<conf.d/more.conf)" SchedulerParameters=bf_continue,nohold_on_prolog_fail,sched_interval=-1,defer
    equal "$(cairn setup --pam-dir pam | awk '$2 == "on" { print $1 }' | xargs)" "check chos chos-login sched placement"
    run -1 cairn setup --remove check --pam-dir pam
    has spank_check.so
    lacks Prolog
    run -1 cairn setup --remove --pam-dir pam
    for text in pam/sshd:1 SchedulerType SelectType PluginDir Epilog "only the call in that script"; do has "$text"; done
    run -0 cairn setup --remove modules sync provision
    run -2 cairn setup shced
    has 'did you mean "sched"'
    run -2 cairn setup cray placement
}

@test "setup and doctor name an Include whose file is missing" {
    export SLURM_CONF=$PWD/slurm.conf
    printf '%s\n' 'Include there.conf' 'Include gone.conf' >slurm.conf
    touch there.conf
    run -0 cairn setup sched
    has "slurm.conf:2 includes gone.conf, which is missing"
    lacks there.conf
    run -1 cairn doctor
    has "slurm.conf:2 includes gone.conf, which is missing"
    lacks "includes there.conf"
}

@test "setup takes nothing from the site that it does not replace" {
    mkdir prolog.d
    export SLURM_CONF=$PWD/slurm.conf
    run -2 cairn setup sched
    has "there is no $PWD/slurm.conf"
    printf '#!/usr/bin/python3\n' >epilog.py
    printf '%s\n' ClusterName=Bar 'Include %c.inc' HealthCheckProgram=/usr/sbin/nhc "Prolog=$PWD/prolog.d/*" \
        "Epilog=$PWD/epilog.py" SelectType=select/cons_tres >slurm.conf
    printf '%s\n' SchedulerParameters=bf_continue SelectTypeParameters=CR_Core_Memory,CR_LLN >bar.inc
    run -0 cairn setup sched cray
    has SchedulerParameters=bf_continue,sched_interval=-1,defer
    has SelectTypeParameters=CR_Memory,CR_LLN
    cairn setup sync --json | apply
    grep -x "/usr/sbin/nhc && exit .first" healthcheckprogram.sh
    grep -F "$PWD/epilog.py" epilog.sh
    grep -x "exec $libexec/prolog" prolog.d/cairn
    run -0 cairn setup sync
    has "The files have all lines"

    printf '%s\n' "PluginDir=$lib:/slurm" JobSubmitPlugins=cairn SchedulerType=sched/cairn \
        "HealthCheckProgram=$CAIRN_PREFIX/bin/nhc" >slurm.conf
    echo "required spank_modules.so" >plugstack.conf
    run -1 cairn setup --remove sched
    lacks PluginDir
    run -1 cairn setup --remove modules check
    has plugstack.conf:1
    has bin/nhc
}

@test "a file is in the way by whatever path it is named" {
    mkdir pam
    export SLURM_CONF=$PWD/slurm.conf
    ln -s "$CAIRN_PREFIX" link
    printf '%s\n' "PluginDir=$PWD/link/lib/cairn/:/slurm" JobSubmitPlugins=lua,job_submit/cairn \
        "HealthCheckProgram=$PWD/wrapper" >slurm.conf
    echo "$CAIRN_PREFIX/bin/nhc -t 9" >wrapper
    echo "session required $lib//pam_chos.so" >pam/login
    echo "required $PWD/link/lib/cairn/spank_modules.so" >plugstack.conf
    equal "$(cairn setup --pam-dir pam | awk '$2 == "on" { print $1 }' | xargs)" "chos-login modules submit"
    run -0 cairn setup submit
    has "The files have all lines"
    run -1 cairn setup --remove check chos-login modules submit --pam-dir pam
    for text in pam/login:1 plugstack.conf:1 PluginDir job_submit/cairn "wrapper  (only the call"; do has "$text"; done
    run -1 cairn doctor --pam-dir pam
    has "chos-login needs [chos]"
    lacks "another installation"

    echo "PluginDir=${lib^^}" >slurm.conf
    run -0 cairn setup submit
    has "PluginDir=$lib:"
    SLURM_CONF=slurm.conf run -0 cairn setup chos
    has "conf=$PWD/cairn.conf"
}

@test "a section is in the way while a hook acts on it" {
    export SLURM_CONF=$PWD/slurm.conf
    touch slurm.conf
    printf '%s\n' '[check]' '[ Sync ] # ours' >cairn.conf
    run -0 cairn setup --remove check sync
    echo "Epilog=$libexec/periodic" >slurm.conf
    echo 'no setting' >>cairn.conf
    run -1 cairn setup --remove check
    has "cairn.conf:1: [check]"
    lacks Sync
    run -1 cairn setup --remove sync
    has "cairn.conf:2: [ Sync ]"
}

@test "doctor warns of a call below a script's exit" {
    export SLURM_CONF=$PWD/slurm.conf
    echo "Prolog=$PWD/mine" >slurm.conf
    echo '[check]' >cairn.conf
    for end in 'exit 0' 'exec /bin/true'; do
        printf '%s\n' "$end" "$libexec/prolog" >mine
        run cairn doctor
        has "mine:2 calls Cairn below the exit or exec on line 1"
        run -1 cairn setup --remove
    done
    printf '%s\n' 'exec >>log 2>&1' 'if false; then' '  exit' 'fi' exit_code=0 "exec $libexec/prolog" >mine
    run cairn doctor
    has "does less without Epilog"
    lacks "calls Cairn below"
}

@test "a script is in the way if it calls a part's program, and only then" {
    export SLURM_CONF=$PWD/slurm.conf
    ln -s "$CAIRN_PREFIX" link
    echo "PrologSlurmctld=$PWD/mine" >slurm.conf
    for call in "$PWD/link/bin/nhc -t 9" "x=\$('$CAIRN_PREFIX/bin/cairn' check)" "\${NHC:-$CAIRN_PREFIX/bin/nhc}"; do
        echo "$call" >mine
        run -1 cairn setup --remove check
    done
    for call in "/srv/image$CAIRN_PREFIX/bin/nhc" "$CAIRN_PREFIX/bin/nhc-wrapper" "$CAIRN_PREFIX/bin/cairn sync"; do
        echo "$call" >mine
        run -0 cairn setup --remove check
    done
    run -1 cairn setup --remove
}

@test "what a PAM service includes is read too" {
    mkdir pam
    export SLURM_CONF=$PWD/slurm.conf
    touch slurm.conf
    printf '%s\n' '@include sshd' 'session substack mine.old' >pam/sshd
    echo "@include $PWD/extra" >pam/mine.old
    echo "session required $lib/pam_chos.so" >extra
    run -1 cairn setup --remove chos-login --pam-dir pam
    has extra:1
    run -0 cairn setup chos-login --pam-dir pam
    lacks pam_chos
    printf '\0' >>extra
    run -2 cairn setup --remove chos-login --pam-dir pam
    has "NUL byte"
}

@test "stray files among PAM's services stop neither a removal nor doctor" {
    mkdir -p pam/old
    export SLURM_CONF=$PWD/slurm.conf
    touch slurm.conf
    echo 'include pa*' >plugstack.conf
    printf 'a\0' | tee pam/.sshd.swp >pam/binary
    echo "session required $lib/pam_chos.so" | tee pam/sshd{.bak,.dpkg-old} >pam/sshd~
    run -0 cairn setup --remove --pam-dir pam
    has pam/binary
    lacks sshd
    run cairn doctor --pam-dir pam
    has "no part is switched on"
    has "a PAM service is passed over: pam/binary"
}

@test "a line is in the way wherever it names a part's program, or a plugin by its bare name" {
    mkdir pam
    export SLURM_CONF=$PWD/slurm.conf
    bin=$CAIRN_PREFIX/bin
    ln -s "$bin/nhc" other-name
    while IFS='|' read -r part file line; do
        truncate -s0 slurm.conf pam/login
        echo "$line" >"$file"
        run -1 cairn setup --remove ${part:+"$part"} --pam-dir pam
        has "$file:1: $line"
        run -0 cairn setup --remove sync --pam-dir pam
    done <<END
check|slurm.conf|UnkillableStepProgram=$PWD/other-name
check|slurm.conf|RebootProgram="$bin/nhc -a"
check|slurm.conf|JobCompLoc=$bin/nhc
chos|slurm.conf|InteractiveStepOptions="--interactive --pty $bin/chos sl5"
|slurm.conf|ResumeProgram=$bin/cairn
check|pam/login|account required pam_exec.so $bin/cairn check
chos-login|pam/login|session required pam_chos.so
END
}

@test "a dead mount stops setup and doctor only if they need it, and is then named" {
    need_root
    [[ -w /dev/fuse ]] || skip "needs /dev/fuse"
    mkdir real dead
    dead=$PWD/dead
    ln -s "$dead/x11.so" link.so
    echo "$dead/bin/nhc" >mine
    # A name, the command, a file and its line, and what gives no answer.
    cat >cases <<END
state|setup --remove|slurm.conf|StateSaveLocation=$dead/state|
argument|setup --remove|pam/login|session optional pam_exec.so /bin/true $dead/log|
include|setup --remove|slurm.conf|Include $dead/nodes.conf|$PWD/include/slurm.conf or a file that it includes
prolog|setup --remove|slurm.conf|Prolog=$dead/prolog|$dead/prolog
call|setup --remove|slurm.conf|Epilog=$PWD/mine|$dead/bin/nhc
plugins|setup --remove|slurm.conf|PluginDir=/slurm:$dead/lib|$dead/lib
link|setup --remove|plugstack.conf|optional $PWD/link.so|$PWD/link.so
spank|doctor|plugstack.conf|optional $dead/x11.so|$dead/x11.so
conf|doctor|plugstack.conf|required $lib/spank_chos.so conf=$dead/cairn.conf|$dead/cairn.conf
END
    while IFS='|' read -r name _ file line _; do
        mkdir -p "$name/pam" && touch "$name"/{slurm,cairn}.conf && echo "$line" >"$name/$file"
    done <cases
    # shellcheck disable=SC2016  # For the inner shell.
    timeout 120 unshare --mount --net --pid --fork --kill-child bash -c 'bindfs -f real dead & server=$!
        until grep -q "$PWD/dead" /proc/mounts; do sleep 0.05; done
        kill -STOP $server
        while IFS="|" read -r name command _; do
            { SLURM_CONF=$PWD/$name/slurm.conf cairn $command --pam-dir $name/pam; echo "status $?"; } &>$name/said &
            asked+=($!)
        done <cases
        wait "${asked[@]}"
        kill -KILL $server'
    while IFS='|' read -r name command _ _ what; do
        expected="cairn ${command% *}: no answer within 10 s from $what; mend or unmount its file system"$'\nstatus 1'
        [[ -n $what ]] || expected="status 0"
        equal "$(cat "$name/said")" "$expected"
    done <cases
}

@test "the lines of setup make a plain Slurm run those parts, and doctor follows" {
    start_cluster --nodes 1 --slurm-conf JobSubmitPlugins= --slurm-conf PluginDir=
    : >"$CAIRN_SANDBOX/plugstack.conf"
    run -0 inside cairn doctor
    has "no part is switched on"
    inside cairn setup check modules sched submit --json | apply
    sed -i "s|^config = .*|config = $PWD/nhc.conf\nspool = $PWD/spool|" "$CAIRN_SANDBOX/cairn.conf"
    run -1 inside cairn doctor
    has "slurmctld runs with SchedulerType=sched/backfill"
    has "check: "
    has nhc.conf
    echo "* || check_cmd_status -r 0 touch $PWD/checked" >nhc.conf
    restart
    run -0 inside cairn doctor
    has "switched on: check, modules, submit, sched"
    lacks warning
    run -0 srun true
    [[ -e checked ]]
    run -1 sbatch --ntasks-per-node=99 --wrap true
    has "no node for this job"
}

@test "doctor names each fault and its remedy" {
    start_cluster --nodes 1
    cd "$CAIRN_SANDBOX"
    mkdir saved bin pam
    cp ./*.conf saved
    finds() {
        run -1 inside env PATH="$PWD/bin:$PATH" cairn doctor --json --pam-dir pam
        output=$(jq -r --arg area "$1" '.findings[] | select(.area == $area and .level == "fault") | .message, .remedy' <<<"$output")
        has "$2" && has "$3" && cp -p saved/* . && rm -f bin/* pam/*
    }
    install /dev/stdin bin/scontrol <<<$'#!/bin/sh\necho slurm 21.08.9'
    finds versions "Slurm is 21.08.9, but Cairn was built for 2" "build Cairn against"
    echo "required /opt/old/cairn/spank_check.so" >>plugstack.conf
    finds paths "plugstack.conf:2 names /opt/old/cairn/spank_check.so, which is missing" "write $lib/spank_check.so"
    chmod 666 cairn.conf
    finds permissions cairn.conf "chmod go-w"
    sed -i 's/munge.sock/absent.sock/' slurm.conf
    finds munge absent.sock "start munged"
    printf '[modules]\ntrail = no\n' >>cairn.conf
    finds configuration 'did you mean "trial"' "mend that line"
    echo SchedulerType=sched/cairn >>slurm.conf
    finds configuration "sched needs SchedulerParameters" "sched_interval=-1,defer"
    echo "required $lib/spank_chos.so" >>plugstack.conf
    finds configuration "chos needs [chos]" "below spank_chos.so"
    printf 'session required %s\n@include common-session\n' "$lib/pam_chos.so" >pam/sshd
    finds configuration "after pam_chos" "move pam/sshd:1"
    echo "auth required pam_chos.so on_failure=hots" >pam/login
    finds configuration "PAM will not find" 'no option "on_failure=hots"'
    echo "session optional $lib/pam_chos.so on_failure=deny fail_to_default=ture" >pam/login
    finds configuration "cannot deny a login" fail_to_default=ture
    printf 'session required %s\r\n' "$lib/pam_chos.so" >pam/common-session
    finds configuration "serves su, sudo and cron too" "carriage return"
    echo "requierd $lib/spank_check.so" >>plugstack.conf
    finds configuration "Slurm passes over" "end that line with conf=$PWD/cairn.conf"
    echo 'function rank(' >policy.lua
    printf '[sched]\npolicy = %s\n' "$PWD/policy.lua" >>cairn.conf
    echo SchedulerType=sched/cairn >>slurm.conf
    finds configuration policy.lua:2 "mend that line"
    printf '[placement]\nmesh = q\n' >>cairn.conf
    finds configuration 'mesh: "q"' "mend that line"
    echo "PluginDir=$lib" >>slurm.conf
    finds paths "lacks the folder of Slurm's own" "add :/"
    echo junk >spank_modules.so
    echo "optional $PWD/spank_modules.so" >plugstack.conf
    finds plugins "sbatch has no --modules" plugstack.conf:1
    echo "required /nonexistent/x.so" >plugstack.conf
    finds plugins "sbatch complains" /nonexistent/x.so
    echo "needed /nonexistent/x.so" >plugstack.conf
    finds plugins "sbatch complains" "Invalid line"
    printf '\xEF\xBB\xBF# a\r\nrequired %s\r\n' "$lib/spank_check.so" >plugstack.conf
    finds configuration "byte order mark" "plugstack.conf:2 has a carriage return"
    install -m 666 /dev/null open.inc
    for line in "Include $PWD/open.inc" "Prolog=$PWD/open.inc"; do
        echo "$line" >>slurm.conf
        finds permissions open.inc "chmod go-w"
    done
    echo "include $PWD/*.inc" >>plugstack.conf
    finds permissions open.inc "chmod go-w"
    echo TaskEpilog=/nonexistent/cairn/mine >>slurm.conf
    echo "optional /nonexistent/x.so" >>plugstack.conf
    run -0 inside cairn doctor
    has "names /nonexistent/cairn/mine, which is missing here"
    has "sbatch goes on without a plugin"
    cp -p saved/* .
    run -0 inside cairn doctor
}
