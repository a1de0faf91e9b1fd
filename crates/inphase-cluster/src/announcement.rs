//! How servers find out that they are not using the same bucket.
//!
//! Across leaf nodes, plain messages go everywhere, but each JetStream domain has buckets of its own. So each bucket
//! holds a random id. Its time reference announces that id twice a second, and so does a server that is joining.

/// Longer than any that a server sends.
const MAX_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Announcement {
    pub bucket_id: String,
    /// Otherwise it is joining, and may yet be turned away.
    pub is_time_reference: bool,
    /// Empty if it has no name.
    pub domain: String,
    pub server: String,
}

impl Announcement {
    /// Four lines. The server's name is last, because it may hold anything.
    pub fn encode(&self) -> String {
        format!("{}\n{}\n{}\n{}", self.bucket_id, self.is_time_reference, self.domain, self.server)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_BYTES)?;
        let mut lines = text.splitn(4, '\n');
        Some(Self {
            bucket_id: lines.next()?.to_owned(),
            is_time_reference: lines.next()?.parse().ok()?,
            domain: lines.next()?.to_owned(),
            server: lines.next()?.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announcement_reads_back_whatever_its_servers_name_and_a_cut_one_is_refused() {
        let announcement = Announcement {
            bucket_id: "17".into(),
            is_time_reference: true,
            domain: String::new(),
            server: "two\nlines".into(),
        };
        let text = announcement.encode();
        assert_eq!(Announcement::decode(text.as_bytes()), Some(announcement));
        assert_eq!(Announcement::decode(&text.as_bytes()[..7]), None);
    }
}
