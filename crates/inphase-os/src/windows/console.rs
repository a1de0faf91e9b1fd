//! The console's control events, which are what Windows has for signals.

use std::io;
use std::sync::atomic::Ordering;

use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

use super::check;
use crate::stop::{AFTER_DRAINING, AT_ONCE};

pub fn catch_stop_requests() -> io::Result<()> {
    // SAFETY: the handler is a plain function, which any thread may call at any time.
    check(unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) })
}

/// Runs on a thread that Windows starts for each event.
extern "system" fn on_event(event: u32) -> BOOL {
    match event {
        CTRL_C_EVENT | CTRL_CLOSE_EVENT => AT_ONCE.store(true, Ordering::Relaxed),
        CTRL_BREAK_EVENT | CTRL_SHUTDOWN_EVENT => AFTER_DRAINING.store(true, Ordering::Relaxed),
        _ => return FALSE,
    }
    // After these two, Windows ends the process as soon as the handler returns, or else at a time-out of its own.
    if matches!(event, CTRL_CLOSE_EVENT | CTRL_SHUTDOWN_EVENT) {
        loop {
            std::thread::park();
        }
    }
    TRUE
}

#[cfg(test)]
pub fn spawn_stoppable(command: &mut std::process::Command) -> std::process::Child {
    use std::os::windows::process::CommandExt;

    use windows_sys::Win32::System::Console::AllocConsole;
    use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

    // SAFETY: it takes no pointers. It fails, harmlessly, if there is a console to share already.
    unsafe { AllocConsole() };
    command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn().unwrap()
}

#[cfg(test)]
pub fn ask_to_drain(child: &std::process::Child) {
    use windows_sys::Win32::System::Console::GenerateConsoleCtrlEvent;

    // SAFETY: it takes no pointers.
    check(unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, child.id()) }).unwrap();
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_break_asks_to_drain_and_a_closed_console_is_held_open_for_the_stop() {
        let requests = || [&AFTER_DRAINING, &AT_ONCE].map(|flag| flag.load(Ordering::Relaxed));
        assert_eq!((on_event(CTRL_BREAK_EVENT), requests()), (TRUE, [true, false]));
        let closing = std::thread::spawn(|| on_event(CTRL_CLOSE_EVENT));
        while requests() != [true, true] && !closing.is_finished() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(50));
        assert!(!closing.is_finished());
    }
}
