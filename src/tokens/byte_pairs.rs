//! Byte-pair encoding: it starts with a part for each byte, and joins neighbours until no two make
//! a token.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

/// Bytes that have been joined. It stands at the index of the first.
struct Part {
    previous: usize,
    end: usize,
    /// With the next part, if the two make a token.
    join: Option<Join>,
}

/// The rank of the token that two parts make, and where they start. The lowest is made first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Join(Reverse<u64>);

impl Join {
    fn new(rank: u32, start: usize) -> Join {
        Join(Reverse(u64::from(rank) << 32 | start as u64))
    }

    fn start(self) -> usize {
        let Join(Reverse(both)) = self;
        both as u32 as usize
    }
}

/// How many tokens a piece has. `rank` gives that of a token, and `None` for other bytes.
pub fn tokens_in(piece: &[u8], rank: impl Fn(&[u8]) -> Option<u32>) -> usize {
    if rank(piece).is_some() {
        return 1;
    }
    let join = |start: usize, end: usize| Some(Join::new(rank(piece.get(start..end)?)?, start));
    let part = |start: usize| Part {
        previous: start.saturating_sub(1),
        end: start + 1,
        join: join(start, start + 2),
    };
    let parts = &mut SmallVec::<[Part; 64]>::from_iter((0..piece.len()).map(part))[..];
    let mut joins = BinaryHeap::with_capacity(2 * piece.len());
    joins.extend(parts.iter().filter_map(|part| part.join));
    let mut count = piece.len();
    while let Some(next) = joins.pop() {
        let start = next.start();
        if parts[start].join != Some(next) {
            // One of the two parts has been joined to another since.
            continue;
        }
        let second = parts[start].end;
        let end = parts[second].end;
        count -= 1;
        parts[second].join = None;
        parts[start].end = end;
        parts[start].join = parts.get(end).and_then(|after| join(start, after.end));
        joins.extend(parts[start].join);
        if let Some(after) = parts.get_mut(end) {
            after.previous = start;
        }
        if start > 0 {
            let previous = parts[start].previous;
            parts[previous].join = join(previous, end);
            joins.extend(parts[previous].join);
        }
    }
    count
}
