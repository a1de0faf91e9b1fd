//! The thread that turns batches into an MCAP file.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use mcap::{Compression, McapError, McapResult, WriteOptions};

use super::Order;
use super::block::Block;
use crate::format::{CREATED_KEY, ENCODING, METADATA_NAME, Topic, VERSION, VERSION_KEY};

/// What has been gathered is written after this long even if the session's time stands still, as when it hangs.
const MAX_WAIT: Duration = Duration::from_secs(2);

struct Writer {
    mcap: mcap::Writer<NoSeek<BufWriter<Box<dyn Write + Send>>>>,
    /// In the order of [`Topic::ALL`].
    channels: Vec<u16>,
}

/// Writes until it is told to finish, or fails.
pub(super) fn run(out: Box<dyn Write + Send>, orders: &Receiver<Order>) -> io::Result<()> {
    let (mut writer, mut block) = (Writer::new(out).map_err(as_io)?, Block::default());
    let mut due = Instant::now() + MAX_WAIT;
    loop {
        match orders.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(Order::Write(batch)) => block.add(batch),
            Ok(Order::Finish) | Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if block.is_complete() || Instant::now() >= due {
            writer.write(&mut block)?;
            due = Instant::now() + MAX_WAIT;
        }
    }
    block.close_connections();
    writer.write(&mut block)?;
    writer.mcap.finish().map_err(as_io)?;
    writer.mcap.into_inner().into_inner().flush()
}

impl Writer {
    fn new(out: Box<dyn Write + Send>) -> McapResult<Self> {
        // Without seeking, each chunk is written whole with its length first, so a cut spoils only the last.
        let mut mcap = WriteOptions::new()
            .library(concat!("inphase-record ", env!("CARGO_PKG_VERSION")))
            .compression(Some(Compression::Lz4))
            .disable_seeking(true)
            .create(NoSeek::new(BufWriter::new(out)))?;
        let created_s = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let metadata =
            [(VERSION_KEY.into(), VERSION.to_string()), (CREATED_KEY.into(), created_s.to_string())];
        mcap.write_metadata(&Metadata { name: METADATA_NAME.into(), metadata: metadata.into() })?;
        let add = |topic: Topic| mcap.add_channel(0, topic.name(), ENCODING, &BTreeMap::new());
        let channels = Topic::ALL.into_iter().map(add).collect::<McapResult<_>>()?;
        mcap.flush()?;
        Ok(Self { mcap, channels })
    }

    fn write(&mut self, block: &mut Block) -> io::Result<()> {
        let wrote = block.write(|topic, time, message| {
            let (channel_id, log_time) = (self.channels[topic as usize], time.as_nanos().max(0) as u64);
            let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
            self.mcap.write_to_known_channel(&header, message).map_err(as_io)
        })?;
        if wrote { self.mcap.flush().map_err(as_io) } else { Ok(()) }
    }
}

fn as_io(error: McapError) -> io::Error {
    match error {
        McapError::Io(cause) => cause,
        other => io::Error::other(other),
    }
}
