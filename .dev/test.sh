# ./dev test: every check, in stages. Sourced by ./dev.

stages=(lint generator c bindings address thread)

# A stage leaves "passed failed skipped" in files named *.count under $CULVERT_TEST_RESULTS.

stage_lint() {
    need_mpi
    command_lint
    echo 1 0 0 >"$CULVERT_TEST_RESULTS/lint.count"
}

stage_generator() {
    need_python
    need_cmake
    need_toolkit
    have c++ || system_packages "a C++ compiler" g++
    have pkg-config || system_packages pkg-config pkg-config
    if have micromamba && [[ $(uname -m) == x86_64 ]]; then
        need_releases
        export CULVERT_TEST_RELEASES=$releases_dir
    elif [[ ${CULVERT_REQUIRE_RELEASES:-} == 1 ]]; then
        die "checking every CUDA release needs micromamba, on x86-64"
    else
        say "no micromamba: the model is checked against the installed CUDA $cuda_release only"
    fi
    # CMake 4, beside whichever the machine has.
    once "$cache/cmake4" 4.1 wheels "$cache/cmake4" 'cmake==4.1.*'
    CULVERT_TEST_CMAKE4=$cache/cmake4/cmake/data/bin/cmake CULVERT_TEST_TOOLKIT=$toolkit \
        CULVERT_TEST_NVML=$nvml_include "$venv/bin/pytest" -q -rs -p no:cacheprovider \
        -n "$jobs" --dist loadgroup -c generator/pyproject.toml --rootdir generator generator/tests
}

# build_and_test DIR [CMAKE_OPTION...]
build_and_test() {
    configure_with_tests "$@"
    cmake --build "$1" -j "$jobs" -- --quiet
    ctest --test-dir "$1" -j "$jobs" --output-on-failure --no-tests=error
}

stage_c() {
    build_and_test "$build"
    say "compiling the benchmarks"
    cmake --build "$build" -j "$jobs" --target benchmarks -- --quiet
}

sanitized() {
    build_and_test "$build/$1" -DCULVERT_SANITIZE="$2" -DCULVERT_PRECOMPILE=OFF \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O1
}

stage_address() { sanitized address address,undefined; }
stage_thread() { sanitized thread thread; }

command_test() {
    local stage status start counts total=(0 0 0) summary=()
    for stage in "$@"; do
        [[ " ${stages[*]} " == *" $stage "* ]] || die "no stage is named $stage: ${stages[*]}"
    done
    (($#)) || set -- "${stages[@]}"
    for stage in "$@"; do
        say "test stage: $stage"
        start=$SECONDS
        export CULVERT_TEST_RESULTS=$build/results/stage-$stage
        rm -rf "$CULVERT_TEST_RESULTS" && mkdir -p "$CULVERT_TEST_RESULTS"
        # Under `if` or `||`, set -e would not hold inside the stage.
        set +e
        (set -e && "stage_$stage")
        status=$?
        set -e
        read -ra counts < <(find "$CULVERT_TEST_RESULTS" -name '*.count' -exec cat {} + |
            awk '{ p += $1; f += $2; s += $3 } END { print p + 0, f + 0, s + 0 }')
        # A stage that stops before its tests, as when the build breaks, is one failure.
        ((status == 0 || counts[1] > 0)) || counts[1]=1
        total=($((total[0] + counts[0])) $((total[1] + counts[1])) $((total[2] + counts[2])))
        summary+=("$(printf '%-10s %5d s  %d ok, %d not ok, %d not run' "$stage" \
            $((SECONDS - start)) "${counts[@]}")")
    done
    printf '%s\n' "${summary[@]}"
    echo "${total[0]} passed, ${total[1]} failed, ${total[2]} skipped"
    ((total[1] == 0))
}
