//! Limits on how fast, and how many at once.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::sync::Lock;

/// A token bucket, kept as the time at which it will be full again.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rate {
    per_second: f64,
    burst: Duration,
    full_at: Instant,
}

impl Rate {
    pub fn new(per_second: f64, burst: f64, now: Instant) -> Self {
        Self { per_second, burst: Duration::from_secs_f64(burst / per_second), full_at: now }
    }

    /// How long until the bucket holds `tokens`.
    pub fn wait(&self, tokens: f64, now: Instant) -> Duration {
        self.full_after(tokens, now).saturating_duration_since(now + self.burst)
    }

    /// Takes `tokens` even if that leaves a debt, and gives the time until the debt is paid.
    pub fn take(&mut self, tokens: f64, now: Instant) -> Duration {
        self.full_at = self.full_after(tokens, now);
        self.wait(0.0, now)
    }

    pub fn is_full(&self, now: Instant) -> bool {
        self.full_at <= now
    }

    fn full_after(&self, tokens: f64, now: Instant) -> Instant {
        self.full_at.max(now) + Duration::from_secs_f64(tokens / self.per_second)
    }
}

/// A number of places, of which one host may hold only a part.
pub(crate) struct Slots {
    total: usize,
    per_host: usize,
    taken: Arc<Mutex<HashMap<IpAddr, usize>>>,
}

/// Places that are given back when dropped.
pub(crate) struct Slot {
    host: IpAddr,
    places: usize,
    taken: Arc<Mutex<HashMap<IpAddr, usize>>>,
}

/// The address that limits count under. An IPv6 host commands a whole /64.
pub(crate) fn host(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) if !v6.is_loopback() => IpAddr::V6((v6.to_bits() >> 64 << 64).into()),
        other => other,
    }
}

impl Slots {
    pub fn new(total: usize, per_host: usize) -> Self {
        Self { total, per_host, taken: Arc::default() }
    }

    pub fn take(&self, address: IpAddr) -> Option<Slot> {
        self.grow(self.none(address), 1)
    }

    /// No places yet, for [`Slots::grow`].
    pub fn none(&self, address: IpAddr) -> Slot {
        Slot { host: host(address), places: 0, taken: self.taken.clone() }
    }

    /// Loopback may take every place: it is the operator, or a proxy for many.
    pub fn grow(&self, mut slot: Slot, more: usize) -> Option<Slot> {
        let mut taken = self.taken.locked();
        let held = taken.get(&slot.host).copied().unwrap_or(0) + more;
        let is_within_part = held <= self.per_host || slot.host.is_loopback();
        let fits = is_within_part && taken.values().sum::<usize>() + more <= self.total;
        if fits {
            taken.insert(slot.host, held);
            slot.places += more;
        }
        // Dropping the slot takes the lock.
        drop(taken);
        fits.then_some(slot)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.taken.locked();
        if let Some(held) = taken.remove(&self.host).filter(|held| *held > self.places) {
            taken.insert(self.host, held - self.places);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_allows_its_burst_and_then_refills() {
        let now = Instant::now();
        let mut rate = Rate::new(2.0, 10.0, now);
        assert_eq!(rate.wait(10.0, now), Duration::ZERO);
        rate.take(10.0, now);
        assert_eq!(rate.wait(1.0, now), Duration::from_millis(500));
        assert_eq!(rate.wait(4.0, now + Duration::from_secs(2)), Duration::ZERO);
        assert_eq!(rate.wait(11.0, now + Duration::from_secs(99)), Duration::from_millis(500));
    }

    #[test]
    fn a_slot_that_outgrows_its_hosts_part_is_given_back() {
        let slots = Slots::new(100, 30);
        let take = |host, places| slots.grow(slots.none([192, 0, 2, host].into()), places);
        let _other = take(2, 30).unwrap();
        let slot = slots.grow(take(1, 20).unwrap(), 10).unwrap();
        assert!(take(1, 1).is_none() && slots.grow(slot, 1).is_none());
        assert!(take(1, 30).is_some());
    }

    #[test]
    fn one_host_cannot_take_every_slot() {
        let slots = Slots::new(3, 2);
        let take = |address: &str| slots.take(address.parse().unwrap());
        let first = [take("2001:db8::1").unwrap(), take("2001:db8::2").unwrap()];
        assert!(take("2001:db8::3").is_none());
        let _last = take("192.0.2.1").unwrap();
        assert!(take("127.0.0.1").is_none());
        drop(first);
        assert!(take("2001:db8::3").is_some());
    }
}
