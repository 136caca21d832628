# Set-up steps for quickstart, tests/run and the scripts in .ci and contrib, which set $root to the
# checkout and then source this. A step does nothing when its work is done, and it reads no input
# and writes only to standard error, so that a script can sit in a pipeline.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/rowfs-dev

say() {
    printf '%s\n' "$*" >&2
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    say "$output"
    say "failed: $*"
    return 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# packages_for PURPOSE...: prints Debian packages, one a line.
packages_for() {
    local purpose packages
    while read -r purpose packages; do
        [[ " $* " != *" $purpose "* ]] || printf '%s\n' $packages
    done <"$root/contrib/setup/debian-packages.txt"
}

# install_packages PURPOSE...
install_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian: install the equivalents of contrib/setup/debian-packages.txt."
        return
    fi
    for package in $(packages_for "$@"); do
        [[ $(dpkg-query -Wf '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    # One unreachable repository fails the update, yet the others may have all that is needed.
    quietly as_root apt-get update || true
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
}

# install_from_pypi NAME LIST: makes the environment $tools/NAME from contrib/setup/LIST, unless it
# has a Python of its own already.
install_from_pypi() {
    local venv=$tools/$1 wanted=$root/contrib/setup/$2
    cmp -s "$wanted" "$venv/requirements.txt" && return
    say "Installing Python packages in $venv"
    [[ -x $venv/bin/pip ]] || quietly python3 -m venv "$venv"
    quietly "$venv/bin/pip" install --requirement "$wanted"
    cp "$wanted" "$venv/requirements.txt"
}

# Makes $tools/venv, and puts it first on PATH.
install_python_tools() {
    install_from_pypi venv requirements.txt
    PATH=$tools/venv/bin:$PATH
}

# install_from_conda NAME PROGRAM PACKAGE...: makes $tools/NAME, unless it has bin/PROGRAM.
install_from_conda() {
    local prefix=$tools/$1 program=$2
    shift 2
    [[ -x $prefix/bin/$program ]] && return
    if ! command -v micromamba >/dev/null; then
        say "To get $* from conda-forge, put micromamba on PATH and run this again:"
        say "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
        return 1
    fi
    say "Installing $* in $prefix"
    quietly micromamba create --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

# pypaimon needs a pyarrow that has no build for Python 3.14 or later.
install_paimon() {
    install_from_conda paimon python python=3.13 pip
    install_from_pypi paimon paimon.txt
}

# PyPI's PyTorch brings gigabytes of CUDA along, and conda-forge's does not. It has no
# torchvision for a newer Python.
install_torch() {
    install_from_conda torch python python=3.12 pip pytorch-cpu=2.13.0 torchvision=0.28.0 || return
    quietly "$tools/torch/bin/python" -m pip install lightning==2.6.6 accelerate==1.16.0 \
        "$(grep ^pyarrow== "$root/contrib/setup/requirements.txt")"
}

# Makes $tools/jars hold what jars.txt names, and nothing else.
install_jars() {
    local jars=$tools/jars wanted=$root/contrib/setup/jars.txt artifact
    cmp -s "$wanted" "$jars/jars.txt" && return
    say "Installing Java libraries in $jars"
    rm -rf "$jars"
    for artifact in $(grep -v '^#' "$wanted"); do
        quietly mvn --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy \
            -Dartifact="$artifact" -DoutputDirectory="$jars"
    done
    cp "$wanted" "$jars/jars.txt"
}

# rowfs is written in C23. Debian 12's own GCC is too old for it, but its newest clang is not.
install_compiler() {
    ${CC:-gcc} -std=gnu23 -fsyntax-only -xc - <<<'static_assert(__STDC_EMBED_FOUND__);' 2>/dev/null &&
        return
    install_packages c23
    export CC=clang-22
}

# build DIRECTORY [CONFIGURE-OPTION...]: a directory keeps the options that it was made with.
build() (
    local directory=$1
    shift
    mkdir -p "$root/$directory"
    cd "$root/$directory"
    [[ -x rowfs ]] || say "Building in $PWD"
    [[ -x ../configure && -f ../Makefile.in ]] || quietly autoreconf --install ..
    [[ -f Makefile ]] || { install_compiler && quietly ../configure "$@"; }
    quietly make -j"$(nproc)"
)
