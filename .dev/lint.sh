# ./dev format and ./dev lint. Sourced by ./dev.

# Fills c_files and python_files from the arguments, or else from the whole tree.
select_files() {
    local file files=("$@")
    (($#)) || files=(bench examples generator include kernels src tests)
    c_files=() python_files=()
    for file in "$@"; do
        [[ -e $file ]] || die "no such file: $file"
    done
    while IFS= read -r -d '' file; do
        case $file in
        *.c | *.h | *.cpp | *.cu | *.cuh) c_files+=("$file") ;;
        *.py | *.pyi) python_files+=("$file") ;;
        esac
    done < <(find "${files[@]}" -name build -prune -o -type f -print0 2>/dev/null | sort -z)
}

command_format() {
    need_checkers
    select_files "$@"
    ((${#c_files[@]} == 0)) || "$venv/bin/clang-format" -i "${c_files[@]}"
    if ((${#python_files[@]})); then
        "$venv/bin/ruff" check -q --select I --fix "${python_files[@]}"
        "$venv/bin/ruff" format -q "${python_files[@]}"
    fi
}

# Runs clang-tidy on each file named on standard input; the arguments follow the file's name.
tidy() {
    xargs -0 -r -P "$jobs" -I{} "$venv/bin/clang-tidy" --quiet {} "$@" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated/d; /Processing file/d'
}

# Only sources that CMake writes include such a header.
is_outermost_kernel() {
    [[ $1 == kernels/* ]] && ! grep -rqF "#include \"${1#kernels/}\"" kernels
}

command_lint() {
    local file failed=0 host=() device=() extension=()
    need_checkers
    select_files "$@"
    if ((${#python_files[@]})); then
        say "ruff and mypy"
        "$venv/bin/ruff" format -q --diff "${python_files[@]}" || failed=1
        "$venv/bin/ruff" check -q "${python_files[@]}" || failed=1
        "$venv/bin/mypy" --strict --config-file generator/pyproject.toml \
            --cache-dir "$build/mypy" generator/src || failed=1
        "$venv/bin/mypy" --strict --cache-dir "$build/mypy-bindings" "$python_package/culvert" ||
            failed=1
        # Matplotlib is installed only for those who draw the chart.
        "$venv/bin/mypy" --strict --ignore-missing-imports --cache-dir "$build/mypy" bench/report ||
            failed=1
    fi
    if ((${#c_files[@]})); then
        say "clang-format and clang-tidy"
        "$venv/bin/clang-format" --dry-run -Werror "${c_files[@]}" || failed=1
        configure_with_tests "$build"
        # A header is checked through the files that include it.
        for file in "${c_files[@]}"; do
            case $file in
            # These are built only where their library's header is.
            *tests/libraries/*.c | *examples/nccl/*.c)
                ! grep -qF "$file" "$build/compile_commands.json" || host+=("$file")
                ;;
            *bindings/python/*.c) extension+=("$file") ;;
            *.c | *.cpp) host+=("$file") ;;
            *.cu) device+=("$file") ;;
            *.cuh) if (($#)) || is_outermost_kernel "$file"; then device+=("$file"); fi ;;
            esac
        done
        local includes=(-Iinclude -Igenerated/include -I"$build/include" -I"$build/private" -Isrc
            -Ikernels -Itests -Ibench -isystem "$cccl_include" -isystem "$cuda_include"
            ${nvml_include:+-isystem "$nvml_include"})
        ((${#host[@]} == 0)) || printf '%s\0' "${host[@]}" |
            tidy -p "$build" "${includes[@]/#/--extra-arg=}" || failed=1
        if ((${#extension[@]})); then
            need_python_headers
            printf '%s\0' "${extension[@]}" |
                tidy -- -std=c11 "${includes[@]}" -isystem "$python_include" || failed=1
        fi
        # The path-sensitive analyzer takes minutes on each file of templates, so it sees C only.
        ((${#device[@]} == 0)) || printf '%s\0' "${device[@]}" |
            tidy '--checks=-clang-analyzer-*' -- -x cuda -std=c++17 --cuda-path="$toolkit" \
                --cuda-host-only --cuda-gpu-arch=sm_90 -nocudalib -Wno-unknown-cuda-version \
                "${includes[@]}" || failed=1
    fi
    return "$failed"
}
