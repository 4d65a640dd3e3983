# Finds or installs what the commands of ./dev need. Sourced by ./dev.

cache=${CULVERT_DEV_CACHE:-$root/.cache}
build=${CULVERT_BUILD_DIR:-$root/build}
venv=$cache/venv
jobs=${CULVERT_JOBS:-$(nproc)}

say() { printf '== %s\n' "$*" >&2; }
die() { printf 'dev: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# once DIR KEY COMMAND...: runs COMMAND to fill DIR, unless it has done so for the same KEY.
# The lock lets several checkouts share a cache.
once() {
    local dir=$1 key=$2
    shift 2
    mkdir -p "$(dirname "$dir")"
    {
        flock 9
        if [[ ! -f $dir/.done || $(<"$dir/.done") != "$key" ]]; then
            "$@"
            # Under `optional`, set -e does not hold. A `||` here would switch it off for all.
            (($? == 0)) || return 1
            mkdir -p "$dir"
            printf '%s' "$key" >"$dir/.done"
        fi
    } 9>"$dir.lock"
}

# optional OUTCOME COMMAND...: says OUTCOME if COMMAND fails, as it may with no network. CI sets
# CULVERT_REQUIRE_ALL, and then stops instead.
optional() {
    "${@:2}" && return
    [[ ${CULVERT_REQUIRE_ALL:-} != 1 ]] || die "CULVERT_REQUIRE_ALL is set, but $1"
    say "$1"
    return 1
}

# system_packages WHAT DEBIAN_PACKAGE...
system_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    if ! have apt-get || ! have "${apt[0]}"; then
        say "install $1 with your package manager (in Debian: ${*:2}), then run this again"
        return 1
    fi
    say "installing $1 from the system's packages"
    # One unreachable source fails the update, though the others may have the packages.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${@:2}" >/dev/null
}

need_python() {
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "this needs Python 3.11 or newer, as python3"
}

make_venv() {
    need_python
    python3 -c 'import ensurepip' 2>/dev/null || system_packages "Python's venv" python3-venv
    python3 -m venv "$1"
}

install_checkers() {
    say "installing the linters and pytest into $venv"
    make_venv "$venv"
    "$venv/bin/pip" install -q -r "$root/.dev/requirements.txt" >&2
}

need_checkers() {
    once "$venv" "$(<"$root/.dev/requirements.txt")" install_checkers
}

# wheels DIR REQUIREMENT...: unpacks wheels, without their dependencies, into DIR.
wheels() {
    local python=python3
    if ! python3 -m pip --version &>/dev/null; then
        once "$cache/pip" 1 make_venv "$cache/pip" || return
        python=$cache/pip/bin/python
    fi
    say "pip install ${*:2}"
    PIP_ROOT_USER_ACTION=ignore "$python" -m pip install -q --disable-pip-version-check --no-user \
        --no-deps --no-compile --upgrade --target "$@" >&2
}

# need_wheels NAME KEY REQUIREMENT...: the same, once for each KEY, into $cache/NAME.
need_wheels() {
    once "$cache/$1" "$2" wheels "$cache/$1" "${@:3}"
}

# from_conda DIR ARGUMENT...: makes DIR anew, as an environment of conda-forge's packages.
from_conda() {
    say "fetching from conda-forge: ${*:2}"
    rm -rf "$1"
    micromamba create -q -y --override-channels -c conda-forge -p "$@" >&2
}

need_libclang() {
    local pinned
    pinned=$(grep '^libclang' "$root/.dev/requirements.txt")
    need_python
    need_wheels libclang "$pinned" "$pinned"
}

# Sets cmake4, the folder of its programs.
need_cmake4() {
    need_wheels cmake4 4.1 'cmake==4.1.*'
    cmake4=$cache/cmake4/cmake/data/bin
}

need_cmake() {
    have cc || system_packages "a C compiler" gcc libc6-dev
    if ! have ninja; then
        need_wheels ninja 1.13 'ninja==1.13.*'
        PATH=$cache/ninja/bin:$PATH
    fi
    if ! have cmake ||
        ! printf '3.25\n%s\n' "$(cmake --version | grep -om1 '[0-9][0-9.]*')" | sort -CV; then
        need_cmake4
        PATH=$cmake4:$PATH
    fi
}

need_cxx() {
    have c++ || system_packages "a C++ compiler" g++
}

have_criterion() {
    cc -E -x c - <<<'#include <criterion/criterion.h>' &>/dev/null
}

toolkit_from_wheels() {
    say "no toolkit of CUDA 12 or newer was found, so NVIDIA's wheels will stand in for one"
    wheels "$cache/toolkit" 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-crt==13.0.*' \
        'nvidia-cuda-nvrtc==13.0.*' 'nvidia-nvjitlink==13.0.*' 'nvidia-cuda-nvcc==13.0.*' \
        'nvidia-nvvm==13.0.*' 'nvidia-cuda-cccl==13.0.*' 'nvidia-curand==10.4.0.*'
    ln -sfn lib "$cache/toolkit/nvidia/cu13/lib64"
    ln -sf libcudart.so.13 "$cache/toolkit/nvidia/cu13/lib/libcudart.so"
}

nvml_wheel() {
    [[ $1 == 12.* ]] && echo "nvidia-nvml-dev-cu12==$1.*" || echo "nvidia-nvml-dev==$1.*"
}

# Prints CUDA_VERSION from the cuda.h in a toolkit, or nothing.
version_of() {
    awk '$1 == "#define" && $2 == "CUDA_VERSION" { print $3 + 0 }' "$1/include/cuda.h" 2>/dev/null ||
        true
}

# Sets toolkit (its root), cuda_include, cuda_lib, cuda_release and nvml_include, which may be empty.
need_toolkit() {
    [[ ! -v cuda_release ]] || return 0
    local nvcc_root=/usr/local/cuda version
    ! have nvcc || nvcc_root=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
    for toolkit in ${CUDA_HOME:+"$CUDA_HOME"} ${CUDA_PATH:+"$CUDA_PATH"} "$nvcc_root" \
        "$nvcc_root/targets/$(uname -m)-linux" /usr/local/cuda /opt/cuda; do
        version=$(version_of "$toolkit")
        ((version < 12000)) || break
    done
    if ((version < 12000)); then
        once "$cache/toolkit" 13.0 toolkit_from_wheels
        toolkit=$cache/toolkit/nvidia/cu13
        version=$(version_of "$toolkit")
    fi
    cuda_include=$toolkit/include cuda_lib=$toolkit/lib64
    [[ -d $cuda_lib ]] || cuda_lib=$toolkit/lib
    cuda_release=$((version / 1000)).$((version % 1000 / 10))

    nvml_include=$cuda_include
    if [[ ! -f $cuda_include/nvml.h ]]; then
        nvml_include=''
        if optional "nvml.h could not be fetched, so NVML gets no wrappers" \
            need_wheels "nvml-$cuda_release" 1 "$(nvml_wheel "$cuda_release")"; then
            nvml_include=$(find "$cache/nvml-$cuda_release" -name nvml.h -printf %h)
        fi
    fi
}

# The benchmarks' peer is a newer CUB than the toolkit may have. Sets cccl_include.
need_cccl() {
    need_wheels cccl 13.2 'nvidia-cuda-cccl==13.2.*'
    cccl_include=$cache/cccl/nvidia/cu13/include/cccl
}

# configure DIR [CMAKE_OPTION...]
configure() {
    local dir=$1
    shift
    need_cmake
    need_toolkit
    cmake -S "$root" -B "$dir" -G Ninja --log-level=WARNING -DCULVERT_WERROR=ON \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCULVERT_CUDA_INCLUDE_DIR="$cuda_include" \
        -DCULVERT_NVML_INCLUDE_DIR="$nvml_include" "$@" >/dev/null
}

configure_with_benchmarks() {
    need_cxx
    need_cccl
    configure "$@" -DBUILD_TESTING=ON -DCULVERT_CCCL_INCLUDE_DIR="$cccl_include"
}

configure_with_tests() {
    need_cmake
    have_criterion || system_packages Criterion libcriterion-dev
    configure_with_benchmarks "$@" -DCULVERT_CRITERION=ON
}
