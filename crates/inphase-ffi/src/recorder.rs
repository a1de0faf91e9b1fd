//! Recording sessions to a file, for `inphase inspect` and `inphase export`.

use std::ffi::c_char;
use std::sync::Mutex;

#[cfg(feature = "record")]
use inphase_record::Recorder;

#[cfg(not(feature = "record"))]
use crate::absent::record::Recorder;
use crate::args::text;
use crate::client::{self, InphaseClient};
use crate::handle::{borrow, create, destroy, handle, with};
use crate::server::{self, InphaseServer};
use crate::status::{Failure, InphaseStatus};

/// One file that a server, its clients or both are recorded to, by a thread of its own.
pub struct InphaseRecorder(Mutex<Recorder>);
handle!(InphaseRecorder, Recorder, "recorder");

/// Starts a recording. An earlier one in `file` is kept under another name. A file that holds anything else, or that
/// another recorder is writing, is an error and is left alone.
///
/// If the disk falls many seconds behind, rows are left out. With `waits_for_disk` an update waits instead: for virtual time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_recorder_create(
    file: *const c_char,
    waits_for_disk: bool,
    recorder: *mut *mut InphaseRecorder,
) -> InphaseStatus {
    unsafe {
        create(recorder, || {
            let recorder = Recorder::create(text(file, "file")?)?;
            Ok(if waits_for_disk { recorder.waiting_for_disk() } else { recorder })
        })
    }
}

/// Frees a recorder. Unless it was finished, the recording goes on until its sessions are destroyed too. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_recorder_destroy(recorder: *mut InphaseRecorder) {
    unsafe { destroy(recorder) }
}

/// Records every entity and connection of a server from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_record(
    server: *mut InphaseServer,
    recorder: *const InphaseRecorder,
) -> InphaseStatus {
    unsafe {
        server::with_core(server, |core| {
            borrow(recorder, |recorder| {
                recorder.record_server(core);
                Ok(())
            })
        })
    }
}

/// Records what a client receives, draws and publishes from now on, as the peer `name`. All the peers in one file must
/// belong to one run of one server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_record(
    client: *mut InphaseClient,
    recorder: *const InphaseRecorder,
    name: *const c_char,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            borrow(recorder, |recorder| text(name, "name").map(|name| recorder.record_client(core, name)))
        })
    }
}

/// `INPHASE_ERROR_IO` if the recording has stopped, as on a full disk. Play goes on regardless. It never blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_recorder_status(recorder: *const InphaseRecorder) -> InphaseStatus {
    unsafe { with(recorder, |recorder| recorder.error().map_or(Ok(()), |error| Err(failure(error)))) }
}

/// Ends the recording at each peer's last update, and waits until it is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_recorder_finish(recorder: *mut InphaseRecorder) -> InphaseStatus {
    unsafe { with(recorder, |recorder| recorder.finish().map_err(failure)) }
}

fn failure(error: impl Into<Failure>) -> Failure {
    error.into()
}

#[cfg(feature = "record")]
impl From<inphase_record::Error> for Failure {
    fn from(error: inphase_record::Error) -> Self {
        Self::new(InphaseStatus::InphaseErrorIo, error)
    }
}
