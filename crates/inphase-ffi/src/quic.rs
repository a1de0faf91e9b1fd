//! The built-in transport.

use std::path::Path;

use inphase::{Client, Server};
pub(crate) use inphase_quic::now;
use inphase_quic::{Admission, Identity, QuicClient, QuicServer, ServerAddress, ServerOptions, TokenKey};

use crate::args::{duration, optional_text, refuse_unused, text};
use crate::client::config::InphaseClientConfig;
use crate::server::config::InphaseServerConfig;
use crate::status::InphaseStatus::{InphaseErrorDisconnected, InphaseErrorInvalid, InphaseErrorIo};
use crate::status::{Failure, Outcome};
use crate::transport::{Session, Transport};

pub(crate) unsafe fn connect(
    address: &str,
    config: &InphaseClientConfig,
    core: Client,
) -> Outcome<Session<Client>> {
    let server = match unsafe { optional_text(config.ca_file, "ca_file") }? {
        Some(file) => {
            ServerAddress::certified(address, unsafe { text(config.server_name, "server_name") }?, file)?
        }
        None => {
            refuse_unused(&[("server_name", !config.server_name.is_null())], "without ca_file")?;
            address.parse()?
        }
    };
    let token = unsafe { optional_text(config.token, "token") }?.unwrap_or_default();
    let timeout = duration(config.connect_timeout_s, "connect_timeout_s")?;
    let connect = if config.wait_for_join { QuicClient::connect } else { QuicClient::start_connecting };
    Ok(Session::BuiltIn(Box::new(connect(&server.with_token(token).with_connect_timeout(timeout), core)?)))
}

pub(crate) unsafe fn listen(
    address: &str,
    config: &InphaseServerConfig,
    core: impl Fn() -> Outcome<Server>,
) -> Outcome<Session<Server>> {
    let mut options = unsafe { options(config) }?;
    if let Some(file) = unsafe { optional_text(config.identity_file, "identity_file") }? {
        if !Path::new(file).exists() {
            // A trial finds whatever would be refused, a port in use too, before there is a file to leave behind.
            QuicServer::bind_with(address, core()?, options.clone())?;
        }
        options.identity = Some(Identity::load_or_create(file)?);
    }
    Ok(Session::BuiltIn(Box::new(QuicServer::bind_with(address, core()?, options)?)))
}

/// All but `identity_file`.
unsafe fn options(config: &InphaseServerConfig) -> Outcome<ServerOptions> {
    if config.token_key_file.is_null() {
        refuse_unused(&[("audience", !config.audience.is_null())], "without token_key_file")?;
    }
    let mut to = ServerOptions::default();
    to.idle_timeout = duration(config.idle_timeout_s, "idle_timeout_s")?;
    to.admission = match (unsafe { optional_text(config.token_key_file, "token_key_file") }?, config.open) {
        (Some(_), true) => return Err(Failure::invalid("set token_key_file or open, not both")),
        (Some(file), false) => {
            let key = TokenKey::from_file(file)?;
            Admission::Token(match unsafe { optional_text(config.audience, "audience") }? {
                Some(audience) => key.with_audience(audience),
                None => key,
            })
        }
        (None, true) => Admission::Open,
        (None, false) => Admission::LoopbackOnly,
    };
    match unsafe { optional_text(config.certificate_file, "certificate_file") }? {
        Some(_) if !config.identity_file.is_null() => {
            return Err(Failure::invalid("set identity_file or certificate_file, not both"));
        }
        Some(chain) => {
            let key = unsafe { text(config.private_key_file, "private_key_file") }?;
            to.identity = Some(Identity::from_pem_files(chain, key)?);
        }
        None => refuse_unused(
            &[("private_key_file", !config.private_key_file.is_null())],
            "without certificate_file",
        )?,
    }
    Ok(to)
}

impl Transport<Client> for QuicClient {
    fn core(&mut self) -> &mut Client {
        self.core_mut()
    }

    fn receive(&mut self) -> Outcome {
        Ok(self.receive().map(drop)?)
    }

    fn flush(&mut self) {
        self.flush();
    }

    fn wait(&mut self, rate_hz: f64) -> Outcome {
        Ok(self.wait_for_frame(rate_hz)?)
    }

    fn address(&self) -> Option<String> {
        None
    }
}

impl Transport<Server> for QuicServer {
    fn core(&mut self) -> &mut Server {
        self.core_mut()
    }

    fn receive(&mut self) -> Outcome {
        Ok(self.receive().map(drop)?)
    }

    fn flush(&mut self) {
        self.flush();
    }

    fn wait(&mut self, rate_hz: f64) -> Outcome {
        Ok(self.wait_for_tick(rate_hz)?)
    }

    fn address(&self) -> Option<String> {
        Some(self.address().to_string())
    }
}

impl From<inphase_quic::Error> for Failure {
    fn from(error: inphase_quic::Error) -> Self {
        use inphase_quic::Error::*;
        match error {
            Disconnected { cause, .. } => {
                let mut failure = Self::new(InphaseErrorDisconnected, error);
                failure.cause = cause.into();
                failure
            }
            File { .. } | Socket { .. } => Self::new(InphaseErrorIo, error),
            _ => Self::new(InphaseErrorInvalid, error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_time_out_is_the_transports() {
        let options = unsafe { options(&InphaseServerConfig::default()) }.unwrap();
        assert_eq!(options.idle_timeout, ServerOptions::default().idle_timeout);
    }
}
