# SPDX-License-Identifier: GPL-2.0-or-later
EXTRA_DIST += contribs/demo contribs/demo-tour contribs/make-packages contribs/make-stand-in-root \
	contribs/setup.sh
