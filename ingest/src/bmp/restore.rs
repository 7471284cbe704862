//! Brings back the routers of a saved table.

use std::net::{IpAddr, Ipv4Addr};

use rib::{Monitored, NoRoom, Peer, PeerId, RibKind, ViewId, ViewInfo};

use super::Station;
use super::instance::{Clue, Instance};
use super::router::Router;
use crate::{Context, Feed};

impl Router {
    fn saved_instance(&mut self, source: &Monitored) -> &mut Instance {
        self.instance(
            self.key_in(source.numbering, source.distinguisher),
            source.numbering,
        )
    }
}

impl Station {
    fn saved_router(
        &mut self,
        context: &mut Context<'_>,
        source: &Monitored,
    ) -> Result<&mut Router, NoRoom> {
        let shared_name = source
            .router
            .split_once('@')
            .map(|(plain, _)| plain.to_string());
        self.shared_names.extend(shared_name.clone());
        let at = self.find_or_add(context, source.address, source.sys_name.clone())?;
        let router = self.router(at);
        if shared_name.is_some() {
            router.counts.name = source.router.clone();
        }
        router.timers.detach(context.now.uptime);
        Ok(router)
    }

    /// Adds a saved view with its peers, and no routes yet. Returns it with their numbers.
    pub fn restore_view(
        &mut self,
        context: &mut Context<'_>,
        info: &ViewInfo,
        source: &Monitored,
        peers: &[(IpAddr, u32, Ipv4Addr)],
    ) -> Result<(ViewId, Vec<PeerId>), NoRoom> {
        let router = self.saved_router(context, source)?;
        let instance = router.saved_instance(source);
        instance.name = source.instance_name.clone();
        instance.identify(&mut context.out, info.local_as, info.router_id);
        instance.loc_rib.is_filtered |= source.is_partial;
        let view = instance.add_view(context, source.kind)?;
        let mut ids = Vec::new();
        for &(address, asn, router_id) in peers {
            let is_same = |&at: &usize| {
                let peer = &instance.peers[at];
                peer.is_stand_in() || (peer.asn, peer.router_id) == (asn, router_id)
            };
            let known = instance.having(Clue::Address(address)).find(is_same);
            let at = known.map_or_else(
                || instance.add_peer(&mut context.out, address, asn, router_id),
                Ok,
            )?;
            ids.push(instance.peers[at].id);
        }
        if source.kind == RibKind::LocRib {
            instance.find_or_add_stand_in(&mut context.out, Peer::ROUTER)?;
        }
        instance.needs_describing = true;
        router.describe(context);
        Ok((view, ids))
    }

    /// Says that a saved view has all its routes, which are stale.
    pub fn adopt_view(
        &mut self,
        context: &mut Context<'_>,
        source: &Monitored,
    ) -> Result<(), NoRoom> {
        let instance = self.saved_router(context, source)?.saved_instance(source);
        instance.adopt(
            context.out.catalog(),
            source.kind,
            source.is_sent,
            context.now.uptime,
        );
        self.tick(context);
        Ok(())
    }
}
