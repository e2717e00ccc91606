//! What a fault does.

use std::fmt;
use std::time::Duration;

use kube::core::response::reason;

use super::Asked;
use crate::fake::Verb;
use crate::registry::{ApiError, MODIFIED};

const INJECTED: &str = "an injected fault";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::fake) enum Effect {
    Error(u16),
    Conflict,
    Delay(Duration),
    LostAnswer,
    Crash,
    CrashAfterWrite,
    DropWatch,
    ExpireWatch,
    HoldEvents,
}

/// What an effect acts on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Request,
    /// The answer to a request that succeeded.
    Answer,
    /// The events of an open watch.
    Events,
}

impl Effect {
    pub(super) fn stage(self) -> Stage {
        match self {
            Self::Error(_) | Self::Conflict | Self::Delay(_) | Self::Crash => Stage::Request,
            Self::LostAnswer | Self::CrashAfterWrite => Stage::Answer,
            Self::DropWatch | Self::ExpireWatch | Self::HoldEvents => Stage::Events,
        }
    }

    /// Whether other faults can still strike what this one has struck.
    pub(super) fn leaves_room(self) -> bool {
        matches!(self, Self::Delay(_) | Self::HoldEvents)
    }

    pub fn is_crash(self) -> bool {
        matches!(self, Self::Crash | Self::CrashAfterWrite)
    }

    pub(super) fn can_strike(self, verb: Verb) -> bool {
        match self {
            Self::Error(_) | Self::Delay(_) | Self::Crash => true,
            Self::Conflict => verb.is_write() && verb != Verb::Create,
            Self::LostAnswer | Self::CrashAfterWrite => verb.is_write(),
            Self::DropWatch | Self::ExpireWatch | Self::HoldEvents => verb == Verb::Watch,
        }
    }

    pub fn refusal(self, asked: &Asked) -> Option<ApiError> {
        Some(match (self, &asked.target) {
            (Self::Error(409), _) if asked.verb == Verb::Create => ApiError::new(409, reason::ALREADY_EXISTS, INJECTED),
            (Self::Error(code), _) => ApiError::with_code(code, INJECTED),
            (Self::Conflict, None) => ApiError::with_code(409, INJECTED),
            (Self::Conflict, Some(target)) => {
                ApiError::conflict(&target.resource, &target.name, format_args!("{MODIFIED} ({INJECTED})"))
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(code) => write!(f, "error {code}"),
            Self::Conflict => f.write_str("conflict"),
            Self::Delay(delay) => write!(f, "delay of {delay:?}"),
            Self::LostAnswer => f.write_str("lost answer"),
            Self::Crash => f.write_str("crash"),
            Self::CrashAfterWrite => f.write_str("crash after a write"),
            Self::DropWatch => f.write_str("dropped watch"),
            Self::ExpireWatch => f.write_str("expired watch"),
            Self::HoldEvents => f.write_str("held events"),
        }
    }
}
