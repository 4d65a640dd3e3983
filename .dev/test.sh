# ./dev test: every check, in stages. Sourced by ./dev.

stages=(lint generator install c bindings docs address thread fuzz arm)

# A stage leaves "passed failed skipped" in files named *.count under $CULVERT_TEST_RESULTS.

count_skip() {
    echo 0 0 1 >>"$CULVERT_TEST_RESULTS/left-out.count"
}

# run_pytest ARGUMENT...
run_pytest() {
    local report=$CULVERT_TEST_RESULTS/pytest.xml status=0
    need_checkers
    PYTHONPYCACHEPREFIX=$build/pycache "$venv/bin/pytest" -q -rs -p no:cacheprovider -n "$jobs" \
        --junitxml="$report" "$@" || status=$?
    python3 - "$report" >"$CULVERT_TEST_RESULTS/pytest.count" <<'END'
import sys, xml.etree.ElementTree as xml
suite = xml.parse(sys.argv[1]).find("testsuite")
ran, failed, errors, skipped = (int(suite.get(k)) for k in "tests failures errors skipped".split())
print(ran - failed - errors - skipped, failed + errors, skipped)
END
    return "$status"
}

stage_lint() {
    # Only one example needs it.
    have mpicc || optional "the MPI example is left out" system_packages MPI libopenmpi-dev ||
        count_skip
    command_lint
    echo 1 0 0 >"$CULVERT_TEST_RESULTS/lint.count"
}

# Runs pytest on tests that build the library themselves.
run_building_tests() {
    need_cmake
    need_toolkit
    need_cxx
    CULVERT_TEST_TOOLKIT=$toolkit CULVERT_TEST_NVML=$nvml_include PYTHONPATH=$root/generator/src \
        run_pytest --dist loadgroup "$@"
}

stage_generator() {
    if optional "the model is checked against one CUDA release only; the others need micromamba" \
        can_fetch_releases; then
        need_releases
        export CULVERT_TEST_RELEASES=$releases_dir
    fi
    try_rust
    run_building_tests generator/tests
}

stage_install() {
    have git || system_packages git git
    have pkg-config || system_packages pkg-config pkg-config
    ! have dpkg || { have dpkg-shlibdeps && have file; } ||
        system_packages "the tools that make a Debian package" dpkg-dev file
    if optional "nvcc 12.0 is left out: it needs micromamba, on x86-64" can_fetch_releases; then
        need_oldest_nvcc
        export CULVERT_TEST_OLDEST_TOOLKIT=$oldest_toolkit
    fi
    need_cmake4
    CULVERT_TEST_CMAKE4=$cmake4/cmake run_building_tests tests/install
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

# sanitized NAME SANITIZERS [CMAKE_OPTION...]
sanitized() {
    build_and_test "$build/$1" -DCULVERT_SANITIZE="$2" -DCULVERT_PRECOMPILE=OFF \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O1 "${@:3}"
}

stage_address() { sanitized address address,undefined; }
# None of these tests calls a further library.
stage_thread() { sanitized thread thread -DCULVERT_WITH_{CUBLAS,CUFFT,NCCL}=OFF; }

need_fuzzer() {
    { have clang && compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*.a" >/dev/null; } ||
        system_packages "Clang and libFuzzer" clang libclang-rt-dev
}

stage_fuzz() {
    local dir=$build/fuzz corpus name length=(-seed=1 -runs=20000)
    if ! optional "the fuzzers are left out" need_fuzzer; then
        count_skip
        return
    fi
    [[ -z ${CULVERT_FUZZ_SECONDS:-} ]] || length=(-max_total_time="$CULVERT_FUZZ_SECONDS")
    command_build fuzzers
    rm -rf "$dir/corpus" && mkdir -p "$dir/corpus"
    shopt -s nullglob
    "$build/bin/fuzz_seeds" "$dir/corpus" "$build"/share/sample_*.fatbin
    for corpus in "$dir"/corpus/*; do
        name=fuzz_${corpus##*/}
        "$build/bin/$name" "${length[@]}" -timeout=20 -artifact_prefix="$dir/$name-" "$corpus" \
            &>"$dir/$name.log" || { tail -n 60 "$dir/$name.log" && return 1; }
        say "$name: $(tail -n 1 "$dir/$name.log")"
        echo 1 0 0 >>"$CULVERT_TEST_RESULTS/fuzz.count"
    done
}

need_arm_tools() {
    { have aarch64-linux-gnu-g++ && have qemu-aarch64; } ||
        system_packages "a cross compiler and QEMU" g++-aarch64-linux-gnu qemu-user
}

stage_arm() {
    local dir=$build/arm
    if [[ $(uname -m) == aarch64 ]] || ! optional "the Arm build is left out" need_arm_tools; then
        count_skip
        return
    fi
    configure "$dir" --toolchain "$root/src/cmake/aarch64.cmake" -DBUILD_TESTING=ON \
        -DCULVERT_CRITERION=OFF -DCULVERT_PRECOMPILE=OFF
    cmake --build "$dir" -j "$jobs" -- --quiet
    # These neither start another program nor load NVRTC, which is there only for x86-64.
    CULVERT_TEST_EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu \
        "$dir/run" test -j "$jobs" 'first_call|(race|races|cpp)\.fake'
}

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
