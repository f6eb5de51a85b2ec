//! What a plugin can ask of its host: Lua values, shared objects, other modules' icalls, and work for later.

mod exchange;
mod host;
mod object;
mod pending;
mod value;

pub use exchange::{Arguments, Error, Results, exchange};
pub use host::Host;
pub use object::{Owned, Ref, RefMut, Shared};
pub use pending::{Finisher, Pending};
pub use value::{Function, Table, Value};
