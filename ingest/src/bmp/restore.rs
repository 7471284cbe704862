//! Brings back the routers of a saved table.

use std::net::{IpAddr, Ipv4Addr};

use rib::{Monitored, NoRoom, RibKind, ViewId, ViewInfo};

use super::Station;
use super::instance::Instance;
use super::message::PeerHeader;
use crate::{Context, Feed};

impl Station {
    fn saved_instance(&mut self, context: &Context<'_>, source: &Monitored) -> Result<&mut Instance, NoRoom> {
        let at = self.find_or_add(context.rib, source.address, source.sys_name.clone())?;
        let router = &mut self.routers[at];
        (router.counts.name, router.due) = (source.router.clone(), Some(context.now.uptime));
        Ok(router.instances.entry(source.distinguisher).or_insert_with(|| Instance::new(source.distinguisher)))
    }

    /// Adds a saved view with its peers, and no routes yet.
    pub(crate) fn restore_view(
        &mut self,
        context: &mut Context<'_>,
        info: &ViewInfo,
        source: &Monitored,
        peers: &[(IpAddr, u32, Ipv4Addr)],
    ) -> Result<ViewId, NoRoom> {
        let (instance, kind) = (self.saved_instance(context, source)?, source.kind);
        (instance.name, instance.local_as, instance.router_id) =
            (source.instance_name.clone(), info.local_as, info.router_id);
        instance.is_partial |= source.is_partial;
        let view = instance.add_view(context, kind)?;
        for &(address, asn, router_id) in peers {
            let (address, distinguisher) = ((kind != RibKind::LocRib).then_some(address), source.distinguisher);
            let header = PeerHeader {
                distinguisher,
                address,
                kind,
                asn,
                router_id,
                time: None,
                wide_asns: true,
                is_partial: false,
            };
            instance.add_peer(context.rib, &header)?;
        }
        instance.describe(context.rib, &source.router, source.address, source.sys_name.as_deref());
        Ok(view)
    }

    /// Says that a saved view has all its routes, which are stale.
    pub(crate) fn adopt_view(&mut self, context: &mut Context<'_>, source: &Monitored) -> Result<(), NoRoom> {
        self.saved_instance(context, source)?.adopt(context.rib, source.kind, source.is_sent, context.now.uptime);
        self.tick(context);
        Ok(())
    }
}
