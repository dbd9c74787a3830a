#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154  # bats sets stderr.
# cairn sim, on traces small enough to schedule on paper, and on a real one.
load ../lib/common

# swf PROCESSORS JOB...: each JOB is "SUBMIT RUNTIME SIZE [LIMIT [USER [QUEUE]]]".
swf() {
    echo "; MaxProcs: $1"
    printf '%s\n' "${@:2}" | awk '{
        print NR, $1, -1, $2, $3, -1, -1, -1, $4 ? $4 : $2, -1, 1, $5 ? $5 : -1, -1, -1, $6 ? $6 : -1, -1, -1, -1 }'
}

# column NUMBER ARGUMENT...: that column of --jobs-out.
column() {
    cairn sim "${@:2}" --jobs-out jobs.tsv >/dev/null
    tail -n +2 jobs.tsv | cut -f "$1" | xargs
}

starts() { column 3 "$@"; }

# figures FILTER ARGUMENT...
figures() { cairn sim "${@:2}" --json | jq -c "$1"; }

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TZ=UTC
    swf 4 '0 100 3' '1 100 3' '2 100 4' '3 250 1' '4 50 1' >t.swf
    cat >sacct.txt <<'END'
JobID|Submit|Eligible|Start|End|Timelimit|NNodes|NCPUS|User|Account|JobName
7|2024-05-17T09:00:00|2024-05-17T09:00:00|2024-05-17T09:00:00|2024-05-17T10:00:00|02:00:00|4|32|ann|met|a|b
7.batch|2024-05-17T09:00:00|2024-05-17T09:00:00|2024-05-17T09:00:00|2024-05-17T10:00:00||1|8||met|batch
8_1|2024-05-17T09:00:00|2024-05-17T09:30:00|2024-05-17T11:30:00|2024-05-17T12:00:00|UNLIMITED|2|4|<b>|bio|x
8_[2-9]|2024-05-17T09:00:00|Unknown|Unknown|Unknown|UNLIMITED|2|4|<b>|bio|x
9+0|2024-05-17T13:00:00|2024-05-17T13:00:00|2024-05-17T13:00:00|2024-05-17T13:10:00|1-00:00:00|1|8|ann|met|h
9+1|2024-05-17T13:00:00|2024-05-17T13:00:00|2024-05-17T13:00:00|2024-05-17T13:10:00|1-00:00:00|2|8|ann|met|h
11|2024-05-17T13:00:00|2024-05-17T13:00:00|None|2024-05-17T13:01:00|Partition_Limit|1|1|ann|met|cancelled
12|2024-05-17T14:00:00|2024-05-17T14:00:00|2024-05-17T14:00:00|Unknown|00:30:00|1|1|ann|met|running
END
}

@test "each policy gives the schedule that defines it" {
    prints '0 100 200 300 300' starts t.swf --policy fcfs
    prints '0 100 200 300 4' starts t.swf --policy conservative
    prints '0 100 253 3 200' starts t.swf --policy easy
    prints $'job\tsubmit\tstart\tend\tsize\tnids\n1\t0\t0\t100\t3\t' head -n 2 jobs.tsv
}

@test "the figures follow their definitions" {
    prints '[5,0.75,30156,178,297]' figures '[.jobs, .utilisation, (.bounded_slowdown * 1e4 | round),
        (.large_wait_hours, .max_wait_hours | . * 3600 | round)]' t.swf --policy fcfs
    swf 8 '0 100 8' '0 2 1' '200 40 2' >short.swf
    prints '[407,0,100]' figures '[(.bounded_slowdown * 100 | round),
        (.large_wait_hours, .max_wait_hours | . * 3600 | round)]' short.swf --policy fcfs
    prints '["easy","cairn"]' figures 'map(.policy)' t.swf --policy easy --policy cairn
    run -0 cairn sim t.swf --policy fcfs
    has "5 jobs over 0.0 days on 4 processors"
    [[ $output =~ fcfs\ +75.00%\ +3.0 ]]
}

@test "--load stretches the submits, and --first cuts the trace before that" {
    prints '0 325 650 975 1300' column 2 t.swf --load 0.25
    prints '0 300' column 2 t.swf --load 0.5 --first 2
}

@test "jobs that cannot be replayed are counted, and a runtime ends at its limit" {
    swf 4 '0 100 1 60' '0 100 5' '0 0 1' '0 100 -1' '0 70 1 -1' >odd.swf
    run -0 --separate-stderr column 4 odd.swf
    equal "$output" '60 70'
    output=$stderr
    has "1 job left out: larger than the machine"
    has "1 job left out: no runtime"
    has "1 job left out: no size"
    has "1 job without a time limit"
}

@test "a trace may be compressed or piped, and a damaged one is refused" {
    gzip -k t.swf
    prints "$(cairn sim t.swf)" cairn sim t.swf.gz
    prints "$(cairn sim t.swf)" cairn sim - <t.swf.gz
    head -c -12 t.swf.gz >cut.gz
    run -2 cairn sim cut.gz
    has "cannot read cut.gz: unexpected end of file"
    sed '3s/100/1x/' t.swf >bad.swf
    run -2 cairn sim bad.swf
    has 'bad.swf:3: field 4 (runtime): "1x" is not a number'
    run -2 cairn sim <(tail -n +2 t.swf)
    has "MaxProcs"
}

@test "sacct's jobs are replayed beside what really happened" {
    prints '7 8_1 9' column 1 sacct.txt --nodes 4
    prints '4 2 3' column 5 sacct.txt --nodes 4
    prints '32 4 16' column 5 sacct.txt --cpus 32
    prints '1715936400 1715940000 1715950800' starts sacct.txt --nodes 4
    TZ=CET-1 prints 1715932800 starts sacct.txt --nodes 4 --first 1
    run -0 cairn sim sacct.txt --nodes 4
    has "2 jobs left out: never started"
    has "1 job left out: still running"
    [[ $output =~ cairn\ .*\ 0.50\ h.recorded\ .*\ 2.00\ h$ ]]
    run -2 cairn sim sacct.txt
    has "give it with --nodes"
    run -2 cairn sim <(cut -d '|' -f 1-5 sacct.txt) --nodes 4
    has "the header lacks Timelimit, NNodes; make the trace with"
}

@test "the installed sacct knows each option and field that the advice names" {
    run -2 cairn sim - <<<'JobID|State'
    local help fields word advice=${output#* sacct }
    echo $'ClusterName=none\nSlurmctldHost=localhost\nJobCompType=jobcomp/filetxt' >slurm.conf
    help=$(SLURM_CONF=slurm.conf sacct -c -f t.swf --help)
    fields=$(SLURM_CONF=slurm.conf sacct -c -f t.swf --helpformat)
    for word in $advice; do output=$help has "${word%%=*}"; done
    for word in $(tr , ' ' <<<"${advice#*--format=}"); do grep -qw "$word" <<<"$fields"; done
}

@test "a window's job starts on time, and others run right up to it" {
    swf 4 '0 7200 4' '0 3600 4' '3600 1800 4 1800 9' >w.swf
    prints '5400 0 3600' starts w.swf --policy easy --window 'at=01:00 for=30m nodes=4 user=9'
    prints '[1,0]' figures '[.window_jobs, .window_max_wait_hours]' w.swf \
        --window 'at=01:00 for=30m nodes=4 user=9'
    run -2 cairn sim w.swf --window 'at=01:00 for=30m nodes=5 user=9'
    has "the machine has only 4 processors"
}

@test "on a torus, jobs are scaled and get nodes" {
    { printf '# dims 8 1 1\nnid\tx\ty\tz\n' && seq 0 7 | awk '{ print $1 "\t" $1 "\t0\t0" }'; } >ring.tsv
    swf 4 '0 100 1' '1 100 2' >two.swf
    prints '0,1 2,3,4,5' column 6 two.swf --torus ring.tsv --placement nid
    prints 1444 figures '.mean_hops * 1000 | round' two.swf --torus ring.tsv
    run -2 cairn sim two.swf --placement nid
    has "--placement needs --torus"
}

@test "a Lua policy is replayed, and a broken one is not measured" {
    echo 'function hold(job, machine) return machine.weekday < 6 or machine.hour < 1.5 end' >weekend.lua
    prints 178200 starts t.swf --first 1 --policy weekend.lua
    swf 4 '30000 600 1 20000 1 low' '30000 600 1 20000 1 high' >qos.swf
    prints '64800 30000' starts qos.swf --policy "$CAIRN_PREFIX/share/cairn/examples/sched-policy.lua"
    echo 'function hold(job) return job.nodes == 4 end' >never.lua
    run -1 cairn sim t.swf --policy never.lua
    has "1 of the jobs never started"
    printf 'function priority(job)\n  return job.size * 2\nend\n' >broken.lua
    run -2 cairn sim t.swf --policy broken.lua
    has "broken.lua:2: attempt to perform arithmetic on a nil value (field 'size')"
    lacks Utilisation
}

@test "the report is one page, in which users' words stay text" {
    run -0 cairn sim sacct.txt --nodes 4 --policy easy --policy cairn --html r.html
    prints 5 xmllint --xpath 'count(//svg)' r.html
    prints 9 xmllint --xpath 'count(//polyline)' r.html
    prints 0 xmllint --xpath 'count(//b | //script | //@src | //@href)' r.html
    prints '2.00 h' xmllint --xpath 'string(//tr[td = "<b>"]/td[5])' r.html
    # All three jobs take half the machine or more, and only 8_1 waits.
    prints $'0.17\n0.17\n0.67' xmllint --xpath '(//svg)[1]//rect/title/text()' r.html
}

@test "wrong options are refused before any work, and no input is overwritten" {
    run -2 cairn sim t.swf --policy esay
    has 'did you mean "easy"'
    run -2 cairn sim t.swf --policy absent.lua
    has "absent.lua"
    run -2 cairn sim t.swf --load 95
    has "such as 0.95"
    run -2 cairn sim t.swf --html ./t.swf
    has "would overwrite"
    run -2 cairn sim t.swf --jobs-out absent/jobs.tsv
    has "not a file in a folder"
    run -2 cairn sim t.swf --policy easy --policy fcfs --jobs-out jobs.tsv
}

@test "the KTH trace has its published counts" {
    need_data swf/kth-sp2.swf.gz
    prints '[28481,2064,686]' figures '[.jobs, .large_jobs, (.load * 1000 | round)]' \
        "$CAIRN_TEST_DATA/swf/kth-sp2.swf.gz"
}
