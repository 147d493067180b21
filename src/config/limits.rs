//! Reads the settings under a configuration file's `limits` key.

use super::{error::ConfigError, field::Field};
use crate::limits::Limits;

type Setter = fn(&mut Limits, &Field) -> Result<(), ConfigError>;

const SETTERS: [(&str, Setter); 21] = [
    ("timeout", |limits, field| field.positive(Field::duration).map(|value| limits.timeout = value)),
    ("compute", |limits, field| field.positive(Field::duration).map(|value| limits.compute = value)),
    ("grace", |limits, field| field.duration().map(|value| limits.grace = value)),
    ("memory", |limits, field| field.positive(Field::size).map(|value| limits.memory = value)),
    ("sourceBytes", |limits, field| field.positive(Field::size).map(|value| limits.source_bytes = value)),
    ("sourceDepth", |limits, field| field.positive(Field::count).map(|value| limits.source_depth = value)),
    ("calls", |limits, field| field.count().map(|value| limits.calls = value)),
    ("valueBytes", |limits, field| field.positive(Field::size).map(|value| limits.value_bytes = value)),
    ("valueDepth", |limits, field| field.positive(Field::count).map(|value| limits.value_depth = value)),
    ("printedBytes", |limits, field| field.positive(Field::size).map(|value| limits.printed_bytes = value)),
    ("outputBytes", |limits, field| field.positive(Field::size).map(|value| limits.output_bytes = value)),
    ("outputImages", |limits, field| field.count().map(|value| limits.output_images = value)),
    ("outputImageBytes", |limits, field| field.size().map(|value| limits.output_image_bytes = value)),
    ("attachmentBytes", |limits, field| field.size().map(|value| limits.attachment_bytes = value)),
    ("storedBytes", |limits, field| field.size().map(|value| limits.stored_bytes = value)),
    ("journalBytes", |limits, field| field.size().map(|value| limits.journal_bytes = value)),
    ("runs", |limits, field| field.positive(Field::count).map(|value| limits.runs = value)),
    ("totalMemory", |limits, field| field.positive(Field::size).map(|value| limits.total_memory = Some(value))),
    ("workerIdle", |limits, field| field.duration().map(|value| limits.worker_idle = value)),
    ("claim", |limits, field| field.positive(Field::duration).map(|value| limits.claim = value)),
    ("seccomp", |limits, field| field.flag().map(|value| limits.seccomp = value)),
];

pub(super) fn merge(limits: &mut Limits, field: &Field) -> Result<(), ConfigError> {
    for (key, field) in field.settings()? {
        let setter = SETTERS.iter().find(|(name, _)| *name == key);
        let (_, set) = setter.ok_or_else(|| field.unknown(key, &SETTERS.map(|(name, _)| name)))?;
        set(limits, &field)?;
    }
    Ok(())
}

/// Sets the limits that `settings` names, which has the keys of a file's `limits`.
pub(crate) fn merge_limits(limits: &mut Limits, settings: &serde_json::Value) -> Result<(), ConfigError> {
    merge(limits, &Field::in_code("limits", settings)?)
}

pub(super) fn is_key(key: &str) -> bool {
    SETTERS.iter().any(|(name, _)| *name == key)
}
