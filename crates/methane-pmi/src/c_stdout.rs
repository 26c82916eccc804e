//! Keeps what a C program prints from being lost when its rank is killed.

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> usize;
}

/// Under a launcher, output goes to a pipe, where the C library would hold back whole lines.
pub(crate) fn buffer_by_line() {
    // SAFETY: the C library keeps its standard streams valid and locks them itself. A null buffer
    // changes the mode alone, which glibc and musl allow at any time.
    unsafe {
        let is_unbuffered = __fbufsize(stdout) == 1;
        if !is_unbuffered {
            libc::fflush(stdout);
            libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
        }
    }
}

pub(crate) fn flush() {
    // SAFETY: the C library keeps its standard streams valid and locks them itself.
    unsafe { libc::fflush(stdout) };
}
