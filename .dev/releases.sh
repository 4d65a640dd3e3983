# The headers and libraries of each supported CUDA release, which the model is checked against.
# Sourced by ./dev.

releases_dir=$cache/releases

known_releases() {
    python3 -c 'import json, sys; print(*json.load(open(sys.argv[1]))["releases"])' \
        "$root/generated/api/cuda.json"
}

# Leaves include/ and lib/ in DIR/targets/x86_64-linux.
fetch_release() {
    local release=$1 dir=$2 crt=cuda-crt-dev_linux-64
    [[ $release != 12.[01] ]] || crt=cuda-nvcc-dev_linux-64
    local packages=(cuda-cudart-dev_linux-64 cuda-cudart_linux-64 cuda-driver-dev_linux-64 "$crt")
    # What conda-forge lacks for some releases comes from NVIDIA's wheels.
    local from_wheels=("$(nvml_wheel "$release")")
    if [[ $release == 12.0 ]]; then
        from_wheels+=(nvidia-{cuda-nvrtc,nvjitlink}-cu12==12.0.140)
    else
        packages+=(cuda-nvrtc-dev libnvjitlink-dev)
    fi
    from_conda "$dir" --no-deps "${packages[@]/%/=$release}"
    wheels "$dir/wheels" "${from_wheels[@]}"
    cp "$dir"/wheels/nvidia/*/include/*.h "$dir/targets/x86_64-linux/include/"
    rm -r "$dir/wheels"
}

# The releases of cuBLAS and cuFFT in the model, each beside the CUDA release that it came with.
declare -A further_packages=(
    [12.0]='libcublas-dev=12.0.1.189'
    [12.1]='libcublas-dev=12.1.3.1 libcufft-dev=11.0.2.54'
    [12.2]='libcublas-dev=12.2.5.6'
    [12.4]='libcublas-dev=12.4.5.8 libcufft-dev=11.2.1.3'
    [12.6]='libcublas-dev=12.6.4.1 libcufft-dev=11.3.0.4'
    [12.8]='libcublas-dev=12.8.4.1'
    [12.9]='libcublas-dev=12.9.0.13 libcufft-dev=11.4.0.6'
    [13.0]='libcublas-dev=13.1.0.3 libcufft-dev=12.0.0.61'
    [13.1]='libcublas-dev=13.2.1.1 libcufft-dev=12.1.0.78'
    [13.2]='libcublas-dev=13.3.0.5 libcufft-dev=12.2.0.37'
)

# Their headers lie apart, so that the builds against each release stay quick.
fetch_further() {
    local release=$1 dir=$2 packages
    read -ra packages <<<"${further_packages[$release]} cuda-cccl_linux-64=$release"
    from_conda "$dir" --no-deps "${packages[@]}"
}

can_fetch_releases() {
    have micromamba && [[ $(uname -m) == x86_64 ]]
}

need_releases() {
    local release
    for release in $(known_releases); do
        once "$releases_dir/$release" 2 fetch_release "$release" "$releases_dir/$release"
        local further=$releases_dir/further-$release
        [[ ! -v further_packages[$release] ]] ||
            once "$further" "${further_packages[$release]}" fetch_further "$release" "$further"
    done
}

# Sets oldest_toolkit.
need_oldest_nvcc() {
    local dir=$releases_dir/nvcc-12.0
    local packages=(cuda-nvcc-tools cuda-nvcc-impl cuda-{nvcc-dev,cudart-dev,cccl}_linux-64)
    once "$dir" 1 from_conda "$dir" --no-deps "${packages[@]/%/=12.0}"
    oldest_toolkit=$dir/targets/x86_64-linux
}
