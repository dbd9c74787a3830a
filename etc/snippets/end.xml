<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<kickstart>
<description>cairn serve puts this last. It closes the node's install window.</description>

<post arg="--nochroot">
cd "${TMPDIR:-/tmp}/cairn" || exit
bash finish done
</post>
</kickstart>
