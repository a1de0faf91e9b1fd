//! Typed handles for kinds and signals. A name is looked up once, where a misspelling is an error.

/// A kind, from [`Schema::kind`](crate::Schema::kind). It serves every session that has that schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KindId {
    pub(super) index: u8,
    /// Of the kind's names, so that a handle from another schema is refused.
    pub(super) digest: u32,
}

/// One kind's signal, from [`Schema::signal`](crate::Schema::signal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalId {
    pub(super) index: u8,
    /// As in [`KindId`].
    pub(super) digest: u32,
}

/// What a call takes to say which kind: a name or a [`KindId`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum KindKey<'a> {
    Name(&'a str),
    Id(KindId),
}

/// What a call takes to say which signal: a name or a [`SignalId`].
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum SignalKey<'a> {
    Name(&'a str),
    Id(SignalId),
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for KindKey<'a> {
    fn from(name: &'a T) -> Self {
        Self::Name(name.as_ref())
    }
}

impl From<KindId> for KindKey<'_> {
    fn from(id: KindId) -> Self {
        Self::Id(id)
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for SignalKey<'a> {
    fn from(name: &'a T) -> Self {
        Self::Name(name.as_ref())
    }
}

impl From<SignalId> for SignalKey<'_> {
    fn from(id: SignalId) -> Self {
        Self::Id(id)
    }
}
