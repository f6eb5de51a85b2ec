//! What has become of each statement.

use mlua::Value;
use moonwire_diff::Statement;

use super::scope::Scope;
use crate::scripts::support::Result;

/// What is recorded of a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It has not run.
    Unrun,
    Ran,
    /// It has run and its work lasts, but it was deleted or its branch is no longer taken.
    Dormant,
    /// A reload would have run it, and did not.
    Withheld,
}

impl Status {
    pub fn of(scope: &Scope, statement: &Statement) -> Result<Self> {
        Ok(match scope.module.recorded(statement.id)? {
            None => Self::Unrun,
            Some(Value::Boolean(true)) => Self::Ran,
            Some(Value::Boolean(false)) => Self::Dormant,
            Some(_) => Self::Withheld,
        })
    }

    pub fn record(self, scope: &Scope, statement: &Statement) -> Result<()> {
        let value = match self {
            Self::Unrun => Value::Nil,
            Self::Ran | Self::Dormant => Value::Boolean(self == Self::Ran),
            Self::Withheld => Value::Integer(0),
        };
        scope.record(statement.id, value)
    }
}
