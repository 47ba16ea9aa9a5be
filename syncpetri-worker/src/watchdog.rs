//! Notices when one execution takes too long, or too much memory.

use std::time::Duration;
use std::{io, thread};

use syncpetri_protocol::Limits;

use crate::execution;
use crate::platform::MemoryGauge;

const TICK: Duration = Duration::from_millis(20);

/// The limit that an execution has passed.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    /// It has made no progress for this long.
    Time(Duration),
    /// It has taken more than this many bytes.
    Memory(usize),
}

pub(crate) struct Watchdog {
    limits: Limits,
    gauge: MemoryGauge,
}

impl Watchdog {
    pub(crate) fn new(limits: Limits) -> io::Result<Self> {
        let gauge = MemoryGauge::open()?;
        Ok(Self { limits, gauge })
    }

    /// Watches the executions of another thread, until one passes a limit.
    pub(crate) fn await_excess(self) -> Exceeded {
        let mut last = None;
        // Counting ticks, not reading a clock, keeps a suspended process from looking like a hang.
        let mut idle = Duration::ZERO;
        let mut memory_before = 0;
        loop {
            thread::sleep(TICK);
            let now = execution::progress();
            let memory = self.gauge.resident_bytes();
            match (std::mem::replace(&mut last, now), now) {
                (Some(before), Some(now)) if before.execution == now.execution => {
                    idle = if before == now {
                        idle + TICK
                    } else {
                        Duration::ZERO
                    };
                    execution::trim_output();
                }
                _ => (idle, memory_before) = (Duration::ZERO, memory),
            }
            if memory.saturating_sub(memory_before) > self.limits.memory {
                return Exceeded::Memory(self.limits.memory);
            }
            if idle >= self.limits.timeout {
                return Exceeded::Time(self.limits.timeout);
            }
        }
    }
}
