<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>
cairn serve puts this first. The installer touches no disk until the head has recorded that the node
boots from its disk from now on. Then the installer's logs go to the head, for cairn node watch.
</description>

<pre arg="--erroronfail">
set -e
work=${TMPDIR:-/tmp}
mkdir -p "$work/cairn"
cd "$work/cairn"

<![CDATA[cat >tell <<'END']]>
# tell STEP FILE: the port shows that it comes from root.
exec curl --silent --show-error --fail --noproxy '*' --local-port 665-1023 --max-time 30 \
    --output /dev/null --data-binary "@$2" "${@:3}" '&cairn_server;/install/'"$1"
END

<![CDATA[cat >follow <<'END'
# Sends what the logs have gained, until the file `stop` appears.
declare -A sent
for ((round = 0, is_last = 0; round < 20000 && !is_last; round++)); do
    [[ ! -e stop ]] || is_last=1
    for log in ../{anaconda,storage,packaging}.log ../ks-script-*.log; do
        [[ -f $log ]] || continue
        tail -c "+$((${sent[$log]:-0} + 1))" "$log" | head -c 500000 >piece
        if [[ -s piece ]] && bash tell log piece; then
            sent[$log]=$((${sent[$log]:-0} + $(stat -c %s piece)))
        fi
    done
    ((is_last)) || sleep 2
done
touch stopped
END

cat >finish <<'END'
touch stop
for _ in {1..100}; do [[ -e stopped ]] || sleep 0.1; done
bash tell "$1" /dev/null --retry 5 --retry-connrefused
END

bash tell begin /dev/null --retry 8 --retry-connrefused
setsid bash follow </dev/null >/dev/null 2>&1 &
]]></pre>

<onerror>
cd "${TMPDIR:-/tmp}/cairn" || exit
bash finish failed
</onerror>
</kickstart>
