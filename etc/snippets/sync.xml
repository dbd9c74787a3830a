<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>
Runs cairn sync in the new system. The configuration is the one that cairn.conf names there, or the
attribute sync_dir. With sync_mount, such as head:/admin/sync, NFS is mounted on that for the run.
</description>
<snippet name="stage"/>

<post cond="not sync_dir" arg="--erroronfail">
<var name="cairn_stage"/>
cairn sync --host '&hostname;.&Kickstart_PrivateDNSDomain;'
</post>

<post cond="sync_dir" arg="--erroronfail">
<var name="cairn_stage"/>
{
    read -r folder
    read -r source
} &lt;&lt;'END OF ATTRIBUTES'
&sync_dir;
<var name="sync_mount" cond="sync_mount"/>
END OF ATTRIBUTES
if [[ -n $source ]]; then
    mkdir -p "$folder"
    mount -t nfs -o ro,nolock "$source" "$folder"
    trap 'umount "$folder"' EXIT
fi
cairn sync --config-dir "$folder" --host '&hostname;.&Kickstart_PrivateDNSDomain;'
</post>
</kickstart>
