//! The resolution of the process's timers.

use windows_sys::Win32::Media::{TIMERR_NOERROR, timeBeginPeriod, timeEndPeriod};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, PROCESS_POWER_THROTTLING_CURRENT_VERSION,
    PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION, PROCESS_POWER_THROTTLING_STATE, ProcessPowerThrottling,
    SetProcessInformation,
};

const PERIOD_MS: u32 = 1;

/// Windows counts these, so a game's own request is not disturbed.
#[derive(Debug)]
pub struct TimerRequest {
    is_granted: bool,
}

impl TimerRequest {
    pub fn new() -> Self {
        honour_while_hidden();
        // SAFETY: it takes no pointers.
        Self { is_granted: unsafe { timeBeginPeriod(PERIOD_MS) } == TIMERR_NOERROR }
    }
}

impl Drop for TimerRequest {
    fn drop(&mut self) {
        if self.is_granted {
            // SAFETY: it takes no pointers.
            unsafe { timeEndPeriod(PERIOD_MS) };
        }
    }
}

/// Windows 11 ignores the request of a program whose window is minimised or covered, as a server's usually is.
/// Earlier versions refuse this call, and have no need of it.
fn honour_while_hidden() {
    let state = PROCESS_POWER_THROTTLING_STATE {
        Version: PROCESS_POWER_THROTTLING_CURRENT_VERSION,
        ControlMask: PROCESS_POWER_THROTTLING_IGNORE_TIMER_RESOLUTION,
        StateMask: 0,
    };
    let size = size_of_val(&state) as u32;
    // SAFETY: `state` is the struct of this class, with its size, and outlives the call.
    unsafe {
        SetProcessInformation(GetCurrentProcess(), ProcessPowerThrottling, (&raw const state).cast(), size)
    };
}
