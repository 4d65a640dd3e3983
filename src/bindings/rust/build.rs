//! Finds libculvert, and selects the declarations of the releases that it was built against.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

// src/generated is a link to generated/rust.
include!("src/generated/releases.rs");

fn pkg_config(variable: &str) -> Result<PathBuf, String> {
    let output = Command::new("pkg-config").args(["--variable", variable, "culvert"]).output();
    let output = output.ok().filter(|output| output.status.success());
    let text = output.ok_or("pkg-config does not find culvert")?.stdout;
    // pkgconf writes a space as "\ ".
    let folder = String::from_utf8_lossy(&text).trim().replace("\\ ", " ");
    Ok(folder.into())
}

/// The folders of the library and of its headers.
fn locate() -> Result<(PathBuf, PathBuf), String> {
    let Some(prefix) = env::var_os("CULVERT_PREFIX").map(PathBuf::from) else {
        return Ok((pkg_config("libdir")?, pkg_config("includedir")?));
    };
    let mut folders = ["lib", "lib64"].iter().map(|name| prefix.join(name));
    let found = folders.find(|folder| folder.join("libculvert.so").exists());
    let library = found.ok_or(format!("{} has no lib/libculvert.so", prefix.display()))?;
    Ok((library, prefix.join("include")))
}

/// The release of one of NVIDIA's libraries, if the build wraps it.
fn release_of(config: &str, name: &str) -> Option<u32> {
    let opening = format!("#define CULVERT_{}_VERSION ", name.to_uppercase());
    let mut values = config.lines().filter_map(|line| line.strip_prefix(&opening));
    values.next()?.trim().parse().ok()
}

fn configure(library: &Path, include: &Path) -> Result<(), String> {
    let path = include.join("culvert/config.h");
    let shown = path.display();
    let config = fs::read_to_string(&path).map_err(|error| format!("{shown}: {error}"))?;
    let cuda = release_of(&config, "cuda").ok_or(format!("{shown} states no CUDA release"))?;
    for &(name, release) in RELEASES {
        println!("cargo::rustc-check-cfg=cfg({name}_{release})");
        if release_of(&config, name).is_some_and(|built| built >= release) {
            println!("cargo::rustc-cfg={name}_{release}");
        }
    }
    println!("cargo::rerun-if-changed={shown}");
    println!("cargo::rustc-env=CULVERT_CUDA_VERSION={cuda}");
    println!("cargo::rustc-link-search=native={}", library.display());
    println!("cargo::rustc-link-lib=culvert");
    // For this crate's own examples and tests. Dependent crates get DEP_CULVERT_LIB.
    println!("cargo::rustc-link-arg=-Wl,-rpath,{}", library.display());
    println!("cargo::metadata=lib={}", library.display());
    println!("cargo::metadata=cuda_version={cuda}");
    Ok(())
}

fn main() -> Result<(), String> {
    println!("cargo::rerun-if-env-changed=CULVERT_PREFIX");
    println!("cargo::rerun-if-env-changed=PKG_CONFIG_PATH");
    locate().and_then(|(library, include)| configure(&library, &include)).map_err(|cause| {
        format!("{cause}; set CULVERT_PREFIX to where Culvert is installed or was built")
    })
}
