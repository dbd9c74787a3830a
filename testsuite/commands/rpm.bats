#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# The RPM scheme and cairn rpm, with the real rpmbuild, gcc, clang, Open MPI and MPICH.
load ../lib/common
load ../lib/rpm

needs_opt() { [[ :$CAIRN_PREFIX:$module_init:$BATS_FILE_TMPDIR == *:/opt/* ]]; }

# Each test starts from a copy of a site that has its compilers and MPIs installed.
setup_file() {
    if needs_opt; then return; fi
    enter_site "$BATS_FILE_TMPDIR/site"
    cp "$scheme"/{*.spec,toolchains.conf} .
    ln -s "$scheme"/{*.inc,macros.cairn} .
    [[ -z ${CAIRN_MODULE_INIT:-} ]] || sed -i "/^root/a module_init = $module_init/sh" toolchains.conf
    matrix -j2 site-compiler.spec
    matrix -j2 site-mpi.spec
    install_built ''
    rm -r "$HOME/rpmbuild"
}

setup() {
    if needs_opt; then skip "these tests hide /opt"; fi
    cp -a "$BATS_FILE_TMPDIR/site" "$BATS_TEST_TMPDIR"
    enter_site "$BATS_TEST_TMPDIR/site"
}

@test "one spec gives a package for each pair: install, load, compile, run, remove, and it is gone" {
    local before
    before=$(find "$HOME/opt" | sort)
    run -0 matrix -j2 --json example-mpi.spec
    equal "$(jq -r '.builds[] | [.compiler, .mpi, .status, (.rpms[] | sub(".*/|-1.0-1[.].*"; ""; "g"))] | join(" ")' <<<"$output")" \
        "gcc12 openmpi built allsum-1.0-gcc12_2-openmpi4_1
gcc12 mpich built allsum-1.0-gcc12_2-mpich4_0
clang14 openmpi built allsum-1.0-clang14_0-openmpi4_1
clang14 mpich built allsum-1.0-clang14_0-mpich4_0"
    equal "$(ls "$HOME/rpmbuild/BUILD")" ""
    install_built allsum
    cat >main.c <<'END'
#include <allsum.h>
#include <mpi.h>
#include <stdio.h>
int main(void) {
    int rank, length;
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_library_version(version, &length);
    const int sum = allsum(20 + rank);
    if (rank == 0) printf("sum %d, %.5s, by %s\n", sum, version, __VERSION__);
    return MPI_Finalize();
}
END
    local use='mpicc main.c -I"$SITE_ALLSUM_INC" -L"$SITE_ALLSUM_LIB" -lallsum
        echo "$SITE_ALLSUM_DIR: $(mpiexec -n 2 ./a.out)"'
    run -0 as_user "module load gcc openmpi allsum; $use; module swap openmpi mpich; $use
        module swap gcc clang; $use; module load openmpi; $use"
    has "/opt/apps/gcc12_2/openmpi4_1/allsum/1.0: sum 41, Open , by 12."
    has "/opt/apps/gcc12_2/mpich4_0/allsum/1.0: sum 41, MPICH, by 12."
    has "/opt/apps/clang14_0/mpich4_0/allsum/1.0: sum 41, MPICH, by Debian Clang 14."
    has "/opt/apps/clang14_0/openmpi4_1/allsum/1.0: sum 41, Open , by Debian Clang 14."

    site_rpm -e allsum-1.0-gcc12_2-openmpi4_1
    run -1 as_user 'module load gcc mpich allsum; module unload allsum; module swap mpich openmpi
        echo "the other pair stays"; module load allsum'
    has "the other pair stays"
    site_rpm -e allsum-1.0-{gcc12_2-mpich4_0,clang14_0-{openmpi4_1,mpich4_0}}
    run as_user 'module -t spider'
    has openmpi/4.1.4
    lacks allsum
    equal "$(find "$HOME/opt" | sort)" "$before"
}

@test "plain rpmbuild uses the chosen pair, whatever the builder has loaded, and ties the package to it" {
    edited example-mpi.spec '/^$CC/a echo "with $LOADEDMODULES, $MPICH_CC and ${FC-no Fortran}"; readelf -d -p .comment *.so'
    run -0 as_user "module load gcc openmpi; rpmbuild -bb -D 'is_clang14 1' -D 'is_mpich 1' edited.spec"
    has $'\nwith clang/14.0.6:mpich/4.0.2, clang-14 and no Fortran\n'
    has "clang version 14"
    has libmpich.so
    install_built allsum
    run -1 site_rpm -e mpich-4.0.2-clang14_0
    has "cairn-mpi(clang14_0/mpich4_0) is needed by (installed) allsum-1.0-clang14_0-mpich4_0"
    run -1 site_rpm -e clang-14.0.6
    has "cairn-compiler(clang14_0) is needed by (installed) allsum"
    site_rpm -q --whatprovides allsum-clang14_0-mpich4_0
    run -1 site_rpm -q --whatprovides 'liballsum.so()(64bit)'

    # Then the site is taken apart, and nothing stays.
    site_rpm -qa | on_site xargs rpm --noplugins -e
    equal "$(find "$HOME/opt" -mindepth 2)" ""
    run -1 matrix --compiler gcc12 example-compiler.spec
    has "cannot load the module gcc/12.2.0; install its package first"
}

@test "a new version lies beside the old one, and a new release replaces it" {
    on_site rpmbuild -bb --quiet -D 'is_clang14 1' example-compiler.spec
    install_built built-by-1.0
    for release in 1 2; do
        edited example-compiler.spec -e 's/^Version:.*/Version: 2.0~rc1/' -e "s/^Release:.*/Release: $release/" \
            -e 's|DIR}/lib |DIR}/lib64 |'
        matrix --compiler clang14 edited.spec
        install_built "built-by-2.0*-$release."
    done
    equal "$(site_rpm -qa --qf '%{name} %{release}\n' 'built-by*' | sort | xargs)" \
        "built-by-1.0-clang14_0 1 built-by-2.0_rc1-clang14_0 2"
    printf '#include <built_by.h>\n#include <stdio.h>\nint main(void) { puts(built_by()); }\n' >main.c
    site_rpm -e built-by-1.0-clang14_0
    run -0 as_user 'module load clang built-by; echo "$SITE_BUILT_BY_LIB"
        cc main.c -I"$SITE_BUILT_BY_INC" -L"$SITE_BUILT_BY_LIB" -lbuilt_by; ./a.out'
    has $'/opt/apps/clang14_0/built-by/2.0~rc1/lib64\nclang 14.'
}

@test "a package's dependencies are loaded for its build, required by it, and loaded with it" {
    edited example-compiler.spec -e '/^%cairn_package/i %define cairn_depends greet/1.0' -e '/^$CC/i greet'
    run -1 matrix --compiler gcc12 edited.spec
    has "cannot load the module greet/1.0"
    on_site rpmbuild -bb --quiet example-core.spec
    install_built greet
    matrix --compiler gcc12 edited.spec
    grep -q "^Hello from greet" "$HOME/rpmbuild/LOGS/built-by-1.0-gcc12_2.log"
    install_built built-by
    run -0 as_user 'module load gcc built-by; greet; echo "$SITE_GREET_DIR"'
    equal "$output" $'Hello from greet 1.0\n/opt/apps/greet/1.0'
    run -1 site_rpm -e greet-1.0
    has "is needed by (installed) built-by-1.0-gcc12_2"
}

@test "a summary reaches module help as text, and a flag without effect is named" {
    local summary='100% "sure" ]] \n $(touch ran) `touch ran` %(touch ran) '\''it'\'
    { grep -v ^Summary: example-core.spec | sed '/^License/q'; printf 'Summary: %s\n' "${summary//%/%%}"
        sed '1,/^License/d' example-core.spec; } >edited.spec
    run -0 on_site rpmbuild -bb -D 'is_gcc12 1' edited.spec
    has "is_gcc12 has no effect: greet depends on no compiler"
    install_built greet
    run -0 as_user 'module help greet'
    has "$summary"
    equal "$(find "$HOME" -name ran)" ""
}

@test "a spec that knows only the four include files builds, and one line ties it to its pair" {
    cat >old.spec <<'END'
Summary: In the older style
Name: old
Version: 2.1
Release: 1
License: GPL
%include compiler-defines.inc
%include mpi-defines.inc
%define APPS /opt/apps
%define MODULES modulefiles
%define INSTALL_DIR %{APPS}/%{comp_fam_ver}/%{mpi_fam_ver}/%{name}/%{version}
%define MODULE_DIR %{APPS}/%{comp_fam_ver}/%{mpi_fam_ver}/%{MODULES}/%{name}
%package -n %{name}-%{comp_fam_ver}-%{mpi_fam_ver}
Summary: In the older style
%description
%description -n %{name}-%{comp_fam_ver}-%{mpi_fam_ver}
Old
%build
%include compiler-load.inc
%include mpi-load.inc
module list
echo 'int main() { MPI_Init(0, 0); return MPI_Finalize(); }' | mpicc -include mpi.h -x c -o old -
%install
install -D old $RPM_BUILD_ROOT/%{INSTALL_DIR}/bin/old
mkdir -p $RPM_BUILD_ROOT/%{MODULE_DIR}
cat >$RPM_BUILD_ROOT/%{MODULE_DIR}/%{version}.lua <<'EOF'
setenv("TACC_OLD_DIR", "%{INSTALL_DIR}")
%if "%{is_gcc}" == "1"
setenv("BY", "%{comp_fam} %{comp_fam_name} %{mpi_fam}")
%endif
EOF
%files -n %{name}-%{comp_fam_ver}-%{mpi_fam_ver}
%{INSTALL_DIR}
%{MODULE_DIR}
END
    on_site rpmbuild -bb --quiet -D 'is_gcc12 1' -D 'is_openmpi 1' old.spec
    # rpm finds that it needs the C library, which this database does not list.
    site_rpm -i --nodeps "$HOME"/rpmbuild/RPMS/*/old-gcc12_2-openmpi4_1-2.1-1.*.rpm
    run -0 as_user 'module load gcc openmpi old; echo "$BY in $TACC_OLD_DIR"'
    equal "$output" "gcc GNU openmpi in /opt/apps/gcc12_2/openmpi4_1/old/2.1"
    equal "$(planned old.spec)" "gcc12 openmpi,gcc12 mpich,clang14 openmpi,clang14 mpich"
    edited old.spec '/^%package/a %cairn_requires'
    run -0 rpmspec -q --requires -D 'is_gcc12 1' -D 'is_mpich 1' edited.spec
    equal "$(xargs <<<"$output")" "cairn-compiler(gcc12_2) cairn-mpi(gcc12_2/mpich4_0)"
    edited old.spec 's/-%{mpi_fam_ver}//'
    run -2 cairn rpm matrix edited.spec
    has "names its package old-gcc12_2 both for gcc12 openmpi and for gcc12 mpich"
}

@test "a new compiler or MPI is a few lines in the table; the table, the spec and options choose pairs" {
    cat >>toolchains.conf <<'END'
[compiler]
flag = intel11
module = intel/11.1.072
cc = icc
package = intel-suite
[mpi]
flag = mvapich2
module = mvapich2/1.6
compilers = intel11
package = mvapich2-{compiler}
END
    run -0 rpmspec -q --builtrpms --qf '%{name}[ %{requires}]' -D 'is_intel11 1' -D 'is_mvapich2 1' -D 'is_mpich 0' example-mpi.spec
    equal "$output" "allsum-1.0-intel11_1-mvapich2_1_6 intel-suite mvapich2-intel11_1"
    run -1 rpmbuild -bb -D 'is_gcc12 1' -D 'is_mvapich2 1' example-mpi.spec
    has "toolchains.conf has no mvapich2 for gcc12"
    equal "$(planned example-mpi.spec --mpi mvapich2,MPICH --compiler intel11 --compiler gcc12)" \
        "gcc12 mpich,intel11 mpich,intel11 mvapich2"
    equal "$(planned example-mpi.spec -D 'cairn_compilers clang14' -D 'cairn_mpis mpich mvapich2')" "clang14 mpich"
    equal "$(planned example-compiler.spec)" gcc12,clang14,intel11
    equal "$(planned example-compiler.spec --table "$scheme/toolchains.conf")" gcc12,clang14
    run -0 cairn rpm matrix --dry-run --json example-core.spec
    equal "$(jq -c '.builds[] | [.compiler, .packages, .status]' <<<"$output")" '[null,["greet-1.0"],"planned"]'
    run -2 cairn rpm matrix --mpi mpich example-compiler.spec
    has "has no build with mpich"
    run -2 cairn rpm matrix -D 'is_mpich 1' example-mpi.spec
    has "choose with --mpi mpich"
    run -2 cairn rpm matrix --compiler gcc13 example-mpi.spec
    has 'has no compiler "gcc13"; did you mean "gcc12"?'
    equal "$(find "$HOME" -name '*.rpm' -o -name '*.log')" ""
}

@test "matrix needs no links beside the spec, and finds the table beside cairn.conf" {
    mkdir "../my specs" ../etc
    echo '%define own yes' >"../my specs/own.inc"
    sed '1i %include own.inc' example-compiler.spec >"../my specs/it's.spec"
    mv toolchains.conf ../etc
    run -2 cairn rpm matrix "../my specs/it's.spec"
    has "no table of compilers and MPIs"
    cd ..
    SLURM_CONF=etc/slurm.conf run -0 matrix --compiler gcc12 "my specs/it's.spec"
    has "gcc12: built $HOME/rpmbuild/RPMS/"
    equal "$(find "my specs" tmp -mindepth 1 | sort | paste -sd,)" "my specs/it's.spec,my specs/own.inc"
}

@test "the folders that parallel builds share are there before rpmbuild starts" {
    mkdir ../bin
    printf '#!/bin/sh\nls "$HOME/rpmbuild" >"$HOME/found"\nexec %s "$@"\n' "$(command -v rpmbuild)" >../bin/rpmbuild
    chmod +x ../bin/rpmbuild
    PATH=$HOME/bin:$PATH matrix example-core.spec
    equal "$(xargs <../found)" "BUILD LOGS RPMS SRPMS"
}

@test "a pair that fails or hangs has a log, and the others are still built" {
    edited example-compiler.spec '/^#ifdef __clang__/a #error not for this compiler'
    run -1 matrix --logs logs edited.spec
    has "gcc12: built "
    [[ $output == *"clang14: FAILED: "*"error: not for this compiler"*"; see $PWD/logs/built-by-1.0-clang14_0.log"* ]]
    has "1 of 2 builds failed"
    grep -q "^1 error generated" logs/built-by-1.0-clang14_0.log
    equal "$(ls "$HOME/rpmbuild/BUILD")" built-by-1.0-clang14_0.matrix

    edited example-core.spec '/^%install/a sleep 100'
    run -1 matrix --json --timeout 500ms edited.spec
    equal "$(jq -r '.builds[] | .status + ": " + .error' <<<"${lines[0]}")" "failed: rpmbuild did not finish within 500 ms"
}

@test "a terminal shows progress; a second run keeps off a build, and a signal ends it" {
    run -0 script --quiet --return --command 'cairn rpm matrix example-core.spec' /dev/null
    has "[1/1] building greet-1.0"
    edited example-core.spec "/^%install/a sleep 100 & echo \$! >'$PWD/pid'; wait"
    cairn rpm matrix edited.spec >/dev/null 3>&- &
    local first=$! ended=0
    eventually test -s pid
    run cairn rpm matrix edited.spec
    kill "$first"
    has "another run is building it"
    wait "$first" || ended=$?
    equal "$ended" 143
    gone() { ! grep -qs '^State:.[^Z]' "/proc/$(<pid)/status"; }
    eventually gone
}

@test "rpmbuild stops at a missing, doubled or odd flag" {
    while IFS='|' read -r flags message; do
        eval "run -1 rpmbuild -bb $flags example-mpi.spec"
        has "$message"
        lacks "lua script failed"
    done <<'END'
|no compiler is chosen: add -D 'is_gcc12 1' (
-D 'is_gcc13 1'|offers is_gcc12, is_clang14)
-D 'is_gcc12 1'|no MPI is chosen
-D 'is_gcc12 1' -D 'is_clang14 1' -D 'is_mpich 1'|is_gcc12 and is_clang14 are set together; choose one compiler
-D 'is_gcc12 1' -D 'is_mpich 1' -D 'is_openmpi 1'|is_openmpi and is_mpich are set together
-D 'is_gcc12 yes'|is_gcc12 is "yes"; it must be 1 or 0
-D 'is_gcc12 1' -D 'cairn_compilers clang14'|this spec is not for gcc12
END
}

@test "a bad spec is refused with its cause before anything is built" {
    while IFS='|' read -r edit message; do
        edited example-mpi.spec "$edit"
        run -2 cairn rpm matrix edited.spec
        has edited.spec
        has "$message"
    done <<'END'
s/^Release/Relaese/|Unknown tag: Relaese
/^Version/d|%cairn_package must follow Name:, Version:
/^%cairn_package/d|%cairn_description needs %cairn_package before it
/^%cairn_files/d|makes no package
/^%include mpi-defines/d|include mpi-defines.inc in the preamble
/^%include .*-defines/d;/^%cairn_[^d]/d;s/^%cairn_d/%d/|include compiler-defines.inc in the preamble
s/^Name:.*/Name: modulefiles/|keeps the folder name modulefiles for itself
s/^Name:.*/Name: openmpi/|the spec has openmpi 1.0, but is_openmpi stands for openmpi/4.1.4
1i %define cairn_mpis mpch|cairn_mpis names mpch, which is no MPI
1i %define cairn_depends zlib|"zlib" is not NAME/VERSION
1i %define is_gcc12 0|switches is_gcc12 off
$a %{?is_mpich:%{error:not yet}}|for gcc12 mpich:
s/$/\r/|edited.spec:1: the lines end in CRLF
1s/^/\xEF\xBB\xBF/|edited.spec:1: rpm cannot read a byte order mark
END
    cp example-core.spec '%(touch ran).spec'
    run -2 cairn rpm matrix '%(touch ran).spec'
    has "for a macro"
    run -2 cairn rpm matrix absent.spec
    has "absent.spec: No such file"
    run -2 cairn rpm matrix --timeout soon example-core.spec
    has '"soon" is not a time'
    equal "$(find "$HOME" -name ran -o -name '*.rpm' -o -name '*.log')" ""
}

@test "a bad table is refused with its line, by cairn rpm and by rpmbuild alike" {
    export CAIRN_RPM_TABLE=bad.conf
    while IFS='|' read -r edit message; do
        sed "$edit" "$scheme/toolchains.conf" >bad.conf
        run -2 cairn rpm table
        has "$message"
        run -1 rpmbuild -bb -D 'is_gcc12 1' example-compiler.spec
        has "$message"
    done <<'END'
s/^format.*/format = 2/|bad.conf:6: format: "2" is not 1
5,8d|bad.conf: the table needs a [site] section
s/^name.*/name = 9x/|bad.conf:7: name: "9x" is not the start of a variable's name
s,^root.*,root = /opt/../etc,|bad.conf:8: root: "/opt/../etc" is not a path without
s/^title = GNU/titel = GNU/|bad.conf:13: unknown key "titel" in [compiler]; did you mean "title"?
s/^title = GNU/title = %(touch ran) %{/|bad.conf:13: title: "%(touch ran) %{" is not a name
s/^cc = gcc-12/cc = gcc -m64/|bad.conf:14: cc: "gcc -m64" is not a program's name or path
/^cc = gcc-12/d|bad.conf:10: [compiler] needs a value for "cc"
s/^flag = mpich/flag = is_mpich/|is not a flag without its is_
s/^flag = mpich/flag = GCC12/|bad.conf:34: the flag gcc12 is taken by the section on line 10
s,clang/14.0.6,gcc/12.2.1,|bad.conf:18: the tag gcc12_2 is taken
s,clang/14.0.6,clang,|bad.conf:20: module: "clang" is not NAME/VERSION
$a compilers = gcc21|is not the flag of a compiler; did you mean "gcc12"?
END
    [[ ! -e ran ]]
    head -c 2M /dev/zero >bad.conf
    run -2 cairn rpm table
    has bad.conf
}

@test "seeded tables give the macros their values, however they are saved" {
    # saved_as_people_do: the lines of standard input, each in some style.
    saved_as_people_do() {
        local key value pads=('' ' ' $'\t') ends=($'\n' $'\r\n' $'\n\n' $' # note\n')
        ((RANDOM % 2)) || printf '\xEF\xBB\xBF'
        while IFS='=' read -r key value; do
            ((RANDOM % 2)) || key=${key^^}
            ((RANDOM % 2)) || value=${value:+\"$value\"}
            printf %s "${pads[RANDOM % 3]}$key${value:+${pads[RANDOM % 3]}=${pads[RANDOM % 3]}$value}${ends[RANDOM % 4]}"
        done
    }
    RANDOM=1
    for _ in {1..10}; do
        local rows=$((RANDOM % 5 + 1)) expected=() root=/r$RANDOM row minor
        printf '%s\n' '[site]' format=1 name=x "root=$root/" >clean.conf
        for ((row = 0; row < rows; row++)); do
            minor=$RANDOM
            printf '%s\n' '[compiler]' "flag=f$row" "module=c-c/$row.$minor.1" "title=The $minor" "cc=$root/cc$row" >>clean.conf
            expected+=("X $root c-c c_c${row}_$minor The $minor $root/cc$row")
        done
        saved_as_people_do <clean.conf >toolchains.conf
        equal "$(cairn rpm table --json)" "$(cairn rpm table --json --table clean.conf)"
        row=$((RANDOM % rows))
        run -0 rpm --load macros.cairn -D "is_f$row 1" \
            -E '%{cairn_compiler_defines}%cairn_site %APPS %comp_fam %comp_fam_ver %comp_fam_name %comp_cc'
        equal "$output" "${expected[row]}"
    done
}
