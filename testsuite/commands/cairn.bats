#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2034  # common.bash has variables; completion functions read others.
# The cairn command, and the conventions that every command keeps.
load ../lib/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

commands() { cairn --complete | grep -v '^-'; }

# completions WORD...: what bash offers for the last word.
completions() {
    # shellcheck source=/dev/null
    source "$CAIRN_PREFIX/share/bash-completion/completions/$1"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    "_$1_complete"
    echo "${COMPREPLY[*]}"
}

# documents PAGE: the man page names every long option in the text on standard input.
documents() {
    local option page
    page=$(sed 's/\\-/-/g' "$CAIRN_PREFIX/share/man/man1/$1.1")
    while read -r option; do
        [[ $page == *"$option"* ]] || fail "$1.1 lacks $option" || return
    done < <(grep -oE -- '--[a-z][-a-z]+' | grep -vxE -- '--(help|version)' | sort -u)
}

@test "cairn lists its commands, and suggests one for a misspelt name" {
    run -0 cairn --version
    has "Cairn 0."
    run -0 cairn --help
    has "  sandbox   Run a private Slurm cluster"
    run -2 cairn sandbxo
    has 'did you mean "sandbox"'
    run -2 cairn ../../bin/cairn
    run -2 cairn
}

@test "a command that is not installed names its package" {
    need_root
    local list name
    for list in "$top"/debian/cairn-*.install; do
        [[ $list != *-common.install ]] || continue
        while read -r name; do
            # shellcheck disable=SC2016  # That is for the inner shell.
            run -2 unshare --mount sh -c 'mount -t tmpfs none "$0" && exec cairn "$1"' \
                "$CAIRN_PREFIX/libexec/cairn" "$name"
            has "it comes with the package $(basename "$list" .install)"
        done < <(sed -n 's|.*/libexec/cairn/cairn-||p' "$list")
    done
    [[ $output == *cairn-tools ]]
}

@test "every command has help with an example, and a man page with all its options" {
    equal "$(commands | xargs)" \
        "agent basil check dist doctor exec image kickstart modules node roll rpm sandbox sched serve setup sim status sync topology"
    for command in $(commands); do
        for subcommand in "" $(cairn --complete "$command" | grep -v '^-'); do
            run -0 cairn "$command" ${subcommand:+"$subcommand"} --help
            has "Example:"
            documents "cairn-$command" <<<"${output%%Example:*}"
        done
        run -2 cairn "$command" --no-such-option
        has --no-such-option
    done
    for command in aprun chos; do
        run -0 "$command" --help
        has "Example:"
        documents "$command" <<<"${output%%Example:*}"
    done
}

@test "bash completes commands and options" {
    equal "$(completions cairn sa)" sandbox
    equal "$(completions cairn sandbox s)" "shell stop start"
    equal "$(completions cairn sandbox run --ch)" "--check-config --chos"
    equal "$(completions aprun -c)" -cc
    equal "$(completions aprun -n 2 -cc nu)" numa_node
    printf '[chos]\nlist = %s/chos\n' "$PWD" >cairn.conf
    install -m 644 /dev/stdin chos <<<$'%SHELLS\nsl5:/os/sl5'
    export CAIRN_CONF=cairn.conf
    equal "$(completions chos '')" "sl5 local"
    equal "$(completions chos --check s)" sl5
    equal "$(completions chos --c)" "--current --check"
    equal "$(completions chos sl5 sbatc | xargs -n1 | sort -u)" sbatch
}

@test "the example cairn.conf holds only keys that exist" {
    sed -E 's/^#([[a-z])/\1/' "$CAIRN_PREFIX/share/cairn/cairn.conf.example" >cairn.conf
    export CAIRN_CONF=cairn.conf
    run -0 cairn serve --dry-run
    run -0 cairn check --lint --config "$CAIRN_PREFIX/share/cairn/nhc.conf.example"
    sed -i 's|= /usr/bin/apbasil|= /nonexistent/apbasil|' cairn.conf
    run -1 cairn basil engine
    has "cannot run /nonexistent/apbasil"
}
