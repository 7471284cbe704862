//! The blocks `[network]`, `[[neighbor]]` and `[[allow]]` of the configuration file: what is the operator's own.

use std::net::IpAddr;
use std::path::Path;

use alerts::{Allowance, Network};
use clap::Parser;
use rib::{Afi, Prefix, Role, RoleRule};

use super::values;

/// No registry has given out more at once. With a shorter one, much of the Internet would be a hijack.
fn shortest(afi: Afi) -> u8 {
    match afi {
        Afi::Ipv4 => 8,
        Afi::Ipv6 => 12,
    }
}

fn prefix(text: &str) -> Result<Prefix, String> {
    let prefix: Prefix = text.parse().map_err(|cause| format!("{text:?}: {cause}"))?;
    let typed = text
        .split_once('/')
        .and_then(|(address, _)| address.parse::<IpAddr>().ok());
    if !text.contains('/') {
        return Err(format!("{text:?} has no length"));
    }
    if typed.is_some_and(|address| address != prefix.address()) {
        return Err(format!(
            "{text} has bits beyond its length; is it {prefix}?"
        ));
    }
    if prefix.length() < shortest(prefix.afi()) {
        return Err(format!("{prefix} is too large to be one network's"));
    }
    Ok(prefix)
}

/// Those of a list, in which `@FILE` stands for all that a file in `folder` lists.
fn prefixes(items: &[String], folder: &Path) -> Result<Vec<Prefix>, String> {
    let mut prefixes = Vec::new();
    for item in items.iter().map(|item| item.trim()) {
        let in_item = |cause: String| format!("{item}: {cause}");
        let list = match item.strip_prefix('@') {
            Some(name) => {
                let bytes =
                    std::fs::read(folder.join(name)).map_err(|error| in_item(error.to_string()))?;
                crate::params::prefix_list(&bytes).map_err(in_item)?
            }
            None => item.into(),
        };
        for text in list.split(',') {
            let of_file = |cause| {
                if item.starts_with('@') {
                    in_item(cause)
                } else {
                    cause
                }
            };
            prefixes.push(prefix(text.trim()).map_err(of_file)?);
        }
    }
    Ok(prefixes)
}

#[derive(Parser)]
#[command(no_binary_name = true)]
pub struct NetworkBlock {
    #[arg(long = "as", visible_aliases = ["asn", "asns"], required = true, value_parser = values::asn)]
    pub asns: Vec<u32>,
    #[arg(long, visible_alias = "prefix")]
    prefixes: Vec<String>,
}

impl NetworkBlock {
    pub fn prefixes(&self, folder: &Path) -> Result<Vec<Prefix>, String> {
        prefixes(&self.prefixes, folder)
    }
}

#[derive(Parser)]
#[command(no_binary_name = true)]
pub struct AllowBlock {
    #[arg(long = "as", visible_aliases = ["asn", "asns"], required = true, value_parser = values::asn)]
    asns: Vec<u32>,
    #[arg(long, visible_alias = "prefix", required = true)]
    prefixes: Vec<String>,
    #[arg(long, value_parser = values::count::<u8>)]
    max_length: Option<u8>,
}

impl AllowBlock {
    /// Refuses one that could allow nothing.
    pub fn allowance(self, network: &Network, folder: &Path) -> Result<Allowance, String> {
        let prefixes =
            prefixes(&self.prefixes, folder).map_err(|cause| format!("prefixes: {cause}"))?;
        for &prefix in &prefixes {
            if !network.holds(prefix) {
                return Err(format!(
                    "{prefix} is in none of the prefixes of [network], so any origin is allowed for it"
                ));
            }
            if let Some(most) = self
                .max_length
                .filter(|most| !(prefix.length()..=prefix.afi().bits()).contains(most))
            {
                return Err(format!("{prefix} cannot have the max_length {most}"));
            }
        }
        Ok(Allowance {
            prefixes,
            asns: self.asns,
            max_length: self.max_length,
        })
    }
}

#[derive(Parser, Clone, PartialEq)]
#[command(no_binary_name = true)]
pub struct Neighbor {
    #[arg(long = "as", visible_aliases = ["asn", "remote-as", "peer-as"], value_parser = values::asn)]
    pub asn: Option<u32>,
    #[arg(long, value_parser = values::address)]
    pub address: Option<IpAddr>,
    #[arg(long, value_parser = role)]
    role: Role,
    #[arg(long, value_parser = values::line)]
    pub name: Option<String>,
}

fn role(text: &str) -> Result<Role, String> {
    let typed = text.trim().to_ascii_lowercase().replace(['_', ' '], "-");
    let found = Role::ALL.into_iter().find(|role| role.name() == typed);
    let names = || Role::ALL.map(Role::name).join(", ");
    found.ok_or_else(|| format!("expected what the neighbor is to us, one of {}", names()))
}

impl Neighbor {
    /// Refuses one that no session could be.
    pub fn check(&self, own: &[u32], earlier: &[Neighbor]) -> Result<(), String> {
        let is_same = |other: &Neighbor| (other.asn, other.address) == (self.asn, self.address);
        match self.asn {
            None if self.address.is_none() => {
                Err("a neighbor needs `as`, `address` or both".into())
            }
            Some(asn) if own.contains(&asn) => {
                Err(format!("AS{asn} is our own, and so has no role"))
            }
            _ if earlier.iter().any(is_same) => Err("this neighbor is given twice".into()),
            _ => Ok(()),
        }
    }

    pub fn rule(&self) -> RoleRule {
        RoleRule {
            asn: self.asn,
            address: self.address,
            role: self.role,
        }
    }
}
