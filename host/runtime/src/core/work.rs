//! Does the work that other threads have posted, and resumes the coroutines whose calls have finished.

use moonwire_vm::ScriptError;

use super::Core;
use crate::report::Event;
use crate::session::Session;

impl Core {
    /// What comes meanwhile waits for the next pump.
    pub(super) fn do_posted_work(&self) {
        let (queue, caller) = (&self.registry.port.queue, &self.registry.port.caller);
        for work in queue.try_iter().take(queue.len()) {
            match (work.ticket, self.session()) {
                (None, _) => work.run(caller),
                (Some(ticket), Ok(session)) => {
                    if let Some(Err(error)) = session.dispatch.realm.finish(ticket, work, || resume(&session, ticket)) {
                        log::error!("{}", [&*error.message, &*error.traceback].join("\n").trim_end());
                        self.tell(Event::Failed(error));
                    }
                }
                (Some(_), Err(_)) => work.cancel(caller.host),
            }
            // It may have been what a held version waits for.
            self.is_retry_due.set(!self.held.borrow().is_empty());
        }
    }
}

fn resume(session: &Session, ticket: u64) -> Result<(), ScriptError> {
    let (message, traceback): (Option<mlua::LuaString>, Option<mlua::LuaString>) =
        session.vm.call(&session.dispatch.support("wake")?, ticket)?;
    let [message, traceback] = [message, traceback].map(|text| text.map(|text| text.to_string_lossy()));
    message.map_or(Ok(()), |message| Err(ScriptError { message, traceback: traceback.unwrap_or_default() }))
}
