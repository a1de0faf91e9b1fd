//! Motion and link files. Each input is read as both.

#![no_main]

use inphase_fuzz::{as_file, write_seeds};
use inphase_lab::{LinkTrace, MotionTrace};

const SEEDS: [&str; 2] = [
    "t_s,x_m,y_m,z_m,qx,qy,qz,qw,vx_mps,vy_mps,vz_mps,flaps\n0,1,2,3,0,0,0,1,5,0,0,0.5\n0.1,1.5,2,3,0,0,0.6,0.8,5,0,0,1\n",
    "\u{feff}t_s;up_ms;down_ms\r\n0;20,5;\"31\"\r\n0,1;;40\r\n",
];

libfuzzer_sys::fuzz_target!(init: write_seeds("csv", SEEDS), |input: &[u8]| csv(input));

fn csv(bytes: &[u8]) {
    as_file(bytes, |file| {
        if let Ok(trace) = MotionTrace::read(file) {
            let (start_s, end_s) = (trace.start_s(), trace.end_s());
            for t_s in [start_s - 1.0, start_s, start_s.midpoint(end_s), end_s, end_s + 1.0] {
                assert!(
                    trace.position_at(t_s).is_finite() && trace.rotation_at(t_s).is_finite(),
                    "at {t_s} s"
                );
            }
        }
        let Ok(trace) = LinkTrace::read(file) else { return };
        for sent_s in [0.0, 0.3, 1e6] {
            for delay_ms in [trace.up_ms(sent_s), trace.down_ms(sent_s)].into_iter().flatten() {
                assert!(delay_ms.is_finite() && delay_ms >= 0.0, "{delay_ms} ms at {sent_s} s");
            }
        }
    });
}
