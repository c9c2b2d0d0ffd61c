// SPDX-License-Identifier: MIT
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

pub fn take_in_two_steps(next: &AtomicU32) -> u32 {
    let mine = next.load(SeqCst);
    next.store(mine + 1, SeqCst);
    mine
}

pub fn take_in_one_step(next: &AtomicU32) -> u32 {
    next.fetch_add(1, SeqCst)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_distinct(take: fn(&AtomicU32) -> u32) {
        let next = AtomicU32::new(1);
        std::thread::scope(|scope| {
            let one = scope.spawn(|| take(&next));
            let two = scope.spawn(|| take(&next));
            assert_ne!(one.join().unwrap(), two.join().unwrap());
        });
    }

    #[test]
    fn in_two_steps() {
        assert_distinct(take_in_two_steps);
    }

    #[test]
    fn in_one_step() {
        assert_distinct(take_in_one_step);
    }
}
