//! Stand-ins for the parts that a build leaves out. Every function is still exported, so there is one header and one ABI.

#[cfg(not(all(feature = "geometry", feature = "quic", feature = "record")))]
fn left_out<T>(part: &str, feature: &str) -> crate::status::Outcome<T> {
    let problem = format_args!("this library was built without {part}: turn on its `{feature}` feature");
    Err(crate::status::Failure::new(crate::status::InphaseStatus::InphaseErrorUnsupported, problem))
}

#[cfg(not(feature = "quic"))]
pub(crate) mod quic {
    use std::sync::LazyLock;
    use std::time::Instant;

    use inphase::{Client, LocalTime, Server};

    use crate::client::config::InphaseClientConfig;
    use crate::server::config::InphaseServerConfig;
    use crate::status::Outcome;
    use crate::transport::Session;

    pub(crate) fn now() -> LocalTime {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        LocalTime::ZERO + ORIGIN.elapsed()
    }

    pub(crate) unsafe fn connect(_: &str, _: &InphaseClientConfig, _: Client) -> Outcome<Session<Client>> {
        super::left_out("a transport", "quic")
    }

    pub(crate) unsafe fn listen(
        _: &str,
        _: &InphaseServerConfig,
        _: impl Fn() -> Outcome<Server>,
    ) -> Outcome<Session<Server>> {
        super::left_out("a transport", "quic")
    }
}

#[cfg(not(feature = "record"))]
pub(crate) mod record {
    use inphase::{Client, Server};

    use crate::status::{Failure, Outcome};

    pub(crate) enum Recorder {}

    impl Recorder {
        pub(crate) fn create(_: &str) -> Outcome<Self> {
            super::left_out("recording", "record")
        }

        pub(crate) fn waiting_for_disk(&self) -> Self {
            match *self {}
        }

        pub(crate) fn record_server(&self, _: &mut Server) {
            match *self {}
        }

        pub(crate) fn record_client(&self, _: &mut Client, _: &str) {
            match *self {}
        }

        pub(crate) fn error(&self) -> Option<Failure> {
            match *self {}
        }

        pub(crate) fn finish(&self) -> Outcome {
            match *self {}
        }
    }
}

#[cfg(not(feature = "geometry"))]
pub(crate) mod geometry {
    use inphase::{Quat, Vec3};
    use inphase_movement::{Capsule, Hit, Overlap, Sweep};

    use crate::status::Outcome;

    #[derive(Clone)]
    pub(crate) enum Geometry {}

    pub(crate) fn empty() -> Outcome<Geometry> {
        super::left_out("shapes of its own", "geometry")
    }

    impl Geometry {
        pub(crate) fn add_box(&mut self, _: Vec3, _: Quat, _: Vec3) -> Outcome<&mut Self> {
            match *self {}
        }

        pub(crate) fn add_mesh(&mut self, _: &[Vec3], _: &[[u32; 3]]) -> Outcome<&mut Self> {
            match *self {}
        }

        pub(crate) fn add_height_field(
            &mut self,
            _: Vec3,
            _: Quat,
            _: f64,
            _: usize,
            _: &[f64],
        ) -> Outcome<&mut Self> {
            match *self {}
        }
    }

    impl Sweep for Geometry {
        fn sweep(&self, _: Capsule, _: Vec3) -> Option<Hit> {
            match *self {}
        }

        fn overlap(&self, _: Capsule) -> Option<Overlap> {
            match *self {}
        }
    }
}
