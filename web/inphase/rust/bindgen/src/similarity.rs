//! Orders pieces of data so that gzip finds more repeats, which it does only within 32 kB.
//!
//! It is greedy: the next piece is the one with the greatest share of its phrases in those just before it.

use std::collections::{HashMap, VecDeque};

/// About the shortest repeat that saves anything at a distance.
const PHRASE_BYTES: usize = 6;
/// Less than gzip's, so that the end of the next piece can still reach back to all of it.
const WINDOW_BYTES: usize = 24_000;
/// A phrase that is in more pieces than this is in every window anyway.
const MAX_HOLDERS: usize = 200;
/// Added to each piece's count of phrases, so that a tiny piece does not win by chance.
const PRIOR_PHRASES: usize = 20;

/// Returns the pieces' indices in their new order.
pub fn order(pieces: &[&[u8]]) -> Vec<usize> {
    let mut window = Window::new(pieces);
    let mut remaining: Vec<usize> = (0..pieces.len()).collect();
    let mut order = Vec::new();
    while let Some(best) = (0..remaining.len()).max_by_key(|&at| window.likeness(remaining[at])) {
        let piece = remaining.swap_remove(best);
        window.push(piece, pieces[piece].len());
        order.push(piece);
    }
    order
}

/// The pieces that were placed last, and how much each other piece has in common with them.
struct Window {
    /// Each with its length in bytes.
    pieces: VecDeque<(usize, usize)>,
    bytes: usize,
    phrases: Vec<Phrase>,
    /// For each piece, indices into `phrases`.
    phrases_of: Vec<Vec<usize>>,
    /// For each piece, the weight of those of its phrases that are in the window.
    shared: Vec<u64>,
}

#[derive(Default)]
struct Phrase {
    holders: Vec<usize>,
    holders_in_window: usize,
}

impl Phrase {
    /// A rare phrase counts for more, since it has fewer other chances to be a repeat.
    fn weight(&self) -> u64 {
        (1_000_000 / self.holders.len() as u64).isqrt()
    }
}

impl Window {
    fn new(pieces: &[&[u8]]) -> Self {
        let (mut indices, mut phrases) = (HashMap::new(), Vec::<Phrase>::new());
        let mut phrases_of = vec![Vec::new(); pieces.len()];
        for (piece, bytes) in pieces.iter().enumerate() {
            for text in bytes.windows(PHRASE_BYTES) {
                let index = *indices.entry(text).or_insert_with(|| {
                    phrases.push(Phrase::default());
                    phrases.len() - 1
                });
                if phrases[index].holders.last() != Some(&piece) {
                    phrases[index].holders.push(piece);
                    phrases_of[piece].push(index);
                }
            }
        }
        for phrase in phrases.iter_mut().filter(|phrase| phrase.holders.len() > MAX_HOLDERS) {
            phrase.holders.clear();
        }
        Self { pieces: VecDeque::new(), bytes: 0, phrases, phrases_of, shared: vec![0; pieces.len()] }
    }

    fn likeness(&self, piece: usize) -> u64 {
        1000 * self.shared[piece] / (self.phrases_of[piece].len() + PRIOR_PHRASES) as u64
    }

    fn push(&mut self, piece: usize, bytes: usize) {
        self.pieces.push_back((piece, bytes));
        self.bytes += bytes;
        for &index in &self.phrases_of[piece] {
            let phrase = &mut self.phrases[index];
            phrase.holders_in_window += 1;
            if phrase.holders_in_window == 1 {
                phrase.holders.iter().for_each(|&holder| self.shared[holder] += phrase.weight());
            }
        }
        while self.bytes - self.pieces[0].1 > WINDOW_BYTES {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        let Some((piece, bytes)) = self.pieces.pop_front() else { return };
        self.bytes -= bytes;
        for &index in &self.phrases_of[piece] {
            let phrase = &mut self.phrases[index];
            phrase.holders_in_window -= 1;
            if phrase.holders_in_window == 0 {
                phrase.holders.iter().for_each(|&holder| self.shared[holder] -= phrase.weight());
            }
        }
    }
}
