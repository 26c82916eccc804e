//! Connecting to a port and accepting at one.
//!
//! The caller knocks, the port answers, and the caller confirms. A caller that has run out of time
//! sends a refusal in place of the confirmation, so the two sides always agree.

use methane_device::Context;

use super::contact::{Contact, Link, await_note};
use super::port::{Knock, Port};
use crate::{Comm, Info, Process, Result, ensure, error};

impl Comm {
    /// Waits for a group to connect to a port that `root` has open. `port` is called there alone.
    pub fn accept(&self, root: usize, port: impl FnOnce() -> Result<String>) -> Result<Self> {
        self.meet_through(root, || self.await_caller(&Port::named(&port()?)?))
    }

    /// Connects to a port. `port` is called at `root` alone, and gives its name and the hints, of
    /// which `timeout` is the seconds to wait, or 0 for no limit.
    pub fn connect(
        &self,
        root: usize,
        port: impl FnOnce() -> Result<(String, Info)>,
    ) -> Result<Self> {
        self.meet_through(root, || {
            let (name, info) = port()?;
            self.process().call(&Port::named(&name)?, &info)
        })
    }

    fn meet_through(&self, root: usize, link: impl FnOnce() -> Result<Link>) -> Result<Self> {
        let link = (self.is_root(root)?).then(|| self.check_not_revoked().and_then(|()| link()));
        let courier = self.courier(self.next_sequence());
        self.process().meet((self.group(), courier), root, link)
    }

    /// Checks that it can meet another group through `root`, and says whether that is this process.
    pub(super) fn is_root(&self, root: usize) -> Result<bool> {
        self.check_intra()?;
        // A negative root from C arrives wrapped round, and is shown as it was given.
        let (given, size) = (root as isize, self.size());
        ensure!(
            root < size,
            Root,
            "the root is {given}, in a communicator of {size}"
        );
        Ok(root == self.rank())
    }

    fn await_caller(&self, port: &Port) -> Result<Link> {
        let process = self.process();
        loop {
            let knock = process.wait_until(|| {
                self.check_not_revoked()?;
                process.dynamic().ports.next_caller(port)
            })?;
            let Ok(caller) = knock.caller.open(process) else {
                continue;
            };
            if !caller.has_spoken(knock.confirmation()) {
                caller.post(knock.answer(), &true);
            }
            // A caller that has given up or died is no failure of the port.
            if await_note(process, Some(caller.id()), knock.confirmation(), None) == Ok(Some(true))
            {
                return Ok((caller, Context::from_words(knock.call)));
            }
        }
    }
}

impl Process {
    fn call(&self, port: &Port, info: &Info) -> Result<Link> {
        self.prepare_to_call(&port.owner)?;
        let (owner, call) = (port.owner.open(self)?, self.mint_context());
        let knock = Knock {
            port: port.secret,
            caller: Contact::of(self),
            call: call.words(),
        };
        owner.post(Knock::context(), &knock);
        let limit = self.patience(info.parse("timeout"));
        match await_note(self, Some(owner.id()), knock.answer(), limit) {
            Ok(Some(true)) => {
                owner.post(knock.confirmation(), &true);
                Ok((owner, call))
            }
            Ok(Some(false)) => Err(error!(Port, "the port is closed")),
            Ok(None) => {
                owner.post(knock.confirmation(), &false);
                let seconds = limit.unwrap_or_default().as_secs_f64();
                Err(error!(
                    Port,
                    "the port did not accept within {seconds} s; the hint \"timeout\" or METHANE_CONNECT_TIMEOUT sets that limit"
                ))
            }
            Err(cause) => Err(error!(
                Port,
                "the port's process is gone or out of reach: {}",
                cause.message()
            )),
        }
    }

    fn prepare_to_call(&self, owner: &Contact) -> Result<()> {
        let card = &owner.card;
        if card
            .addresses
            .iter()
            .any(|(transport, _)| transport != "shm")
        {
            self.prepare_to_reach(std::slice::from_ref(card))?;
        }
        let transports: Vec<_> = card.addresses.iter().map(|(name, _)| name).collect();
        ensure!(
            self.device().reaches(card),
            Port,
            "the port's transports, {transports:?}, do not reach this process; to admit other hosts or users, open it with METHANE_INTERFACE or the hint \"ip_address\""
        );
        Ok(())
    }
}
