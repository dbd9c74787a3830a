#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# Alerts and metrics. Each server listens in a network namespace of the test's own.
load ../lib/check

@test "mail goes out once for each change of state, and again if it could not be sent" {
    conf "check_file_test -e $PWD/well" "check_file_contents $PWD/count /^0/"
    configure "mail_command = test ! -e $PWD/broken && { echo \"\$CAIRN_STATE\" >>$PWD/mails; cat >$PWD/body; }"
    check() { cairn check --no-drain "$@" || true; }
    touch well && echo 0 >count
    check
    [[ ! -e mails && ! -e spool ]]
    rm well
    check --dry-run
    check
    check
    equal "$(xargs <mails)" failed
    grep -F "  failed check_file_test: $PWD/well" body
    echo 1 >count && check
    echo 2 >count && check
    touch well broken && echo 0 >count
    run check
    has "the alert was not sent: mail_command exited with status 1"
    rm broken
    check
    check
    echo '* || check_file_tset' >>nhc.conf
    run -2 cairn check --lint
    run -2 cairn check
    run -2 cairn check
    equal "$(xargs <mails)" "failed failed healthy unchecked"
    grep 'nhc.conf:3: unknown check' body spool/alert.*
}

@test "syslog and a webhook get the alert, with a message's text unchanged" {
    conf "die 1 '\"%s\" <b>'"
    configure 'webhook = http://127.0.0.1:8080/hook'
    cat >server.py <<'END'
import http.server, socket
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log")
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        open("posted", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(Hook.answers.pop(0))
        self.end_headers()
Hook.answers = [500, 204]
server = http.server.HTTPServer(("127.0.0.1", 8080), Hook)
open("ready", "w")
server.handle_request()
server.handle_request()
open("logged", "wb").write(log.recv(4096))
END
    run -0 isolated 'ip link set lo up; touch null; mount --bind /dev/null null
        mount -t tmpfs none /dev; touch /dev/null; mount --bind null /dev/null
        python3 server.py 2>/dev/null & until [ -e ready ]; do sleep 0.05; done
        for _ in 1 2 3; do CAIRN_SYSLOG=yes cairn check --no-drain || true; done; wait'
    equal "$(grep -c 'not sent' <<<"$output")" 1
    has "the server answered with status 500"
    equal "$(jq -r '.state + " " + .set + " " + .lines[0]' posted)" 'failed periodic failed shell: "%s" <b>'
    [[ $(cat logged) == '<27>'*'cairn-check: '*': failed (periodic check): failed shell: "%s" <b>' ]]
}

@test "the Prometheus file has each check's status, and tells of a faulty configuration" {
    mkdir metrics
    conf 'check_file_test -d /' 'check_file_test -f /'
    configure "metrics_dir = $PWD/metrics"
    SLURMD_NODENAME=n1 run -1 cairn check --no-drain
    run -0 cat metrics/cairn_check_periodic_n1.prom
    has 'cairn_check_healthy{node="n1",set="periodic"} 0'
    has 'cairn_check_status{node="n1",set="periodic",check="check_file_test",line="1"} 0'
    has 'cairn_check_status{node="n1",set="periodic",check="check_file_test",line="2"} 2'
    equal "$(grep -cvE '^(# (HELP|TYPE) |cairn_check_[a-z_]+\{[^}]*\} [0-9.e+]+$)' <<<"$output")" 0
    rm nhc.conf
    SLURMD_NODENAME=n1 run -2 cairn check
    grep -x 'cairn_check_config_ok{node="n1",set="periodic"} 0' metrics/*
}

@test "a real gmond takes the metrics" {
    conf "die 1 'a <b> & \"c\"'"
    configure 'gmond = 127.0.0.1:8650'
    cat >gmond.conf <<'END'
globals { daemonize = no  setuid = no  mute = yes  allow_extra_data = yes }
cluster { name = "test" }
udp_recv_channel { port = 8650  bind = 127.0.0.1 }
tcp_accept_channel { port = 8650  bind = 127.0.0.1 }
END
    run -0 isolated 'ip link set lo up; PATH=$PATH:/usr/sbin
        gmond --foreground --conf gmond.conf &
        ask() { cat </dev/tcp/127.0.0.1/8650 >state.xml; }
        until ask 2>/dev/null; do sleep 0.05; done
        cairn check --no-drain || true
        until ask && grep -q cairn_periodic_state state.xml; do sleep 0.05; done'
    value() { xmllint --xpath "string(//METRIC[@NAME='cairn_periodic_$1']/@VAL)" state.xml; }
    equal "$(value healthy) $(value failed) $(value state)" "0 1 shell: a 'b' ' 'c'"
}

@test "malformed settings are refused by line" {
    conf true
    for line in 'brake = 0.25' 'gmond = host:port' 'gmond = fe80::1:8649' 'webhook = file:///etc/passwd' 'hold_after = 99'; do
        configure "$line"
        run -2 cairn check
        has "cairn.conf:5: ${line%% *}"
    done
}
