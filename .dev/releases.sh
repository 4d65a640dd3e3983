# The headers and libraries of each supported CUDA release, which the model is checked against.
# Sourced by ./dev.

releases_dir=$cache/releases

known_releases() {
    "$venv/bin/python" -c 'import json, sys; print(*json.load(open(sys.argv[1]))["releases"])' \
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
    say "fetching CUDA $release from conda-forge"
    rm -rf "$dir"
    micromamba create -q -y -p "$dir" -c conda-forge --no-deps "${packages[@]/%/=$release}" >&2 ||
        die "micromamba could not fetch ${packages[*]} of $release"
    wheels "$dir/wheels" "${from_wheels[@]}"
    cp "$dir"/wheels/nvidia/*/include/*.h "$dir/targets/x86_64-linux/include/"
    rm -r "$dir/wheels"
}

# need_releases [RELEASE...]
need_releases() {
    local release
    need_python
    for release in ${*:-$(known_releases)}; do
        once "$releases_dir/$release" 2 fetch_release "$release" "$releases_dir/$release"
    done
}
