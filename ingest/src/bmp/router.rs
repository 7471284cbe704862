//! One router: its connections, its instances, and where each of its messages goes.

use std::collections::BTreeMap;
use std::net::IpAddr;

use rib::{NoRoom, Numbering, RibKind};

use super::instance::Instance;
use super::message::{self, Message, PeerHeader};
use super::routes::Decoder;
use super::sender::{self, Quirks};
use super::statistics::Report;
use super::timers::Timers;
use crate::summary::Summary;
use crate::{Action, Context, Fault, LinkId, Notes};

/// What is counted of one router.
#[derive(Clone, Debug, Default)]
pub struct RouterCounts {
    /// Its name, which no other router has.
    pub name: String,
    /// Its open connections.
    pub connections: u64,
    /// All its messages.
    pub messages: u64,
    /// Those that were malformed, and broken framing.
    pub malformed: u64,
    /// Those of a type that is not read.
    pub other_types: u64,
    /// What else was skipped or mended.
    pub notes: Notes,
}

/// Names an instance by the distinguisher that it was first named with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InstanceKey {
    distinguisher: u64,
    /// Whether an earlier instance has the same number in the other numbering.
    is_twin: bool,
}

impl InstanceKey {
    pub const GLOBAL: InstanceKey = InstanceKey {
        distinguisher: 0,
        is_twin: false,
    };
}

pub(super) struct Router {
    pub address: IpAddr,
    pub sys_name: Option<String>,
    pub counts: RouterCounts,
    pub instances: BTreeMap<InstanceKey, Instance>,
    /// Further distinguishers of those. Junos gives a VRF one for each family.
    pub merged: BTreeMap<u64, u64>,
    pub quirks: Quirks,
    /// Whether some session has proven that path ids are left out, which is then assumed of the others.
    pub lacks_path_ids: bool,
    /// The time on its Loc-RIB's Peer Up, which for FRR is that of the host's boot.
    pub boot_time: Option<u32>,
    /// Why a message of the present connection was skipped, if it may have changed any table.
    pub loss: Option<String>,
    pub timers: Timers,
    pub decoder: Decoder,
}

impl Router {
    pub fn new(address: IpAddr, sys_name: Option<String>, name: String) -> Router {
        Router {
            address,
            sys_name,
            counts: RouterCounts {
                name,
                ..RouterCounts::default()
            },
            instances: BTreeMap::new(),
            merged: BTreeMap::new(),
            quirks: sender::STANDARD,
            lacks_path_ids: false,
            boot_time: None,
            loss: None,
            timers: Timers::default(),
            decoder: Decoder::default(),
        }
    }

    pub fn log(&self, context: &mut Context<'_>, warning: bool, text: impl std::fmt::Display) {
        let text = format!("BMP router {} ({}): {text}", self.counts.name, self.address);
        context.actions.push(Action::Log {
            source: self.address,
            warning,
            text,
        });
    }

    pub fn attach(&mut self, context: &mut Context<'_>) {
        self.counts.connections += 1;
        self.loss = None;
        self.lacks_path_ids = false;
        self.timers.attach(context.now.uptime);
        self.log(context, false, "connected");
    }

    pub fn detach(&mut self, context: &mut Context<'_>, link: LinkId, cause: &str) {
        self.counts.connections -= 1;
        for instance in self.instances.values_mut() {
            instance.detach(&mut context.out, link, context.now.uptime);
            if self.counts.connections == 0 {
                instance.forget_connection();
            }
        }
        self.timers.detach(context.now.uptime);
        self.log(context, true, format_args!("disconnected: {cause}"));
    }

    /// Applies a message, or notes what is lost with it.
    pub fn receive(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        message: Result<Message<'_>, Fault>,
    ) {
        if let Err(fault) = message.and_then(|message| self.apply(context, link, message)) {
            self.skip(context, fault);
        }
    }

    /// The same for the body of a Route Monitoring message.
    #[inline(always)]
    pub fn receive_routes(&mut self, context: &mut Context<'_>, link: LinkId, body: &[u8]) {
        let outcome = match message::routes(body) {
            Ok((header, update)) => self.routes(context, link, &header, update),
            Err(error) => Err(error.into()),
        };
        if let Err(fault) = outcome {
            self.skip(context, fault);
        }
    }

    #[cold]
    fn skip(&mut self, context: &mut Context<'_>, fault: Fault) {
        self.report(context, fault);
        if let Fault::Lost(cause) = fault {
            self.loss.get_or_insert_with(|| {
                format!("a message of the router was skipped, since {cause}")
            });
        }
    }

    #[cold]
    pub fn report(&mut self, context: &mut Context<'_>, fault: Fault) {
        self.counts.malformed += 1;
        self.timers.settle_at(context.now.uptime);
        let action = if matches!(fault, Fault::Withdrawn(_)) {
            "withdrew the routes of"
        } else {
            "skipped"
        };
        self.log(
            context,
            true,
            format_args!("{action} a message, since {}", fault.cause()),
        );
    }

    fn apply(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        message: Message<'_>,
    ) -> Result<(), Fault> {
        match message {
            Message::Routes(header, body) => return self.routes(context, link, &header, body),
            Message::PeerUp(header, up) => {
                self.peer_up(context, link, &header, up.map(|up| *up))?
            }
            Message::PeerDown(header, down) => self.peer_down(context, link, &header, &down),
            Message::Statistics(header, report) => self.statistics(context, &header, &report),
            Message::Initiation {
                sys_name,
                sys_descr,
            } => {
                self.quirks = sender::quirks_of(
                    &sys_name.unwrap_or_default(),
                    &sys_descr.unwrap_or_default(),
                );
                for instance in self.instances.values_mut() {
                    instance.quirks = self.quirks;
                    instance.needs_describing = true;
                }
            }
            Message::Termination => {}
            Message::Other => self.counts.other_types += 1,
        }
        Ok(())
    }

    pub fn key_of(&self, header: &PeerHeader) -> InstanceKey {
        let distinguisher = self
            .merged
            .get(&header.distinguisher)
            .copied()
            .unwrap_or(header.distinguisher);
        self.key_in(header.numbering, distinguisher)
    }

    pub fn key_in(&self, numbering: Option<Numbering>, distinguisher: u64) -> InstanceKey {
        let first = InstanceKey {
            distinguisher,
            is_twin: false,
        };
        let twin = InstanceKey {
            distinguisher,
            is_twin: true,
        };
        let is_twin = match numbering {
            Some(_) => self
                .instances
                .get(&first)
                .is_some_and(|one| one.numbering.or(numbering) != numbering),
            // A Loc-RIB stays with the instance that has it.
            None => self
                .instances
                .get(&twin)
                .is_some_and(|one| one.view(RibKind::LocRib).is_some()),
        };
        if is_twin { twin } else { first }
    }

    /// The instance of a key, which is added if it is new.
    pub fn instance(&mut self, key: InstanceKey, numbering: Option<Numbering>) -> &mut Instance {
        let name = self.name_for_views();
        let instance = self
            .instances
            .entry(key)
            .or_insert_with(|| Instance::new(key.distinguisher, self.quirks, name));
        instance.numbering = instance.numbering.or(numbering);
        instance
    }

    pub fn find_or_add_instance(
        &mut self,
        context: &mut Context<'_>,
        header: &PeerHeader,
    ) -> Result<&mut Instance, NoRoom> {
        let key = self.key_of(header);
        if !self.instances.contains_key(&key) {
            context.out.catalog().check_room_for_view()?;
        }
        let instance = self.instance(key, header.numbering);
        instance.add_view(context, header.kind)?;
        Ok(instance)
    }

    /// The time of a message, unless it is one that the router is known to get wrong.
    pub fn time_of(&self, context: &Context<'_>, header: &PeerHeader) -> u32 {
        let is_boot_time =
            |time: &u32| self.boot_time.is_some_and(|boot| boot.abs_diff(*time) <= 1);
        header
            .time
            .filter(|time| !is_boot_time(time))
            .unwrap_or(context.now.epoch)
    }

    fn statistics(&mut self, context: &mut Context<'_>, header: &PeerHeader, report: &Report) {
        let Some(instance) = self.instances.get_mut(&self.key_of(header)) else {
            return;
        };
        let Some(at) = instance.find_peer(header) else {
            return;
        };
        instance.peers[at].add_statistics(report.named());
        instance.publish(&mut context.out, at);
        if !instance.peers[at].links.is_empty() {
            instance.compare_report(context, at, (header.kind, report), self.timers.is_loading());
        }
        self.timers.note_report(context.now.uptime);
    }

    /// Holds the router's summary of one instance against that instance.
    pub fn compare(&mut self, context: &mut Context<'_>, summary: &Summary) {
        let is_its = |instance: &&mut Instance| instance.vrf() == summary.vrf;
        if let Some(instance) = self
            .instances
            .values_mut()
            .find(is_its)
            .filter(|_| self.counts.connections > 0)
        {
            instance.compare_summary(context, summary, self.timers.is_loading());
            self.timers.settle_at(context.now.uptime);
        }
    }
}
