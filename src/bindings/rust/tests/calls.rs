//! Calls through the crate. They need a GPU, or the fake driver in CULVERT_CUDA_LIBRARY.

use culvert_sys::*;
use std::ffi::{c_char, c_void, CStr};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

fn last_message() -> String {
    let mut text = [0 as c_char; CUL_MESSAGE_SIZE as usize];
    unsafe {
        cul_last_message(text.as_mut_ptr(), text.len());
        CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned()
    }
}

#[track_caller]
fn ok(status: cul_status) {
    assert_eq!(status, CUL_OK, "{}", last_message());
}

fn with_stream(test: impl FnOnce(cul_device, cul_stream)) {
    let (mut gpu, mut stream) = Default::default();
    unsafe {
        ok(cul_device_open(0, &mut gpu));
        ok(cul_stream_create(gpu, null(), &mut stream));
        test(gpu, stream);
        ok(cul_device_close(gpu));
    }
}

#[test]
fn the_release_is_that_of_the_library() {
    assert_eq!(CULVERT_CUDA_VERSION, unsafe { cul_built_cuda_version() });
}

#[test]
fn spans_pass_and_return_by_value() {
    with_stream(|_, stream| unsafe {
        let (sent, mut received) = ([1u32, 2, 3, 4], [0u32; 2]);
        let mut buffer = Default::default();
        ok(cul_buffer_create(stream, 16, null(), &mut buffer));
        let span = cul_span_of(buffer, CUL_U32, 0, 4);
        ok(cul_upload(stream, span, sent.as_ptr().cast()));
        let part = cul_span_part(span, 1, 2);
        ok(cul_download(stream, received.as_mut_ptr().cast(), part));
        assert_eq!(received, [2, 3]);
    });
}

#[test]
fn a_default_struct_has_its_size() {
    with_stream(|gpu, _| unsafe {
        let mut properties = cul_device_properties::default();
        ok(cul_device_get_properties(gpu, &mut properties));
        assert_eq!((properties.warp_size, properties.ordinal), (32, 0));
    });
}

#[test]
fn a_failure_has_a_kind_and_a_message() {
    let status = unsafe { cul_stream_wait(Default::default()) };
    assert_eq!(status, CUL_ERROR_INVALID_HANDLE);
    assert_eq!(unsafe { cul_status_kind(status) }, CUL_KIND_INVALID_HANDLE);
    assert!(last_message().contains("cul_stream_wait"));
}

#[test]
fn a_graph_calls_back_at_each_launch_and_releases_once() {
    static TALLY: AtomicU32 = AtomicU32::new(0);
    unsafe extern "C" fn call(data: *mut c_void) {
        (*data.cast::<AtomicU32>()).fetch_add(1, Ordering::SeqCst);
    }
    unsafe extern "C" fn release(data: *mut c_void) {
        (*data.cast::<AtomicU32>()).fetch_add(100, Ordering::SeqCst);
    }
    with_stream(|_, stream| unsafe {
        let (mut graph, mut executable) = Default::default();
        let data = (&raw const TALLY).cast_mut().cast();
        ok(cul_capture_begin(stream));
        ok(cul_launch_host(stream, Some(call), data, Some(release)));
        ok(cul_capture_end(stream, null(), &mut graph));
        ok(cul_graph_instantiate(graph, &mut executable));
        for _ in 0..3 {
            ok(cul_executable_launch(stream, executable));
        }
    });
    ok(unsafe { cul_callbacks_wait(CUL_FOREVER.into()) });
    assert_eq!(TALLY.load(Ordering::SeqCst), 103);
}

#[test]
fn the_driver_takes_the_native_handles_of_the_cores() {
    with_stream(|gpu, stream| unsafe {
        let (mut scope, mut native, mut context) = (Default::default(), null_mut(), null_mut());
        let mut current: cuda::CUcontext = null_mut();
        ok(cul_device_enter(gpu, &mut scope));
        ok(cul_device_native(gpu, &mut context));
        ok(cuda::cul_cuCtxGetCurrent(&mut current));
        assert_eq!(context, current);
        ok(cul_stream_native(stream, &mut native));
        ok(cuda::cul_cuStreamSynchronize(native));
        let status = cuda::cul_cuDeviceGet(&mut 0, 999);
        let expected = cuda::CUDA_ERROR_INVALID_DEVICE as i32;
        assert_eq!(status, cul_status_make(CUL_DOMAIN_CUDA, expected));
        ok(cul_device_leave(scope));
    });
}
