# What ./dev does with the Python package and the Rust crate. Sourced by ./dev.

python_package=$root/src/bindings/python
rust_crate=$root/src/bindings/rust

rust_is_recent() {
    have cargo && have rustfmt && have cargo-clippy &&
        printf '1.82\n%s\n' "$(cargo --version | cut -d' ' -f2)" | sort -CV
}

need_rust() {
    export CARGO_TARGET_DIR=$build/cargo
    rust_is_recent || PATH=$cache/rust/bin:$HOME/.cargo/bin:$PATH
    if rust_is_recent; then
        return
    elif have micromamba; then
        once "$cache/rust" 1.82 from_conda "$cache/rust" 'rust>=1.82'
    elif apt-cache show cargo-web &>/dev/null; then
        # Debian 12's recent Rust has these names.
        system_packages Rust cargo-web rustfmt-web rust-web-clippy
    else
        system_packages Rust cargo rustfmt rust-clippy
    fi
    rust_is_recent
}

try_rust() {
    optional "the crate is left out: it needs Rust 1.82, rustfmt and clippy" need_rust ||
        export CULVERT_TEST_WITHOUT_RUST=1
}

# Sets python_include.
need_python_headers() {
    need_python
    python_include=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [[ -f $python_include/Python.h ]] || system_packages "Python's headers" python3-dev
}

# install_package DIR: installs the Python package into DIR/site, on the library built in DIR.
install_package() {
    need_python_headers
    optional "setuptools could not be fetched, so python3's own is used" \
        need_wheels setuptools 80.9 'setuptools==80.9.*' || true
    CULVERT_PREFIX=$1 PYTHONPATH=$cache/setuptools CFLAGS='-Wall -Wextra -Wshadow -Werror' \
        wheels "$1/site" --no-build-isolation "$python_package"
}

# Prints rows with no header, if python3 has NumPy and one of the peers.
bench_python() {
    optional "Python is left out: python3 lacks NumPy, or cuda.bindings, CuPy and PyTorch" \
        python3 -c 'from importlib.util import find_spec as has
exit(not (has("numpy") and any(map(has, ["cuda", "cupy", "torch"]))))' || return 0
    install_package "$build"
    CULVERT_LIBRARY=$build/lib/libculvert.so PYTHONPATH=$build/site${PYTHONPATH:+:$PYTHONPATH} \
        python3 "$root/bench/bindings" "$@" | tail -n +2
}

# Builds the library and the fake driver, and has the bindings load them.
use_fake_driver() {
    local dir=$build/bindings
    configure_with_tests "$dir" -DCULVERT_PRECOMPILE=OFF
    cmake --build "$dir" -j "$jobs" --target culvert culvert_fake_cuda -- --quiet
    need_wheels numpy 2.3 'numpy==2.3.*'
    install_package "$dir"
    export CULVERT_LIBRARY=$dir/lib/libculvert.so CULVERT_CACHE_DIR=$dir/cache \
        CULVERT_CUDA_LIBRARY=$dir/lib/libculvert_fake_cuda.so CULVERT_REQUIRE_GPU=1 \
        CULVERT_PREFIX=$dir PYTHONPATH=$dir/site:$cache/numpy
    try_rust
}

stage_bindings() {
    have git || system_packages git git
    use_fake_driver
    if [[ ! -v CULVERT_TEST_WITHOUT_RUST ]]; then
        cargo fmt --manifest-path "$rust_crate/Cargo.toml" --check
        cargo clippy -q --offline --manifest-path "$rust_crate/Cargo.toml" --all-targets -- \
            -D warnings
    fi
    # Many of the tests start Python.
    unset PYTHONDONTWRITEBYTECODE
    CULVERT_TEST_TOOLKIT=$toolkit run_pytest --dist loadfile tests/bindings
}

stage_docs() {
    use_fake_driver
    CULVERT_TEST_TOOLKIT=$toolkit CULVERT_TEST_CCCL=$cccl_include run_pytest tests/docs
}
