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
            mkdir -p "$dir"
            printf '%s' "$key" >"$dir/.done"
        fi
    } 9>"$dir.lock"
}

# system_packages WHAT DEBIAN_PACKAGE...
system_packages() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    have apt-get || die "install $1 with your package manager, then run this again"
    say "installing $1 from the system's packages"
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${@:2}" >&2
}

make_venv() {
    say "installing the generator's needs and the linters into $venv"
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "the generator needs Python 3.11 or newer"
    python3 -c 'import ensurepip' 2>/dev/null || system_packages "Python's venv" python3-venv
    python3 -m venv "$venv"
    "$venv/bin/pip" install -q -r "$root/.dev/requirements.txt" >&2
}

need_python() {
    once "$venv" "$(<"$root/.dev/requirements.txt")" make_venv
    export PYTHONPATH=$root/generator/src
}

# wheels DIR REQUIREMENT...: unpacks wheels, without their dependencies, into DIR.
wheels() {
    local dir=$1
    shift
    say "fetching $*"
    "$venv/bin/pip" install -q --no-deps --no-compile --upgrade --target "$dir" "$@" >&2
}

install_cmake() {
    say "installing CMake and Ninja into $venv"
    "$venv/bin/pip" install -q 'cmake>=3.25' ninja >&2
}

need_cmake() {
    have cc || system_packages "a C compiler" gcc libc6-dev
    if ! have ninja || ! have cmake ||
        ! printf '3.25\n%s\n' "$(cmake --version | grep -om1 '[0-9][0-9.]*')" | sort -CV; then
        need_python
        once "$venv/with-cmake" 1 install_cmake
        PATH=$venv/bin:$PATH
    fi
}

need_criterion() {
    have c++ || system_packages "a C++ compiler" g++
    cc -E -x c - <<<'#include <criterion/criterion.h>' &>/dev/null ||
        system_packages Criterion libcriterion-dev
}

# Only one example needs it, so a machine that cannot install it goes without.
need_mpi() {
    have mpicc || ! have apt-get || system_packages MPI --no-install-recommends libopenmpi-dev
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

# Sets toolkit (its root), cuda_include, cuda_lib, cuda_release and nvml_include.
need_toolkit() {
    local nvcc_root=/usr/local/cuda version
    ! have nvcc || nvcc_root=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
    for toolkit in ${CUDA_HOME:+"$CUDA_HOME"} ${CUDA_PATH:+"$CUDA_PATH"} "$nvcc_root" \
        "$nvcc_root/targets/$(uname -m)-linux" /usr/local/cuda /opt/cuda; do
        version=$(version_of "$toolkit")
        ((version < 12000)) || break
    done
    if ((version < 12000)); then
        need_python
        once "$cache/toolkit" 13.0 toolkit_from_wheels
        toolkit=$cache/toolkit/nvidia/cu13
        version=$(version_of "$toolkit")
    fi
    cuda_include=$toolkit/include cuda_lib=$toolkit/lib64
    [[ -d $cuda_lib ]] || cuda_lib=$toolkit/lib
    cuda_release=$((version / 1000)).$((version % 1000 / 10))

    nvml_include=$cuda_include
    if [[ ! -f $cuda_include/nvml.h ]]; then
        local dir=$cache/nvml-$cuda_release
        need_python
        once "$dir" 1 wheels "$dir" "$(nvml_wheel "$cuda_release")"
        nvml_include=$(dirname "$(find "$dir" -name nvml.h)")
    fi
}

# The benchmarks' peer is a newer CUB than the toolkit may have. Sets cccl_include.
need_cccl() {
    need_python
    once "$cache/cccl" 13.2 wheels "$cache/cccl" 'nvidia-cuda-cccl==13.2.*'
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

configure_with_tests() {
    need_criterion
    need_cccl
    configure "$@" -DBUILD_TESTING=ON -DCULVERT_CCCL_INCLUDE_DIR="$cccl_include"
}
