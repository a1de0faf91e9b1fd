//! Typed handles for kinds and signals. A name is looked up once, where a misspelling is an error.

use std::hash::{Hash, Hasher};

/// A kind, from [`Schema::kind`](crate::Schema::kind). It serves every session whose schema has that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KindId(pub(super) Handle);

/// One kind's signal, from [`Schema::signal`](crate::Schema::signal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalId(pub(super) Handle);

#[derive(Clone, Copy, Debug, Eq)]
pub(super) struct Handle {
    /// Of the names, which is all that tells handles apart.
    pub digest: u32,
    /// Where to look first. A newer server's schema may have it elsewhere.
    pub index: u8,
}

impl Handle {
    #[inline]
    pub fn find_in<T>(self, list: &[T], digest_of: impl Fn(&T) -> u32) -> Option<usize> {
        match list.get(usize::from(self.index)) {
            Some(item) if digest_of(item) == self.digest => Some(self.index.into()),
            _ => list.iter().position(|item| digest_of(item) == self.digest),
        }
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Hash for Handle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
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
