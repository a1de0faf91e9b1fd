//! Which instant is shown.

use std::time::Duration;

use super::*;
use crate::ViewSettings;

#[test]
fn shown_speed_is_within_two_percent_at_any_send_rate_frame_rate_and_latency() {
    let even = |fps: f64| (1.0 / fps, 1.0 / fps);
    for view in [View::Buffered, View::Present, View::Spectator] {
        for send_hz in [10.0, 30.0, 60.0, 240.0] {
            for frame_s in [even(30.0), even(60.0), even(144.0), (0.005, 0.04)] {
                for transit_s in [0.0, 0.075, 0.4] {
                    let (send_interval_s, jitter_s) = (1.0 / send_hz, transit_s / 10.0);
                    let mut rig =
                        Rig { send_interval_s, frame_s, transit_s, jitter_s, loss: 0.02, ..Rig::new(view) };
                    let frames = rig.run(6.0, straight(100.0));
                    let worst = largest(speeds_mps(&frames).map(|speed| (speed - 100.0).abs()));
                    assert!(
                        worst < 2.0,
                        "{worst}% in {view:?}, {send_hz} Hz, frames {frame_s:?}, {transit_s} s"
                    );
                }
            }
        }
    }
}

#[test]
fn a_constant_offset_between_the_clocks_changes_nothing() {
    let positions = |sender_clock_s, viewer_clock_s| {
        let mut rig = Rig { sender_clock_s, viewer_clock_s, ..Rig::new(View::Buffered) };
        rig.run(10.0, turning).into_iter().map(|frame| frame.shown.position)
    };
    for (sender_s, viewer_s) in [(3600.0, 0.0), (-0.3, 0.0), (0.0, 60.0 * 86_400.0)] {
        assert_below!(
            largest(positions(sender_s, viewer_s).zip(positions(0.0, 0.0)).map(|(a, b)| a.distance(b))),
            1e-3
        );
    }
}

#[test]
fn the_delay_is_back_to_normal_after_a_freeze_or_slow_frames_without_overshoot() {
    let disturbances: [fn(&mut Rig); 3] = [
        |rig| rig.blocked_until_s = rig.now_s + 2.0,
        |rig| rig.next_send_s += 2.0,
        |rig| {
            let usual = std::mem::replace(&mut rig.frame_s, (1.0, 1.0));
            rig.run(5.0, turning);
            rig.frame_s = usual;
        },
    ];
    for disturb in disturbances {
        let mut rig = Rig { transit_s: 0.075, ..Rig::new(View::Buffered) };
        let normal_s = last(&rig.run(10.0, turning)).stats.delay_s;
        disturb(&mut rig);
        let frames = rig.run(10.0, turning);
        assert_below!((last(&frames).stats.delay_s - normal_s).abs(), 0.005);
        assert_below!(largest(frames.iter().map(|frame| normal_s - frame.stats.delay_s)), 0.005);
    }
}

#[test]
fn the_delay_follows_a_step_of_latency_both_ways_within_five_seconds() {
    let mut rig = Rig { transit_s: 0.03, ..Rig::new(View::Buffered) };
    rig.run(20.0, turning);
    for transit_s in [0.4, 0.03] {
        rig.transit_s = transit_s;
        let frames = rig.run(5.0, turning);
        assert_below!((last(&frames).stats.delay_s - transit_s - 0.045).abs(), 0.02);
        assert_below!(jolt_m(&frames), 0.02);
        rig.run(20.0, turning);
    }
}

#[test]
fn a_lone_track_recovers_from_a_step_of_either_clock() {
    // A step of seconds looks like a stalled link, and is eased out at no less than half speed.
    for (step_s, within_s) in
        [(0.2, 5.0), (-0.2, 5.0), (3.0, 12.0), (-3.0, 12.0), (3600.0, 5.0), (-3600.0, 5.0)]
    {
        for at_sender in [true, false] {
            let mut rig = Rig::new(View::Buffered);
            rig.run(10.0, turning);
            *(if at_sender { &mut rig.sender_clock_s } else { &mut rig.viewer_clock_s }) = step_s;
            rig.run(within_s, turning);
            let frames = rig.run(2.0, turning);
            let true_s = |frame: &Frame| frame.shown.time.as_secs_f64() - rig.sender_clock_s;
            let error_m = largest(
                frames.iter().map(|frame| frame.shown.position.distance(turning(true_s(frame)).position)),
            );
            let lag_s = largest(frames.iter().map(|frame| frame.now_s - true_s(frame)));
            assert!(
                error_m < 0.01 && (0.1..0.35).contains(&lag_s),
                "{error_m} m, {lag_s} s: {step_s} s, {at_sender}"
            );
        }
    }
}

#[test]
fn a_change_of_view_is_gentle_and_lands_exactly() {
    let mut rig = Rig { transit_s: 0.15, ..Rig::new(View::Buffered) };
    let mut frames = rig.run(5.0, turning);
    for view in [View::Present, View::Spectator, View::Buffered, View::Present] {
        rig.track.set_view(view);
        frames.extend(rig.run(4.0, turning));
        assert_below!((last(&frames).stats.delay_s - last(&frames).stats.target_delay_s).abs(), 0.002);
    }
    assert_eq!(last(&frames).shown.time, at(rig.now_s));
    assert!(runs_forwards(&frames));
    assert_below!(jolt_m(&frames[60..]), 0.02);
}

#[test]
fn a_spectator_never_predicts_while_states_flow() {
    let mut rig = Rig { jitter_s: 0.07, loss: 0.2, ..Rig::new(View::Spectator) };
    assert!(rig.run(30.0, turning).iter().all(|frame| !frame.stats.extrapolating));
}

#[test]
fn the_delay_keeps_to_its_limits_and_its_offset() {
    let delay_s = |settings: ViewSettings, view, jitter_s| {
        let track = Track::with_settings(view, &settings, &[]).unwrap();
        last(&Rig { track, transit_s: 0.2, jitter_s, ..Rig::new(view) }.run(20.0, turning)).stats.delay_s
    };
    let patient = ViewSettings { min_delay: Duration::from_millis(300), ..ViewSettings::default() };
    assert_below!((delay_s(patient, View::Buffered, 0.0) - 0.5).abs(), 0.001);
    let hasty = ViewSettings { max_delay: Duration::ZERO, ..ViewSettings::default() };
    assert_below!(
        delay_s(hasty, View::Buffered, 0.15),
        delay_s(ViewSettings::default(), View::Buffered, 0.15) - 0.03
    );
    let ahead = ViewSettings { time_offset_s: 0.02, ..ViewSettings::default() };
    assert_eq!(delay_s(ahead, View::Present, 0.0), -0.02);
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let settings = ViewSettings { snap_distance_m: f64::NAN, ..ViewSettings::default() };
    let error = Track::with_settings(View::Auto, &settings, &[]).unwrap_err();
    assert_eq!(error.to_string(), "the view setting snap_distance_m must be zero or more");
}

#[test]
fn auto_shows_the_present_only_when_near_and_fresh() {
    let mut rig = Rig::new(View::Auto);
    for (range_m, transit_s, view) in [
        (1100.0, 0.08, View::Buffered),
        (900.0, 0.08, View::Present),
        (1100.0, 0.5, View::Present),
        (900.0, 0.7, View::Buffered),
        (900.0, 0.5, View::Buffered),
        (900.0, 0.3, View::Present),
        (1300.0, 0.3, View::Buffered),
    ] {
        rig.track.set_range_m(range_m);
        rig.transit_s = transit_s;
        assert_eq!(last(&rig.run(5.0, turning)).stats.view, view, "at {range_m} m and {transit_s} s");
    }
}

#[test]
fn a_buffer_that_a_loaded_link_has_starved_is_refilled_within_three_seconds() {
    let mut noise = Noise(9);
    let waves: Vec<_> = (0..12).map(|_| (3.0 + 25.0 * noise.next().abs(), 3.0 * noise.next())).collect();
    let bumpy = |seconds: f64| {
        let sway_m =
            waves.iter().map(|(rate, phase)| 8.0 * libm::sin(rate * seconds + phase) / (rate * rate));
        Motion::at([40.0 * seconds, sway_m.sum(), 0.0])
    };
    let mut rig = Rig::new(View::Buffered);
    rig.run(10.0, bumpy);
    rig.transit_s += 0.09;
    rig.run(3.0, bumpy);
    let frames = rig.run(2.0, bumpy);
    assert!(frames.iter().filter(|frame| frame.stats.extrapolating).count() < frames.len() / 10);
}
