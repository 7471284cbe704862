//! From parameters to a request about the kernel's tables.

use query::Format;
use render::kernel::{Column, ProtocolChoice, Request, Subject, TableChoice, VrfChoice, spelling};
use rib::fib::{LOCAL_TABLE, MAIN_TABLE};
use rib::{DEFAULT_VIEW, Reach};

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};

fn table(text: &str) -> Option<TableChoice> {
    match text.to_ascii_lowercase().as_str() {
        "all" => Some(TableChoice::All),
        "main" => Some(TableChoice::Number(MAIN_TABLE)),
        "local" => Some(TableChoice::Number(LOCAL_TABLE)),
        number => number
            .parse()
            .ok()
            .filter(|&number| number > 0)
            .map(TableChoice::Number),
    }
}

fn vrf(name: &str) -> Option<VrfChoice> {
    match name {
        "" => None,
        "all" => Some(VrfChoice::All),
        DEFAULT_VIEW => Some(VrfChoice::Default),
        _ => Some(VrfChoice::Named(name.into())),
    }
}

fn protocol(text: &str) -> Option<ProtocolChoice> {
    let named = spelling::protocols().find(|(_, name)| name.eq_ignore_ascii_case(text));
    named
        .map(|(protocol, _)| ProtocolChoice::Named(protocol))
        .or(text.parse().ok().map(ProtocolChoice::Number))
}

/// Sets what the command has left as it usually is.
fn set<T: Default + PartialEq>(
    param: Param,
    place: &mut T,
    value: Option<T>,
) -> Result<(), BadParam> {
    match value {
        Some(value) if *place != T::default() && *place != value => {
            Err(param.refuse("the command has another already"))
        }
        Some(value) => {
            *place = value;
            Ok(())
        }
        None => Ok(()),
    }
}

impl Params<'_> {
    /// Adds all that they say to a request.
    pub fn apply_to_kernel(
        &self,
        request: &mut Request,
        limits: &crate::settings::Limits,
    ) -> Result<(), BadParam> {
        let taken = match request.subject {
            Subject::Routes => KERNEL_ROUTES,
            Subject::Route => KERNEL_ROUTE,
            Subject::Summary => KERNEL_SUMMARY,
            Subject::Diff => KERNEL_DIFF,
            Subject::Vrfs => &[&[ROUTER][..]],
        };
        self.check_only(taken)?;
        self.check_match()?;
        request.router = self.parsed(ROUTER, |value| value.parse().ok())?;
        request.view = self.one(VIEW)?.map(String::from);
        set(VRF, &mut request.vrf, self.parsed(VRF, vrf)?)?;
        set(
            KERNEL_TABLE,
            &mut request.table,
            self.parsed(KERNEL_TABLE, table)?,
        )?;
        let protocols = self.signed(PROTOCOL, protocol)?;
        set(
            PROTOCOL,
            &mut request.protocols,
            Some(protocols.wanted).filter(|list| !list.is_empty()),
        )?;
        request.excluded_protocols = protocols.excluded;
        let family = request.family();
        self.narrow(&mut request.query, &[family])?;
        let named = |text: &str| chosen(KERNEL_FIELDS, Column::ALL, text).map(Column::dimension);
        if let Some((grouping, sink)) = self.groups(
            self.list(GROUP_ROUTES_BY, named)?,
            &mut request.query,
            limits,
        )? {
            if request.has_several_tables()
                && !grouping.dimensions.contains(&Column::Table.dimension())
            {
                return Err(GROUP_ROUTES_BY.refuse(
                    "a prefix would count once for each table; name one, or group by table too",
                ));
            }
            request.grouping = Some(grouping);
            request.format = sink.into();
            return Ok(());
        }
        self.choose_kernel_format(request)?;
        self.check_tables(request)
    }

    fn choose_kernel_format(&self, request: &mut Request) -> Result<(), BadParam> {
        let param = match request.subject {
            Subject::Routes | Subject::Route => KERNEL_FORMAT,
            Subject::Diff => KERNEL_DIFF_FORMAT,
            Subject::Summary | Subject::Vrfs => DOCUMENT_FORMAT,
        };
        let format = self.format(param)?;
        request.format = format.unwrap_or(request.format);
        self.check_fields(request.format)?;
        request.columns = self.columns(KERNEL_FIELDS, Column::ALL)?;
        request.count = self.is_count(format)?;
        if request.count {
            request.format = Format::Json;
        }
        Ok(())
    }

    fn check_tables(&self, request: &Request) -> Result<(), BadParam> {
        let paging = [LIMIT, AFTER].into_iter().find(|&param| self.has(param));
        match (request.subject, paging) {
            (_, Some(param)) if request.has_several_tables() => {
                Err(param.refuse("pages are of one table"))
            }
            (Subject::Diff, _) if request.has_several_tables() => {
                Err(KERNEL_TABLE.refuse("BGP is compared with one table, not with all"))
            }
            (Subject::Diff, _) if matches!(request.query.prefixes, Some((Reach::Longest, _))) => {
                Err(MATCH.refuse("the two sides may have different longest matches; use shorter"))
            }
            _ => Ok(()),
        }
    }
}
