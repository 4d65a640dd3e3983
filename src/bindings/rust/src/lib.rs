//! Raw bindings to Culvert. Its own API is at the root, and each of NVIDIA's libraries has a
//! module of checked wrappers, such as [`cuda`]. Names and signatures are those of C.
//!
//! A struct's `Default` is all zeros, with `size` set where the struct begins with its own.
#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

/// Declares a struct or a union from its name, size and alignment and each field's offset, and
/// stops the build unless Rust lays it out just so.
macro_rules! record {
    (sized $name:ident, $($rest:tt)*) => {
        record!(@declare struct $name, $($rest)*);
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a pointer or an optional function.
                Self { size: size_of::<Self>(), ..unsafe { core::mem::zeroed() } }
            }
        }
    };
    ($kind:tt $name:ident, $($rest:tt)*) => {
        record!(@declare $kind $name, $($rest)*);
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a pointer or an optional function.
                unsafe { core::mem::zeroed() }
            }
        }
    };
    (@declare $kind:tt $name:ident, $size:tt, $align:tt, $($at:literal $field:ident: $type:ty),*) => {
        #[repr(C, align($align))]
        #[derive(Clone, Copy)]
        pub $kind $name { $(pub $field: $type),* }
        const _: () = {
            assert!(size_of::<$name>() == $size && align_of::<$name>() == $align);
            $(assert!(core::mem::offset_of!($name, $field) == $at);)*
        };
    };
}

macro_rules! opaque {
    ($($name:ident),*) => {$(
        #[repr(C)]
        pub struct $name {
            _private: [u8; 0],
            _marker: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
        }
    )*};
}

#[allow(unused_imports, clippy::all)]
#[rustfmt::skip]
mod generated;
pub use generated::culvert::*;
pub use generated::*;

/// The CUDA release whose signatures and layouts this crate was compiled with, as in CUDA_VERSION.
/// It equals [`cul_built_cuda_version`] unless another libculvert has been loaded.
pub const CULVERT_CUDA_VERSION: i32 = match i32::from_str_radix(env!("CULVERT_CUDA_VERSION"), 10) {
    Ok(release) => release,
    Err(_) => panic!("the build script gave no release"),
};
