#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# Jobs in an OS environment.
load ../lib/chos

@test "the batch script and the tasks of its srun and aprun are inside, on every node" {
    start_cluster --nodes 2 --chos "sl5=$sl5"
    cat >job <<'END'
#!/bin/bash
#SBATCH --chos=sl5 --nodes=2 --output=job.out
set -e
cat /etc/redhat-release
srun -n2 cat /etc/redhat-release
aprun -n2 -N1 cat /etc/redhat-release
END
    batch COMPLETED job
    equal "$(cat job.out)" "$(repeated 5 "$release")"
}

@test "srun and salloc take --chos; the host is at /local; other jobs stay on the host" {
    start_cluster --nodes 2 --chos "sl5=$sl5" --chos local=/
    run -0 srun -N2 --chos=sl5 sh -c 'test ! -e /etc/debian_version && echo $CHOS $(cat /local/etc/debian_version)'
    equal "$output" "$(repeated 2 "sl5 $(cat /etc/debian_version)")"
    run -0 salloc --chos=sl5 srun cat /etc/redhat-release
    equal "$output" "$release"
    run -0 srun sh -c 'test ! -e /etc/redhat-release && echo "${CHOS-unset}"'
    equal "$output" unset
    run -0 salloc --chos=sl5 srun --chos=local cat /etc/debian_version
}

@test "arguments, variables and programs that only the image has pass through the host's srun" {
    printf '#!/bin/sh\nprintf "<%%s>" "$@" "$LD_LIBRARY_PATH"\n' >"$sl5/usr/bin/only-here"
    chmod +x "$sl5/usr/bin/only-here"
    start_cluster --nodes 1 --chos "sl5=$sl5"
    cat >job <<'END'
#!/bin/sh
LD_LIBRARY_PATH=/old/lib srun only-here 'a b' '' '>x' "'\"" '$HOME' >job.out
END
    batch COMPLETED --chos=sl5 job
    equal "$(cat job.out)" "<a b><><>x><'\"><\$HOME></old/lib>"
}

@test "the host's srun ignores the libraries of an image that is laid out like the host" {
    for library in $(ldd "$(type -P srun)" | grep -o '/[^ ]*') /usr/lib/"$(gcc -print-multiarch)"/libmunge.so.2; do
        mkdir -p "$sl5${library%/*}"
        echo "from another age" >"$sl5$library"
    done
    cp /etc/ld.so.cache "$sl5/etc"
    start_cluster --nodes 1 --chos "sl5=$sl5"
    run -0 srun --chos=sl5 srun --overlap cat "$library"
    equal "$output" "from another age"
}

@test "tasks are inside and in their folder when Slurm runs SPANK in the job's container" {
    slurm_is_new || skip "this Slurm has no contain_spank"
    start_cluster --nodes 1 --chos "sl5=$sl5" --slurm-conf SlurmdParameters=config_overrides,contain_spank
    run -0 srun -n2 --chos=sl5 sh -c 'test ! -e /etc/debian_version && pwd -P'
    equal "$output" "$(repeated 2 "$PWD")"
}

@test "--export=NONE keeps the batch script and its tasks inside" {
    start_cluster --nodes 2 --chos "sl5=$sl5"
    batch COMPLETED -N2 -o job.out --export=NONE --chos=sl5 \
        --wrap 'cat /etc/redhat-release; srun cat /etc/redhat-release'
    equal "$(cat job.out)" "$(repeated 3 "$release")"
    run -0 srun --export=NONE --chos=sl5 cat /etc/redhat-release
    equal "$output" "$release"
}

@test "Slurm's and Cairn's commands work inside, and a job submitted there stays there" {
    start_cluster --nodes 2 --chos "sl5=$sl5"
    run -0 srun --chos=sl5 sh -c 'squeue -ho %T && cairn --version && cairn check --help &&
        sbatch -o inner.out --wrap "cat /etc/redhat-release"'
    has RUNNING
    has "Cairn 0."
    eventually prints "$release" cat inner.out
}

@test "the working directory is kept, or the user is told" {
    start_cluster --nodes 1 --chos "sl5=$sl5"
    echo mine >file
    run -0 srun --chos=sl5 sh -c 'pwd -P; cat file'
    equal "$output" "$PWD"$'\nmine'
    # The image has an /etc of its own, and no /usr/share.
    for folder in /etc /usr/share; do
        run -0 srun --chos=sl5 --chdir=$folder sh -c 'echo "[$PWD $(pwd -P)]"'
        has "chos: the working directory \"$folder\" is at \"/local$folder\" in this environment"
        has "[/local$folder /local$folder]"
    done
    mkdir "$sl5/usr/only-here"
    run -0 srun --chos=sl5 --chdir=/usr/only-here pwd -P
    equal "${lines[-1]}" /usr/only-here
    # A step from inside means the image's folder.
    prints /etc srun --chos=sl5 sh -c 'cd /etc && srun --overlap pwd -P'
    run -0 inside env -C /usr/share chos sl5 sbatch --hold --wrap true
    has "give --chdir='/usr/share'"
}

@test "an unknown name is refused by the client, and again on the node" {
    start_cluster --nodes 1 --chos "sl5=$sl5" --slurm-conf JobSubmitPlugins=
    printf '#!/bin/sh\n' >job
    for command in sbatch salloc srun; do
        run ! $command --chos=sl6 ./job
        has 'unknown environment "sl6"; the choices are sl5, local; did you mean "sl5"?'
    done
    run ! srun --chos="$sl5" true
    has "unknown environment"
    equal "$(squeue --noheader --states=all)" ""

    # The administrator withdraws the name while the job waits.
    job=$(submit --hold --chos=sl5 -o job.out --wrap 'touch ran')
    sed -i s/^sl5/sl7/ "$CAIRN_SANDBOX/chos"
    scontrol release "$job"
    await_job "$job" FAILED
    run cat job.out
    has 'the task did not run: unknown environment "sl5"'
    [[ ! -e ran ]]
    eventually prints idle node_state nid00001
}

@test "a broken environment fails the job with the cause and drains no node, even if optional" {
    start_cluster --nodes 2 --chos "sl5=$sl5"
    sed -i s/^required/optional/ "$CAIRN_SANDBOX/plugstack.conf"
    mv "$sl5" "$sl5.away"
    run -1 srun -N2 --chos=sl5 touch ran
    has "the task did not run: cannot enter \"sl5\": $sl5: No such file"
    mkdir "$sl5"
    batch FAILED --chos=sl5 -o job.out --wrap 'touch ran'
    run cat job.out
    has "$sl5: it holds neither bin nor usr"

    rmdir "$sl5" && mv "$sl5.away" "$sl5"
    chmod g+w "$CAIRN_SANDBOX/chos"
    run ! srun --chos=sl5 touch ran
    has "others than its owner can write to it"
    [[ ! -e ran ]]
    eventually prints idle node_state 'nid[00001-00002]'
}

@test "a faulty line stops only its own jobs, and a faulty file no job for the host" {
    start_cluster --nodes 1 --chos "sl5=$sl5"
    plain=$(submit --hold --wrap 'srun true')
    host=$(submit --hold --chos=local --wrap 'srun true')
    named=$(submit --hold --chos=sl5 -o job.out --wrap true)
    echo new:os/new >>"$CAIRN_SANDBOX/chos"
    prints "$release" srun --chos=sl5 cat /etc/redhat-release
    run ! srun --chos=new true
    has 'chos:3: "new:os/new" is not of the form'
    eventually grep -q 'chos:3: ' "$CAIRN_SANDBOX/log/slurmctld.log"
    echo '[chso]' >>"$CAIRN_SANDBOX/cairn.conf"
    scontrol release "$plain,$host,$named"
    await_job "$plain" COMPLETED
    await_job "$host" COMPLETED
    await_job "$named" FAILED
    run cat job.out
    has 'did you mean "chos"'
}

@test "srun --jobid joins the job's environment, on every node" {
    copy_root other
    start_cluster --nodes 2 --chos "sl5=$sl5" --chos "other=$scratch/other" --slurm-conf PrologFlags=Alloc
    salloc --no-shell -N2 --chos=sl5
    prints "$(repeated 2 "$release")" srun --jobid=1 -N2 cat /etc/redhat-release
    prints "$release" inside chos other srun --jobid=1 -N1 -n1 cat /etc/redhat-release
    prints other srun --jobid=1 -N1 -n1 --chos=other cat /etc/redhat-release
}

@test "a heterogeneous job takes its first part's default, and each node notes its environment" {
    start_cluster --nodes 2 --chos "sl5=$sl5" --slurm-conf 'PartitionName=old Nodes=ALL' \
        --slurm-conf SchedulerParameters=bf_interval=1 --cairn-conf chos.partitions=old:sl5
    look=(cat /etc/redhat-release)
    prints "$(repeated 2 "$release")" srun -p old "${look[@]}" : -p all "${look[@]}"
    prints "$(repeated 2 "$release")" salloc -p old : -p all \
        sh -c 'for part in 0 1; do srun --het-group=$part "$@"; done' - "${look[@]}"
    notes='cat "$CAIRN_SANDBOX"/chos-jobs/$SLURMD_NODENAME/*'
    prints "$(repeated 2 cairn-chos/1,option,sl5)" srun --chos=sl5 sh -c "$notes" : sh -c "$notes"
}

@test "the image is read-only, every mount is nosuid, and the user has no privilege" {
    need_other_user
    chmod 777 "$sl5/bin"
    start_cluster --nodes 1 --chos "sl5=$sl5"
    # Under a strict umask, as root's own folders must stay open to the user.
    umask 077
    run -0 as_nobody srun --chos=sl5 sh -c 'id -un; grep CapEff /proc/self/status; touch /bin/x /x /etc/x; true'
    has nobody
    [[ $output =~ CapEff:.0+$'\n' ]]
    has "/bin/x: Read-only file system"
    equal "$(grep -c '^touch: ' <<<"$output")" 3
    run -0 as_nobody srun --chos=sl5 awk '$6 !~ /nosuid/ && $5 !~ "^/.chos/private/" { print $5 }' /proc/self/mountinfo
    equal "$output" /.chos/gate
    run ! as_nobody srun --chos=sl5 ls /.chos/private/host
    has "Permission denied"
    # The kernel refuses this to a process that is merely chrooted.
    run -0 as_nobody srun --chos=sl5 unshare -U true
}

@test "the host's later mounts arrive, and nothing leaks out or stays" {
    need_root
    mkdir late own
    start_cluster --nodes 1 --chos "sl5=$sl5"
    before=$(inside cat /proc/self/mountinfo)
    job=$(submit --chos=sl5 -o job.out --wrap 'mount -t tmpfs none own && touch own/inner ready
        until [ -e go ]; do sleep 0.1; done; cat late/file /local$PWD/late/file')
    eventually test -e ready
    equal "$(inside cat /proc/self/mountinfo)" "$before"
    inside sh -c 'mount -t tmpfs none late && echo arrived >late/file'
    touch go
    await_job "$job" COMPLETED
    equal "$(cat job.out)" $'arrived\narrived'
    equal "$(cd "$sl5" && echo *)" "bin etc usr"
}

@test "bind shows more of the host, even below the image's links and folders" {
    mkdir -p "$sl5"/usr/{share/own,var}
    ln -s /usr/var "$sl5/var"
    echo kept >"$sl5/usr/share/own/file"
    start_cluster --nodes 1 --chos "sl5=$sl5" --cairn-conf 'chos.bind=/usr/share/misc, /var/lib/dpkg'
    run -0 srun --chos=sl5 sh -c 'cat /usr/share/own/file; ls /usr/share; test -s /var/lib/dpkg/status'
    equal "$(xargs <<<"$output")" "kept misc own"
}

@test "an ordinary user's sandbox runs a job inside" {
    need_other_user
    run -0 "${become_nobody[@]}" cairn sandbox run --nodes 2 --chos "sl5=$sl5" -- \
        sbatch --wait -N2 -o job.out --chos=sl5 --wrap 'id -un; srun cat /etc/redhat-release'
    equal "$(cat job.out)" "nobody"$'\n'"$(repeated 2 "$release")"
}

@test "the choice is the option, CHOS, ~/.chos, the partition's default, then the site's" {
    for name in a b c d; do copy_root $name; done
    start_cluster --nodes 1 --chos "sl5=$sl5" --chos "default=$sl5" --chos "a=$scratch/a" \
        --chos "b=$scratch/b" --chos "c=$scratch/c" --chos "d=$scratch/d" \
        --slurm-conf 'PartitionName=old Nodes=ALL' --cairn-conf 'chos.partitions=old:d'
    run -0 srun sh -c 'chos --current; echo $CHOS'
    equal "$output" $'sl5 (chosen by the site\'s default)\nsl5'
    prints "d (chosen by the partition's default)" srun -p old chos --current
    printf '\xEF\xBB\xBF c \r\n' >~/.chos
    prints "c (chosen by ~/.chos)" srun -p old chos --current
    CHOS=b prints "b (chosen by the variable CHOS)" srun -p old chos --current
    CHOS=b prints b srun --export=NONE cat /etc/redhat-release
    prints b srun --export=ALL,CHOS=b cat /etc/redhat-release
    CHOS=b prints "a (chosen by the command line)" srun -p old --chos=a chos --current
    CHOS=b prints d srun -p old --chos=default cat /etc/redhat-release
    prints "local (the host)" srun --chos=local chos --current

    CHOS=b batch COMPLETED --export=NONE -o variable.out --wrap 'srun cat /etc/redhat-release'
    batch COMPLETED -o file.out --wrap 'echo a >~/.chos; srun cat /etc/redhat-release'
    equal "$(cat variable.out file.out)" $'b\nc'

    echo sl6 >~/.chos
    run ! sbatch --wrap true
    has '/.chos: unknown environment "sl6"'
    CHOS=/ run ! srun true
    has 'the variable CHOS: unknown environment "/"'
}

@test "a step follows its job unless told otherwise, and entering twice changes nothing" {
    copy_root other
    start_cluster --nodes 1 --chos "sl5=$sl5" --chos "other=$scratch/other"
    cat >job <<'END'
#!/bin/sh
echo "$PATH"; srun sh -c 'echo "$PATH"'; chos sl5 sh -c 'echo "$PATH"'
srun chos --current
CHOS=other srun chos --current
chos other srun cat /etc/redhat-release
srun --chos=other srun --overlap cat /etc/redhat-release
env -u CHOS sbatch --quiet -o inner.out --wrap 'chos --current'
END
    batch COMPLETED --chos=sl5 -o job.out job
    equal "$(grep -v "^srun: .*[sS]tep.* creat" job.out)" "$(repeated 3 "/.chos/bin:$(inside printenv PATH)")
sl5 (chosen by the command line)
other (chosen by the variable CHOS)
other
other"
    eventually prints "sl5 (chosen by the environment of the caller)" cat inner.out
    run ! srun true : --chos=other true
    has "share one environment"
}

@test "a job that comes through no plugin gets the default and its user's ~/.chos on the node" {
    copy_root other
    start_cluster --nodes 1 --chos "sl5=$sl5" --chos "default=$sl5" --chos "other=$scratch/other"
    add_alice
    sed '/^PlugStackConfig/s|=.*|=/dev/null|' "$CAIRN_SANDBOX/slurm.conf" >slurm.conf
    prints "$release" as_alice env SLURM_CONF="$PWD/slurm.conf" srun cat /etc/redhat-release
    echo other >"$scratch/alice/.chos"
    prints other as_alice env SLURM_CONF="$PWD/slurm.conf" srun cat /etc/redhat-release
    # Only root could read this one.
    chmod 600 "$scratch/alice/.chos"
    run ! as_alice env SLURM_CONF="$PWD/slurm.conf" srun true
    has "Permission denied"
}

@test "salloc's own command is inside, or the user is told why not" {
    start_cluster --nodes 2 --chos "sl5=$sl5"
    run -0 salloc -N2 --chos=sl5 sh -c 'cat /etc/redhat-release; srun cat /etc/redhat-release; echo "$@"' - 'a b' -N1
    equal "$output" "$(repeated 3 "$release")"$'\na b -N1'
    prints "local (the host)" inside chos sl5 salloc --chos=local chos --current
    prints "local (the host)" inside chos sl5 salloc --chos=default srun chos --current
    CHOS=sl5 prints "sl5 (chosen by the variable CHOS)" salloc chos --current
    mv "$sl5" "$sl5.away"
    run -0 salloc --chos=sl5 sh -c "mv $sl5.away $sl5; srun cat /etc/redhat-release"
    has "not salloc's own command: cannot enter"
    equal "${lines[-1]}" "$release"
}

@test "salloc's interactive step is inside, and srun there finds its prolog" {
    need_root
    start_cluster --nodes 1 --chos "sl5=$sl5" --slurm-conf LaunchParameters=use_interactive_step \
        --slurm-conf 'InteractiveStepOptions="--interactive cat /etc/redhat-release"' --slurm-conf SrunProlog=/opt/prolog
    inside sh -c 'mount -t tmpfs -o mode=755 none /opt && printf "#!/bin/sh\necho prolog\n" >/opt/prolog && chmod +x /opt/prolog'
    run -0 inside script -qec "salloc --quiet --chos=sl5" /dev/null
    has prolog
    has "$release"
}

@test "on a Cray, aprun's processes are inside under sbatch and salloc" {
    start_cluster --cray --nodes 2 --chos "sl5=$sl5"
    prints "$(repeated 2 "$release")" salloc -N2 --chos=sl5 aprun -q -n2 -N1 cat /etc/redhat-release
    batch COMPLETED -N2 --chos=sl5 -o job.out --wrap 'aprun -q -n2 -N1 cat /etc/redhat-release'
    equal "$(cat job.out)" "$(repeated 2 "$release")"
}

@test "srun and sbatch give the same variables, and a user's PATH and libraries upset neither" {
    start_cluster --nodes 1 --chos "sl5=$sl5"
    mkdir trap && echo junk >trap/libcairn.so && echo junk >trap/mount && chmod +x trap/mount
    odd=(--chos=sl5 "--export=PATH=$PWD/trap:/bin,LD_LIBRARY_PATH=$PWD/trap,CAIRN_CONF=/nonexistent,TMPDIR=$PWD")
    show='echo "$CHOS $PATH $LD_LIBRARY_PATH $TMPDIR"'
    batch COMPLETED "${odd[@]}" -o job.out --wrap "$show"
    equal "$(cat job.out)" "sl5 /.chos/bin:$PWD/trap:/bin $PWD/trap $PWD"
    prints "$(cat job.out)" srun "${odd[@]}" sh -c "$show"
}

@test "tasks share the host's user namespace and /dev/shm, as MPI needs" {
    need_root
    start_cluster --nodes 1 --chos "sl5=$sl5"
    inside mount -t tmpfs none /dev/shm
    run -0 srun -n2 --chos=sl5 sh -c 'touch /dev/shm/$SLURM_PROCID
        until [ -e /dev/shm/$((1 - SLURM_PROCID)) ]; do sleep 0.1; done; readlink /proc/self/ns/user'
    equal "$output" "$(repeated 2 "$(readlink /proc/self/ns/user)")"
}

@test "the tasks of a step share one root, unless another plugin has moved them" {
    need_root
    gcc -shared -fPIC -o private.so -x c - <<'END'
#define _GNU_SOURCE
#include <sched.h>
#include <slurm/spank.h>
#include <sys/mount.h>
SPANK_PLUGIN(private, 1);
int slurm_spank_task_init_privileged(spank_t spank, int argc, char** argv) {
    return unshare(CLONE_NEWNS) | mount(0, "/", 0, MS_REC | MS_SLAVE, 0) | mount("own", "/dev/shm", "tmpfs", 0, 0);
}
END
    start_cluster --nodes 1 --chos "sl5=$sl5"
    run -0 srun -n4 --chos=sl5 readlink /proc/self/ns/mnt
    equal "$output" "$(repeated 4 "${lines[0]}")"
    sed -i "1i required $PWD/private.so" "$CAIRN_SANDBOX/plugstack.conf"
    prints "$(repeated 2 "$release")" srun -n2 --chos=sl5 sh -c 'grep -q "^own /dev/shm" /proc/mounts && cat /etc/redhat-release'
}

@test "a job keeps the revision that it started with while its tag moves" {
    need_loop_devices
    image() { cairn image --store "$scratch/store" "$@" >/dev/null; }
    for revision in 1 2; do
        echo "revision $revision" >"$sl5/etc/redhat-release"
        image commit sl5 "$sl5"
    done
    image tag sl5@1 production
    start_cluster --nodes 2 --chos sl5=image:sl5@production --chos default=image:sl5@production \
        --chos gone=image:sl5@testing --cairn-conf "image.store=$scratch/store"
    script='touch started.$SLURM_JOB_ID; until [ -e go ]; do sleep 0.1; done; srun cat /etc/redhat-release'
    job=$(submit -N1 --chos=sl5 -o job.out --wrap "$script")
    salloc -N1 sh -c "$script" >salloc.out &
    eventually test -e started.1 -a -e started.2
    waiting=$(submit -N2 --chos=sl5 -o waiting.out --wrap 'srun cat /etc/redhat-release')

    image tag sl5@2 production
    image gc
    touch go
    await_job "$job" COMPLETED
    await_job "$waiting" COMPLETED
    equal "$(cat job.out salloc.out)" "$(repeated 2 "revision 1")"
    equal "$(cat waiting.out)" "$(repeated 2 "revision 2")"

    image rollback sl5@production
    prints "sl5 (revision 1, chosen by the site's default)" srun chos --current
    run -0 inside chos --list
    has "image:sl5@production  revision 1, the default"
    run ! srun --chos=gone true
    has "there is no such tag"
    eventually prints 0 loop_devices
}

@test "an image on a dead file server fails the job at the deadline and drains no node" {
    need_root
    [[ -e /dev/fuse ]] || skip "needs FUSE"
    mkdir served
    start_cluster --nodes 1 --chos "sl5=$PWD/served" --cairn-conf chos.timeout=2s
    inside sh -c "bindfs -f -o attr_timeout=0,entry_timeout=0 $sl5 served >/dev/null 2>&1 & echo \$! >server"
    eventually prints "$release" srun --chos=sl5 cat /etc/redhat-release
    inside sh -c 'kill -STOP $(cat server)'
    run -1 srun --chos=sl5 true
    has "cannot enter \"sl5\": no answer within 2 s from $PWD/served"
    inside sh -c 'kill -CONT $(cat server)'
    eventually prints idle node_state nid00001
}
