//! Creating a file with an access list of its own. Otherwise it has its folder's, which may let every user read it.

use std::ffi::c_void;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{FALSE, GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_READ,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::check;

pub fn create_private(path: &Path) -> io::Result<File> {
    let name = wide(path)?;
    // The list is protected (P) from what it would inherit, and allows (A) all access (FA) to this user alone.
    let text = wide(format!("D:P(A;;FA;;;{})", current_user()?))?;
    let mut descriptor = Allocation(null_mut());
    // SAFETY: `text` ends in a NUL, and the size is optional.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: FALSE,
    };
    // As with `File::create_new`, a link that leads nowhere is not followed.
    let flags = FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT;
    // SAFETY: `name` ends in a NUL, and `security` and its descriptor outlive the call.
    let handle = unsafe {
        CreateFileW(name.as_ptr(), GENERIC_WRITE, FILE_SHARE_READ, &security, CREATE_NEW, flags, null_mut())
    };
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open, and nothing else has it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

/// The security identifier of the process's user, such as `S-1-5-21-…`.
fn current_user() -> io::Result<String> {
    /// What Windows writes: the identifier follows the struct that points to it.
    #[repr(C)]
    struct User(TOKEN_USER, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let mut token = null_mut();
    // SAFETY: the call fills `token` with a new handle if it succeeds.
    let token = unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        OwnedHandle::from_raw_handle(token)
    };
    let mut user = User(TOKEN_USER::default(), [0; _]);
    let (size, mut written, mut text) = (size_of::<User>() as u32, 0, null_mut());
    // SAFETY: `user` has the size given, and stays in place while its identifier is read. The text is Windows' own.
    unsafe {
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            (&raw mut user).cast(),
            size,
            &mut written,
        ))?;
        check(ConvertSidToStringSidW(user.0.User.Sid, &mut text))?;
        Ok(take_text(text))
    }
}

/// Memory that Windows allocated for us.
struct Allocation(*mut c_void);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `LocalAlloc`, and is freed only here.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
///
/// `text` is from `LocalAlloc`, ends in a NUL, and is not used again.
unsafe fn take_text(text: *mut u16) -> String {
    let _allocation = Allocation(text.cast());
    // SAFETY: reading stops at the NUL.
    let units: Vec<_> = (0..).map(|at| unsafe { *text.add(at) }).take_while(|&unit| unit != 0).collect();
    String::from_utf16_lossy(&units)
}

fn wide(text: impl AsRef<std::ffi::OsStr>) -> io::Result<Vec<u16>> {
    if text.as_ref().encode_wide().any(|unit| unit == 0) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "a file's name cannot hold a NUL"));
    }
    Ok(text.as_ref().encode_wide().chain([0]).collect())
}

#[cfg(test)]
pub fn assert_private(path: &Path) {
    use windows_sys::Win32::Security::Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW;
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW};

    let (name, mut descriptor, mut needed, mut text) = (wide(path).unwrap(), [0u64; 128], 0, null_mut());
    let (size, descriptor, part) =
        (size_of_val(&descriptor) as u32, descriptor.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    // SAFETY: the buffer has the size given, and the text is Windows' own.
    let list = unsafe {
        check(GetFileSecurityW(name.as_ptr(), part, descriptor, size, &mut needed)).unwrap();
        check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor,
            SDDL_REVISION_1,
            part,
            &mut text,
            null_mut(),
        ))
        .unwrap();
        take_text(text)
    };
    // The built-in administrator is written LA. Wine keeps only Unix's mode, and reports the system (SY) beside the owner.
    let user = current_user().unwrap();
    let allowed: Vec<_> = list
        .split(')')
        .filter_map(|entry| Some(entry.rsplit_once(';')?.1))
        .filter(|&who| who != "SY")
        .collect();
    assert!(allowed == [user.as_str()] || (allowed == ["LA"] && user.ends_with("-500")), "{list}");
}
