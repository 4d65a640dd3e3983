# ./dev bundle: what a GPU host needs to run the tests, benchmarks and examples. Sourced by ./dev.

# Every host has its own of these, and the driver must be the host's.
host_libraries='^(ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|cuda|nvidia-ml)\.so)'
large_nvidia_libraries='^lib(cublas|cufft|curand|cusolver|cusparse|nccl|nvrtc|nvJitLink)'

command_bundle() {
    local dir='' only=. with_nvidia=0
    while (($#)); do
        case $1 in
        --only) only=${2:?--only needs a pattern} && shift ;;
        --with-nvidia) with_nvidia=1 ;;
        -*) die "bundle has no option $1" ;;
        *) dir=$(realpath -m "$1") ;;
        esac
        shift
    done
    [[ -n $dir ]] || die "bundle needs a folder"
    if [[ ! -f $dir/.bundle ]] && [[ -e $dir/bin || -e $dir/lib || -e $dir/share || -e $dir/run ]]; then
        die "$dir has a bin, lib, share or run that no bundle made; choose another folder"
    fi

    local list programs name path
    configure_with_tests "$build"
    list=$(only=$only awk '$2 ~ ENVIRON["only"]' "$build/programs.list")
    [[ -n $list ]] || die "no program matches $only"
    mapfile -t programs < <(awk '{ print $3 }' <<<"$list" | sort -u)
    cmake --build "$build" -j "$jobs" --target culvert culvert-info "${programs[@]}" >&2

    rm -rf "${dir:?}"/{bin,lib,share,results,cache}
    mkdir -p "$dir"/{bin,lib} && touch "$dir/.bundle"
    printf '%s\n' "$list" >"$dir/programs.list"
    cp "$build/run" "$dir/"
    [[ ! -d $build/share ]] || cp -r "$build/share" "$dir/"
    for name in culvert-info "${programs[@]}"; do
        cp "$build/bin/$name" "$dir/bin/"
    done
    cp -P "$build"/lib/*.so* "$dir/lib/"

    while read -r name _ path; do
        [[ $name =~ $host_libraries || -e $dir/lib/$name ]] && continue
        [[ $name =~ $large_nvidia_libraries ]] && ((!with_nvidia)) && continue
        cp -L "${path% (0x*}" "$dir/lib/$name"
    done < <(cd "$build/bin" && ldd "${programs[@]/#/./}" | grep ' => /')
    find "$dir"/{bin,lib} -type f -exec strip --strip-unneeded {} +

    # The library loads these itself, so ldd does not list them.
    local loaded=("libcudart.so.${cuda_release%.*}")
    ((!with_nvidia)) || loaded+=(lib{nvrtc,nvJitLink}".so.${cuda_release%.*}"
        "libnvrtc-builtins.so.$cuda_release")
    for name in "${loaded[@]}"; do
        cp -L "$cuda_lib/$name" "$dir/lib/"
    done
    say "$dir holds $(du -sh "$dir" | cut -f1); there, try ./run test and ./run bench"
}
