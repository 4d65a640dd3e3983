//! Fills a buffer from a kernel that is compiled at run time, sorts it, and checks it on the host.

use culvert_sys::*;
use std::ffi::{c_char, CStr};
use std::process::ExitCode;
use std::ptr::{null, null_mut};

const COUNT: u32 = 1 << 20;
const MULTIPLIER: u32 = 2_654_435_761;
const SOURCE: &CStr = c"__global__ void scramble(unsigned *keys, unsigned count, unsigned by) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) keys[i] = i * by;
}";

struct Failure {
    status: cul_status,
    message: String,
}

fn check(status: cul_status) -> Result<(), Failure> {
    if status == CUL_OK {
        return Ok(());
    }
    let mut text = [0 as c_char; CUL_MESSAGE_SIZE as usize];
    // SAFETY: the message is cut to fit, and always terminated.
    let message = unsafe {
        cul_last_message(text.as_mut_ptr(), text.len());
        CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned()
    };
    Err(Failure { status, message })
}

/// Closing a device ends everything that was made through it.
struct Device(cul_device);

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: any handle may be passed; a wrong one gives an error.
        unsafe { cul_device_close(self.0) };
    }
}

fn argument<T>(value: &T, kind: cul_argument_kind) -> cul_argument {
    cul_argument { value: (value as *const T).cast(), bytes: size_of::<T>(), kind }
}

fn sorted_keys() -> Result<Vec<u32>, Failure> {
    let mut sorted = vec![0u32; COUNT as usize];
    let (mut gpu, mut stream, mut module, mut kernel, mut buffer) = Default::default();
    // SAFETY: each pointer is to a local that outlives the call, and `sorted` is as long as `keys`.
    unsafe {
        check(cul_device_open(0, &mut gpu))?;
        let _open = Device(gpu);
        check(cul_stream_create(gpu, null(), &mut stream))?;
        check(cul_module_compile(gpu, SOURCE.as_ptr(), null(), &mut module, null_mut()))?;
        check(cul_module_get_kernel(module, c"scramble".as_ptr(), &mut kernel))?;
        check(cul_buffer_create(stream, size_of_val(&sorted[..]), null(), &mut buffer))?;

        let keys = cul_span_of(buffer, CUL_U32, 0, COUNT.into());
        let config = cul_launch_config { items: COUNT.into(), ..Default::default() };
        let arguments = [
            argument(&keys, CUL_ARGUMENT_SPAN),
            argument(&COUNT, CUL_ARGUMENT_VALUE),
            argument(&MULTIPLIER, CUL_ARGUMENT_VALUE),
        ];
        check(cul_launch(stream, kernel, &config, arguments.as_ptr(), arguments.len()))?;
        check(cul_sort(stream, keys, keys, null()))?;
        check(cul_download(stream, sorted.as_mut_ptr().cast(), keys))?;
    }
    Ok(sorted)
}

fn main() -> ExitCode {
    let mut expected: Vec<u32> = (0..COUNT).map(|i| i.wrapping_mul(MULTIPLIER)).collect();
    expected.sort_unstable();
    match sorted_keys() {
        Ok(sorted) if sorted == expected => {
            println!("sorted {COUNT} keys, from {} to {}", sorted[0], sorted[sorted.len() - 1]);
            ExitCode::SUCCESS
        }
        Ok(_) => {
            eprintln!("the GPU's order differs from the host's");
            ExitCode::FAILURE
        }
        Err(Failure { status, message }) => {
            eprintln!("{message}");
            // SAFETY: the function is pure.
            let no_gpu = unsafe { cul_status_kind(status) } == CUL_KIND_UNAVAILABLE;
            ExitCode::from(if no_gpu { 77 } else { 1 })
        }
    }
}
