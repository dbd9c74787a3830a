# SPDX-License-Identifier: GPL-2.0-or-later
dist_doc_DATA += \
	doc/alps-emulator.md doc/aprun.md doc/architecture.md doc/check.md doc/check-shell.md \
	doc/check-slurm.md doc/chos.md doc/chos-login.md doc/chos-security.md \
	doc/configuration.md doc/cray.md doc/install.md doc/libasil.md doc/sandbox.md doc/submit.md \
	doc/testing.md

dist_man_MANS += \
	doc/man/aprun.1 doc/man/cairn.1 doc/man/cairn-basil.1 doc/man/cairn-check.1 \
	doc/man/cairn-sandbox.1 doc/man/cairn.conf.5 doc/man/chos.1 doc/man/libasil.3 doc/man/nhc.1 \
	doc/man/pam_chos.8

dist_man_MANS += doc/man/cairn-sim.1
dist_doc_DATA += doc/sched-policy.md doc/sim.md

dist_man_MANS += doc/man/cairn-image.1
dist_man_MANS += doc/man/cairn-sched.1
dist_doc_DATA += doc/sched.md
dist_man_MANS += doc/man/cairn-topology.1
dist_doc_DATA += doc/placement.md
dist_man_MANS += doc/man/cairn-modules.1 doc/man/module.1
dist_doc_DATA += doc/modulefiles.md doc/modules.md doc/modules-formats.md doc/modules-lmod.md \
	doc/modules-setup.md doc/modules-site.md doc/modules-slurm.md
dist_man_MANS += doc/man/cairn-sync.1
dist_doc_DATA += doc/sync.md doc/sync-config.md doc/sync-packages.md doc/sync-slurm.md
dist_man_MANS += doc/man/cairn-agent.1 doc/man/cairn-dist.1 doc/man/cairn-exec.1 \
	doc/man/cairn-kickstart.1 doc/man/cairn-node.1 doc/man/cairn-roll.1 doc/man/cairn-serve.1 \
	doc/man/cairn-status.1
dist_doc_DATA += doc/boot.md doc/inventory.md doc/kickstart.md doc/provisioning.md doc/status.md
dist_man_MANS += doc/man/cairn-doctor.1 doc/man/cairn-setup.1
dist_doc_DATA += doc/benchmarks.md doc/index.md
EXTRA_DIST += doc/demo.svg
