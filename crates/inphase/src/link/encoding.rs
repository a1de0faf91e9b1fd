//! The bits of an entity's newest state, made once for all the viewers that hold the same earlier states.

use std::sync::OnceLock;

use crate::codec::bits::{BitWriter, CHUNK_BITS, Cursor};
use crate::codec::delta::{self, Context};
use crate::codec::description;
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{BLANK, Flags, Form, State};
use crate::codec::trend::{MAX_DEPTH, Taps};

/// Enough for the baselines of round trips from nothing to a quarter of a second at 30 Hz, and a few after losses.
const MORE_PLACES: usize = 15;
/// What a [`Body`] holds.
pub(super) const SHORT_BITS: u32 = 2 * CHUNK_BITS;

/// All that decides the bits of the newest state. The default is that of no encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct EncodingKey(u32);

/// The states that the newest is coded against.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct References {
    /// How many states older the baseline is.
    pub age: u8,
    pub baseline_form: Form,
    /// How many states before the baseline may be used.
    pub depth: u8,
    /// The state just before the newest is used too, unless the newest starts a chain. It was sent in the same form.
    pub is_chained: bool,
}

/// The newest state, coded for one key, as far as its first [`SHORT_BITS`]. Most states have no more.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Body {
    pub key: EncodingKey,
    /// Whole send intervals since the baseline.
    pub intervals: u16,
    /// Its description and time are left out.
    pub is_expected: bool,
    bits: u8,
    chunks: [u64; 2],
}

/// A whole one.
#[derive(Clone, Debug)]
pub(super) struct Encoding {
    pub body: Body,
    pub rest: Rest,
}

/// What follows a [`Body`]: chunks, each with its count of bits in its top byte.
#[derive(Clone, Debug, Default)]
pub(super) struct Rest(Box<[u64]>);

/// Whichever connection first needs an encoding makes it, on any thread.
#[derive(Debug, Default)]
pub(super) struct Encodings {
    first: OnceLock<Encoding>,
    /// Filled in order. An entity whose viewers are all alike never needs them.
    more: OnceLock<Box<[OnceLock<Encoding>; MORE_PLACES]>>,
}

/// Working memory for encoding, kept to avoid allocation.
#[derive(Debug, Default)]
pub(crate) struct Encoder {
    signals: Vec<i32>,
    bits: BitWriter,
}

/// An entity's states, as an encoder needs them.
pub(super) struct Source<F> {
    /// `aged(0)` is the newest.
    pub aged: F,
    pub starts_chain: bool,
    /// How many earlier states are known to have the newest's setting.
    pub continued: u8,
}

impl EncodingKey {
    #[inline(always)]
    pub fn new(form: Form, references: Option<References>) -> Self {
        let References { age, baseline_form, depth, is_chained } = references.unwrap_or_default();
        let flags = 1 | u8::from(references.is_some()) << 1 | u8::from(is_chained) << 2;
        Self(u32::from_le_bytes([flags, age, depth | (baseline_form as u8) << 4, form as u8]))
    }

    #[inline(always)]
    fn parts(self) -> (Form, Option<References>) {
        let [flags, age, baseline, form] = self.0.to_le_bytes();
        let (baseline_form, depth) = (Form::ALL[usize::from(baseline >> 4 & 3)], baseline & 15);
        let references = References { age, baseline_form, depth, is_chained: flags & 4 != 0 };
        (Form::ALL[usize::from(form & 3)], (flags & 2 != 0).then_some(references))
    }

    /// How many states older its baseline is, or zero.
    #[inline(always)]
    pub fn age(self) -> u8 {
        self.0.to_le_bytes()[1]
    }

    /// How many states older the oldest is that it uses.
    #[inline(always)]
    pub fn reach(self) -> u8 {
        self.parts().1.map_or(0, |references| references.age + references.depth)
    }

    /// Its viewers are not new to the entity, or to the form.
    pub fn is_settled(self) -> bool {
        let (form, references) = self.parts();
        references.is_some_and(|References { baseline_form, depth, .. }| {
            baseline_form == form && (depth == 0 || depth == MAX_DEPTH)
        })
    }
}

impl Encodings {
    #[inline(always)]
    pub fn get(&self, key: EncodingKey) -> Option<&Encoding> {
        let first = self.first.get()?;
        if first.body.key == key {
            return Some(first);
        }
        self.later().find(|kept| kept.body.key == key)
    }

    /// Reads from it, to bring it into the cache.
    #[inline(always)]
    pub fn warm(&self) -> i64 {
        i64::from(self.more.get().is_some())
    }

    /// Of those that are no more than a body.
    #[inline(always)]
    pub fn short_keys(&self) -> impl Iterator<Item = EncodingKey> {
        let all = self.first.get().into_iter().flat_map(|first| std::iter::once(first).chain(self.later()));
        all.filter(|kept| kept.rest.is_empty()).map(|kept| kept.body.key)
    }

    #[inline(always)]
    fn later(&self) -> impl Iterator<Item = &Encoding> {
        self.more.get().map_or(&[][..], |more| &more[..]).iter().map_while(OnceLock::get)
    }

    /// It is kept for other viewers, or in `spare` if every place is taken.
    #[inline(always)]
    pub fn get_or_make<'a>(
        &'a self,
        key: EncodingKey,
        spare: &'a mut Option<Encoding>,
        mut make: impl FnMut() -> Encoding,
    ) -> &'a Encoding {
        let first = self.first.get_or_init(&mut make);
        if first.body.key == key {
            return first;
        }
        let more = self.more.get_or_init(Box::default);
        let kept = more.iter().map(|place| place.get_or_init(&mut make)).find(|kept| kept.body.key == key);
        kept.unwrap_or_else(|| spare.insert(make()))
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.first.take().is_some()
            && let Some(more) = self.more.get_mut()
        {
            more.iter_mut().map_while(OnceLock::take).for_each(drop);
        }
    }
}

impl Body {
    pub fn bits(&self) -> usize {
        self.bits.into()
    }

    /// Copies it after a prefix of up to two bits.
    #[inline(always)]
    pub fn copy_to(&self, packet: &mut Cursor, (prefix, count): (u64, u32)) {
        let bits = u32::from(self.bits);
        if bits + count <= CHUNK_BITS {
            packet.push(self.chunks[0] << count | prefix, bits + count);
        } else {
            packet.push(prefix, count);
            packet.push(self.chunks[0], bits.min(CHUNK_BITS));
            packet.push(self.chunks[1], bits.saturating_sub(CHUNK_BITS));
        }
    }
}

impl Rest {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bits(&self) -> usize {
        self.0.iter().map(|chunk| (chunk >> CHUNK_BITS) as usize).sum()
    }

    pub fn copy_to(&self, packet: &mut Cursor) {
        for chunk in &self.0 {
            packet.push(chunk & ((1 << CHUNK_BITS) - 1), (chunk >> CHUNK_BITS) as u32);
        }
    }
}

impl Encoder {
    /// The key names only states that there are.
    #[inline(never)]
    pub(super) fn encode<'a>(
        &mut self,
        key: EncodingKey,
        Source { aged, starts_chain, continued }: Source<impl Fn(u8) -> &'a State>,
        quantisers: &[Quantiser],
    ) -> Encoding {
        let (Self { signals, bits }, (form, references), newest) = (self, key.parts(), aged(0));
        let quantiser = &quantisers[usize::from(newest.kind)];
        let References { age, baseline_form, depth, is_chained } = references.unwrap_or_default();
        let uses_previous = is_chained && !starts_chain;
        let earlier = |back: u8| if references.is_some() { aged(age + back) } else { &BLANK };
        let (baseline, taps) = (earlier(0), Taps::new(uses_previous.then(|| aged(1)), depth, earlier));
        let intervals = references.map_or(0, |_| quantiser.intervals_between(baseline, newest));
        let flags = &quantiser.flags_in(&newest.flags, form);
        let baseline_flags =
            &references.map_or(BLANK.flags, |_| quantiser.flags_in(&baseline.flags, baseline_form));
        let nearest_flags =
            if uses_previous { &quantiser.flags_in(&taps.nearest().flags, form) } else { baseline_flags };
        let context =
            Context { flags, taps, nearest_flags, is_near: uses_previous || intervals <= 1, quantiser };
        let grain = quantiser.expected_grain(baseline, intervals);
        let is_expected = references.is_some()
            && (age <= continued || newest.setting == baseline.setting)
            && description::is_expected(newest, flags, baseline_flags, grain);

        bits.clear();
        if !is_expected {
            let head = |state: &State, flags: &Flags| State { flags: *flags, signals: Vec::new(), ..*state };
            let (state, baseline) = (&mut head(newest, flags), &head(baseline, baseline_flags));
            bits.write(|bits| {
                if references.is_none() {
                    description::identity(bits, state)?;
                }
                description::layout(bits, state, baseline, grain)
            });
        }
        bits.write(
            #[inline(always)]
            |bits| context.motion(bits, &mut { newest.numbers }),
        );
        if quantiser.signal_count() > 0 {
            signals.clone_from(&newest.signals);
            bits.write(|bits| delta::signals(bits, signals, &taps.nearest().signals));
        }
        let (chunks, length) = ([bits.chunk(0), bits.chunk(1)], bits.bit_len() as u32);
        let body = Body { key, intervals, is_expected, bits: length.min(SHORT_BITS) as u8, chunks };
        if length <= SHORT_BITS {
            return Encoding { body, rest: Rest::default() };
        }
        let counted = |index| {
            bits.chunk(index as usize) | u64::from(CHUNK_BITS.min(length - index * CHUNK_BITS)) << CHUNK_BITS
        };
        Encoding { body, rest: Rest((2..length.div_ceil(CHUNK_BITS)).map(counted).collect()) }
    }
}
