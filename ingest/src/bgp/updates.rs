//! A neighbour's UPDATEs. Those of several neighbours are read at once, outside the speaker's turn.

use rib::{Counts, Family, PeerEvent, PeerState};

use super::message::{self, HEADER, UPDATE};
use super::neighbor::{Ending, Neighbor, PENALTY};
use super::notification::Notification;
use super::routes::Share;
use crate::feed::SLICE_BYTES;
use crate::update::{Dialect, Sets, Update};
use crate::{Context, DecodeError, LinkId, Routed};

/// No End-of-RIB has a longer body, and the state of the view depends on those.
const LONGEST_END_OF_RIB: usize = 11;

impl Neighbor {
    /// See [`Feed::read_routes`](crate::Feed::read_routes).
    pub fn read_routes(&mut self, context: &mut Context<'_>, link: LinkId, bytes: &[u8]) -> Routed {
        let Some((at, dialect)) = self
            .position(link)
            .and_then(|at| Some((at, self.links[at].dialect()?)))
        else {
            return Routed::NOTHING;
        };
        let (mut taken, mut updates, mut needs_turn) = (0, 0, self.ending.is_some());
        while taken < SLICE_BYTES && !needs_turn {
            match message::frame(&bytes[taken..]) {
                Ok(None) => break,
                Ok(Some((UPDATE, body)))
                    if body.len() > LONGEST_END_OF_RIB || !Update::is_end_of_rib(body, dialect) =>
                {
                    taken += HEADER + body.len();
                    updates += 1;
                    self.ending = self
                        .update(context, dialect, body)
                        .err()
                        .map(|ending| (link, ending));
                    needs_turn = self.ending.is_some()
                        || self.links[at].disabled.len() != self.disabled_families;
                }
                _ => needs_turn = true,
            }
        }
        if updates > 0 {
            self.links[at].last_heard = context.now.uptime;
            self.tell(
                context,
                PeerEvent::Count(Counts {
                    received: updates,
                    updates,
                    ..Counts::default()
                }),
            );
            needs_turn |=
                self.routes.progress(context.out.catalog(), &self.config) != self.progress;
        }
        Routed { taken, needs_turn }
    }

    fn count_malformed(&self, context: &mut Context<'_>) {
        self.tell(
            context,
            PeerEvent::Count(Counts {
                malformed: 1,
                ..Counts::default()
            }),
        );
    }

    #[cold]
    fn reset_for(
        &self,
        context: &mut Context<'_>,
        notification: Notification,
        error: DecodeError,
    ) -> Ending {
        self.count_malformed(context);
        Ending::Sent((notification, error.to_string()))
    }

    /// Drops a family for the rest of the session. To end the session would cost the unicast routes too (RFC 7606, 2).
    #[cold]
    fn disable(
        &mut self,
        context: &mut Context<'_>,
        family: Family,
        cause: std::fmt::Arguments<'_>,
    ) {
        let reason =
            format!("its {family} routes are ignored until its session restarts, since {cause}");
        self.log(context, true, &reason);
        self.routes.disable(context.out.batch(), family);
        if let Some(link) = self
            .links
            .iter_mut()
            .find(|link| link.state == PeerState::Established)
        {
            link.disabled.push((family, reason));
        }
    }

    pub fn update(
        &mut self,
        context: &mut Context<'_>,
        dialect: Dialect,
        body: &[u8],
    ) -> Result<(), Ending> {
        let update = Update::parse(body, dialect);
        if let Some(error) = update.damage {
            return Err(self.reset_for(context, Notification::for_update(error, body), error));
        }
        self.notes.skip(update.other_family);
        // With no route to withdraw, bad attributes may be hiding some (RFC 7606, 5.2).
        if let Some(attributes) = update.idle_attributes() {
            let checked =
                self.decoder
                    .attrs
                    .normalise(attributes, dialect.encoding, &mut self.notes);
            checked.map(drop).map_err(|error| {
                self.reset_for(context, Notification::MALFORMED_ATTRIBUTES, error)
            })?;
        }
        let sets = self
            .decoder
            .sets(context.out.batch(), &update, dialect, &mut self.notes);
        if let Some(error) = sets
            .as_ref()
            .map_or_else(|&error| Some(error), |sets| sets.fault)
        {
            self.count_malformed(context);
            self.log(
                context,
                true,
                format_args!("withdrew the routes of an UPDATE, since {error}"),
            );
        }
        let sets = sets.unwrap_or(Sets::MALFORMED);
        let refused = self
            .routes
            .apply(context, self.config.import, &update, &sets);
        if refused > 0 {
            self.tell(
                context,
                PeerEvent::Count(Counts {
                    refused,
                    ..Counts::default()
                }),
            );
        }
        if let Some((family, error)) = update.broken_family {
            self.count_malformed(context);
            self.disable(
                context,
                family,
                format_args!("an UPDATE is malformed: {error}"),
            );
        }
        let Some(most) = self.config.max_prefixes else {
            return Ok(());
        };
        // A route takes a byte at least.
        let added = body.len() as u64;
        if let Some(family) = update.announced_other()
            && self.routes.exceeds(context, Share::Others, most, added)
        {
            self.disable(context, family, format_args!("max_prefixes is {most}"));
        }
        if self.routes.exceeds(context, Share::Unicast, most, added) {
            self.penalty_until = context.now.uptime + PENALTY;
            return Err(Ending::Sent((
                Notification::TOO_MANY_PREFIXES,
                format!("max_prefixes is {most}"),
            )));
        }
        Ok(())
    }
}
