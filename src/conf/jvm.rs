//! The JVM's system properties, which Hadoop lets a value refer to.

use std::env;
use std::ffi::CStr;
use std::mem::MaybeUninit;

/// What a JVM started here would hold under `name`, for the properties that do not describe the JVM itself.
pub(crate) fn property(name: &str) -> Option<String> {
    let fixed = match name {
        "user.name" => return account().map(|account| account.name).or_else(|| env::var("USER").ok()),
        "user.home" => return account().map(|account| account.home).or_else(|| env::var("HOME").ok()),
        "user.dir" => return env::current_dir().ok()?.into_os_string().into_string().ok(),
        "java.home" => return env::var("JAVA_HOME").ok(),
        "hadoop.home.dir" => return env::var("HADOOP_HOME").ok(),
        "java.io.tmpdir" => "/tmp",
        "file.separator" => "/",
        "path.separator" => ":",
        "line.separator" => "\n",
        "os.name" if cfg!(target_os = "linux") => "Linux",
        "os.arch" if cfg!(target_arch = "x86_64") => "amd64",
        "os.arch" => env::consts::ARCH,
        _ => return None,
    };
    Some(fixed.to_owned())
}

struct Account {
    name: String,
    home: String,
}

/// The JVM asks the password database. `USER` and `HOME` say something else in a YARN container.
fn account() -> Option<Account> {
    let mut entry = MaybeUninit::<libc::passwd>::uninit();
    let mut strings = vec![0; 16 << 10];
    let mut found = std::ptr::null_mut();
    // SAFETY: every pointer is to live memory of the stated size. `found` is null or points to the filled
    // `entry`, whose fields are NUL-terminated strings within `strings`.
    unsafe {
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found);
        let entry = found.as_ref()?;
        let text = |field| CStr::from_ptr(field).to_string_lossy().into_owned();
        Some(Account { name: text(entry.pw_name), home: text(entry.pw_dir) })
    }
}
