//! Letting a process's short tasks interrupt its cryptography.

use std::{io, time::Duration};

/// Asks for long time slices for the calling thread. Its share of the processor stays the same,
/// but a thread with shorter slices takes the core as soon as it wakes, and not a millisecond or
/// two later. It has that effect from Linux 6.12 on, and none elsewhere.
pub fn lengthen_time_slice(slice: Duration) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let size = size_of::<libc::sched_attr>() as libc::c_uint;
        // SAFETY: the struct is plain integers, and each call touches at most `size` bytes of it.
        let failed = unsafe {
            let mut attributes: libc::sched_attr = std::mem::zeroed();
            libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) != 0 || {
                attributes.sched_runtime = slice.as_nanos() as u64;
                libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    let _ = slice;
    Ok(())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::{fs, thread};

    use super::*;

    #[test]
    fn a_longer_slice_keeps_the_threads_niceness() {
        // The niceness is the seventeenth field after the name.
        let niceness = || {
            let stat = fs::read_to_string("/proc/thread-self/stat").unwrap();
            stat.rsplit_once(')').unwrap().1.split_whitespace().nth(16).unwrap().to_owned()
        };
        let after = thread::spawn(move || {
            // SAFETY: it touches no memory.
            unsafe { libc::nice(40) };
            lengthen_time_slice(Duration::from_millis(10)).unwrap();
            niceness()
        });
        assert_eq!(after.join().unwrap(), "19");
    }
}
