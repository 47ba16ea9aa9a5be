//! The shorter limits under which a hang is looked for and shrunk.

use syncpetri_protocol::Limits;

use crate::oracle::{Mismatch, Symptom};
use crate::report::Report;

/// True for a timeout or the memory limit.
pub(super) fn is_resource_limit(mismatch: Mismatch) -> bool {
    matches!(mismatch, Mismatch::Overdue | Mismatch::OutOfMemory)
}

/// Whether a run that failed with `symptom` then timed out too, as a corrupted library may in its
/// final drops.
pub(super) fn hangs_after(symptom: &Symptom, report: &Report) -> bool {
    report.has_timed_out() && !is_resource_limit(symptom.mismatch)
}

/// The limits for exploration. An execution that reaches them is suspected of never ending, and is
/// later confirmed under the full limits.
pub(super) fn reduced_limits(limits: Limits) -> Limits {
    limits.divided(10, 16)
}

/// The limits for running many scenarios that are likely to have this symptom, as shrinking does.
pub(super) fn limits_to_repeat(symptom: &Symptom, limits: Limits) -> Limits {
    match symptom.mismatch {
        Mismatch::Overdue => limits.divided(100, 16),
        Mismatch::OutOfMemory => limits.divided(10, 64),
        _ => limits,
    }
}

/// The limits for a scenario that is expected to hang once it has shown its failure.
pub(super) fn short_timeout(limits: Limits) -> Limits {
    limits.divided(10, 1)
}
