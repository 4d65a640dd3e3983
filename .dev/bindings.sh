# What ./dev does for the Python package and the Rust crate. Sourced by ./dev.

python_package=$root/src/bindings/python
rust_crate=$root/src/bindings/rust

rust_is_recent() {
    have cargo && have rustfmt && have cargo-clippy &&
        printf '1.82\n%s\n' "$(cargo --version | cut -d' ' -f2)" | sort -CV
}

install_rust() {
    say "installing Rust from conda-forge into $cache/rust"
    micromamba create -q -y -p "$cache/rust" --override-channels -c conda-forge 'rust>=1.82' >&2
}

need_rust() {
    rust_is_recent || PATH=$cache/rust/bin:$HOME/.cargo/bin:$PATH
    if ! rust_is_recent; then
        if have micromamba; then
            once "$cache/rust" 1.82 install_rust
        else
            system_packages Rust cargo rustfmt rust-clippy
        fi
    fi
    rust_is_recent || die "the crate needs Rust 1.82 or newer, with rustfmt and clippy"
    export CARGO_TARGET_DIR=$build/cargo
}

# Checks the crate against the library that the stage has built.
lint_rust() {
    need_rust
    cargo fmt --manifest-path "$rust_crate/Cargo.toml" --check
    CULVERT_PREFIX=$1 cargo clippy -q --offline --manifest-path "$rust_crate/Cargo.toml" \
        --all-targets -- -D warnings
}

stage_bindings() {
    local dir=$build/bindings
    need_python
    have git || system_packages git git
    once "$cache/numpy" 2.3 wheels "$cache/numpy" 'numpy==2.3.*'
    configure_with_tests "$dir" -DCULVERT_PRECOMPILE=OFF
    cmake --build "$dir" -j "$jobs" --target culvert culvert_fake_cuda -- --quiet
    lint_rust "$dir"
    CULVERT_LIBRARY=$dir/lib/libculvert.so CULVERT_CUDA_LIBRARY=$dir/lib/libculvert_fake_cuda.so \
        CULVERT_CACHE_DIR=$dir/cache CULVERT_REQUIRE_GPU=1 PYTHONPYCACHEPREFIX=$dir/pycache \
        PYTHONPATH=$python_package:$cache/numpy \
        "$venv/bin/pytest" -q -rs -n "$jobs" --dist loadfile tests/bindings
}
