//! The blocks about the operator's own network, and the alerts on it.

use alerts::Network;
use anyhow::Result;
use clap::CommandFactory;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Block, File, span_of};
use crate::settings::alerts::{Alerting, AlertsBlock};
use crate::settings::network::{AllowBlock, Neighbor, NetworkBlock};

impl File<'_> {
    /// The block that begins with `[name]`.
    fn only_block<'b>(
        &self,
        name: &str,
        value: Option<&'b Spanned<DeValue<'b>>>,
    ) -> Result<Option<Block<'b>>> {
        let block = |value: &'b Spanned<DeValue<'b>>| match value.get_ref() {
            DeValue::Table(table) => Ok(Spanned::new(value.span(), table)),
            _ => Err(self.mistake(
                value.span(),
                format_args!("{name} is one block, which begins with [{name}]"),
            )),
        };
        value.map(block).transpose()
    }

    fn network(&self, block: Option<Block<'_>>, allowed: &[Block<'_>]) -> Result<Network> {
        let mut asns = Vec::new();
        let mut prefixes = Vec::new();
        if let Some(block) = block {
            let typed: NetworkBlock = self.read(&block, &NetworkBlock::command())?;
            let mistake = |cause| {
                self.mistake(
                    span_of(&block, "prefixes"),
                    format_args!("prefixes: {cause}"),
                )
            };
            prefixes = typed.prefixes(self.folder()).map_err(mistake)?;
            asns = typed.asns;
        }
        let own = Network::new(asns.clone(), prefixes.clone(), Vec::new());
        let mut allowances = Vec::new();
        for block in allowed {
            let typed: AllowBlock = self.read(block, &AllowBlock::command())?;
            let allowance = typed.allowance(&own, self.folder());
            allowances.push(allowance.map_err(|cause| self.mistake(block.span(), cause))?);
        }
        Ok(Network::new(asns, prefixes, allowances))
    }

    fn neighbors(&self, blocks: &[Block<'_>], own: &[u32]) -> Result<Vec<Neighbor>> {
        let command = Neighbor::command();
        let mut neighbors = Vec::new();
        for block in blocks {
            let neighbor: Neighbor = self.read(block, &command)?;
            neighbor
                .check(own, &neighbors)
                .map_err(|cause| self.mistake(block.span(), cause))?;
            neighbors.push(neighbor);
        }
        Ok(neighbors)
    }

    fn alerts(&self, block: Option<Block<'_>>) -> Result<AlertsBlock> {
        let Some(block) = block else {
            return Ok(AlertsBlock::default());
        };
        let mut alerts: AlertsBlock = self.read(&block, &AlertsBlock::command())?;
        alerts
            .check()
            .map_err(|cause| self.mistake(block.span(), cause))?;
        alerts.ca_file = alerts.ca_file.map(|path| self.folder().join(path));
        Ok(alerts)
    }

    /// Takes those blocks out of the file's top table.
    pub(super) fn alerting(&self, top: &mut DeTable<'_>) -> Result<Alerting> {
        let all = ["network", "allow", "neighbor", "alerts"].map(|name| top.remove(name));
        let [network, allowed, neighbors, alerts] = all.each_ref().map(Option::as_ref);
        let network = self.network(
            self.only_block("network", network)?,
            &self.blocks("allow", allowed)?,
        )?;
        Ok(Alerting {
            is_on: all.iter().any(Option::is_some),
            neighbors: self.neighbors(&self.blocks("neighbor", neighbors)?, network.asns())?,
            block: self.alerts(self.only_block("alerts", alerts)?)?,
            network,
        })
    }
}
