// SPDX-License-Identifier: GPL-2.0
// A reader of a seqlock misses a write that has begun and not ended. With an argument, it does not.
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

static SEQUENCE: AtomicUsize = AtomicUsize::new(0);
static LOW: AtomicUsize = AtomicUsize::new(0);
static HIGH: AtomicUsize = AtomicUsize::new(0);

fn write(value: usize) {
    SEQUENCE.fetch_add(1, SeqCst);
    LOW.store(value, SeqCst);
    HIGH.store(value, SeqCst);
    SEQUENCE.fetch_add(1, SeqCst);
}

fn read(fixed: bool) -> Option<(usize, usize)> {
    let before = SEQUENCE.load(SeqCst);
    let pair = (HIGH.load(SeqCst), LOW.load(SeqCst));
    let after = SEQUENCE.load(SeqCst);

    if after / 2 == before / 2 && before % 2 == 0 && (!fixed || after == before) {
        Some(pair)
    } else {
        None
    }
}

fn main() {
    let fixed = std::env::args().len() > 1;
    let writer = thread::spawn(|| (1..3).for_each(write));
    let reader = thread::spawn(move || read(fixed));

    writer.join().unwrap();
    if let Some((high, low)) = reader.join().unwrap() {
        assert_eq!(high, low);
    }
}
